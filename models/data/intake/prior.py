"""Lays a prior over a cohort: its curves go to the fields, and its labels, units and limits into the schema."""

import difflib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ...arrays import Floats
from ...cells import cell_key, is_number, listed, numbers
from ...errors import InputError
from ...prior import FieldPrior, Prior
from ...schema import Cohort, Field, Outcome, Schema
from ..tables import Table, encode_rows, interpret

_YES_WORDS = ("yes", "y", "true", "t", "present", "positive")
_NO_WORDS = ("no", "n", "false", "f", "absent", "negative")
_AS_CODE = dict.fromkeys(_YES_WORDS, "1") | dict.fromkeys(_NO_WORDS, "0")
_LEVELS_SHOWN = 12
_ROWS_COMPARED = 5_000
"""Enough of a column to see its unit."""


class _Column(NamedTuple):
    """A field's known values, and the cells that they were read from."""

    field: Field
    cells: pl.Series
    values: Floats

    @property
    def header(self) -> str:
        return self.cells.name

    def cell(self, value: float) -> str:
        """How the table writes a value; nothing if no patient has it."""
        return self.cells[int((self.values == value).argmax())] if value in self.values else ""

    def shown(self) -> str:
        return listed(self.cells.unique().sort(), _LEVELS_SHOWN)

    def spellings(self) -> dict[float, list[str]]:
        """The keys of each value: as the table writes it, and then as the field does."""
        distinct, first_rows = np.unique(self.values, return_index=True)
        written = dict(zip(distinct.tolist(), self.cells.gather(first_rows), strict=True))
        values = written if self.field.is_numeric else map(float, range(len(self.field.levels) or 2))
        return {value: [_key(written.get(value, "")), _key(str(self.field.decode(value)))] for value in values}

    def unit_factor(self) -> float:
        """What the schema multiplies the column's numbers by."""
        written = numbers(self.cells.head(_ROWS_COMPARED))
        is_comparable = np.isfinite(written) & (written != 0)
        ratios = self.values[:_ROWS_COMPARED][is_comparable] / written[is_comparable]
        return float(np.median(ratios)) if len(ratios) else 1.0


def prior_by_header(prior: Prior, table: Table) -> dict[str, FieldPrior]:
    """What the prior says of each column that the table has, in any letter case, and also if `map=` renamed it."""
    return {header: prior.fields[key] for key, header in _headers(prior, table).items()}


def apply_prior(
    prior: Prior, cohort: Cohort, table: Table, columns: Mapping[str, str]
) -> tuple[Cohort, Prior, list[str]]:
    """The cohort with the prior's words in its schema, the prior in that schema's names and units, and notes.

    `table` has the cohort's rows, and `columns` the header of each field.
    """
    by_header = prior_by_header(prior, table)
    notes = _on_missing_columns(prior, table)
    fields = list(cohort.schema.fields)
    by_name: dict[str, FieldPrior] = {}
    for position, (field, values) in enumerate(zip(cohort.schema.fields, cohort.columns, strict=True)):
        header = columns.get(field.name, "")
        known = np.flatnonzero(~np.isnan(values))
        if header not in by_header or not len(known):
            continue
        said = by_header[header]
        column = _Column(field, table.cells[header].gather(known), values[known])
        by_name[field.name] = _in_the_field_s_terms(said, column, notes)
        if said.label and header.startswith(field.label):
            field = field.model_copy(update={"label": said.label})
        if field.is_numeric and not field.unit:
            field = _with_limits(field, said, column, notes)
            field = _with_unit(field, said.unit, column, cohort.schema, notes)
        fields[position] = field
    if not any(said.points or said.levels for said in by_name.values()):
        fix = f"Give it points or levels under headers such as {listed(columns.values(), 8)}."
        raise InputError(" ".join(["The prior has no curve that fits a field of this table.", *notes[:3], fix]))
    outcome = _labelled(cohort.schema.outcome, prior.outcome)
    schema = cohort.schema.model_copy(update={"fields": tuple(fields), "outcome": outcome})
    return replace(cohort, schema=schema), prior.model_copy(update={"fields": by_name}), notes


def _headers(prior: Prior, table: Table) -> dict[str, str]:
    """The header for each of the prior's keys that has one."""
    new_names = {cell_key(old): new for new, old in table.renamed.items()}
    headers: dict[str, str] = {}
    for key in prior.fields:
        with suppress(InputError):
            headers[key] = table.find(key)
        if key not in headers and cell_key(key) in new_names:
            headers[key] = new_names[cell_key(key)]
    for header in headers.values():
        if len(keys := [key for key in headers if headers[key] == header]) > 1:
            raise InputError(f"The prior's fields {listed(keys)} are all the column {header!r}. Keep one of them.")
    return headers


