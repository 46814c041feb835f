"""Tells a model's own training patients from strangers who happen to have the same values."""

import numpy as np
import polars as pl

from ...arrays import Bools, Floats, Ints
from ...schema import Cohort
from .intake import Intake

_FALSE_ALARMS = 0.002
"""How often a table of strangers may hold a row that is taken for a training patient, were the fields independent."""
_PROOF = 4
"""In standard errors."""


def shared_patients(intake: Intake, training: Cohort) -> Bools:
    """Which of the table's patients the model was trained on. A twin that chance explains is not one of them."""
    names = [name for name in training.schema.names if name in intake.columns]  # leaving a column out makes nobody new
    if not names:
        return np.zeros(len(intake.cohort), bool)
    known = _columns(training, names)
    tested = _columns(intake.cohort, names)
    known_keys = _keys(known)
    tested_keys = _keys(tested)
    is_twin = np.isin(tested_keys, known_keys)
    is_same_table = np.array_equal(np.sort(tested_keys), np.sort(known_keys))
    if not is_same_table and not _are_too_many(is_twin, known_keys):
        is_twin[is_twin] = _chance_of(tested[is_twin], known) * len(known) * len(tested) < _FALSE_ALARMS
    return is_twin | _have_records_in(intake, training)


def _are_too_many(is_twin: Bools, known_keys: Ints) -> bool:
    """Where the fields are few and coarse, strangers have twins about as often as the training patients do."""
    counts = np.unique(known_keys, return_counts=True)[1]
    share = (counts[counts > 1].sum() + 1) / (len(known_keys) + 1)
    # Another hospital may crowd more closely round the common values, so allow for twice the odds.
    share = 2 * share / (1 + share)
    expected = len(is_twin) * share
    return bool(is_twin.sum() > expected + _PROOF * (expected * (1 - share)) ** 0.5 + 1)


def _chance_of(rows: Floats, known: Floats) -> Floats:
    """The chance that a training patient has all of each row's values. A shared gap is no evidence."""
    chance = np.ones(len(rows))
    for values, recorded in zip(rows.T, np.sort(known.T), strict=True):
        counts = recorded.searchsorted(values, "right") - recorded.searchsorted(values)
        chance *= np.where(np.isnan(values), 1, counts / (~np.isnan(recorded)).sum().clip(1))
    return chance


def _have_records_in(intake: Intake, training: Cohort) -> Bools:
    """A row may be edited or have its gaps filled, so its first record is looked for too, where that is known."""
    is_shared = np.zeros(len(intake.cohort), bool)
    recorded, records = intake.known.records_of(intake.rows)
    if records and (names := [name for name in training.schema.names if name in records.schema.names]):
        is_shared[recorded] = np.isin(_keys(_columns(records, names)), _keys(_columns(training, names)))
    return is_shared


def _columns(cohort: Cohort, names: list[str]) -> Floats:
    """In single precision, since a spreadsheet may have rounded them. Adding 0 turns -0 into 0."""
    return cohort.rows[:, [cohort.schema.names.index(name) for name in names]].astype(np.float32) + np.float32(0)


def _keys(rows: Floats) -> Ints:
    return pl.DataFrame(rows, orient="row").hash_rows().to_numpy()
