"""Each metric with every patient's influence on it.

A metric's variance is the sum of its squared influences, and the influences on a difference are the differences of
the influences. So one mechanism gives every interval and paired test, with no resampling: for AUC it is DeLong's
method, and for calibration the sandwich estimator.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from .regression import fit_intercept, fit_slope
from .scores import placements

DEFAULT_THRESHOLD = 0.5
FEWEST_FOR_AN_AUC = 3
"""People of each outcome."""
FEWEST_FOR_A_TEST = 10
"""With fewer, the normal approximation behind a test, or behind a slope's interval, is not to be trusted."""


@dataclass(frozen=True, eq=False)
class Predicted:
    """One system's probabilities beside the patients' outcomes. A probability of NaN is a failure to answer."""

    outcomes: Ints
    probabilities: Floats
    threshold: float = DEFAULT_THRESHOLD
    """A probability of this or more is a positive call."""
    people: Ints | None = None
    """Rows with the same number belong together, and count as one observation in every interval."""
    withholds_nothing: bool = False
    """A figure is given even if it rests on few cases or on clipping. Runs that were stored with such keep them."""

    def __len__(self) -> int:
        return len(self.outcomes)

    @cached_property
    def is_ill(self) -> Bools:
        return self.outcomes == 1

    @cached_property
    def filled(self) -> Floats:
        """The probabilities with 0.5 for a failure, which says nothing either way."""
        return np.nan_to_num(self.probabilities, nan=0.5)

    @cached_property
    def rarer_outcome(self) -> int:
        """How many people have the rarer of the two outcomes."""
        if self.people is None:
            return int(np.bincount(self.is_ill, minlength=2).min())
        return int(min(np.count_nonzero(np.bincount(self.people, group)) for group in (self.is_ill, ~self.is_ill)))

    def has_too_few(self, fewest: int) -> bool:
        return fewest > 0 and not self.withholds_nothing and self.rarer_outcome < fewest

    @property
    def threshold_odds(self) -> float:
        """What one needless test costs, as a share of one case found."""
        return self.threshold / (1 - self.threshold)

    @cached_property
    def calls(self) -> Bools:
        """Who is called positive. A failure is the wrong call, so that failing never pays."""
        return (self.probabilities >= self.threshold) | (np.isnan(self.probabilities) & ~self.is_ill)

    def take(self, chosen: Ints | Bools) -> "Predicted":
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen  # three masks would cost several times more
        people = None if self.people is None else self.people[rows]
        return replace(self, outcomes=self.outcomes[rows], probabilities=self.probabilities[rows], people=people)

    def by_person(self, influence: Floats) -> Floats:
        """The rows' influences, added up for each person."""
        return influence if self.people is None else np.bincount(self.people, influence).astype(float, copy=False)


class Measured(NamedTuple):
    value: float
    """NaN where the metric is undefined."""
    influence: Floats
    trials: float | None = None
    """For a share, the number of patients that it is a share of."""
    is_ratio: bool = False
    """A ratio's interval is taken on the log scale."""
    least_error: float = 0
    """A floor under the standard error, where too few patients stand behind the influences."""


class Metric(NamedTuple):
    """All that is known of one metric. A new entry in METRICS reaches the JSON, the CSV files and `fail_under`."""

    title: str
    compute: Callable[[Predicted], Measured]
    decimals: int = 1
    is_percentage: bool = False
    better: Literal["higher", "lower"] | None = None
    is_paired: bool = False
    """Whether systems are tested against each other by it."""
    fewest: int = 0
    """The people of each outcome without whom it has no figure."""

    def measure(self, predicted: Predicted) -> Measured:
        return _undefined(len(predicted)) if predicted.has_too_few(self.fewest) else self.compute(predicted)


def confusion(predicted: Predicted) -> Ints:
    """Counts, with a row for each outcome and a column for each call."""
    return np.bincount(2 * predicted.is_ill + predicted.calls, minlength=4).reshape(2, 2)


def share(parts: Floats | Bools, wholes: Floats | Bools | None = None) -> Measured:
    """The sum of the parts over the sum of the wholes, which by default are all the patients."""
    if wholes is None:
        return mean(parts)._replace(trials=len(parts))
    total = float(wholes.sum())
    if not total:
        return _undefined(len(parts))
    value = float(parts.sum()) / total
    return Measured(value, (parts - value * wholes) / total, total)


def mean(values: Floats | Bools) -> Measured:
    if not len(values):
        return _undefined(0)
    value = float(values.mean())
    return Measured(value, (values - value) / len(values))


def auc(predicted: Predicted) -> Measured:
    is_ill = predicted.is_ill
    rarer = predicted.rarer_outcome
    if not rarer:
        return _undefined(len(predicted))
    placed = placements(is_ill, predicted.filled)
    value = float(placed[is_ill].mean())
    influence = (placed - value) / np.where(is_ill, is_ill.sum(), (~is_ill).sum())
    # A few cases cannot show their own spread, so they get the largest error that an AUC can have.
    least_error = math.sqrt(value * (1 - value) / rarer) if predicted.has_too_few(FEWEST_FOR_A_TEST) else 0
    return Measured(value, influence, rarer, least_error=least_error)


