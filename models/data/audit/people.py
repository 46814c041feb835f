"""Finds the rows that are one person's, so that they can share a fold. It never sees the outcome."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Ints
from ...splits import lowest_linked
from .column import Column, distinct_rows
from .identifiers import FEWEST_VALUES, is_label, names_a_person
from .near_copies import near_copies

_VISIT = r"[-_/. ][A-Za-z]*\d+$"
_MOST_ROWS_A_PERSON = 50
_MOST_COMPARED = 20
"""Rows are compared in no more columns than this, so that time is linear in the table's width."""
_SAMPLE_ROWS = 4000
_ALIKE = 0.5
"""One person's rows differ by less than this share of what two people's do."""
_EVIDENCE = (14, 2, 5)
"""The pairs of rows, the columns in which they are alike, and the standard errors, that show a key to be a person's."""
_EVIDENCE_FOR_AN_IDENTIFIER = (3, 1, 2)
_AS_GOOD = 0.95


@dataclass(frozen=True, eq=False)
class People:
    numbers: Ints
    """A number for each row's person."""
    header: str | None
    """The column that tells them apart. None if only the likeness of their rows does."""
    labels: tuple[str, ...] = ()
    """The columns that turned out to be identifiers, by going with the person."""


def find_people(columns: Sequence[Column], identifiers: Collection[str]) -> People | None:
    """None if no person seems to have several rows."""
    marked = [column for column in columns if column.header in identifiers]
    if named := [column for column in marked if names_a_person(column) and 1 < column.size < column.counts.sum()]:
        person = max(named, key=lambda column: column.size)
        return People(number_people(person), person.header)
    described = [column for column in columns if column.header not in identifiers and column.size > 1]
    if not described:
        return None
    # A row that is repeated whole would make any of its columns look like a person's.
    rows = distinct_rows([column.codes for column in described])
    compared = sorted(described, key=lambda column: (not column.is_age, not column.is_measurement))[:_MOST_COMPARED]
    keys = [*columns, *filter(None, map(_without_visit, marked))]
    likeness = {key: _likeness(key, compared, rows, key in marked) for key in keys if _could_name_people(key)}
    best = sorted((key for key in likeness if likeness[key]), key=lambda key: -likeness[key])
    as_good = [key for key in best if likeness[key] >= _AS_GOOD * likeness[best[0]]]
    if labels := [key for key in best if key.header in identifiers or (key in as_good and is_label(key))]:
        return People(number_people(labels[0]), labels[0].header, tuple(key.header for key in labels))
    # With no label, a measurement that never changes between visits links rows, and so does their closeness.
    everyone = np.arange(len(described[0].codes))
    marks = number_people(best[0]) if best else everyone
    _, first_rows, people = np.unique(marks, return_index=True, return_inverse=True)
    starts, ends = np.hstack([[everyone, first_rows[people]], near_copies(compared, rows)])
    return People(lowest_linked(starts, ends)[everyone], None) if (starts != ends).any() else None


def number_people(column: Column) -> Ints:
    """A number for each person. A row with no identifier is a person of its own."""
    people = np.where(column.is_gap, column.size + np.arange(len(column.codes)), column.codes)
    if len(column.strays):  # such as A17 among numbers
        people[column.strays] = column.size + len(people) + Column.of(column.cells.gather(column.strays)).codes
    return people


def _without_visit(column: Column) -> Column | None:
    """The person in labels such as `P017-V2`, which number each of one person's rows."""
    if column.numbers is not None or not column.size or not re.search(_VISIT, column.cell(0)):
        return None
    return Column.of(column.cells.str.replace(_VISIT, ""))


def _could_name_people(column: Column) -> bool:
    is_repeating = FEWEST_VALUES <= column.size < column.counts.sum()
    return bool(is_repeating and column.counts.mean() <= _MOST_ROWS_A_PERSON and not column.is_age)


def _likeness(key: Column, columns: Sequence[Column], rows: Ints, is_identifier: bool) -> float:
    """How much more alike rows are that share the key's value than rows with neighbouring values; 0 if no more.

    Patients of 80 kg are as like each other as they are like those of 81 kg. Patient 80 is like patient 80 alone.
    """
    others = [column for column in columns if column is not key]
    sampled_values = max(FEWEST_VALUES, _SAMPLE_ROWS * key.size // len(key.codes))
    rows = np.random.default_rng(0).permutation(rows[key.codes[rows] < min(sampled_values, key.size)])
    rows = rows[key.codes[rows].argsort(kind="stable")]
    is_same = np.diff(key.codes[rows]) == 0
    fewest_pairs, fewest_alike, proof = _EVIDENCE_FOR_AN_IDENTIFIER if is_identifier else _EVIDENCE
    if len(others) < fewest_alike or min(is_same.sum(), (~is_same).sum()) < fewest_pairs:
        return 0
    codes = np.array([column.codes[rows] for column in others])
    longest_step = np.array([[1 if column.numbers is None else column.size] for column in others])
    steps = np.minimum(np.abs(np.diff(codes)), longest_step)
    far = np.minimum(np.abs(codes - np.roll(codes, len(rows) // 2, axis=1)), longest_step).mean(axis=1)
    within = steps[:, is_same].mean(axis=1)
    between = steps[:, ~is_same].mean(axis=1)
    error = steps.std(axis=1) * np.sqrt(1 / is_same.sum() + 1 / (~is_same).sum())
    # Neighbours must differ much as strangers do. They do not where one column is computed from the other.
    is_alike = (within < _ALIKE * between) & (between > 0.5 * far) & (between - within > proof * error)
    # A town's patients share its region and its coast, but not their age or most of their measurements.
    telling = [0] if others[0].is_age else [at for at, column in enumerate(others) if column.is_measurement]
    if is_alike.sum() < fewest_alike or 2 * is_alike[telling].sum() < len(telling):
        return 0
    return float((1 - within[is_alike] / between[is_alike]).sum())
