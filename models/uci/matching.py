"""Matches rows of numbers to the embedded patients, by how unlikely their agreement would be by chance."""

from functools import cache

import numpy as np

from ..arrays import Bools, Floats, Ints
from .embedded import uci_cohort, uci_schema
from .fills import is_published

FEWEST_PATIENTS = 10
"""From this many on, what matched rows have in common is a copy's doing, and not chance or an edit."""
_MATCH_BITS = 12
"""It takes 10 bits to pick one patient of 920. A complete row has about 32."""
_EDIT_BITS = 5
"""The price of a value that differs."""
_DECIMALS = 4
_SAME = 10**-_DECIMALS
_SHARED_GAP_BITS = 3
_MARGIN_BITS = 3
"""What a match among strangers needs beyond the luck of the table."""
_LONE_MATCH_BITS = 20
"""What one patient needs to be recognised alone, beyond that luck. One table in a thousand has such a stranger."""
_EDIT_ALLOWANCE_BITS = 3
_BITS_IN_CODED_FIELDS = 10
_ROUNDING = 1e-3
_IS_NUMERIC = [field.is_numeric for field in uci_schema().fields]
_EDIT_BITS_IN_A_COPY = 3
_EDIT_BITS_IF_MISSING = 2
_MISSING_PATIENT_BITS = 4
_PRICE_OF_CHOICE = 1.3
"""With these prices, about one stranger in fifty passes as the edited row of a patient whom the copy lacks."""


def differs(values: Floats, recorded: Floats) -> Bools:
    """Where both are known and are not the same."""
    return np.abs(values - recorded) > _SAME


def recorded_rows(patients: Ints) -> Floats:
    """What UCI recorded for each patient; NaN for -1, who is nobody."""
    return np.where(patients[:, None] >= 0, uci_cohort().rows[patients], np.nan)


def match_patients(rows: Floats, bits: Floats) -> Ints:
    """The patient of each of these distinct rows by their `evidence`, or -1. All are -1 unless ten are beyond doubt."""
    if (bits.max(axis=1) >= _MATCH_BITS).sum() < FEWEST_PATIENTS:
        return np.full(len(rows), -1)
    gaps = np.isnan(rows) & ~np.isnan(rows).all(axis=0)
    # Shared gaps choose among patients, but are too common to prove a match.
    ranks = bits + _SHARED_GAP_BITS * (gaps.astype(np.float32) @ np.isnan(uci_cohort().columns))
    patients = ranks.argmax(axis=1)
    best = bits[np.arange(len(rows)), patients]
    is_copy = (best >= _MATCH_BITS).mean() > 0.5
    # Among strangers, a match must also beat the luck of the whole table.
    is_matched = best >= (_MATCH_BITS if is_copy else _MATCH_BITS + _MARGIN_BITS + np.log2(len(rows)))
    if len(set(patients[is_matched].tolist())) < FEWEST_PATIENTS:
        return np.full(len(rows), -1)
    patients[~is_matched] = -1
    if is_copy:
        _match_the_rest(rows, bits, ranks, patients)
    return patients


def despite_changes(rows: Floats) -> Ints:
    """The same from every field, less those that the user or the copy changed in most rows."""
    measured = np.where(_IS_NUMERIC, rows, np.nan)
    recorded = recorded_rows(match_patients(measured, evidence(measured)))
    is_changed = 2 * differs(rows, recorded).sum(axis=0) > (~np.isnan(rows + recorded)).sum(axis=0)
    unchanged = np.where(is_changed, np.nan, rows)
    return match_patients(unchanged, evidence(unchanged))


