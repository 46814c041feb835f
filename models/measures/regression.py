"""Logistic regression with each patient's influence, and the calibration slope and intercept that it gives."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, logit, sigmoid

_LARGEST_EFFECT_OF_CLIPPING = 0.05
"""On a slope that is still reported."""


class Coefficient(NamedTuple):
    value: float
    influence: Floats
    """Each patient's; their squares add up to its variance."""


def fit_slope(outcomes: Ints, probabilities: Floats, *, may_clip: bool = False) -> Coefficient | None:
    """1 is ideal; below 1 the predictions are too extreme. None where they are all alike or all right.

    A probability of 0 or 1 has no log-odds until it is clipped, so a slope that depends on such patients is None too.
    """
    slope = _slope(outcomes, probabilities)
    has_log_odds = (probabilities > 0) & (probabilities < 1)
    if slope is None or may_clip or has_log_odds.all():
        return slope
    unclipped = _slope(outcomes[has_log_odds], probabilities[has_log_odds])
    if unclipped is None or abs(unclipped.value - slope.value) > _LARGEST_EFFECT_OF_CLIPPING:
        return None
    return slope


def _slope(outcomes: Ints, probabilities: Floats) -> Coefficient | None:
    fitted = fit_logistic(outcomes, np.array([logit(probabilities), np.ones(len(outcomes))]))
    return fitted[0] if fitted else None


def fit_intercept(outcomes: Ints, probabilities: Floats, *, may_clip: bool = False) -> Coefficient | None:
    """With the slope held at 1. 0 is ideal; above 0 the predictions are too low.

    It is the shift that makes the expected cases equal those observed. No shift moves a probability of 0 or 1, so it
    is None where the other patients cannot make up the difference.
    """
    left_to_explain = outcomes.sum() - (probabilities >= 1).sum()
    if not may_clip and not 0 < left_to_explain < ((probabilities > 0) & (probabilities < 1)).sum():
        return None
    fitted = fit_logistic(outcomes, np.ones((1, len(outcomes))), logit(probabilities))
    return fitted[0] if fitted else None


def fit_logistic(outcomes: Ints, design: Floats, offset: Floats | float = 0) -> list[Coefficient] | None:
    """A logistic regression with a coefficient for each row of `design`, or None where the data fix no finite one.

    It is Newton's method, written out because importing SciPy would double the time of a cached evaluation. The
    products use einsum: with `@`, waking BLAS's threads costs several times more than such thin products do.
    """
    coefficients = np.zeros(len(design))
    for _ in range(50):
        fitted = sigmoid(np.einsum("i,in->n", coefficients, design) + offset)
        information = np.einsum("in,jn->ij", design * (fitted * (1 - fitted)), design)
        if np.linalg.eigvalsh(information)[0] < 1e-7:
            break
        covariance = np.linalg.inv(information)
        scores = design * (outcomes - fitted)
        step = covariance @ scores.sum(axis=1)
        size = np.abs(step).max()
        if size < 1e-7:
            influences = np.einsum("ij,jn->in", covariance, scores)
            return [Coefficient(*each) for each in zip(coefficients.tolist(), influences, strict=True)]
        coefficients += step / max(size, 1)
    return None
