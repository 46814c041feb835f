"""Lays a prior over a cohort: its curves go to the fields, and its labels, units and limits into the schema."""

import difflib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...cells import cell_key, is_unit, listed, read_heading, unit_factor
from ...errors import InputError
from ...prior import FieldPrior, Prior
from ...schema import Cohort, Field, Schema
from ..tables import Table, interpret
from .prior_curves import ROWS_COMPARED, KnownCells, translate_curve

_IN_BRACKETS = re.compile(r"[(\[](.+?)[)\]]")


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
        if field.is_numeric and column.unit_factor() == 1:
            field = _with_unit_and_limits(field, said, column, cohort.schema, notes)
        if said.label and header.startswith(field.label):
            field = field.model_copy(update={"label": _with_hints(said.label, header, field)})
        fields[position] = field
    if not any(said.has_curve for said in by_name.values()):
        fix = f"Give it points or levels under headers such as {listed(columns.values(), 8)}."
        raise InputError(" ".join(["The prior has no curve that fits a field of this table.", *notes[:3], fix]))
    schema = cohort.schema.model_copy(update={"fields": tuple(fields)})
    return replace(cohort, schema=schema), prior.model_copy(update={"fields": by_name}), notes


def on_guessed_units(before: Schema, after: Schema, columns: Mapping[str, str]) -> list[str]:
    """A wrong guess would have the tools' users give every value in the wrong unit."""
    guessed = [
        f"{columns[new.name]!r} in {new.unit}"
        for old, new in zip(before.fields, after.fields, strict=True)
        if new.unit != old.unit and not _stated_unit(columns[new.name], old)
    ]
    note = f"The table states no unit, so the tools will ask for the prior's: {', '.join(guessed)}."
    return [f"{note} If one is wrong, correct it in the prior and train again."] if guessed else []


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
        near = [] if key in found else difflib.get_close_matches(key, free, n=1)
        if key not in found and (said.has_curve or near):
            fix = f" If that is {near[0]!r}, correct it in the prior." if near else ""
            notes.append(f"The prior's {key!r} is not used: the table has no such column.{fix}")
        elif said.has_curve and found[key] in table.mapped_from:
            notes.append(f"The prior's {key!r} does not pass to what `map=` computes from it. Give that its own entry.")
    return notes


def _with_hints(label: str, header: str, field: Field) -> str:
    """What a header says in brackets, such as a unit or the meaning of codes, is no guess, so it stays."""
    hints = [hint for hint in _IN_BRACKETS.findall(header) if unit_factor(field, hint) != 1]
    if not hints:
        return label
    return f"{_IN_BRACKETS.sub('', label).strip()} ({', '.join(hints)})"


def _stated_unit(header: str, field: Field) -> str:
    """In the header, or in the label that an SPSS, Stata or SAS file gives the column."""
    return read_heading(header, field).unit or read_heading(field.label, field).unit


def _with_unit_and_limits(
    field: Field, said: FieldPrior, column: KnownCells, schema: Schema, notes: list[str]
) -> Field:
    """They are only guesses, so one that the column contradicts is dropped. What the field already has stands."""
    values = column.values
    if is_unit(field.unit) and is_unit(said.unit) and unit_factor(field, said.unit) != 1:
        notes.append(
            f"The prior takes {column.header!r} to be in {said.unit}, but it is in {field.unit}. Its points are read "
            f"as {field.unit}, so check them. Its limits are not used."
        )
        return field
    guesses = {"low": said.low, "high": said.high}
    limits = {side: limit for side, limit in guesses.items() if limit is not None and getattr(field, side) is None}
    past = {side: values < limit if side == "low" else values > limit for side, limit in limits.items()}
    fitting = {side: limit for side, limit in limits.items() if not past[side].any()}
    guessed = field.model_copy(update={"unit": field.unit or said.unit, **fitting})
    if any(is_past.mean() > 0.5 for is_past in past.values()) or not _reads_the_same(guessed, column, schema):
        notes.append(f"What the prior gives as the unit or limits of {column.header!r} is not used: it does not fit.")
        return field
    for side in sorted(limits.keys() - fitting.keys()):
        notes.append(
            f"The prior's {side} of {limits[side]:g} for {column.header!r} is not used, because the column runs from "
            f"{values.min():g} to {values.max():g}. Every value is kept: check those past {limits[side]:g}."
        )
    return guessed


def _reads_the_same(guessed: Field, column: KnownCells, schema: Schema) -> bool:
    """A field's unit decides how a table is read, and this one must be neither converted nor refused when scored."""
    if guessed.unit == column.field.unit:
        return True
    stated = _stated_unit(column.header, guessed)
    if stated and is_unit(guessed.unit) and unit_factor(guessed, stated) != 1:
        return False
    cells = column.cells.head(ROWS_COMPARED)
    with suppress(InputError):
        interpret(Table(cells.to_frame(), np.arange(len(cells))), schema.model_copy(update={"fields": (guessed,)}))
        return True
    return False
