"""Finds columns that give the outcome away."""

import numpy as np
import polars as pl

from ..arrays import Bools, Floats, Ints

TELLING_AUC = 0.95
"""No single measurement that is taken before a diagnosis separates the outcomes this well."""
_FEWEST_ROWS = 20


def auc(values: Floats, outcomes: Ints) -> float:
    """The chance that a patient with the outcome has the higher value."""
    ranks, positives = pl.Series(values).rank().to_numpy(), int(outcomes.sum())
    pairs = positives * (len(outcomes) - positives)
    return float((ranks[outcomes == 1].sum() - positives * (positives + 1) / 2) / pairs) if pairs else 0.5


def separation(values: Floats, outcomes: Ints) -> float:
    """How many standard errors the two outcomes' values lie apart, by ranks."""
    if len(values) < 2 or np.ptp(values) == 0 or np.ptp(outcomes) == 0:
        return 0
    return abs(float(np.corrcoef(pl.Series(values).rank().to_numpy(), outcomes)[0, 1])) * (len(values) - 1) ** 0.5


def column_auc(codes: Ints, values: Floats | None, outcomes: Ints) -> float:
    """How well one column tells the outcome: by its order, or by each cell's rate in the other half of the rows."""
    if min(outcomes.sum(), len(outcomes) - outcomes.sum()) < _FEWEST_ROWS / 2:
        return 0.5
    half = np.random.default_rng(0).permutation(len(codes)) % 2 == 0
    rates = np.empty(len(codes))
    for part in (half, ~half):
        seen = np.bincount(codes[~part], minlength=codes.max() + 1)
        ill = np.bincount(codes[~part], outcomes[~part], minlength=len(seen))
        rates[part] = ((ill + outcomes.mean()) / (seen + 1))[codes[part]]
    best = auc(rates, outcomes)
    if values is not None:
        by_order = auc(np.nan_to_num(values, nan=np.nanmedian(values)), outcomes)
        best = max(best, by_order, 1 - by_order)
    return best


def rates_if_telling(is_gap: Bools, outcomes: Ints) -> tuple[float, float] | None:
    """The outcome's rate with and without the gap, if the two are far apart and not by chance."""
    if min(is_gap.sum(), (~is_gap).sum()) < _FEWEST_ROWS or separation(is_gap.astype(float), outcomes) < 4:
        return None
    with_gap, without = float(outcomes[is_gap].mean()), float(outcomes[~is_gap].mean())
    return (with_gap, without) if abs(with_gap - without) >= 0.25 else None
