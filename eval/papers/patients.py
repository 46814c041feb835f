"""A file's patients as the papers take them, and as they really are."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ...models.arrays import Bools, Floats, Ints
from ...models.cells import cell_key, distinct_cells, listed, numbers, unknown_as_null
from ...models.data import Column, Intake, Table, take_in, why_unusable
from ...models.errors import InputError
from ...models.schema import Cohort, Field, Schema
from ...models.wording import in_rows
from .results import Protocol


@dataclass(frozen=True, eq=False)
class FilePatients:
    file_name: str
    coded: dict[Protocol, Cohort]
    """Numbers as the file has them, and words as their place in the alphabet. `file_rows` finds each in the file."""
    in_words: dict[Protocol, Cohort]
    """Every row of the file in a schema's fields, for language models."""
    has_filled_gap: Bools
    """Which rows of the file hold a value that UCI never recorded."""
    leaks: list[str]
    """The columns that give the outcome away."""
    uci_rows: Ints | None
    notes: list[str]


def take_patients(
    table: Table, target: str | None = None, positive: str | None = None, group: str | None = None
) -> FilePatients:
    """The sound protocol gets each person once, with their real gaps, and no column that gives the outcome away."""
    intake = take_in(table, target=target, positive=positive, group=group, purpose="as_given")
    given = intake.cohort
    headers, notes = _choose_features(intake, group)
    if intake.audit.outcome_inverted and positive is None:
        notes.append(f"The outcome {intake.outcome_column!r} is inverted. Both protocols read it the right way round.")
    rows = np.column_stack([_coded(intake.table.cells[header]) for header in headers])
    as_published = Cohort(numbered(given.schema, headers), rows, given.outcomes, groups=np.arange(len(rows)))

    repaired = {intake.audit.fields[name] for name in intake.audit.filled_from_outcome}
    leaks = [header for header in intake.audit.leaking_columns if header in headers and header not in repaired]
    if len(leaks) == len(headers):
        raise InputError(f"Every feature gives the outcome away ({listed(leaks)}). `heartfuse audit` shows how.")
    is_unrecorded = _unrecorded(intake)
    real_rows = np.where(is_unrecorded, np.nan, given.rows)
    is_gap = np.zeros(rows.shape, bool)
    for column, name in enumerate(given.schema.names):
        header = intake.columns.get(name)
        if header in headers:
            is_gap[:, headers.index(header)] = np.isnan(real_rows[:, column])
        if header in leaks:
            real_rows[:, column] = np.nan
    sound_rows = np.where(is_gap | np.isin(headers, leaks), np.nan, rows)
    sound = replace(as_published, rows=sound_rows).take(_each_person_once(intake))
    emptied = int((is_gap & ~np.isnan(rows))[file_rows(sound)].sum())
    return FilePatients(
        file_name=Path(table.name).name,
        coded={"as_published": as_published, "sound": sound},
        in_words={"as_published": given, "sound": replace(given, rows=real_rows)},
        has_filled_gap=np.asarray((is_unrecorded & ~np.isnan(given.rows)).any(axis=1)),
        leaks=leaks,
        uci_rows=_uci_rows(intake),
        notes=[*notes, *_describe_repairs(len(rows) - len(sound), emptied, leaks)],
    )


def file_rows(coded: Cohort) -> Ints:
    """A coded cohort gives each row of the file a group of its own, so that a sample can be traced back."""
    assert coded.groups is not None
    return coded.groups


def numbered(schema: Schema, headers: list[str]) -> Schema:
    """A schema of plain numbers, which the gap filler fills with the training median."""
    fields = [Field(name=f"column_{at}", kind="number", label=header) for at, header in enumerate(headers)]
    return Schema(name=schema.name, outcome=schema.outcome, population=schema.population, fields=tuple(fields))


def _choose_features(intake: Intake, group: str | None) -> tuple[list[str], list[str]]:
    """The headers that the learners see, and notes on what was read."""
    table = intake.table
    set_aside = {intake.outcome_column, group and table.find(group)}
    offered = [header for header in table.cells.columns if header not in set_aside]
    unusable = {*intake.audit.identifiers, *table.mapped_from}
    headers = [name for name in offered if name not in unusable and not why_unusable(Column.of(table.cells[name]))]
    notes = [*table.notes, *map(str, intake.left_out)]
    if unused := [header for header in offered if header not in headers]:
        notes.append(f"Not used as features: {listed(unused)}.")
    return headers, notes


def _uci_rows(intake: Intake) -> Ints | None:
    """Each patient's position in `uci_cohort()`, or -1. None if none is found there."""
    positions = intake.known.record_of_row
    return None if positions is None else positions[intake.rows]


def _unrecorded(intake: Intake) -> Bools:
    """For each of the cohort's values, whether the patient's first record lacks it."""
    names = intake.cohort.schema.names
    is_unrecorded = np.zeros(intake.cohort.rows.shape, bool)
    recorded, records = intake.known.records_of(intake.rows)
    if records:
        for name, values in zip(records.schema.names, records.columns, strict=True):
            if name in names:
                is_unrecorded[recorded, names.index(name)] = np.isnan(values)
    return is_unrecorded


def _coded(column: pl.Series) -> Floats:
    column = unknown_as_null(column).str.normalize("NFKC")  # full-width digits are digits
    values = numbers(column)
    if np.isnan(values).sum() == column.null_count():
        return values
    cells, positions = distinct_cells(column)
    codes = np.unique([cell_key(cell) for cell in cells if cell is not None], return_inverse=True)[1]
    return np.append(codes, np.nan)[positions]


def _each_person_once(intake: Intake) -> Ints:
    """The first row of each person, and every row that is nobody's in particular."""
    people = intake.cohort.groups if intake.known.people is None else intake.known.people[intake.rows]
    if people is None:
        return np.arange(len(intake.cohort))
    return np.sort(np.unique(people, return_index=True)[1])


def _describe_repairs(repeats: int, emptied: int, leaks: list[str]) -> list[str]:
    steps: list[str] = []
    if repeats:
        steps.append(f"drops {in_rows(repeats)} of patients seen before")
    if emptied:
        steps.append(f"empties {emptied:,} cells that hold no real measurement")
    if leaks:
        steps.append(f"leaves out {listed(leaks)}, which gives the outcome away")
    return [f"The sound protocol {', and '.join(steps)}."] if steps else []
