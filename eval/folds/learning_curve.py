"""How a model's held-out figures grow with the number of patients that it is trained on."""

from functools import partial

import numpy as np

from ...models.arrays import Bools, Floats, Ints
from ...models.errors import InputError
from ...models.measures import auc, brier
from ...models.progress import Progress, silent
from ...models.record import Record
from ...models.schema import Cohort
from ...models.splits import k_fold
from ...models.training import Recipe, compare_teaching, run_all

_FOLDS = 5
_SHUFFLES = 2
_SIZES = (25, 50, 100, 200, 400, 800, 1600, 3200, 6400)
_LEAST_STEP = 1.25
"""A size that is not this many times smaller than the largest would tell nothing new."""
_FEWEST_OF_EACH_OUTCOME = 5
"""In a training set, whose own inner folds need that many."""
_MOST_TESTED = 20_000
_BAND = (10, 90)


class Spread(Record):
    """One figure over the training sets of one size: its mean, and its 10th and 90th percentiles."""

    mean: float
    low: float
    high: float


class CurvePoint(Record):
    system: str
    """`taught`, `untaught` or `prior`."""
    patients: int
    auc: Spread
    brier: Spread


class LearningCurve(Record):
    training_sets: int
    """How many were drawn of each size."""
    points: tuple[CurvePoint, ...]

    def of(self, system: str) -> list[CurvePoint]:
        return [point for point in self.points if point.system == system]


def learning_curve(cohort: Cohort, recipe: Recipe, seed: int = 0, progress: Progress = silent) -> LearningCurve:
    """Trains on random sets of each size, drawn within the folds of a repeated cross-validation.

    Every size is tested on the same patients, so that a change from one to the next is not a change of test.
    """
    people = np.arange(len(cohort)) if cohort.groups is None else np.unique(cohort.groups, return_inverse=True)[1]
    has_outcome = np.bincount(people, cohort.outcomes) / np.bincount(people) > 0.5
    random = np.random.default_rng(seed)
    folds = [fold for shuffle in range(_SHUFFLES) for fold in k_fold(cohort, _FOLDS, seed + shuffle)]
    orders = [_random_order(np.unique(people[fold.train]), has_outcome, random) for fold in folds]
    sizes = _sizes(min(map(len, orders)), float(has_outcome.mean()))
    tests = [cohort.take(random.permutation(fold.test)[:_MOST_TESTED]) for fold in folds]
    jobs = [
        partial(_fit_and_test, cohort.take(np.flatnonzero(np.isin(people, order[:size]))), tested, recipe, seed)
        for size in sizes
        for order, tested in zip(orders, tests, strict=True)
    ]
    figures = run_all(jobs, "Training for the learning curve", progress)
    points: list[CurvePoint] = []
    for system in figures[0]:
        by_size = np.reshape([each[system] for each in figures], (len(sizes), len(orders), 2))
        for size, of_size in zip(sizes, by_size, strict=True):
            aucs, briers = of_size.T
            points.append(CurvePoint(system=system, patients=size, auc=_spread(aucs), brier=_spread(briers)))
    return LearningCurve(training_sets=len(orders), points=tuple(points))


def _sizes(available: int, prevalence: float) -> list[int]:
    largest = min(available, _SIZES[-1])
    rarer_share = min(prevalence, 1 - prevalence)
    fillable = [size for size in _SIZES if size * rarer_share >= _FEWEST_OF_EACH_OUTCOME]
    smaller = [size for size in fillable if size * _LEAST_STEP <= largest]
    if not smaller:
        raise InputError(
            "Too few patients or outcomes for a learning curve, which needs training sets of two sizes. "
            "Add patients, or leave out `learning_curve=True`."
        )
    return [*smaller, largest]


def _random_order(people: Ints, has_outcome: Bools, random: np.random.Generator) -> Ints:
    """A few people with each outcome come first, so that every set can be fitted."""
    order = random.permutation(people)
    leading = np.concatenate([order[has_outcome[order] == side][:_FEWEST_OF_EACH_OUTCOME] for side in (False, True)])
    return np.concatenate([leading, order[~np.isin(order, leading)]])


def _fit_and_test(training: Cohort, tested: Cohort, recipe: Recipe, seed: int) -> dict[str, tuple[float, float]]:
    by_system = compare_teaching(training, tested.rows, recipe, seed)
    return {system: (auc(tested.outcomes, each), brier(tested.outcomes, each)) for system, each in by_system.items()}


def _spread(figures: Floats) -> Spread:
    low, high = np.percentile(figures, _BAND).tolist()
    return Spread(mean=float(figures.mean()), low=low, high=high)
