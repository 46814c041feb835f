"""The numbers behind the ROC, decision and calibration curves."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...models.arrays import Floats, Ints, logit, sigmoid
from ...models.measures import (
    Difference,
    Estimate,
    Predicted,
    Z,
    estimate,
    fit_logistic,
    is_testable,
    paired_difference,
)

DECISION_THRESHOLDS = np.arange(1, 100) / 100
SPREAD_EDGES = np.arange(41) / 40

_CURVE_POINTS = 100
_KNOT_QUANTILES = {4: (0.05, 0.35, 0.65, 0.95), 3: (0.1, 0.5, 0.9), 2: (0, 1)}
"""Harrell's placing of a restricted cubic spline's knots. With two it is a straight line."""
_FEWEST_FOR_FOUR_KNOTS = 100
"""Of the rarer outcome."""
_MOST_GROUPS = 10
_FEWEST_IN_A_GROUP = 20


class Roc(NamedTuple):
    """From the highest threshold down. The first is infinite, and calls nobody positive."""

    thresholds: Floats
    false_positive_rates: Floats
    sensitivities: Floats


class CalibrationCurve(NamedTuple):
    """The share with the outcome at each probability, with a pointwise 95% band."""

    probabilities: Floats
    observed: Floats
    low: Floats
    high: Floats
    knots: Floats
    """In log-odds."""


class CalibrationGroup(NamedTuple):
    patients: int
    expected: float
    observed: Estimate


def roc_curve(predicted: Predicted) -> Roc:
    descending, level = np.unique(-predicted.filled, return_inverse=True)

    def share_called(group: Floats) -> Floats:
        called = np.r_[0, np.bincount(level, group).cumsum()]
        return called / max(called[-1], 1)

    return Roc(np.r_[np.inf, -descending], share_called(1.0 - predicted.is_ill), share_called(1.0 * predicted.is_ill))


def decision_curve(predicted: Predicted) -> list[Estimate]:
    """The net benefit at each of DECISION_THRESHOLDS."""
    return [estimate("net_benefit", replace(predicted, threshold=each)) for each in DECISION_THRESHOLDS.tolist()]


def decision_difference(first: Predicted, second: Predicted) -> list[Difference]:
    """The first's net benefit less the second's, at each of DECISION_THRESHOLDS."""
    return [
        paired_difference("net_benefit", replace(first, threshold=each), replace(second, threshold=each))
        for each in DECISION_THRESHOLDS.tolist()
    ]


def calibration_curve(predicted: Predicted) -> CalibrationCurve | None:
    """A logistic regression of the outcome on a restricted cubic spline of the predicted log-odds.

    It takes fewer knots where the data cannot carry more, and is None where they carry not even a straight line.
    """
    predicted = predicted.take((predicted.filled > 0) & (predicted.filled < 1))  # the others have no log-odds
    if not is_testable(predicted):
        return None
    probabilities = predicted.filled
    log_odds = logit(probabilities)
    most_knots = 4 if predicted.rarer_outcome >= _FEWEST_FOR_FOUR_KNOTS else 3
    for count in range(most_knots, 1, -1):
        knots = np.unique(np.quantile(log_odds, _KNOT_QUANTILES[count]))
        if len(knots) < count:
            continue
        fitted = fit_logistic(predicted.outcomes, _spline_terms(log_odds, knots))
        if fitted:
            break
    else:
        return None
    grid = np.linspace(probabilities.min(), probabilities.max(), _CURVE_POINTS)
    terms = _spline_terms(logit(grid), knots)
    centre = np.array([each.value for each in fitted]) @ terms
    influences = np.array([predicted.by_person(each.influence) for each in fitted])
    variances = (terms * (influences @ influences.T @ terms)).sum(axis=0)
    reach = Z * np.sqrt(variances.clip(0))
    return CalibrationCurve(grid, sigmoid(centre), sigmoid(centre - reach), sigmoid(centre + reach), knots)


def calibration_groups(predicted: Predicted) -> list[CalibrationGroup]:
    """Up to ten groups of about equal size, from the lowest probabilities up. Ties stay together."""
    count = min(_MOST_GROUPS, max(2, len(predicted) // _FEWEST_IN_A_GROUP))
    edges = np.quantile(predicted.filled, np.arange(1, count) / count)
    numbers = np.searchsorted(edges, predicted.filled)
    groups = [predicted.take(numbers == number) for number in np.unique(numbers)]
    return [CalibrationGroup(len(group), float(group.filled.mean()), estimate("observed", group)) for group in groups]


def spread(predicted: Predicted) -> tuple[Ints, Ints]:
    """How many patients lie between each two SPREAD_EDGES: those without the outcome, then those with it."""
    well = np.histogram(predicted.filled[~predicted.is_ill], SPREAD_EDGES)[0]
    ill = np.histogram(predicted.filled[predicted.is_ill], SPREAD_EDGES)[0]
    return well, ill


def _spline_terms(values: Floats, knots: Floats) -> Floats:
    """A row for each term of a curve that is cubic between the knots and straight beyond them."""
    cubes = (values - knots[:, None]).clip(0) ** 3
    divided = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    bends = (divided[:-1] - divided[-1]) / (knots[-1] - knots[0])
    return np.vstack([np.ones(len(values)), values, bends])
