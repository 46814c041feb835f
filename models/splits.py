"""Ways to hold patients out. Identical rows, and rows of one person, always stay on the same side."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from .arrays import Bools, Ints
from .errors import InputError
from .schema import Cohort

LARGE_COHORT = 10_000
"""From this many patients, one hold-out is as steady as cross-validation, and richer models pay."""
_FEWEST_TO_HOLD_OUT = 5
"""Of each outcome."""


@dataclass(frozen=True, eq=False)
class Fold:
    name: str
    train: Ints
    test: Ints


@dataclass(frozen=True)
class Splitter:
    """How a cohort is split into folds."""

    kind: Literal["k-fold", "hospital", "hold-out", "none"]
    """With "none" there is one fold, which trains on everyone and tests nobody."""
    count: int = 1
    """Of the folds, for k-fold."""

    @property
    def name(self) -> str:
        if self.kind == "k-fold":
            return f"{self.count}-fold"
        return {"hospital": "leave-one-hospital-out", "hold-out": "20% hold-out", "none": "final model"}[self.kind]

    def folds(self, cohort: Cohort, seed: int) -> list[Fold]:
        if self.kind == "none":
            return [Fold(self.name, np.arange(len(cohort)), np.arange(0))]
        if self.kind == "hospital":
            return leave_one_site_out(cohort)
        if self.kind == "k-fold":
            return k_fold(cohort, self.count, seed)
        return hold_out(cohort, seed=seed)


def usual_folds(cohort: Cohort) -> Splitter:
    """As many folds as can be trained in a few minutes, and as the cohort can fill."""
    return Splitter("k-fold", fillable_folds(cohort, 10) if len(cohort) < LARGE_COHORT else 4)


def fillable_folds(cohort: Cohort, wanted: int) -> int:
    """That many folds or, in a tiny cohort, as many as can each have both outcomes. Never fewer than two."""
    _, outcomes = _units_and_outcomes(cohort, wanted)
    return max(2, min(wanted, _rarer_count(outcomes)))


def k_fold(cohort: Cohort, folds: int = 10, seed: int = 0) -> list[Fold]:
    units, outcomes = _units_and_outcomes(cohort, folds)
    _check_enough(outcomes, folds)
    numbers = _deal(outcomes, folds, seed)[units]
    return [
        Fold(f"fold {number + 1}", np.flatnonzero(numbers != number), np.flatnonzero(numbers == number))
        for number in range(folds)
    ]


def fold_numbers(cohort: Cohort, folds: int, seed: int = 0) -> Ints:
    """The fold of `k_fold` that tests each row, from 0. In a tiny cohort, a fold may lack an outcome or be empty."""
    units, outcomes = _units_and_outcomes(cohort, folds)
    return _deal(outcomes, folds, seed)[units]


def hold_out(cohort: Cohort, test_share: float = 0.2, seed: int = 0) -> list[Fold]:
    from sklearn.model_selection import train_test_split

    units, outcomes = _units_and_outcomes(cohort, _FEWEST_TO_HOLD_OUT)
    _check_enough(outcomes, _FEWEST_TO_HOLD_OUT)
    _, test = train_test_split(np.arange(len(outcomes)), test_size=test_share, stratify=outcomes, random_state=seed)
    return [_fold("hold-out", units, np.isin(units, np.asarray(test)))]


def leave_one_site_out(cohort: Cohort) -> list[Fold]:
    names = [] if cohort.sites is None else list(dict.fromkeys(cohort.sites.tolist()))
    if len(names) < 2:
        raise InputError("Leaving one hospital out needs patients from two or more hospitals. Choose another split.")
    units = inseparable(cohort)
    return [_fold(name, units, cohort.sites == name) for name in names]


def inseparable(cohort: Cohort) -> Ints:
    """Each row's unit: a number shared by rows that are identical or belong to one person, directly or in a chain."""
    comparable = np.ascontiguousarray(np.nan_to_num(cohort.rows, nan=np.inf) + 0.0)  # adding zero turns -0.0 into 0.0
    as_bytes = comparable.view(f"V{comparable.shape[1] * comparable.itemsize}").ravel()
    patterns = np.unique(as_bytes, return_inverse=True)[1]
    if cohort.groups is None:
        return patterns
    _, first_rows, people = np.unique(cohort.groups, return_index=True, return_inverse=True)
    lowest = lowest_linked(patterns, patterns[first_rows][people])
    return np.unique(lowest[patterns], return_inverse=True)[1]


def lowest_linked(starts: Ints, ends: Ints) -> Ints:
    """For each number, the lowest one that a chain of these links reaches. A plain install has no SciPy for this."""
    lowest = np.arange(len(starts))
    while (lowest[starts] != lowest[ends]).any():
        linked = np.array([lowest[starts], lowest[ends]])
        np.minimum.at(lowest, linked.max(axis=0), linked.min(axis=0))
        while (lowest != lowest[lowest]).any():
            lowest = lowest[lowest]
    return lowest


def _units_and_outcomes(cohort: Cohort, wanted: int) -> tuple[Ints, Ints]:
    """Each row's unit, and the side to which each unit's outcomes lean: `wanted` to each side, if that can be had."""
    units = inseparable(cohort)
    rates = np.bincount(units, cohort.outcomes) / np.bincount(units)
    # With coarse fields and a rare outcome, no set of identical rows has it in the majority.
    choices = [(rates > line).astype(int) for line in (0.5, cohort.prevalence)]
    return units, max(choices, key=lambda outcomes: min(wanted, _rarer_count(outcomes)))


def _rarer_count(outcomes: Ints) -> int:
    return int(np.bincount(outcomes, minlength=2).min())


def _check_enough(outcomes: Ints, wanted: int) -> None:
    if _rarer_count(outcomes) < wanted:
        raise InputError(
            f"Too few distinct patients to hold some out: there are {len(outcomes)}, and this split needs {wanted} "
            "that lean to each outcome. Add patients, or fields that tell them apart."
        )


def _deal(outcomes: Ints, folds: int, seed: int) -> Ints:
    """Each one's fold, just as scikit-learn's StratifiedKFold deals them. A plain install has only NumPy."""
    random = np.random.RandomState(seed)
    numbers = np.empty(len(outcomes), int)
    dealt = 0
    for has_outcome in (outcomes == outcomes[0], outcomes != outcomes[0]):
        count = int(has_outcome.sum())
        numbers[has_outcome] = random.permutation(np.sort(np.arange(dealt, dealt + count) % folds))
        dealt += count
    return numbers


def _fold(name: str, units: Ints, is_test: Bools) -> Fold:
    return Fold(name, np.flatnonzero(~np.isin(units, units[is_test])), np.flatnonzero(is_test))
