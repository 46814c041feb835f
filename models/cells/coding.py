"""A coding says what a table's codes and words stand for."""

import math
import re
from contextlib import suppress
from functools import cache
from os import PathLike
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ..errors import InputError
from ..record import Record, describe_invalid
from ..schema import Field, Schema, Value
from .units import read_quantity
from .values import UNKNOWN_WORDS, cell_key, is_number

Codes = dict[str, Value | None]
"""Cells, each with the value that it stands for; None is unknown."""

_TICKS = {"checked": "yes", "unchecked": "no"}
"""REDCap's words for a checkbox."""
_ZERO_AND_ONE = {"0": "no", "1": "yes"}
"""For a guideline's risk factor that has levels, such as smoking."""
_MODIFIERS = re.compile(r"( ?/ ?(P[1-4]|HRP|V))+$", re.IGNORECASE)
"""Those of a CAD-RADS grade that describe plaque. A stent, a graft or ischaemia is not passed over."""


class Coding(Record):
    about: str = ""
    fields: dict[str, Codes] = {}  # noqa: RUF012
    map: dict[str, str] = {}  # noqa: RUF012
    """Fields, each with the expression that computes it from the table's columns."""
    negative: str | None = None
    """The outcome's cell that means no. Any other then means yes."""


@cache
def named_codings() -> dict[str, Coding]:
    return TypeAdapter(dict[str, Coding]).validate_json((Path(__file__).parent / "codings.json").read_bytes())


def coding_choices() -> str:
    choices = "".join(f"\n  {name}: {coding.about}" for name, coding in named_codings().items())
    example = '{"fields": {"FIELD": {"CODE": "VALUE", ...}}}'
    return f"Say what the cells mean with `coding=`, which takes:{choices}\n  or a JSON file: {example}"


def load_coding(name: str | Path) -> Coding:
    """A built-in coding, or the one in a JSON file."""
    if not isinstance(name, str | PathLike):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise InputError(f"`coding=` is a name or a path, not a {type(name).__name__}. {coding_choices()}")
    coding = named_codings().get(str(name).lower())
    if coding is None and not Path(name).is_file():
        raise InputError(f"There is no coding {str(name)!r}. {coding_choices()}")
    try:
        return coding or Coding.model_validate_json(Path(name).read_text(encoding="utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise InputError(f"{name} is not a valid coding. Correct {describe_invalid(error)}.") from None


def check_coding(coding: Coding, schema: Schema) -> None:
    """Refuses a coding that names a field or a value that the schema lacks."""
    for field, codes in coding.fields.items():
        if field not in schema.names:
            raise InputError(f"The coding names {field}, but the fields are {', '.join(schema.names)}.")
        for value in codes.values():
            if value is not None:
                schema.field(field).encode(value)


class CellEncoder:
    """A field's own validation, after the codes and units that only tables use."""

    def __init__(self, field: Field, codes: Codes | None = None, factor: float = 1) -> None:
        """`factor` turns the column's bare numbers into the field's unit."""
        self.field = field
        self.factor = factor
        every = dict.fromkeys(field.unknown_codes) | field.table_codes | (codes or {})
        self._codes: Codes = {cell_key(cell): value for cell, value in every.items()}
        for level in field.levels:  # what a coding says of a word holds for its other spellings
            if cell_key(level.name) in self._codes:
                for alias in level.aliases:
                    self._codes.setdefault(cell_key(alias), self._codes[cell_key(level.name)])

    @property
    def coded_numbers(self) -> list[float]:
        """Numbers that do not stand for themselves."""
        return [float(key) for key in self._codes if is_number(key) and "," not in key]

    def encode(self, cell: str | None) -> float:
        """The field's number for the cell; NaN if it is unknown."""
        if cell is None:
            return self.field.encode(None)
        key = cell_key(_MODIFIERS.sub("", cell) if self.field.table_codes else cell)
        if key in self._codes:
            return self.field.encode(self._codes[key])
        number = self._converted(cell) if self.field.is_numeric else None
        if number is not None:
            try:
                return self.field.encode(number)
            except InputError as error:
                raise InputError(f"The cell {cell!r} is read as {number:g}. {error}") from None
        try:
            return self.field.encode(cell)
        except InputError:
            if cell.lower() in UNKNOWN_WORDS:
                return self.field.encode(None)
            if not self.field.is_numeric:
                answer = _TICKS.get(key) or (None if self.field.learnt else _ZERO_AND_ONE.get(key))
                for spelling in filter(None, (key, answer, self.field.other_level)):  # the key of 1.0 is 1
                    with suppress(InputError):
                        return self.field.encode(spelling)
            raise

    def encode_or_nan(self, cell: str | None) -> float:
        try:
            return self.encode(cell)
        except InputError:
            return math.nan

    def refuses(self, cell: str) -> bool:
        try:
            self.encode(cell)
        except InputError:
            return True
        return False

    def is_past_limits(self, cell: str) -> bool:
        """Whether the cell is a number that the field cannot reach, as against text that is no value at all."""
        if not self.field.is_numeric:
            return False
        with suppress(ValueError):
            converted = self._converted(cell)
            number = float(cell) if converted is None else converted
            low, high = self.field.limits
            return math.isfinite(number) and not low <= number <= high
        return False

    def _converted(self, cell: str) -> float | None:
        """The number in the field's unit, if the cell is not plainly that already."""
        if is_number(cell) and "," not in cell:
            return None if self.factor == 1 else self._whole_if_due(float(cell) * self.factor)
        number = read_quantity(cell, self.field, self.factor)
        return None if number is None else self._whole_if_due(number)

    def _whole_if_due(self, number: float) -> float:
        """A whole-number field counts completed units, as an age that was given in days counts years."""
        is_due = self.field.kind == "integer" and self.factor != 1 and math.isfinite(number)
        return math.floor(number) if is_due else number