def _on_missing_columns(prior: Prior, table: Table) -> list[str]:
    found = _headers(prior, table)
    free = [header for header in table.cells.columns if header not in found.values()]
    notes: list[str] = []
    for key, said in prior.fields.items():
        if key not in found:
            near = difflib.get_close_matches(key, free, n=1)
            fix = f" If that is {near[0]!r}, correct it in the prior." if near else ""
            notes.append(f"The prior's {key!r} is not used: the table has no such column.{fix}")
        elif found[key] in table.mapped_from and (said.points or said.levels):
            notes.append(f"The prior's {key!r} does not pass to what `map=` computes from it. Give that its own entry.")
    return notes


def _in_the_field_s_terms(said: FieldPrior, column: _Column, notes: list[str]) -> FieldPrior:
    """A prior speaks of cells as the table writes them. A field has its own unit, or its own words for the levels."""
    field = column.field
    if said.levels:
        log_odds = _from_levels(said, column, notes)
    elif not said.points:
        return said
    elif field.is_numeric:
        factor = column.unit_factor()
        log_odds = {value * factor: each for value, each in said.points}
    else:
        log_odds = _from_points_at_codes(said, column)
    if said.points and len(set(np.interp(np.unique(column.values), list(log_odds), list(log_odds.values())))) == 1:
        notes.append(
            f"The prior's curve for {column.header!r} is the same for every patient: its points run from "
            f"{said.points[0][0]:g} to {said.points[-1][0]:g}, and the column from {column.cell(column.values.min())} "
            f"to {column.cell(column.values.max())}. If the column has another unit or code, correct the points."
        )
    if field.levels:
        levels = {field.levels[int(code)].name: each for code, each in log_odds.items()}
        return said.model_copy(update={"points": (), "levels": levels})
    return said.model_copy(update={"points": tuple(log_odds.items()), "levels": {}})


def _from_levels(said: FieldPrior, column: _Column, notes: list[str]) -> dict[float, float]:
    spellings = column.spellings()
    known = {key for keys in spellings.values() for key in keys}
    if strangers := [level for level, log_odds in said.levels.items() if log_odds and _key(level) not in known]:
        notes.append(f"The prior's {listed(strangers)} is not used: {column.header!r} has only {column.shown()}.")
    by_key = {_key(level): log_odds for level, log_odds in said.levels.items()}
    if known.isdisjoint(by_key):
        return {}
    return {value: next((by_key[key] for key in keys if key in by_key), 0.0) for value, keys in spellings.items()}


def _from_points_at_codes(said: FieldPrior, column: _Column) -> dict[float, float]:
    """For a yes or no, and for a category that the table writes as numbers."""
    at, log_odds = zip(*said.points, strict=True)
    found: dict[float, float] = {}
    for value, keys in column.spellings().items():
        if codes := [float(key) for key in keys if is_number(key) and "," not in key]:
            found[value] = float(np.interp(codes[0], at, log_odds))
        elif value in column.values:
            raise InputError(
                f"The prior gives {column.header!r} points, but that column holds words: {column.shown()}. "
                'Give it "levels" instead, with the log-odds of each.'
            )
    return found


def _with_limits(field: Field, said: FieldPrior, column: _Column, notes: list[str]) -> Field:
    """A limit is only a guess, so it is dropped if a patient is past it. One that the field has already stands."""
    limits: dict[str, float] = {}
    for side, limit, farthest in (("low", said.low, column.values.min()), ("high", said.high, column.values.max())):
        if limit is None or getattr(field, side) is not None:
            continue
        if farthest < limit if side == "low" else farthest > limit:
            notes.append(
                f"The prior's {side} of {limit:g} for {column.header!r} is not used, because the column reaches "
                f"{farthest:g}. Every value is kept: check those past {limit:g}."
            )
        else:
            limits[side] = limit
    return field.model_copy(update=limits)


def _with_unit(field: Field, unit: str, column: _Column, schema: Schema, notes: list[str]) -> Field:
    """A unit is a guess too, and decides how tables are read. It is dropped if this column would read otherwise."""
    if not unit:
        return field
    guessed = field.model_copy(update={"unit": unit})
    cells = column.cells.head(_ROWS_COMPARED)
    table = Table(cells.to_frame(), np.arange(len(cells)))
    with suppress(InputError):
        read = encode_rows(table, interpret(table, schema.model_copy(update={"fields": (guessed,)})))
        if np.allclose(read.rows[:, 0], column.values[:_ROWS_COMPARED]):
            return guessed
    notes.append(f"The prior's unit {unit!r} is not used, because {column.header!r} does not seem to be in it.")
    return field


def _key(cell: str) -> str:
    """The same for every way to write one level, and for a yes and a 1."""
    key = cell_key(cell)
    return _AS_CODE.get(key, key)


def _labelled(outcome: Outcome, label: str) -> Outcome:
    """An outcome that is known only by its header takes the prior's words for it."""
    if not label or not outcome.name.startswith(outcome.label):
        return outcome
    return outcome.model_copy(update={"label": label, "meaning": f"the outcome {label!r} is present"})
