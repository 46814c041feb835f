"""A language model's judgement of one patient: how it is read, and how it meets the served probability."""

import math
import reprlib
from typing import NamedTuple

import numpy as np

from ..models.arrays import Bools, Floats, reported, sigmoid
from ..models.errors import InputError
from ..models.schema import Field
from ..models.scoring import FusionRule, disagree
from ..models.wording import on_one_line

LLM_PROBABILITY = Field(
    name="llm_probability",
    kind="number",
    label="Your own probability",
    description="From everything you know of the patient, as a fraction, formed before you saw any score.",
    low=0,
    high=1,
    required=True,
)
LLM_PROBABILITY_FROM_FIELDS = Field(
    name="llm_probability_from_fields",
    kind="number",
    label="Your own probability from the fields alone",
    description="Only when a finding has no field here. The difference then counts in full.",
    low=0.0001,
    high=1,
    too_low_hint="0 does not stand for none.",
)
OTHER_FINDINGS = "other_findings"
DEFAULT_RULE = FusionRule()

_MOST_FINDINGS = 12
_LONGEST_FINDING = 200


class SecondOpinion(NamedTuple):
    from_everything: float
    from_fields: float | None
    other_findings: list[str]

    @classmethod
    def read(cls, llm_probability: object, from_fields: object, other_findings: object) -> "SecondOpinion":
        number = LLM_PROBABILITY_FROM_FIELDS.encode(from_fields)
        known = None if math.isnan(number) else number
        return cls(LLM_PROBABILITY.encode(llm_probability), known, _phrases(other_findings))

    @property
    def pooled(self) -> float:
        """The one that meets the served probability in the first step."""
        return self.from_everything if self.from_fields is None else self.from_fields


def fusable(log_odds: Floats) -> Floats:
    """The served probabilities as reported, but unrounded where that would be a certainty of 0 or 1."""
    exact = sigmoid(log_odds)
    served = reported(exact)
    return np.where((served == 0) | (served == 1), exact, served)


def either_disagrees(served: Floats, pooled: Floats, final: Floats) -> Bools:
    return disagree(served, pooled) | disagree(served, final)


def _phrases(raw: object) -> list[str]:
    """Each on one line. A single text is one phrase."""
    given = [] if raw is None else [raw] if isinstance(raw, str) else raw
    if not isinstance(given, list | tuple) or not all(isinstance(phrase, str) for phrase in given):
        raise InputError(f"{OTHER_FINDINGS} must be a list of short phrases, not {reprlib.repr(raw)}.")
    if len(given) > _MOST_FINDINGS or any(len(phrase) > _LONGEST_FINDING for phrase in given):
        raise InputError(
            f"{OTHER_FINDINGS} takes up to {_MOST_FINDINGS} phrases of up to {_LONGEST_FINDING} characters. Shorten it."
        )
    return list(filter(None, map(on_one_line, given)))
