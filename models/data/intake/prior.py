"""Lays a prior over a cohort: its curves go to the fields, and its labels, units and limits into the schema."""

import difflib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from ...arrays import Floats
from ...cells import cell_key, is_number, listed, numbers
from ...errors import InputError
from ...prior import FieldPrior, Prior
from ...schema import Cohort, Field, Outcome
from ..tables import Table

_YES_WORDS = ("yes", "y", "true", "t", "present", "positive")
_NO_WORDS = ("no", "n", "false", "f", "absent", "negative")
_AS_CODE = dict.fromkeys(_YES_WORDS, "1") | dict.fromkeys(_NO_WORDS, "0")
_ROWS_COMPARED = 5_000
"""Enough of a column to see its unit."""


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
    fields: list[Field] = []
    by_name: dict[str, FieldPrior] = {}
    for field, values in zip(cohort.schema.fields, cohort.columns, strict=True):
        said = by_header.get(columns.get(field.name, ""))
        is_known = ~np.isnan(values)
        if said is None or not is_known.any():
            fields.append(field)
            continue
        cells = table.cells[columns[field.name]].filter(is_known)
        translate = _for_a_number if field.is_numeric else _for_levels
        field, by_name[field.name] = translate(said, field, cells, values[is_known], notes)
        is_unlabelled = field.label in ("", cells.name[: len(field.label)])
        fields.append(field.model_copy(update={"label": said.label}) if said.label and is_unlabelled else field)
    if not any(said.points or said.levels for said in by_name.values()):
        raise InputError(
            " ".join(["The prior has no curve that fits a field of this table.", *notes])
            + f" Its keys must be headers, such as {listed(columns.values(), 8)}."
        )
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


def _for_a_number(
    said: FieldPrior, field: Field, cells: pl.Series, values: Floats, notes: list[str]
) -> tuple[Field, FieldPrior]:
    """The prior speaks in the column's own unit, which a schema may have converted."""
    if said.levels:
        points = tuple(_at_each_value(said, field, cells, values, notes).items())
        return field, said.model_copy(update={"points": points, "levels": {}})
    written = numbers(cells.head(_ROWS_COMPARED))
    is_comparable = np.isfinite(written) & (written != 0)
    factor = (
        float(np.median(values[:_ROWS_COMPARED][is_comparable] / written[is_comparable])) if is_comparable.any() else 1
    )
    points = tuple((value * factor, log_odds) for value, log_odds in said.points)
    if points and (values.min() >= points[-1][0] or values.max() <= points[0][0]):
        notes.append(
            f"The prior's curve for {cells.name!r} is the same for every patient: its points run from "
            f"{points[0][0]:g} to {points[-1][0]:g}, and the values from {values.min():g} to {values.max():g}. "
            "If it is in another unit or code, correct its points."
        )
    if factor == 1 and not field.unit:
        field = _with_limits(field.model_copy(update={"unit": said.unit}), said, cells.name, values, notes)
    return field, said.model_copy(update={"points": points})


def _with_limits(field: Field, said: FieldPrior, header: str, values: Floats, notes: list[str]) -> Field:
    """A limit is only a guess, so it is dropped if a patient is past it. One that the field has already stands."""
    limits: dict[str, float] = {}
    for side, limit, sign in (("low", said.low, -1), ("high", said.high, 1)):
        if limit is None or getattr(field, side) is not None:
            continue
        past = values[sign * values > sign * limit]
        if len(past):
            notes.append(
                f"The prior's {side} of {limit:g} for {header!r} is not used, because the column reaches "
                f"{sign * (sign * past).max():g}. Every value is kept: check those past {limit:g}."
            )
        else:
            limits[side] = limit
    return field.model_copy(update=limits)


def _for_levels(
    said: FieldPrior, field: Field, cells: pl.Series, values: Floats, notes: list[str]
) -> tuple[Field, FieldPrior]:
    log_odds = _at_each_value(said, field, cells, values, notes)
    if field.levels:
        levels = {field.levels[int(code)].name: each for code, each in log_odds.items()}
        return field, said.model_copy(update={"points": (), "levels": levels})
    return field, said.model_copy(update={"points": tuple(log_odds.items()), "levels": {}})


def _at_each_value(
    said: FieldPrior, field: Field, cells: pl.Series, values: Floats, notes: list[str]
) -> dict[float, float]:
    """The log-odds at each value of the field, found by how the table writes it or else by the field's own word."""
    if not said.points and not said.levels:
        return {}
    distinct, first_rows = np.unique(values, return_index=True)
    written = dict(zip(distinct.tolist(), cells.gather(first_rows), strict=True))
    if not field.is_numeric:
        written = {float(code): written.get(code, "") for code in range(len(field.levels) or 2)}
    spellings = {value: [_key(cell), _key(str(field.decode(value)))] for value, cell in written.items()}
    if said.levels:
        by_key = {_key(level): log_odds for level, log_odds in said.levels.items()}
        known = {key for keys in spellings.values() for key in keys}
        if strangers := [level for level, log_odds in said.levels.items() if log_odds and _key(level) not in known]:
            notes.append(
                f"The prior's {listed(strangers)} is not used: {cells.name!r} has only "
                f"{listed(filter(None, written.values()), 12)}."
            )
        found = {value: [by_key[key] for key in keys if key in by_key] for value, keys in spellings.items()}
        return {value: each[0] if each else 0.0 for value, each in found.items()} if any(found.values()) else {}
    codes = {
        value: [float(key) for key in keys if is_number(key) and "," not in key] for value, keys in spellings.items()
    }
    if not all(codes[value] for value in distinct.tolist()):
        raise InputError(
            f"The prior gives {cells.name!r} points, but that column holds words: "
            f'{listed(filter(None, written.values()), 12)}. Give it "levels" instead, with the log-odds of each.'
        )
    at, log_odds = zip(*said.points, strict=True)
    return {value: float(np.interp(each[0], at, log_odds)) for value, each in codes.items() if each}


def _key(cell: str) -> str:
    """The same for every way to write one level, and for a yes and a 1."""
    key = cell_key(cell)
    return _AS_CODE.get(key, key)


def _labelled(outcome: Outcome, label: str) -> Outcome:
    """An outcome that is known only by its header takes the prior's words for it."""
    if not label or not outcome.name.startswith(outcome.label):
        return outcome
    return outcome.model_copy(update={"label": label, "meaning": f"the outcome {label!r} is present"})
