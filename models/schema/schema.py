"""A cohort schema: the one description of a patient."""

import difflib
import math
import reprlib
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

import numpy as np
import pydantic
from pydantic import ValidationError, model_validator

from ..arrays import Bools, Floats
from ..errors import InputError
from ..record import Record, describe_invalid
from .field import Field, Role, Value, spelling_key
from .problems import PatientError, Problem

BUILT_IN_SCHEMAS = Path(__file__).parent / "schemas"
RESERVED_NAMES = frozenset(
    {
        "balanced",
        "case",
        "differs",
        "distance",
        "k",
        "llm_probability",
        "llm_probability_from_fields",
        "outcome",
        "prevalence",
    }
)
"""Names that stand beside the fields in the tools' flat arguments and results."""
MAX_FIELDS = 100
_MOST_NAME_PROBLEMS = 5

Patient = Mapping[str, object]
"""Field names with values as a person or model sent them."""

Setting = Literal["clinic", "angiography"]
SETTINGS: tuple[Setting, ...] = get_args(Setting)


class Outcome(Record):
    name: str
    label: str
    meaning: str
    """Completes "the probability that ..."."""
    aliases: tuple[str, ...] = ()


class Settings(Record):
    """What a schema needs so that the published models can answer beside the ensemble."""

    setting: Setting
    """The one that the schema's `population` describes, and that a bundle answers for."""
    populations: dict[Setting, str]
    reference_patient: dict[str, Value]
    """In `clinic`, the ensemble weighs measurements as if they were this patient's."""


class Example(Record):
    """An invented patient for the demo."""

    note: str
    patient: dict[str, Value]
    judgement: float
    judgement_from_fields: float | None = None
    other_findings: tuple[str, ...] = ()
    judgement_source: str


