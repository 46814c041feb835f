"""What every result says beside its numbers. The words suit a clinician as well as a language model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..models.arrays import Floats, Ints
from ..models.bundle import Bundle
from ..models.guidelines import Findings
from ..models.record import Record
from ..models.scoring import Verdict


class Caveated(Record):
    population: str
    warnings: list[str]


class RowWarning(NamedTuple):
    """One kind of warning about some rows of a table."""

    rows: Ints
    texts: list[str]
    text_of_row: Ints
    """For each of `rows`, the position of its text."""


def unknown_fields(bundle: Bundle, row: Floats) -> list[str]:
    return [bundle.schema.names[column] for column in np.flatnonzero(np.isnan(row)).tolist()]


def verdict_warnings(bundle: Bundle, verdict: Verdict | None, *, is_fused: bool = False) -> list[str]:
    if bundle.prevalence is not None:
        return [
            f"This is rescaled from the model's own prevalence of {100 * bundle.own_prevalence:.3g}% to the "
            f"{100 * bundle.prevalence:g}% given, which assumes that findings weigh the same there. "
            "No verdict is given, because its cuts were not tested there."
        ]
    if verdict is None and is_fused:
        return ["No verdict is given with a judgement, because this model's cuts were chosen for its own score."]
    if verdict is None:
        return ["With no field known, the probability is only the prevalence, and no verdict is given."]
    if verdict == "unlikely":
        return ['"unlikely" does not rule disease out.']
    return []


def range_warnings(bundle: Bundle, rows: Floats) -> Iterator[RowWarning]:
    """Where a value lies outside what the ensemble was trained on."""
    schema = bundle.schema
    filler = bundle.ensemble.committee.filler
    learnt = schema.narrow(rows)
    is_outside = (learnt < filler.low) | (learnt > filler.high)
    for column in np.flatnonzero(is_outside.any(axis=0)).tolist():
        if bundle.setting == "clinic" and column in schema.reference_values:
            continue  # the guideline takes these as they are
        is_meant = is_outside[:, column]
        if schema.fields[column].role == "st_depression":
            is_meant = is_meant & ~Findings(schema, rows).has_st_elevation  # the plan says how that is scored
        outside = np.flatnonzero(is_meant)
        values, text_of_row = np.unique(learnt[outside, column], return_inverse=True)
        if len(outside):
            yield RowWarning(outside, [_range_warning(bundle, column, value) for value in values.tolist()], text_of_row)


def _range_warning(bundle: Bundle, column: int, value: float) -> str:
    field = bundle.schema.fields[column]
    if field.floor and value < field.floor.value:
        return field.floor.warning
    filler = bundle.ensemble.committee.filler
    low = field.decode(filler.low[column])
    high = field.decode(filler.high[column])
    used = low if value < filler.low[column] else high
    given = f"{field.title} of {field.decode(value)}"
    return f"{given} is outside the training range ({low} to {high}) and is scored as {used}."
