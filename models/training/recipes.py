"""Ensembles, chosen by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..arrays import Floats, Ints
from ..errors import InputError
from ..scoring.ensemble import Combiner
from . import default_recipe
from .learner import Learner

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
    return Recipe(DEFAULT_RECIPE, default_recipe.LEARNERS, default_recipe.fit_vote)


_RECIPES: dict[str, Callable[[], Recipe]] = {DEFAULT_RECIPE: _monotone}
