"""One field of a patient: what it means, and how a value becomes a number."""

import math
import re
import reprlib
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, Self

from pydantic import model_validator

from ..record import Record
from .problems import Fault, PatientError, Problem

Value = bool | int | float | str | list[str]
"""A field's value as users see it."""

Role = Literal[
    "age",
    "sex",
    "chest_pain",
    "breathlessness",
    "diabetes",
    "hypertension",
    "dyslipidaemia",
    "smoking",
    "family_history",
    "pressure",
    "cholesterol",
    "glucose",
    "resting_ecg",
    "peak_pulse",
    "exercise_angina",
    "st_depression",
    "st_slope",
    "exercise_minutes",
    "calcium",
    "ct",
    "ffr_ct",
    "stress_imaging",
    "extensive_ischaemia",
    "cautions",
]
"""What a field is to the published models and the guidelines, which know no field by its name."""

UNKNOWN_WORDS = frozenset({"", "?", "na", "n/a", "null", "unknown"})
BOOLEAN_WORDS = {"false": 0, "no": 0, "n": 0, "f": 0, "0": 0, "true": 1, "yes": 1, "y": 1, "t": 1, "1": 1}
_SPELLING_NOISE = re.compile(r"[\s_]+|(?<=[^\W\d])(-(?=[^\W\d])|\.$)")
DECIMAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_BETWEEN_ITEMS = re.compile(r"""[,;|+&\n\[\]"']|\band\b""", re.IGNORECASE)
"""Brackets and quotes are among these, since some clients send a list as JSON text."""
_NO_ITEMS = frozenset({"none", "no", "nil", "false", "0"})
_LARGEST_NUMBER = 1e30
"""Models compute in single precision, which bounds any field."""


def spelling_key(text: str) -> str:
    """The same for spellings that differ only in case, Unicode form, spacing, hyphens or a closing full stop."""
    return _SPELLING_NOISE.sub("", unicodedata.normalize("NFKC", text).casefold())


class Level(Record):
    name: str
    label: str = ""
    meaning: str = ""
    aliases: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return self.label or self.name.replace("_", " ")


class Floor(Record):
    """Values below `value` are alarming, not reassuring: they score as `value` and are never called unlikely."""

    value: float
    warning: str