def brier(predicted: Predicted) -> Measured:
    return share((predicted.filled - predicted.outcomes) ** 2)


def observed(predicted: Predicted) -> Measured:
    """The share of the patients who have the outcome."""
    return share(predicted.is_ill)


def expected(predicted: Predicted) -> Measured:
    """The mean probability."""
    return share(predicted.filled)


def observed_over_expected(predicted: Predicted) -> Measured:
    return _ratio(observed(predicted), expected(predicted))


def calibration_slope(predicted: Predicted) -> Measured:
    fitted = fit_slope(predicted.outcomes, predicted.filled, may_clip=predicted.withholds_nothing)
    return Measured(fitted.value, fitted.influence) if fitted else _undefined(len(predicted))


def calibration_intercept(predicted: Predicted) -> Measured:
    fitted = fit_intercept(predicted.outcomes, predicted.filled, may_clip=predicted.withholds_nothing)
    return Measured(fitted.value, fitted.influence) if fitted else _undefined(len(predicted))


def sensitivity(predicted: Predicted) -> Measured:
    return _share_among(predicted.calls, predicted.is_ill)


def specificity(predicted: Predicted) -> Measured:
    return _share_among(~predicted.calls, ~predicted.is_ill)


def ppv(predicted: Predicted) -> Measured:
    return _share_among(predicted.is_ill, predicted.calls)


def npv(predicted: Predicted) -> Measured:
    return _share_among(~predicted.is_ill, ~predicted.calls)


def lr_positive(predicted: Predicted) -> Measured:
    return _likelihood_ratio(predicted.calls, predicted.is_ill)


def lr_negative(predicted: Predicted) -> Measured:
    return _likelihood_ratio(~predicted.calls, predicted.is_ill)


def accuracy(predicted: Predicted) -> Measured:
    return share(predicted.calls == predicted.is_ill)


def f1(predicted: Predicted) -> Measured:
    calls = predicted.calls
    return share(calls & predicted.is_ill, (calls + predicted.outcomes) / 2)


def net_benefit(predicted: Predicted) -> Measured:
    """True positives less false ones at the threshold's odds, for each patient."""
    calls = predicted.calls
    return mean((calls & predicted.is_ill) - predicted.threshold_odds * (calls & ~predicted.is_ill))


def tests_avoided(predicted: Predicted) -> Measured:
    """For each 100 patients, the tests saved against testing everyone, less those that each missed case is worth."""
    return mean(np.where(predicted.is_ill, -100 / predicted.threshold_odds, 100) * ~predicted.calls)


METRICS = {
    "auc": Metric("AUC", auc, 3, better="higher", is_paired=True, fewest=FEWEST_FOR_AN_AUC),
    "brier": Metric("Brier", brier, 3, better="lower", is_paired=True),
    "observed": Metric("Observed", observed, is_percentage=True),
    "expected": Metric("Expected", expected, is_percentage=True),
    "observed_over_expected": Metric("O/E", observed_over_expected, 2),
    "calibration_slope": Metric("Slope", calibration_slope, 2, fewest=FEWEST_FOR_A_TEST),
    "calibration_intercept": Metric("Intercept", calibration_intercept, 2, fewest=FEWEST_FOR_AN_AUC),
    "sensitivity": Metric("Sensitivity", sensitivity, is_percentage=True, better="higher"),
    "specificity": Metric("Specificity", specificity, is_percentage=True, better="higher"),
    "ppv": Metric("PPV", ppv, is_percentage=True, better="higher"),
    "npv": Metric("NPV", npv, is_percentage=True, better="higher"),
    "lr_positive": Metric("LR+", lr_positive, 2, fewest=FEWEST_FOR_A_TEST),
    "lr_negative": Metric("LR-", lr_negative, 2, fewest=FEWEST_FOR_A_TEST),
    "accuracy": Metric("Accuracy", accuracy, is_percentage=True, better="higher", is_paired=True),
    "net_benefit": Metric("Net benefit", net_benefit, 3, better="higher", is_paired=True),
    "tests_avoided": Metric("Tests avoided", tests_avoided, better="higher"),
    "f1": Metric("F1", f1, 3, better="higher"),
}
SYNONYMS = {"recall": "sensitivity", "precision": "ppv"}
"""Machine learning's names for two of them."""
PAIRED_METRICS = tuple(name for name, metric in METRICS.items() if metric.is_paired)


def find_metric(name: str) -> Metric:
    return METRICS[SYNONYMS.get(name, name)]


def _share_among(counted: Bools, group: Bools) -> Measured:
    return share(counted & group, group)


def _likelihood_ratio(has_result: Bools, is_ill: Bools) -> Measured:
    return _ratio(_share_among(has_result, is_ill), _share_among(has_result, ~is_ill))


def _ratio(above: Measured, below: Measured) -> Measured:
    if math.isnan(above.value) or not below.value > 0:
        return _undefined(len(above.influence))
    value = above.value / below.value
    return Measured(value, (above.influence - value * below.influence) / below.value, is_ratio=True)


def _undefined(patients: int) -> Measured:
    return Measured(math.nan, np.zeros(patients))