class Schema(Record):
    name: str
    outcome: Outcome
    population: str
    """One line that says whom the model applies to."""
    source: str = ""
    limits: tuple[str, ...] = ()
    prevalence: Annotated[float, pydantic.Field(gt=0, lt=1)] | None = None
    """The population's true share with the outcome. A bundle answers for it, even if trained on a skewed sample."""
    subgroups: dict[str, tuple[float, ...]] = {}  # noqa: RUF012
    """The fields that evaluation reports by, each with its band edges if it is a number."""
    fields: tuple[Field, ...]
    guideline: Settings | None = None
    example: Example | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        keys = [spelling_key(name) for name in self.names]
        if not 0 < len(keys) <= MAX_FIELDS:
            raise ValueError(f"a schema takes 1 to {MAX_FIELDS} fields, not {len(keys)}")
        taken = {spelling_key(name) for name in RESERVED_NAMES}
        for name, key in zip(self.names, keys, strict=True):
            if key in taken:
                raise ValueError(f"the field name {name!r} is taken: rename it, and keep the header as an alias")
            taken.add(key)
        if strangers := set(self.subgroups) - set(self.names):
            raise ValueError(f"subgroups names no field: {', '.join(sorted(strangers))}")
        is_learnt = [field.learnt for field in self.fields]
        if not all(is_learnt) and (self.guideline is None or is_learnt != sorted(is_learnt, reverse=True)):
            raise ValueError("fields that are not learnt need a guideline, and come after those that are")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
        except ValidationError as error:
            raise InputError(f"{path} is not a valid schema. Correct {describe_invalid(error)}.") from None

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    @property
    def panels(self) -> list[str]:
        """The tests that a patient may not have had."""
        return list(dict.fromkeys(field.panel for field in self.fields if field.panel))

    @property
    def has_guideline(self) -> bool:
        return self.guideline is not None

    @cached_property
    def has_required_field(self) -> bool:
        return any(field.required for field in self.fields)

    @cached_property
    def learnt(self) -> "Schema":
        """The schema that the ensemble is trained on: its own fields, with no guideline."""
        if self.guideline is None:
            return self
        fields = tuple(field.model_copy(update={"role": None}) for field in self.fields if field.learnt)
        population = self.guideline.populations["angiography"]
        return self.model_copy(update={"fields": fields, "population": population, "guideline": None, "example": None})

    @cached_property
    def all_optional(self) -> "Schema":
        """The same fields with none required, for a patient whose note may hold the rest."""
        fields = tuple(field.model_copy(update={"required": False}) for field in self.fields)
        return self.model_copy(update={"fields": fields})

    def in_setting(self, setting: Setting) -> "Schema":
        """The same fields, for the people of that setting."""
        return self._by_setting[setting]

    def with_population(self, population: str) -> "Schema":
        """The same fields, said to apply to these people in every setting."""
        settings = self.guideline and self.guideline.model_copy(
            update={"populations": dict.fromkeys(SETTINGS, population)}
        )
        return self.model_copy(update={"population": population, "guideline": settings})

    def refreshed(self) -> "Schema":
        """A stored copy of the embedded schema, with the fields and wording of today. Any other is left as it is.

        The ensemble needs no retraining for this, so long as the fields that it learnt are encoded as they were.
        """
        if self.guideline is None:
            return self
        today = embedded_schema()
        if _encoding(self.learnt) != _encoding(today.learnt):
            return self
        return today.model_copy(update={"population": self.population, "guideline": self.guideline})

    @cached_property
    def _by_setting(self) -> dict[Setting, "Schema"]:
        assert self.guideline
        schemas: dict[Setting, Schema] = {}
        for setting, population in self.guideline.populations.items():
            guideline = self.guideline.model_copy(update={"setting": setting})
            schemas[setting] = self.model_copy(update={"guideline": guideline, "population": population})
        schemas[self.guideline.setting] = self
        return schemas

    @cached_property
    def column_of(self) -> dict[Role, int]:
        """The column that plays each role in the published models."""
        return {field.role: column for column, field in enumerate(self.fields) if field.role}

    @cached_property
    def levels_of(self) -> dict[Role, list[str]]:
        return {field.role: [level.name for level in field.levels] for field in self.fields if field.role}

    @cached_property
    def reference_values(self) -> dict[int, float]:
        """The guideline's reference patient, by column."""
        patient = self.guideline.reference_patient if self.guideline else {}
        return {self.names.index(name): self.field(name).encode(value) for name, value in patient.items()}

    def narrow(self, rows: Floats) -> Floats:
        """The columns that the ensemble takes."""
        return rows[..., : len(self.learnt.fields)]

    def widen(self, rows: Floats) -> Floats:
        """Rows of the ensemble's fields, with every other field unknown."""
        wide = np.full((*rows.shape[:-1], len(self.fields)), np.nan)
        wide[..., : rows.shape[-1]] = rows
        return wide

    @cached_property
    def _exact_names(self) -> frozenset[str]:
        return frozenset(self.names)

    @cached_property
    def _names_by_key(self) -> dict[str, str]:
        return {spelling_key(name): name for name in self.names}

    def field(self, name: str) -> Field:
        return self.fields[self.names.index(name)]

    def encode(self, patient: Patient, *, other_names: Sequence[str] = ()) -> Floats:
        """A patient as one row of numbers. The error lists every problem, so that one retry is enough."""
        given, problems = self._by_field_name(patient, other_names)
        row = [math.nan] * len(self.fields)
        for column, field in enumerate(self.fields):
            if field.required or field.name in given:
                try:
                    row[column] = field.encode(given.get(field.name))
                except PatientError as error:
                    problems += error.problems
        if problems:
            raise PatientError(problems)
        return np.array(row, float)

    def decode(self, row: Floats) -> dict[str, Value | None]:
        return {field.name: field.decode(number) for field, number in zip(self.fields, row.tolist(), strict=True)}

    def below_floor(self, rows: Floats) -> Bools:
        """Which patients have a value that must not be taken as reassurance."""
        is_below = np.zeros(len(rows), bool)
        for column, field in enumerate(self.fields):
            if field.floor:
                is_below |= rows[:, column] < field.floor.value
        return is_below

    def _by_field_name(self, patient: Patient, other_names: Sequence[str]) -> tuple[Patient, list[Problem]]:
        """The patient with each name as the schema spells it, and what is wrong with the other names."""
        if self._exact_names.issuperset(patient.keys()):
            return patient, []
        given: dict[str, object] = {}
        problems: list[Problem] = []
        for sent, raw in patient.items():
            name = self._names_by_key.get(spelling_key(str(sent)))
            if name is None:
                problems.append(Problem(str(sent)[:64], "no_such_field", self._no_such_field(str(sent), other_names)))
            elif name in given:
                problems.append(Problem(name, "repeated", f"{name} is given twice: keep one."))
            else:
                given[name] = raw
            if len(problems) >= _MOST_NAME_PROBLEMS:
                break
        if problems:
            allowed = f"The names allowed are {', '.join([*self.names, *other_names])}."
            problems[-1] = problems[-1]._replace(message=f"{problems[-1].message} {allowed}")
        return given, problems

    def _no_such_field(self, sent: str, other_names: Sequence[str]) -> str:
        known = {spelling_key(alias): field.name for field in self.fields for alias in (*field.aliases, field.name)}
        known |= {spelling_key(name): name for name in other_names}
        near = difflib.get_close_matches(spelling_key(sent[:64]), known, n=1)
        if near:
            return f"There is no field {reprlib.repr(sent)}: did you mean {known[near[0]]}?"
        return f"There is no field {reprlib.repr(sent)}."


def _encoding(schema: Schema) -> list[object]:
    return [(field.name, field.kind, field.unit, [level.name for level in field.levels]) for field in schema.fields]


@cache
def built_in_schemas() -> tuple[Schema, ...]:
    """The schemas that a table's headers are matched against, to be trained on."""
    return tuple(Schema.read(path).learnt for path in sorted(BUILT_IN_SCHEMAS.glob("*.json")))


@cache
def embedded_schema() -> Schema:
    """The embedded model's fields: those of the UCI patients, then those of the published models."""
    return Schema.read(BUILT_IN_SCHEMAS / "uci_heart.json")
