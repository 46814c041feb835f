"""Values that stand in a copy where UCI has none: whether a public copy wrote them, and whether they leak."""

import hashlib
import json
from collections import Counter
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from ..arrays import Bools, Floats, Ints
from ..schema import Field
from .embedded import UCI_TABLE, uci_cohort, uci_schema

_BY_OUTCOME: dict[str, Any] = {
    "fasting_glucose_high": (False, True),
    "resting_ecg": ("normal", "normal"),
    "exercise_angina": (False, True),
    "st_depression": ((-0.1, 0.4), (0.7, 1.9)),
    "st_slope": ("up", "flat"),
}
"""What the public copies gave the healthy, and the diseased."""
_FEWEST_OWN_FILLS = 10
_MOST_OWN_SHARE = 0.25
_PROOF = 4
"""In standard errors."""
_PROOF_ONCE_CAUGHT = 2.5
"""A table that filled one field from the outcome needs less evidence against it for the others."""
_FEWEST_OF_EACH = 3
"""Of the filled patients, with each outcome."""


def is_published(rows: Floats, patients: Ints, filled: Bools) -> Bools:
    """Which of the filled cells seem to hold what the 918- and 1,190-row copies wrote in that patient's gap.

    Their values are not ours to ship. A category follows from the outcome, and a number has a fingerprint of at most
    three bits, which many numbers share.
    """
    found = np.zeros(rows.shape, bool)
    for row, at in np.argwhere(filled).tolist():  # a row's heart rate comes before its ST depression
        field = uci_schema().fields[at]
        patient = int(patients[row])
        outcome = uci_cohort().outcomes[patient]
        if not field.is_numeric:
            found[row, at] = field.decode(rows[row, at]) == _BY_OUTCOME[field.name][outcome]
        elif field.name != "st_depression":
            found[row, at] = _has_fingerprint(field, patient, rows[row, at])
        else:
            low, high = _BY_OUTCOME[field.name][outcome]
            rate = uci_schema().names.index("max_heart_rate")
            # It has so few values that its fingerprint would name one, but for the filled heart rate mixed into it.
            is_checkable = found[row, rate] or not np.isnan(uci_cohort().rows[patient, rate])
            is_same = _has_fingerprint(field, patient, rows[row, at], rows[row, rate] if found[row, rate] else 0)
            found[row, at] = low <= rows[row, at] <= high and (is_same or not is_checkable)
    return found


def _has_fingerprint(field: Field, patient: int, *values: float) -> bool:
    text = ",".join(f"{value + 0.0:g}" for value in (patient, *values))
    bits = f"{hashlib.sha256(text.encode()).digest()[0]:08b}"
    return bits.startswith(_fingerprints()[field.name].get(str(patient), "none"))


@cache
def _fingerprints() -> dict[str, dict[str, str]]:
    return json.loads(UCI_TABLE.with_name("fill_fingerprints.json").read_bytes())


def is_filled_otherwise(own: Bools, filled: Bools, patients: Ints) -> Bools:
    """The fields in which the user filled many gaps, so that a value like a public copy's is only chance.

    Blanking those would make a leak: a slope of `flat` in every gap matches the public copies for the diseased alone.
    """
    is_ill = uci_cohort().outcomes[patients] == 1
    counts = [(own[group].sum(axis=0), filled[group].sum(axis=0)) for group in (is_ill, ~is_ill)]
    return np.any([(count >= _FEWEST_OWN_FILLS) & (count > _MOST_OWN_SHARE * every) for count, every in counts], axis=0)


def filled_from_outcome(rows: Floats, patients: Ints, filled: Bools) -> dict[str, str]:
    """Each field whose filled gaps give the outcome away, with what the healthy and the diseased were given."""
    strengths: dict[str, float] = {}
    given: dict[str, str] = {}
    for at, field in enumerate(uci_schema().fields):
        distinct, first = np.unique(patients[filled[:, at]], return_index=True)
        values = rows[filled[:, at], at][first]
        is_ill = uci_cohort().outcomes[distinct] == 1
        if min(is_ill.sum(), (~is_ill).sum()) >= _FEWEST_OF_EACH:
            strengths[field.name] = _strength(values, distinct)
            healthy, diseased = (_summary(field, values[side]) for side in (~is_ill, is_ill))
            given[field.name] = f"the healthy were given {healthy}, and the diseased {diseased}"
    needed = _PROOF_ONCE_CAUGHT if max(strengths.values(), default=0) >= _PROOF else _PROOF
    return {name: given[name] for name, strength in strengths.items() if strength >= needed}


def _strength(values: Floats, patients: Ints) -> float:
    """How much the values tell of the outcome beyond what the recorded fields do: a sound filler has only those."""
    known = _risk_and_sites()[patients]
    both = np.column_stack([pl.Series(values).rank().to_numpy(), uci_cohort().outcomes[patients]])
    left = both - known @ np.linalg.lstsq(known, both)[0]
    spreads = np.linalg.norm(left, axis=0)
    if spreads.min() < 1e-6:
        return 0
    return abs(left[:, 0] @ left[:, 1]) / spreads.prod() * (len(values) - np.linalg.matrix_rank(known)) ** 0.5


@cache
def _risk_and_sites() -> Floats:
    """Each patient's risk by a linear fit to the recorded fields, then a column of 0 and 1 for each hospital."""
    cohort = uci_cohort()
    assert cohort.sites is not None
    sites = (cohort.sites[:, None] == np.unique(cohort.sites)).astype(float)
    known = np.column_stack([np.nan_to_num(cohort.rows - np.nanmean(cohort.rows, axis=0)), sites])
    return np.column_stack([known @ np.linalg.lstsq(known, cohort.outcomes)[0], sites])


def _summary(field: Field, values: Floats) -> str:
    if field.is_numeric:
        return f"{values.mean():.4g} on average ({values.min():g} to {values.max():g})"
    [(usual, count)] = Counter(values.tolist()).most_common(1)
    return f"{str(field.decode(usual)).lower()} ({count} of {len(values)})"
