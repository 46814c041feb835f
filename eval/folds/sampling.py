"""The dev and final subsets, and samples of a chosen size."""

import numpy as np

from ...models.arrays import Floats, Ints
from .selection import Subset

_DEV_SHARE = 1 / 3
_SUBSET_SEED = 1988
"""Never to change: a patient who moved from dev to final would spoil every user's final figure."""


def in_subset(patients: Ints, outcomes: Ints, units: Ints, subset: Subset) -> Ints:
    """Those of the patients that are in the fixed third, or in the rest. A unit is never divided."""
    if subset == "all":
        return patients
    _, first_rows, unit_of_row = np.unique(units[patients], return_index=True, return_inverse=True)
    is_dev = _random_ranks(outcomes[patients[first_rows]], _SUBSET_SEED)[unit_of_row] < _DEV_SHARE
    return patients[is_dev == (subset == "dev")]


def sample(patients: Ints, outcomes: Ints, limit: int | None, seed: int) -> Ints:
    """A stratified sample. A larger limit keeps the patients of a smaller one, so their cached replies serve again."""
    shuffled = patients[np.argsort(_random_ranks(outcomes[patients], seed), kind="stable")]
    return np.sort(shuffled[:limit])


def _random_ranks(outcomes: Ints, seed: int) -> Floats:
    """A random rank from 0 to 1 for each patient, with each outcome spread evenly."""
    generator = np.random.RandomState(seed)  # NumPy never changes this generator's stream
    ranks = np.empty(len(outcomes))
    for outcome in (0, 1):
        count = int((outcomes == outcome).sum())
        ranks[outcomes == outcome] = (generator.permutation(count) + 0.5) / max(count, 1)
    return ranks
