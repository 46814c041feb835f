"""The three plain scores of probabilities against outcomes."""

import numpy as np

from ..arrays import Bools, Floats, Ints


def placements(outcomes: Ints | Bools, scores: Floats) -> Floats:
    """For each patient, the share of those with the other outcome whom the scores put on the right side of them."""
    is_ill = outcomes == 1
    level = np.unique(scores, return_inverse=True)[1]

    def share_below(group: Bools) -> Floats:
        counts = np.bincount(level, group)
        return (counts.cumsum() - counts / 2)[level] / group.sum()

    return np.where(is_ill, share_below(~is_ill), 1 - share_below(is_ill))


def auc(outcomes: Ints | Bools, scores: Floats) -> float:
    """The area under the ROC curve. Both outcomes must be present."""
    return float(placements(outcomes, scores)[outcomes == 1].mean())


def brier(outcomes: Ints | Bools, probabilities: Floats) -> float:
    return float(np.mean((probabilities - outcomes) ** 2))


def log_loss(log_odds: Floats, outcomes: Ints | Floats) -> float:
    """Summed over the patients."""
    softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))  # np.logaddexp takes several times longer
    return float((softplus - outcomes * log_odds).sum())
