"""The schema of a user's cohort, inferred from a table's columns."""

import math
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from ...arrays import Ints
from ...cells import listed, unknown_as_null
from ...errors import InputError
from ...schema import MAX_FIELDS, RESERVED_NAMES, Field, Level, Outcome, Schema, spelling_key
from ..audit import FEWEST_IN_A_LEVEL, MAX_LEVELS, Column, Finding, is_yes_or_no

OTHER = "other"
OWN_POPULATION = "Applies only to people like those that it was trained on."
LONGEST_LABEL = 80
_MOST_SEXES = 4
_LEAST_RANGE_OF_YEARS = 15
"""An age column that spans less is taken for bands."""


def why_unusable(column: Column, people: Ints | None = None) -> str | None:
    """`people` has a number for each row's person."""
    if column.size < 2:
        return "it never varies"
    if column.numbers is not None or is_yes_or_no(column):
        return None
    common = len(common_values(column, people))
    if common > MAX_LEVELS:
        return f"it is text with over {MAX_LEVELS} different values"
    return None if common else f"it is text, and none of its values is shared by {FEWEST_IN_A_LEVEL} people"


def common_values(column: Column, people: Ints | None) -> Ints:
    """The codes of the values that enough people share."""
    codes = column.codes
    if people is not None:
        codes = pl.DataFrame({"code": codes, "person": people}).unique()["code"].to_numpy()
    return np.flatnonzero(np.bincount(codes, minlength=column.size)[: column.size] >= FEWEST_IN_A_LEVEL)


def on_rare_levels(headers: Sequence[str]) -> list[Finding]:
    text = f"In {listed(headers)}, values that fewer than {FEWEST_IN_A_LEVEL} people have are pooled as {OTHER!r}."
    return [Finding("rare_levels", text, tuple(headers))] if headers else []


def infer_field(column: Column, label: str, unknown_codes: Collection[float], people: Ints | None) -> Field:
    """A name and a kind. The user, or a prior, adds units and directions."""
    name = column.name[:56] if column.name[:1].isalpha() else f"field_{column.name[:50]}".rstrip("_")
    codes = tuple(f"{code:g}" for code in unknown_codes)
    field = Field(name=name, kind="number", label=label[:LONGEST_LABEL], aliases=(column.header,), unknown_codes=codes)
    if is_yes_or_no(column):
        return field.model_copy(update={"kind": "boolean"})
    if column.numbers is not None:
        return field.model_copy(update={"unit": column.unit, **_limits_against(unknown_codes, column.numbers[0])})
    common = common_values(column, people)
    cells = unknown_as_null(column.cells.filter(np.isin(column.codes, common)))
    rarest_first = cells.drop_nulls().alias("cell").value_counts().sort("count", "cell")
    spellings = {spelling_key(cell): cell for cell in rarest_first["cell"]}
    other = spellings.setdefault(OTHER, OTHER) if len(common) < column.size else ""
    levels = tuple(Level(name=spellings[key]) for key in sorted(spellings))
    return field.model_copy(update={"kind": "category", "levels": levels, "other_level": other})


def own_schema(inferred: Sequence[tuple[Column, Field]], outcome: Outcome, known: Schema | None) -> Schema:
    """The fields of `known`, and then the inferred ones under names that are free."""
    fields = list(known.fields) if known else []
    subgroups = dict(known.subgroups) if known else {}
    if (count := len(fields) + len(inferred)) > MAX_FIELDS:
        raise InputError(f"The table has {count} fields, and the limit is {MAX_FIELDS}. Choose some with `include=`.")
    for column, field in inferred:
        name = _free_name(field.name, [*RESERVED_NAMES, *(each.name for each in fields)])
        fields.append(field.model_copy(update={"name": name}))
        if (edges := _subgroup_edges(column)) is not None:
            subgroups[name] = edges
    return Schema(
        name="own_cohort", outcome=outcome, population=OWN_POPULATION, subgroups=subgroups, fields=tuple(fields)
    )


def _limits_against(unknown_codes: Collection[float], least: float) -> dict[str, float]:
    """Limits that shut the codes out, so that a tool refuses the number that a table reads as unknown."""
    limits: dict[str, float] = {}
    for code in sorted(map(float, unknown_codes)):
        if code > least:
            limits.setdefault("high", code - 1)
        elif code == 0:
            limits["low"] = 10.0 ** (math.floor(math.log10(least)) - 1)
        else:
            limits["low"] = 0.0 if least >= 0 else code + 1
    return limits


def _subgroup_edges(column: Column) -> tuple[float, ...] | None:
    """No edges for sex or for bands of age; round thirds for an age; None for any other column."""
    if column.is_sex and column.size <= _MOST_SEXES:
        return ()
    if not column.is_age:
        return None
    if column.numbers is None or column.size <= _MOST_SEXES:
        return ()
    thirds = column.numbers[(column.counts.cumsum() / column.counts.sum()).searchsorted([1 / 3, 2 / 3])]
    is_in_years = np.ptp(column.numbers) >= _LEAST_RANGE_OF_YEARS
    return tuple(np.unique(5 * np.round(thirds / 5) if is_in_years else thirds).tolist())


def _free_name(stem: str, taken: Collection[str]) -> str:
    choices = [stem, f"{stem}_value", *(f"{stem}_{number}" for number in range(2, len(taken) + 3))]
    taken_keys = set(map(spelling_key, taken))
    return next(choice for choice in choices if spelling_key(choice) not in taken_keys)
