"""The ensemble that heartfuse serves and trains unless told otherwise."""

from functools import partial

import numpy as np

from . import monotone
from .combine import fit_soft_vote
from .learner import Learner
from .logistic import logistic

TREE_LEARNERS = [
    monotone.random_forest,
    monotone.xgboost,
    monotone.lightgbm,
    monotone.catboost,
    monotone.gradient_boosting,
]
LEARNERS: dict[str, Learner] = {learner.__name__: learner for learner in [*TREE_LEARNERS, logistic]}

# The five tree members make much the same mistakes, so the one smooth member starts with a third of the vote.
fit_vote = partial(fit_soft_vote, prior=np.array([*[2 / 3 / len(TREE_LEARNERS)] * len(TREE_LEARNERS), 1 / 3]))
