"""How figures, intervals and paired tests are written for a reader."""

from collections.abc import Mapping
from typing import NamedTuple

from ...models.measures import FEWEST_FOR_A_TEST, METRICS, SIGNIFICANCE, Difference, Estimate, find_metric

_SMALL_DIFFERENCE = 0.005
"""Under it, a difference gets a fourth decimal."""


class Written(NamedTuple):
    value: str
    interval: str = ""


def in_parts(estimate: Estimate, metric: str = "auc") -> Written:
    """The value and its interval, at the precision that is usual for the metric."""
    if estimate.value is None:
        return Written("n/a")
    scale = 1
    unit = ""
    if isinstance(estimate, Difference):
        form = f"+.{_decimals(estimate.value, estimate.low, estimate.high)}f"
    else:
        form = f"z.{find_metric(metric).decimals}f"
        if find_metric(metric).is_percentage:
            scale = 100
            unit = "%"
    value = f"{estimate.value * scale:{form}}{unit}"
    if estimate.low is None or estimate.high is None:
        return Written(value)
    return Written(value, f"{estimate.low * scale:{form}} to {estimate.high * scale:{form}}")


def _decimals(difference: float, *ends: float | None) -> int:
    """A fourth decimal for a small difference, or for an end of its interval that would read as 0."""
    return 4 if abs(difference) < _SMALL_DIFFERENCE or any(end and not round(end, 3) for end in ends) else 3


def p_value(difference: Difference) -> str:
    if difference.p is None:
        return ""
    if difference.p < 0.001:
        return "p < 0.001"
    hides_its_side = float(f"{difference.p:.2g}") == SIGNIFICANCE
    return f"p = {difference.p:.3g}" if hides_its_side else f"p = {difference.p:.2g}"


def in_full(estimate: Estimate, metric: str = "auc") -> str:
    """The value, with its interval and any p in brackets."""
    value, interval = in_parts(estimate, metric)
    if not interval:
        return value
    if isinstance(estimate, Difference):
        return f"{value} ({interval}, {p_value(estimate)})"
    return f"{value} ({interval})"


def percent(share: float | None) -> str:
    """For a sentence: whole, unless that would blur a share near none or all."""
    if share is None:
        return "n/a"
    is_near_an_end = 0 < share < 0.095 or 0.99 < share < 1
    return f"{share:.1%}" if is_near_an_end else f"{share:.0%}"


def standing(who: str, other: str, differences: Mapping[str, Difference], *, refits_site: bool = False) -> str:
    """How one system stands against another: by AUC, and by Brier score too where that differs beyond chance.

    A site update that is fitted in folds is judged by its Brier score alone. Each fold's update is a little different,
    which lowers the pooled AUC enough for a paired test to find a loss that the served model does not have.
    """
    brier = differences["brier"]
    if refits_site:
        return f"{who} {_against(other, brier, 'brier')}."
    by_auc = f"{who} {_against(other, differences['auc'], 'auc')}."
    if not brier.value or not brier.is_beyond_chance:
        return by_auc
    return f"{by_auc} Its Brier score is {'worse' if brier.value > 0 else 'better'}: {in_full(brier)}."


def _against(other: str, difference: Difference, metric: str) -> str:
    if difference.p is None or difference.value is None:
        return f"cannot be tested against {other}: that takes {FEWEST_FOR_A_TEST} patients with each outcome"
    figure = f"{METRICS[metric].title} {in_full(difference)}"
    if difference.is_beyond_chance:
        is_better = (difference.value > 0) == (METRICS[metric].better == "higher")
        return f"{'beats' if is_better else 'loses to'} {other} by more than chance: {figure}"
    if difference.smallest_detectable is None:
        return f"has the same {METRICS[metric].title} as {other}"
    return (
        f"differs from {other} by no more than chance: {figure}. The smallest difference that this many patients "
        f"could have shown is {difference.smallest_detectable:.{_decimals(difference.smallest_detectable)}f}"
    )
