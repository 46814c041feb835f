"""The arithmetic of fusion and of moving to another prevalence. Each function takes numbers or arrays."""

from typing import Any, TypeVar

import numpy as np

from ..arrays import Floats, logit, sigmoid

Probability = TypeVar("Probability", float, Floats)

DEFAULT_LLM_WEIGHT = 0.5
_MOST_CERTAIN = logit(0.95)
_REACH_BEYOND_ENSEMBLE = 2.0


def rescale(probability: Probability, trained_on: float, prevalence: float) -> Probability:
    """The probability where disease has another prevalence, if the findings weigh the same there."""
    return sigmoid(logit(probability) + logit(prevalence) - logit(trained_on))


def bound_judgement(ensemble: Probability, llm: Probability) -> Probability:
    """A judgement held within 5% to 95%, so that a claim of certainty cannot overrule the ensemble.

    On the ensemble's own side the bound gives way, because where disease is rare 1% is no bold claim.
    """
    low = np.minimum(-_MOST_CERTAIN, logit(ensemble) - _REACH_BEYOND_ENSEMBLE)
    high = np.maximum(_MOST_CERTAIN, logit(ensemble) + _REACH_BEYOND_ENSEMBLE)
    bounded: Any = np.clip(logit(llm), low, high)
    return sigmoid(bounded)


def fuse(ensemble: Probability, llm: Probability, llm_weight: float = DEFAULT_LLM_WEIGHT) -> Probability:
    """The weighted mean of the two in log-odds."""
    return sigmoid((1 - llm_weight) * logit(ensemble) + llm_weight * logit(bound_judgement(ensemble, llm)))
