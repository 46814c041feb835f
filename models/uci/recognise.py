"""Tells whether a table holds UCI patients. Its headers say which column is which field, and its values decide."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from ..arrays import Floats, Ints
from ..cells import CellEncoder, field_columns, headers_for, numbers
from ..schema import Field, Schema
from . import matching
from .codes import EncodedCells, agreement, count_votes, learn_codes, readings
from .copy import Copy
from .embedded import uci_cohort, uci_schema

_MOST_DISTINCT_ROWS = 5000
"""In a table with more, only rows that have a patient's very measurements are compared."""
_COPY_S_WORDS = {"asy", "asymptomatic", "ata", "nap", "ta"}
_MOST_CODES = 8
_MOSTLY = 0.85
_NEARLY_ALL = 0.97


def find_copy(
    cells: pl.DataFrame, target: str | None = None, *, stated: Collection[str] = (), as_given: Collection[str] = ()
) -> Copy | None:
    """None unless ten or more rows match UCI patients beyond doubt, or some row is exactly one patient's record.

    `target` is the outcome's header, if the user named one. `stated` lists the columns that the user computed, whose
    cells mean what they say. Those, and the columns in `as_given`, keep their filled gaps.
    """
    columns = field_columns([header for header in cells.columns if header != target], uci_schema(), strict=False)
    measured = {name: header for name, header in columns.items() if uci_schema().field(name).is_numeric}
    coded = {name: cells[header] for name, header in columns.items() if name not in measured}
    if len(measured) < 2:
        return None
    has_copy_s_words = "chest_pain" in coded and _has_copy_s_words(coded["chest_pain"])
    distinct = _distinct(cells, list(columns.values()))
    if distinct is None:
        if not has_copy_s_words:  # which spares most large tables the search
            return None
        suspects = _with_recorded_measurements(cells, measured)
        are_few = not matching.FEWEST_PATIENTS <= len(suspects) < len(cells)
        copy = None if are_few else find_copy(cells[suspects], target, stated=stated, as_given=as_given)
        return copy and _among_strangers(copy, suspects, len(cells))
    first, positions = distinct
    sample = cells if len(first) == len(cells) else cells[first]
    has_column = np.array([name in columns for name in uci_schema().names])
    rows = _decoded(sample, measured, {})
    bits = matching.evidence(rows)
    patients = matching.match_patients(rows, bits)
    are_few = bool((patients < 0).all())
    match_alone = partial(
        matching.lone_patients, has_column=has_column, row_count=len(rows), may_be_edited=has_copy_s_words
    )
    if are_few:
        likely = np.flatnonzero(match_alone(rows, bits_of_numbers=bits) >= 0)
        if not len(likely):
            return None
        for codes in readings({name: sample[likely][columns[name]] for name in coded}):
            exact = match_alone(_decoded(sample[likely], columns, codes))
            patients[likely[exact >= 0]] = exact[exact >= 0]
        if (patients < 0).all():
            return None
    codes = learn_codes(coded, patients[positions], stated)
    rows = _decoded(sample, columns, codes)
    patients = match_alone(rows) if are_few else matching.despite_changes(rows)
    patients = patients[positions]
    if (patients < 0).all():
        return None
    matching.tell_twins_apart(patients)
    keeps_fills = np.array([columns.get(name) in {*stated, *as_given} for name in uci_schema().names])
    copy = Copy(columns, codes, patients, rows[positions], keeps_fills)
    return _with_outcome(copy, cells.head(_MOST_DISTINCT_ROWS).drop(columns.values()), target)


def has_uci_fields(schema: Schema) -> bool:
    """Whether a copy's columns can be read as this schema's: it shares a category with UCI, and none differs."""
    pairs = [(schema.field(field.name), field) for field in uci_schema().fields if field.name in schema.names]
    return any(ours.levels for ours, _ in pairs) and all(_shape(ours) == _shape(theirs) for ours, theirs in pairs)


def _shape(field: Field) -> tuple[bool, list[str]]:
    return field.is_numeric, [level.name for level in field.levels]


