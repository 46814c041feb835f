"""Ensembles, chosen by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import Floats, Ints
from ..errors import InputError
from ..scoring.ensemble import Combiner
from . import monotone
from .combine import fit_soft_vote
from .learner import Learner
from .logistic import logistic

DEFAULT_RECIPE = "monotone"


@dataclass(frozen=True, eq=False)
class Recipe:
    name: str
    learners: Mapping[str, Learner]
    fit_combiner: Callable[[Floats, Ints], Combiner]
    """Given each member's out-of-fold probabilities, one row a member, and the outcomes."""
    inner_folds: int = 5
    """How many folds yield those probabilities; 1 is a single validation split."""


def find_recipe(name: str) -> Recipe:
    if name not in _RECIPES:
        raise InputError(f"There is no ensemble {name!r}. Choose one of {', '.join(_RECIPES)}.")
    return _RECIPES[name]()


def _monotone() -> Recipe:
    trees = [monotone.random_forest, monotone.xgboost, monotone.lightgbm, monotone.catboost, monotone.gradient_boosting]
    # The five tree members make much the same mistakes, so the one smooth member starts with a third of the vote.
    prior = np.array([*[2 / 3 / len(trees)] * len(trees), 1 / 3])
    learners: dict[str, Learner] = {learner.__name__: learner for learner in [*trees, logistic]}
    return Recipe(DEFAULT_RECIPE, learners, partial(fit_soft_vote, prior=prior))


_RECIPES: dict[str, Callable[[], Recipe]] = {DEFAULT_RECIPE: _monotone}
