"""Lays a prior over a cohort: its curves go to the fields, and its labels, units and limits into the schema."""

import difflib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...cells import cell_key, listed
from ...errors import InputError
from ...prior import FieldPrior, Prior
from ...schema import Cohort, Field, Outcome, Schema
from ..tables import Table, encode_rows, interpret
from .prior_curves import ROWS_COMPARED, KnownCells, translate_curve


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
        column = KnownCells(field, table.cells[header].gather(known), values[known])
        by_name[field.name] = translate_curve(said, column, notes)
        if said.label and header.startswith(field.label):
            field = field.model_copy(update={"label": said.label})
        if field.is_numeric and column.unit_factor() == 1:
            field = _with_unit(_with_limits(field, said, column, notes), said.unit, column, cohort.schema, notes)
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


def _with_limits(field: Field, said: FieldPrior, column: KnownCells, notes: list[str]) -> Field:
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


def _with_unit(field: Field, unit: str, column: KnownCells, schema: Schema, notes: list[str]) -> Field:
    """A unit is a guess too, and decides how tables are read. It is dropped if this column would read otherwise."""
    if field.unit or not unit:
        return field
    guessed = field.model_copy(update={"unit": unit})
    cells = column.cells.head(ROWS_COMPARED)
    table = Table(cells.to_frame(), np.arange(len(cells)))
    with suppress(InputError):
        read = encode_rows(table, interpret(table, schema.model_copy(update={"fields": (guessed,)})))
        if np.allclose(read.rows[:, 0], column.values[:ROWS_COMPARED]):
            return guessed
    notes.append(f"The prior's unit {unit!r} is not used, because {column.header!r} does not seem to be in it.")
    return field


def _labelled(outcome: Outcome, label: str) -> Outcome:
    """An outcome that is known only by its header takes the prior's words for it."""
    if not label or not outcome.name.startswith(outcome.label):
        return outcome
    return outcome.model_copy(update={"label": label, "meaning": f"the outcome {label!r} is present"})
