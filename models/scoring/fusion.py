"""The arithmetic of fusion and of moving to another prevalence. Each function takes numbers or arrays."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ..arrays import Bools, Floats, logit, sigmoid

Probability = TypeVar("Probability", float, Floats)

DEFAULT_LLM_WEIGHT = 0.5
_MOST_CERTAIN = logit(0.95)
_REACH_BEYOND_SERVED = 2.0
_LARGEST_SECOND_STEP = 3.0
"""In log-odds: about what a normal CT angiogram is worth."""
_WIDE_GAP = 0.3
_NARROW_GAP = 0.1
_FOURFOLD_ODDS = np.log(4)


@dataclass(frozen=True)
class FusionRule:
    """Fusion in two steps, so that a finding which only the language model saw is not halved by the pooling."""

    llm_weight: float = DEFAULT_LLM_WEIGHT
    """The weight of its judgement of the fields, against the served probability."""
    findings_weight: float = 1.0
    """The weight of what the other findings changed in its judgement."""
    llm_bias: float = 0.0
    """How far it overstates risk, in log-odds."""
    llm_slope: float = 1.0
    """What its log-odds are multiplied by, before the bias is taken off. Above 1, it is too cautious."""

    @property
    def recalibrates(self) -> bool:
        """Whether the judgement is corrected before it is pooled."""
        return (self.llm_bias, self.llm_slope) != (0, 1)

    def fuse(self, served: Probability, llm: Probability, llm_from_fields: Probability | None = None) -> Probability:
        """Where `llm_from_fields` is None or NaN, `llm` is pooled and there is no second step."""
        if llm_from_fields is None:
            return self.pool(served, llm)
        from_fields: Any = np.where(np.isnan(llm_from_fields), llm, llm_from_fields)
        change: Any = self.llm_slope * (logit(llm) - logit(from_fields))
        change = np.clip(change, -_LARGEST_SECOND_STEP, _LARGEST_SECOND_STEP)
        return sigmoid(logit(self.pool(served, from_fields)) + self.findings_weight * change)

    def pool(self, served: Probability, llm: Probability) -> Probability:
        """The first step."""
        return fuse(served, self.unbiased(llm), self.llm_weight)

    def unbiased(self, llm: Probability) -> Probability:
        """The judgement, recalibrated."""
        return sigmoid(self.llm_slope * logit(llm) - self.llm_bias)


def fuse(served: Probability, llm: Probability, llm_weight: float = DEFAULT_LLM_WEIGHT) -> Probability:
    """The weighted mean of the two in log-odds."""
    return sigmoid((1 - llm_weight) * logit(served) + llm_weight * logit(bound_judgement(served, llm)))


def bound_judgement(served: Probability, llm: Probability) -> Probability:
    """A judgement held within 5% to 95%, so that a claim of certainty cannot overrule the served probability.

    On that probability's own side the bound gives way, because where disease is rare 1% is no bold claim.
    """
    low = np.minimum(-_MOST_CERTAIN, logit(served) - _REACH_BEYOND_SERVED)
    high = np.maximum(_MOST_CERTAIN, logit(served) + _REACH_BEYOND_SERVED)
    bounded: Any = np.clip(logit(llm), low, high)
    return sigmoid(bounded)


def disagree(served: Probability, llm: Probability) -> Bools:
    """Whether the two are far apart or, near one end of the scale, differ fourfold in their odds."""
    gap = np.abs(served - llm)
    odds_differ = np.abs(logit(served) - logit(llm)) >= _FOURFOLD_ODDS
    return (gap >= _WIDE_GAP) | ((gap >= _NARROW_GAP) & odds_differ)


def rescale(probability: Probability, trained_on: float, prevalence: float) -> Probability:
    """The probability where disease has another prevalence, if the findings weigh the same there."""
    return sigmoid(logit(probability) + logit(prevalence) - logit(trained_on))