class Field(Record):
    """A field is encoded as its number, as 0 or 1, as its level's position, or as one bit an item. Unknown is NaN."""

    name: str
    kind: Literal["number", "integer", "boolean", "category", "list"]
    label: str = ""
    description: str = ""
    unit: str = ""
    low: float | None = None
    high: float | None = None
    levels: tuple[Level, ...] = ()
    required: bool = False
    risk: Literal["rises", "falls"] | None = None
    """How risk moves as the number grows, the boolean turns true, or the levels go on."""
    panel: str = ""
    """The test that yields this field together with others, and that a patient may not have had."""
    aliases: tuple[str, ...] = ()
    """Other headers for it in tables."""
    unknown_codes: tuple[str, ...] = ()
    """What tables write for a value that was not measured."""
    table_codes: dict[str, str] = {}  # noqa: RUF012
    """Codes that this cohort's tables write, each with the value that it stands for."""
    table_units: dict[str, float] = {}  # noqa: RUF012
    """Other units that this cohort's tables use, each with the factor to `unit`. The column's median tells which."""
    other_level: str = ""
    """The level for every value that too few training patients had. A table's other words are read as it."""
    too_low_hint: str = ""
    floor: Floor | None = None
    role: Role | None = None
    learnt: bool = True
    """Whether the ensemble takes it. A field that is not learnt feeds the published models alone."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", self.name):
            raise ValueError(f"the name {self.name!r} must be up to 64 letters, digits and underscores")
        if (self.kind in ("category", "list")) != bool(self.levels):
            raise ValueError(f"{self.name}: a category or list needs levels, and no other kind takes them")
        if self.kind == "list" and self.learnt:
            raise ValueError(f"{self.name}: a list cannot be learnt, so make a boolean field of each item")
        if len({spelling_key(level.name) for level in self.levels}) < len(self.levels):
            raise ValueError(f"{self.name}: two levels have the same name")
        if self.other_level and self.other_level not in self._positions:
            raise ValueError(f"{self.name}: other_level names no level")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f"{self.name}: low is above high")
        return self

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "integer")

    @property
    def is_nominal(self) -> bool:
        """Whether its levels have no order."""
        return self.kind == "category" and self.risk is None

    @property
    def direction(self) -> int:
        return {"rises": 1, "falls": -1, None: 0}[self.risk]

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The lowest and highest number allowed."""
        low = -_LARGEST_NUMBER if self.low is None else self.low
        high = _LARGEST_NUMBER if self.high is None else self.high
        return low, high

    @cached_property
    def allowed(self) -> str:
        if self.kind == "boolean":
            return "true or false"
        if self.levels:
            names = ", ".join(level.name for level in self.levels)
            return f"a list of any of {names}" if self.kind == "list" else f"one of {names}"
        words = ["a whole number" if self.kind == "integer" else "a number"]
        if self.low is not None:
            words.append(f"from {self.low:g}")
        if self.high is not None:
            words.append(f"to {self.high:g}" if self.low is not None else f"up to {self.high:g}")
        return " ".join([*words, self.unit]).strip()

    @cached_property
    def _codes(self) -> dict[str, int]:
        if self.kind == "boolean":
            return BOOLEAN_WORDS
        aliases = {spelling_key(alias): code for code, level in enumerate(self.levels) for alias in level.aliases}
        return aliases | {spelling_key(level.name): code for code, level in enumerate(self.levels)}

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level.name: position for position, level in enumerate(self.levels)}

    def encode(self, raw: object) -> float:
        """The number for a value as a person, a model or a data frame sent it."""
        if raw is None:
            return self._unknown()
        if self.kind == "list":
            return self._encode_items(raw)
        # Most values arrive just as the schema asks, and need no reading as text.
        if type(raw) is str and raw in self._positions:
            return self._positions[raw]
        if type(raw) is bool and self.kind == "boolean":
            return int(raw)
        if (type(raw) is int and self.is_numeric) or (type(raw) is float and self.kind == "number"):
            low, high = self.limits
            if low <= raw <= high:
                return float(raw)
        key = spelling_key(raw) if isinstance(raw, str) else _as_typed(raw)
        if key in self._codes:
            return self._codes[key]
        if key in UNKNOWN_WORDS:
            return self._unknown()
        text = raw.strip() if isinstance(raw, str) else key
        if text is None or not DECIMAL.fullmatch(text):
            raise self._refusal(raw)
        if self.kind == "category":
            raise self._refusal(raw, "Tables disagree on what the codes mean, so give the word.")
        if self.kind == "boolean":
            raise self._refusal(raw)
        return self._checked(float(text), raw)

    def decode(self, number: float) -> Value | None:
        if math.isnan(number):
            return None
        if self.kind == "boolean":
            return bool(number)
        if self.kind == "category":
            return self.levels[int(number)].name
        if self.kind == "list":
            return [level.name for position, level in enumerate(self.levels) if int(number) >> position & 1]
        return int(number) if float(number).is_integer() else float(number)

    def show(self, value: Value) -> str:
        """A value in words for a person."""
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, list):
            return ", ".join(self.levels[self._positions[item]].title for item in value) or "none"
        if self.kind == "category":
            return self.levels[int(self.encode(value))].title
        return f"{value} {self.unit}".strip()

    def _encode_items(self, raw: object) -> float:
        """A list, or its items in one text, as the sum of one bit an item."""
        parts = list(raw) if isinstance(raw, Iterable) and not isinstance(raw, str | dict) else [raw]
        texts = [part if isinstance(part, str) else _as_typed(part) for part in parts if part is not None]
        if len(texts) == 1 and texts[0] is not None and spelling_key(texts[0]) in UNKNOWN_WORDS:
            return self._unknown()
        bits = 0
        for text in texts:
            if text is None:
                raise self._refusal(raw)
            for item in _BETWEEN_ITEMS.split(text):
                key = spelling_key(item)
                if key in self._codes:
                    bits |= 1 << self._codes[key]
                elif key and key not in _NO_ITEMS:
                    raise self._refusal(item.strip())
        return bits

    def _unknown(self) -> float:
        if self.required:
            raise PatientError([Problem(self.name, "missing", f"{self.name} is required: give {self.allowed}.")])
        return math.nan

    def _checked(self, number: float, raw: object) -> float:
        low, high = self.limits
        if number < low:
            raise self._refusal(raw, self.too_low_hint, "too_low")
        if number > high or (self.kind == "integer" and not number.is_integer()):
            raise self._refusal(raw)
        return number

    def _refusal(self, raw: object, hint: str = "", fault: Fault = "invalid") -> PatientError:
        shown = str(raw).lower() if isinstance(raw, bool) else reprlib.repr(raw)
        sentences = [f"{self.name} must be {self.allowed}, not {shown}."]
        if hint:
            sentences.append(hint)
        if not self.required:
            sentences.append("Leave it out if it is not known.")
        return PatientError([Problem(self.name, fault, " ".join(sentences))])


def _as_typed(raw: object) -> str | None:
    """A boolean or number as it would be typed, and a data frame's gap as nothing. None for anything else."""
    if type(raw).__name__ == "NAType":
        return ""
    if not hasattr(raw, "__float__"):
        return None
    text = str(raw).lower().removesuffix(".0")
    return "" if text == "nan" else text