def lone_patients(
    rows: Floats, has_column: Bools, row_count: int, bits_of_numbers: Floats | None = None, *, may_be_edited: bool
) -> Ints:
    """The patient whose very record each row is, or -1. Its gaps must be blank too, or filled as a public copy's are.

    A sparse record counts only in a table of few rows that has every column, and so does one that
    `may_be_edited`. `bits_of_numbers` is the evidence of rows whose coded fields are not read yet.
    """
    beyond_luck = _LONE_MATCH_BITS + np.log2(row_count)
    is_small = row_count < FEWEST_PATIENTS and has_column.all()
    bits = evidence(rows) if bits_of_numbers is None else bits_of_numbers
    if bits_of_numbers is not None:
        has_column = has_column & _IS_NUMERIC
        beyond_luck -= _BITS_IN_CODED_FIELDS
    needed = np.maximum(_rarity()[has_column].sum(axis=0), 0 if is_small else beyond_luck) - _ROUNDING
    if may_be_edited and is_small:
        needed = np.minimum(needed, beyond_luck - _EDIT_ALLOWANCE_BITS)
    found, patients = np.divmod(np.flatnonzero(bits >= needed.astype(np.float32)), len(needed))
    exact = np.full(len(rows), -1)
    if not len(found):
        return exact
    filled = np.isnan(uci_cohort().rows[patients]) & ~np.isnan(rows[found])
    is_exact = (is_published(rows[found], patients, filled) == filled).all(axis=1)
    order = np.lexsort([-patients, bits[found, patients]])  # the best match is written last; of twins, the first
    order = order[is_exact[order]]
    exact[found[order]] = patients[order]
    return exact


def tell_twins_apart(patients: Ints) -> None:
    """Two pairs of patients have the same record. The second row that matches one of them is the other."""
    firsts: dict[bytes, int] = {}
    for patient, row in enumerate(uci_cohort().rows):
        first = firsts.setdefault(row.tobytes(), patient)
        if first != patient:
            patients[np.flatnonzero(patients == first)[1:2]] = patient


def evidence(rows: Floats) -> Floats:
    """For each row and each patient: the bits of the values that agree, less a price for each that does not."""
    total = np.zeros((len(rows), len(uci_cohort())), np.float32)
    for at, column in enumerate(rows.round(_DECIMALS).T):
        if not np.isnan(column).all():
            values, by_value = _evidence_by_value(at)
            positions = values.searchsorted(column).clip(max=len(values) - 1)
            total += by_value[np.where(values[positions] == column, positions, np.where(np.isnan(column), -1, -2))]
    return total


@cache
def _evidence_by_value(field: int) -> tuple[Floats, Floats]:
    """A field's recorded values. Then each one's evidence for every patient, that of any other value, and a gap's."""
    recorded = uci_cohort().columns[field]
    values = np.unique(recorded[~np.isnan(recorded)])
    prices = np.where(np.isnan(recorded), 0, -_EDIT_BITS)
    by_value = np.where(values[:, None] == recorded, _rarity()[field], prices)
    return values, np.vstack([by_value, prices, 0 * prices]).astype(np.float32)


@cache
def _rarity() -> Floats:
    """For each field, how rare each patient's value is, in bits. A gap has none."""
    tallies = (np.unique(column, return_inverse=True, return_counts=True) for column in uci_cohort().columns)
    bits = [np.log2(len(positions) / counts[positions]) for _, positions, counts in tallies]
    return np.where(np.isnan(uci_cohort().columns), 0, bits)


def _match_the_rest(rows: Floats, bits: Floats, ranks: Floats, patients: Ints) -> None:
    """In a copy, a sparse or edited row needs less evidence to be a patient who is missing from it."""
    cohort = uci_cohort()
    assert cohort.sites is not None
    found = patients[patients >= 0]
    is_missing = np.isin(cohort.sites, cohort.sites[found])
    is_missing[found] = False
    needed_if_missing = _MISSING_PATIENT_BITS + _PRICE_OF_CHOICE * np.log2(1 + is_missing.sum())
    for row in sorted(np.flatnonzero(patients < 0), key=lambda row: -ranks[row].max()):
        edits = differs(rows[row], cohort.rows).sum(axis=1)
        agreeing_bits = bits[row] + _EDIT_BITS * edits
        is_sparse = (edits == 0) & (agreeing_bits > 0)
        is_edited = agreeing_bits - _EDIT_BITS_IF_MISSING * edits >= needed_if_missing
        is_close = agreeing_bits - _EDIT_BITS_IN_A_COPY * edits > _MATCH_BITS
        is_possible = (is_missing & (is_sparse | is_edited)) | is_close
        if is_possible.any():
            patients[row] = np.where(is_possible, ranks[row], -np.inf).argmax()
            is_missing[patients[row]] = False
