"""Values that stand in a copy where UCI has none: whether a public copy wrote them, and whether they leak."""

import json
import zlib
from collections import Counter
from functools import cache

import numpy as np
import polars as pl

from ..arrays import Bools, Floats, Ints
from ..schema import Field
from .embedded import UCI_TABLE, uci_cohort, uci_schema

_FEWEST_OWN_FILLS = 10
_MOST_OWN_SHARE = 0.25
_PROOF = 4
"""In standard errors."""
_PROOF_ONCE_CAUGHT = 2.5
"""A table that filled one field from the outcome needs less evidence against it for the others."""
_FEWEST_OF_EACH = 3
"""Of the filled patients, with each outcome."""


def is_published(rows: Floats, patients: Ints, filled: Bools) -> Bools:
    """Which of the filled cells hold just what the 918- and 1,190-row copies wrote in that patient's gap."""
    found = np.zeros(rows.shape, bool)
    for row, at in np.argwhere(filled).tolist():
        found[row, at] = zlib.crc32(f"{patients[row]},{at},{rows[row, at] + 0.0:g}".encode()) in _checksums()
    return found


@cache
def _checksums() -> frozenset[int]:
    """The values themselves are not ours to ship."""
    return frozenset(json.loads(UCI_TABLE.with_name("published_fills.json").read_bytes()))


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
