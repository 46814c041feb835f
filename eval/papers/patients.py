"""A file's patients as the papers take them, and as they really are."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ...models.arrays import Bools, Floats, Ints
from ...models.cohort.cohort import Cohort
from ...models.cohort.field import Field
from ...models.cohort.schema import BUILT_IN_SCHEMAS, Schema
from ...models.cohort.uci import uci_schema
from ...models.errors import InputError
from ...models.intake.columns import why_unusable
from ...models.intake.infer import built_in_schema, infer_schema
from ...models.tables.cells import cell_key, distinct_cells, numbers, unknown_as_null
from ...models.tables.copies.copy import Copy, find_copy
from ...models.tables.copies.faults import is_inverted
from ...models.tables.headers import listed
from ...models.tables.outcome import outcome_header, read_outcome
from ...models.tables.reader import find_column, read_table


@dataclass(frozen=True, eq=False)
class Patients:
    """In both cohorts, a patient's group is their row in the file."""

    path: Path
    as_published: Cohort
    """Every number as it stands, and words as their place in the alphabet."""
    sound: Cohort
    """In a copy of the UCI patients: each of them once, and unknown wherever UCI has no value."""
    copy: Copy | None
    schema: Schema
    """The fields in words, for language models."""
    target: str
    positive: str | None
    notes: list[str]


def read_patients(path: Path, target: str | None, positive: str | None) -> Patients:
    table = read_table(path)
    target = target and find_column(table, target)
    copy = find_copy(table, target)
    target = target or (copy and copy.outcome_column) or _usual_outcome(table.columns)
    notes: list[str] = []
    if copy and positive is None and copy.outcome_cells:
        positive = ",".join(cell for cell, is_ill in copy.outcome_cells.items() if is_ill)
        if is_inverted(copy):
            notes.append(f"The outcome is inverted: {positive} means disease. Both columns read it that way.")
    outcomes = read_outcome(table[target], positive)
    inferred = infer_schema(table, target)
    headers = [column.name for column in table if column.name != target and why_unusable(column) is None]
    if left_out := [header for header in table.columns if header not in (*headers, target)]:
        notes.append(f"Not used as features: {listed(left_out)}.")
    rows = np.column_stack([_coded(table[header]) for header in headers])
    cohort = sound = Cohort(numbered(inferred, headers), rows, outcomes, groups=np.arange(len(rows)))
    if copy:
        gaps = np.zeros(rows.shape, bool)
        for name, header in copy.columns.items():
            if header in headers:
                gaps[:, headers.index(header)] = uci_gaps(copy)[:, uci_schema().names.index(name)]
        sound = replace(cohort, rows=np.where(gaps, np.nan, rows)).take(_each_once(copy.patients))
        restored = (gaps & ~np.isnan(rows))[sound.groups].sum()
        notes.append(
            f"The table holds UCI patients. The sound protocol drops {len(cohort) - len(sound):,} repeats of them, "
            f"and empties {restored:,} cells for which UCI has no value."
        )
    in_words = uci_schema() if copy else built_in_schema(table.columns) or inferred
    return Patients(path, cohort, sound, copy, in_words, target, positive, notes)


def numbered(schema: Schema, headers: list[str]) -> Schema:
    """A schema of plain numbers, which the gap filler fills with the training median."""
    fields = [Field(name=f"column_{at}", kind="number", label=header) for at, header in enumerate(headers)]
    return Schema(name=schema.name, outcome=schema.outcome, population=schema.population, fields=tuple(fields))


def uci_gaps(copy: Copy) -> Bools:
    return np.isnan(copy.recorded) & (copy.patients >= 0)[:, None]


def _usual_outcome(headers: list[str]) -> str:
    for path in sorted(BUILT_IN_SCHEMAS.glob("*.json")):
        if header := outcome_header(headers, Schema.read(path)):
            return header
    raise InputError(f"Name the outcome's column with --target. The columns are {listed(headers)}.")


def _coded(column: pl.Series) -> Floats:
    column = unknown_as_null(column)
    values = numbers(column)
    if np.isnan(values).sum() == column.null_count():
        return values
    cells, positions = distinct_cells(column)
    codes = np.unique([cell_key(cell) for cell in cells if cell is not None], return_inverse=True)[1]
    return np.append(codes, np.nan)[positions]


def _each_once(patients: Ints) -> Ints:
    """The first row of each UCI patient, and every row of anyone else."""
    return np.union1d(np.unique(patients, return_index=True)[1], np.flatnonzero(patients < 0))
