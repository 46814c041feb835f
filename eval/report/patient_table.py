"""The table that describes the tested patients and their gaps."""

import numpy as np

from ...models.arrays import Floats
from ...models.schema import Cohort, Field
from ..analysis import percent
from .blocks import TextTable

_MOST_LEVELS = 12


def patient_table(patients: Cohort) -> TextTable:
    groups = [np.ones(len(patients), bool), patients.outcomes == 1, patients.outcomes == 0]
    rows = [["Patients", *(f"{members.sum():,}" for members in groups), ""]]
    never_known: list[str] = []
    for field, values in zip(patients.schema.fields, patients.rows.T, strict=True):
        is_known = ~np.isnan(values)
        if not is_known.any():
            never_known.append(field.title)
            continue
        first, *rest = _field_rows(field, [values[members & is_known] for members in groups])
        rows.append([*first, _count(int((~is_known).sum()), len(values))])
        rows += [[*row, ""] for row in rest]
    note = "Numbers are medians with their quartiles. Shares are of the patients for whom the field is known."
    if never_known:
        note += f" Not known for any patient: {'; '.join(never_known)}."
    header = ["Field", "All", "With the outcome", "Without it", "Not known"]
    return TextTable("Patients and their gaps", header, rows, note)


def _field_rows(field: Field, groups: list[Floats]) -> list[list[str]]:
    """A field's rows, from its known values in each group. The first group is everyone."""
    if field.is_numeric:
        return [[f"{field.title}, {field.unit}" if field.unit else field.title, *map(_quartiles, groups)]]

    def counts(codes: list[int]) -> list[str]:
        return [_count(int(np.isin(values, codes).sum()), len(values)) for values in groups]

    if field.kind == "boolean":
        return [[field.title, *counts([1])]]
    commonest = np.argsort(-np.bincount(groups[0].astype(int), minlength=len(field.levels)), kind="stable").tolist()
    rows = [
        [f"{field.title}: {field.levels[code].title}", *counts([code])] for code in sorted(commonest[:_MOST_LEVELS])
    ]
    if rare := commonest[_MOST_LEVELS:]:
        rows.append([f"{field.title}: {len(rare)} rarer values", *counts(rare)])
    return rows


def _count(part: int, whole: int) -> str:
    return f"{part:,} ({percent(part / whole)})" if part else "0"


def _quartiles(values: Floats) -> str:
    if not len(values):
        return "n/a"
    median, lower, upper = (f"{float(f'{value:.4g}'):g}" for value in np.quantile(values, [0.5, 0.25, 0.75]))
    return f"{median} ({lower} to {upper})"
