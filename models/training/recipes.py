"""Ensembles, chosen by name."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec

from ..errors import InputError
from ..extras import explaining_missing_libraries
from ..prior import Prior
from . import monotone
from .ensemble import Recipe, fit_soft_vote
from .workers import LIBRARIES

DEFAULT_RECIPE = "monotone"


@explaining_missing_libraries()
def find_recipe(name: str, prior: Prior | None = None) -> Recipe:
    """An ensemble, a learner, or learners with commas between them. The papers' may end in suffixes, as in +hard."""
    for library in LIBRARIES:  # the first import may come much later, in a worker
        if find_spec(library) is None:
            raise ModuleNotFoundError(f"No module named {library!r}", name=library)
    name = "".join(name.lower().split())
    if name == DEFAULT_RECIPE:
        return Recipe(name, monotone.LEARNERS, partial(fit_soft_vote, prior=monotone.VOTE_PRIOR), prior=prior)
    return replace(_paper_recipe(name), prior=prior)


def _paper_recipe(name: str) -> Recipe:
    # Imported here, because the default recipe and its workers can spare the second that it takes.
    from .papers import ENSEMBLES, LEARNER_NAMES, VOTES, TunedLearner, find_learner

    stem, *suffixes = name.split("+")
    if stem.replace("_", "-") in ENSEMBLES:
        members, fit_combiner = ENSEMBLES[stem.replace("_", "-")]
    else:
        members = stem.replace("-", "_").split(",")
        fit_combiner = VOTES["soft"]
    if not set(members) <= set(LEARNER_NAMES):
        raise InputError(
            f"There is no ensemble {name!r}. Choose one of {', '.join([DEFAULT_RECIPE, *ENSEMBLES])}; "
            f"or one or more of these learners, with commas between them: {', '.join(LEARNER_NAMES)}."
        )
    votes = VOTES.keys() & suffixes
    if len(votes) > 1 or not set(suffixes) <= {*VOTES, "rfe", "search"}:
        raise InputError(f"There is no ensemble {name!r}. A name may end in +soft or +hard, +rfe and +search.")
    if votes:
        fit_combiner = VOTES[votes.pop()]
    learners = {
        member: TunedLearner(find_learner(member), selects_fields="rfe" in suffixes, searches="search" in suffixes)
        for member in members
    }
    holds_patients = any(learner.base.holds_patients for learner in learners.values())
    return Recipe(name, learners, fit_combiner, inner_folds=1, holds_patients=holds_patients)
