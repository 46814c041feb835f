"""The ensemble that heartfuse serves and trains unless told otherwise."""

from functools import partial

import numpy as np

from . import monotone
from .combine import fit_soft_vote
from .learner import Learner
from .logistic import logistic
from .settings import choosing_settings

_BOOSTERS = [monotone.xgboost, monotone.lightgbm, monotone.catboost, monotone.gradient_boosting]
LEARNERS: dict[str, Learner] = {
    "random_forest": monotone.random_forest,
    **{fit.__name__: choosing_settings(fit) for fit in [*_BOOSTERS, logistic]},
}

# The five tree members make much the same mistakes, so the one smooth member starts with a third of the vote.
fit_vote = partial(fit_soft_vote, prior=np.array([*[2 / 15] * 5, 1 / 3]))