def _with_outcome(copy: Copy, others: pl.DataFrame, target: str | None) -> Copy:
    """Adds the column that holds UCI's outcome, among those that are no field."""
    outcome = uci_schema().outcome
    usual = headers_for(others.columns, outcome.name, outcome.aliases)
    for header in usual if target is None else [target]:
        votes = count_votes(others[header], copy.patients[: len(others)], uci_cohort().outcomes)
        codes = {cell: values.most_common(1)[0][0] for cell, values in votes.items()}
        needed = _MOSTLY if header in usual else _NEARLY_ALL
        if len(set(codes.values())) == 2 and len(codes) <= _MOST_CODES and agreement(codes, votes) >= needed:
            is_ill = {cell: bool(code) for cell, code in codes.items()}
            return replace(copy, outcome_column=header, outcome_cells=is_ill)
    return copy


def _distinct(cells: pl.DataFrame, headers: list[str]) -> tuple[Ints, Ints] | None:
    """The first of each set of rows that are alike in these columns, and each row's set. None if they are too many."""
    compared = pl.DataFrame([cells[header] for header in headers])
    opening = compared.head(_MOST_DISTINCT_ROWS + 1000)  # these mostly settle it
    if len(opening) > _MOST_DISTINCT_ROWS and opening.hash_rows().n_unique() > _MOST_DISTINCT_ROWS:
        return None
    _, first, positions = np.unique(compared.hash_rows().to_numpy(), return_index=True, return_inverse=True)
    order = first.argsort()
    return (first[order], order.argsort()[positions]) if len(first) <= _MOST_DISTINCT_ROWS else None


def _has_copy_s_words(pains: pl.Series) -> bool:
    """Whether chest pain is spelt as in the public copies, where these words do not mean what they say."""
    sample = pains.gather_every(11).unique() if len(pains) > _MOST_DISTINCT_ROWS else pains
    return any(cell.lower() in _COPY_S_WORDS for cell in set(sample.to_list()) - {None})


def _with_recorded_measurements(cells: pl.DataFrame, measured: dict[str, str]) -> Ints:
    """The rows that have all five measurements of some UCI patient. With fewer, a large table has them by chance."""
    if len(measured) < sum(field.is_numeric for field in uci_schema().fields):
        return np.empty(0, int)
    rows = np.arange(len(cells))
    keys = numbers(cells[measured["age"]])
    recorded = uci_cohort().columns[uci_schema().names.index("age")]
    for name in ("cholesterol", "max_heart_rate", "resting_bp", "st_depression"):  # the first leaves few rows to read
        keys = 1000 * keys + numbers(cells[measured[name]].gather(rows))
        recorded = 1000 * recorded + uci_cohort().columns[uci_schema().names.index(name)]
        is_recorded = pl.Series(keys, nan_to_null=True).is_in(recorded.tolist()).fill_null(False).to_numpy()
        rows = rows[is_recorded]
        keys = keys[is_recorded]
    return rows


def _among_strangers(copy: Copy, positions: Ints, row_count: int) -> Copy | None:
    """A copy that was found in some rows, as the whole table's. In so many, a few patients could be chance."""
    if len(set(copy.patients.tolist()) - {-1}) < matching.FEWEST_PATIENTS:
        return None
    patients = np.full(row_count, -1)
    patients[positions] = copy.patients
    rows = np.zeros((row_count, copy.rows.shape[1]))
    rows[positions] = copy.rows
    return replace(copy, patients=patients, rows=rows)


def _decoded(cells: pl.DataFrame, columns: dict[str, str], codes: dict[str, EncodedCells]) -> Floats:
    """The table's values in UCI's fields, unchecked."""
    rows = np.full((len(cells), len(uci_schema().fields)), np.nan)
    for values, field in zip(rows.T, uci_schema().fields, strict=True):
        if field.name in codes:
            values[:] = [codes[field.name].get(cell, np.nan) for cell in cells[columns[field.name]]]
        elif field.name in columns:
            values[:] = numbers(cells[columns[field.name]])
            for code in CellEncoder(field).coded_numbers:
                values[values == code] = np.nan
    return rows
