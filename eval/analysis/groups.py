"""Figures for groups of patients: by category of risk, and the subgroups that are served much worse."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ...models.arrays import Bools, Ints, logit, sigmoid
from ...models.measures import (
    METRICS,
    SIGNIFICANCE,
    Predicted,
    estimate,
    fit_intercept,
    is_testable,
    share,
    standard_error,
    two_sided_p,
    with_interval,
)
from .summary import CategoryFigures, WeakSubgroup

MUCH_LOWER_AUC = 0.1
MUCH_LARGER_ODDS_ERROR = 1.5
"""As far as from 50% to 60%."""
FEWEST_IN_A_SUBGROUP = 20


def categories(predicted: Predicted, positions: Ints, names: Sequence[str]) -> dict[str, CategoryFigures]:
    """`positions` gives each patient's place among the names. An empty category is kept."""
    found: dict[str, CategoryFigures] = {}
    for position, name in enumerate(names):
        members = positions == position
        inside = predicted.take(members)
        found[name] = CategoryFigures(
            n=len(inside),
            share=with_interval(share(members), predicted),
            observed=estimate("observed", inside),
            expected=estimate("expected", inside).value,
        )
    return found


def weak_subgroups(predicted: Predicted, subgroups: Mapping[str, Bools]) -> list[WeakSubgroup]:
    """Those served much worse than the other patients, surest first. Among so many tests, some may be chance."""
    tested = {
        name: members
        for name, members in subgroups.items()
        if min(members.sum(), (~members).sum()) >= FEWEST_IN_A_SUBGROUP
    }
    weak: list[WeakSubgroup] = []
    tests = (_poor_discrimination, _poor_calibration)
    for name, members in tested.items():
        for find in tests:
            found = find(name, predicted, members)
            if found and found.p < SIGNIFICANCE:
                p = min(found.p * len(tests) * len(tested), 1)
                weak.append(found.model_copy(update={"p": p}))
    return sorted(weak, key=lambda each: each.p)


def _poor_discrimination(name: str, predicted: Predicted, members: Bools) -> WeakSubgroup | None:
    inside = predicted.take(members)
    outside = predicted.take(~members)
    if not is_testable(inside) or not is_testable(outside):
        return None
    own = METRICS["auc"].measure(inside)
    rest = METRICS["auc"].measure(outside)
    if rest.value - own.value < MUCH_LOWER_AUC:
        return None
    influence = np.zeros(len(predicted))
    influence[members] = own.influence
    influence[~members] = -rest.influence
    p = two_sided_p(own.value - rest.value, standard_error(influence, predicted))
    return WeakSubgroup(name=name, fault="discrimination", auc_of_the_rest=rest.value, p=p)


def _poor_calibration(name: str, predicted: Predicted, members: Bools) -> WeakSubgroup | None:
    """A score test of one calibration intercept for everyone, which holds even where a group has only one outcome."""
    excess = _odds_error(predicted.take(members)) / _odds_error(predicted.take(~members))
    if excess < MUCH_LARGER_ODDS_ERROR:
        return None
    shift = fit_intercept(predicted.outcomes, predicted.filled)
    if not shift:
        return None
    shifted = sigmoid(logit(predicted.filled) + shift.value)
    variances = shifted * (1 - shifted)
    contrast = members - variances[members].sum() / variances.sum()
    scores = contrast * (predicted.outcomes - shifted)
    # The robust error alone is too small in a group that happens to have no case.
    error = max(standard_error(scores, predicted), math.sqrt(variances @ contrast**2))
    return WeakSubgroup(name=name, fault="calibration", p=two_sided_p(float(scores.sum()), error))


def _odds_error(predicted: Predicted) -> float:
    """The factor, 1 or more, between the observed odds and the expected."""
    observed = (predicted.outcomes.sum() + 0.5) / (len(predicted) + 1)
    return math.exp(abs(logit(float(observed)) - logit(float(predicted.filled.mean()))))
