"""The one way in which a figure gets its 95% interval, and two systems their paired test."""

import math
from statistics import NormalDist
from typing import Annotated

import numpy as np
from pydantic import PlainSerializer

from ..arrays import Floats, Ints, reported
from ..record import Record
from .metrics import FEWEST_FOR_A_TEST, METRICS, PAIRED_METRICS, SYNONYMS, Measured, Predicted, find_metric

SIGNIFICANCE = 0.05
POWER = 0.8
Z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)
"""The standard errors on each side of a 95% interval."""

_DETECTABLE = Z + NormalDist().inv_cdf(POWER)
"""In standard errors."""
_NO_ERROR = 1e-10
"""A standard error below this is rounding alone."""
_LARGEST_LOG_REACH = 50


def _three_digits(p: float) -> float:
    return float(f"{p:.3g}")


Unrounded = Annotated[float, PlainSerializer(reported, return_type=float)]
"""Four decimals in a file, and whole in memory, so that a figure which is shown with fewer is rounded only once."""
PValue = Annotated[float, PlainSerializer(_three_digits)]


class Estimate(Record):
    """All null where the metric is undefined, as AUC is with one outcome."""

    value: Unrounded | None = None
    low: Unrounded | None = None
    high: Unrounded | None = None


class Difference(Estimate):
    p: PValue | None = None
    """Two-sided; null where there are too few patients for a test."""
    smallest_detectable: Unrounded | None = None
    """The smallest true difference that as many patients would show to be beyond chance, four times in five."""

    @property
    def is_beyond_chance(self) -> bool:
        return self.p is not None and self.p < SIGNIFICANCE


def estimate(metric: str, predicted: Predicted) -> Estimate:
    return with_interval(find_metric(metric).measure(predicted), predicted)


def estimates(predicted: Predicted) -> dict[str, Estimate]:
    """Every metric, under each of its names."""
    found = {metric: estimate(metric, predicted) for metric in METRICS}
    return found | {synonym: found[metric] for synonym, metric in SYNONYMS.items()}


def with_interval(measured: Measured, predicted: Predicted) -> Estimate:
    value = measured.value
    if math.isnan(value):
        return Estimate()
    error = max(standard_error(measured.influence, predicted), measured.least_error)
    if measured.trials is not None:
        low, high = _wilson_interval(value, error, measured.trials)
        return Estimate(value=value, low=min(low, value), high=max(high, value))
    if not measured.is_ratio:
        return Estimate(value=value, low=value - Z * error, high=value + Z * error)
    if error <= _NO_ERROR:
        return Estimate(value=value)  # an empty cell leaves the log method no interval
    factor = math.exp(min(Z * error / value, _LARGEST_LOG_REACH))
    return Estimate(value=value, low=value / factor, high=value * factor)


def paired_difference(metric: str, first: Predicted, second: Predicted) -> Difference:
    """The first less the second, on the same patients."""
    one, other = map(find_metric(metric).measure, (first, second))
    value = one.value - other.value
    if math.isnan(value):
        return Difference()
    if not is_testable(first):
        return Difference(value=value)
    return _tested(value, standard_error(one.influence - other.influence, first))


def paired_differences(first: Predicted, second: Predicted) -> dict[str, Difference]:
    return {metric: paired_difference(metric, first, second) for metric in PAIRED_METRICS}


def paired_mean(changes: Floats, people: Ints) -> Difference:
    """The mean of each row's change, tested against 0 with one person's rows counted once."""
    value = float(changes.mean())
    count = len(np.unique(people))
    if count < 2 * FEWEST_FOR_A_TEST:
        return Difference(value=value)
    by_person = np.bincount(people, changes - value) / len(changes)
    return _tested(value, float(np.linalg.norm(by_person)) * math.sqrt(count / (count - 1)))


def two_sided_p(value: float, error: float) -> float:
    return math.erfc(abs(value) / max(error, _NO_ERROR) / math.sqrt(2))


def is_testable(predicted: Predicted) -> bool:
    return predicted.rarer_outcome >= FEWEST_FOR_A_TEST


def standard_error(influence: Floats, predicted: Predicted) -> float:
    # np.linalg.norm would wake BLAS's threads, which costs more than the sum.
    return math.sqrt(np.square(predicted.by_person(influence)).sum())


def _tested(value: float, error: float) -> Difference:
    return Difference(
        value=value,
        low=value - Z * error,
        high=value + Z * error,
        p=two_sided_p(value, error),
        smallest_detectable=_DETECTABLE * error if error > _NO_ERROR else None,
    )


def _wilson_interval(share: float, error: float, trials: float) -> tuple[float, float]:
    """Wilson's interval, for as many trials as would give this standard error. It stays within 0 and 1."""
    if error > _NO_ERROR and 0 < share < 1:
        trials = share * (1 - share) / error**2
    pull = Z**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return centre - reach, centre + reach
