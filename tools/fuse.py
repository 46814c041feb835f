"""The fuse_judgement tool."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np

from ..models.arrays import Floats, logit, reported, sigmoid
from ..models.bundle import SETTING, Bundle
from ..models.errors import InputError
from ..models.schema import Field, Patient, Setting
from ..models.scoring import FusionRule, bound_judgement
from .explain import Contributions, contributions_to
from .judgement import DEFAULT_RULE, SecondOpinion, either_disagrees, fusable
from .outlook import Outlook
from .score import Answer, Step, answer_parts, in_words
from .summary import percent

_LLM_WEIGHT = Field(name="llm_weight", kind="number", low=0, high=1)
_LARGEST_EFFECTS = 4
_NOTICEABLE_CHANGE = 0.001
_NO_REASON = "No reason was given."


class Fusion(Answer):
    served_probability: float
    """What score_patient gives."""
    llm_probability: float
    llm_probability_from_fields: float | None
    other_findings: Annotated[list[str], in_words("array", "The language model's reasons")]
    llm_weight: float
    disagree: bool
    baseline: float
    """What the largest effects are measured from, as in explain_features."""
    largest_effects: Contributions
    """On the served probability."""


def fuse_judgement(
    bundle: Bundle,
    patient: Patient,
    llm_probability: float,
    prevalence: float | None = None,
    llm_weight: float | None = None,
    *,
    llm_probability_from_fields: float | None = None,
    other_findings: Sequence[str] | None = None,
    setting: Setting | None = None,
    guideline: str | None = None,
    rule: FusionRule = DEFAULT_RULE,
    what_if: Patient | None = None,
) -> Fusion:
    """A whole assessment: the served probability, fused with a language model's.

    Args:
        bundle: The model, from `load_bundle`.
        patient: Field names with their values. Leave out whatever is not known.
        llm_probability: The language model's estimate from everything that it knows of the patient.
        prevalence: The share with disease where the patient is seen, to rescale the served probability to.
        llm_weight: The weight of the judgement against the served probability, in place of the rule's.
        llm_probability_from_fields: Its estimate from the fields alone, if it also knew of other findings.
        other_findings: Short phrases that give its reasons for the difference between its two estimates.
        setting: "clinic" or "angiography". None keeps the bundle's own.
        guideline: Whose advice to give: "esc", "aha" or "nice". None keeps the bundle's own, at first "esc".
        rule: The weights of the fusion, such as those that an evaluation fitted.
        what_if: Fields, or the setting, to change after the judgement was given. None makes a field unknown. The
            judgement then moves the odds as much as it did for the patient whom it was about.
    """
    row = bundle.schema.encode(patient)
    bundle = bundle.answering_for(setting, prevalence, guideline)
    judgement = SecondOpinion.read(llm_probability, llm_probability_from_fields, other_findings)
    weight = _LLM_WEIGHT.encode(llm_weight)
    if not math.isnan(weight):
        rule = replace(rule, llm_weight=weight)

    outlook = Outlook(bundle, row)
    served = fusable(np.array([outlook.log_odds])).item()
    pooled = rule.pool(served, judgement.pooled)
    fused = rule.fuse(served, judgement.from_everything, judgement.from_fields)
    shift = logit(fused) - outlook.log_odds
    if what_if:
        pooling_shift = logit(pooled) - outlook.log_odds
        outlook = Outlook(*_changed(bundle, row, what_if))
        pooled, fused = sigmoid(outlook.log_odds + pooling_shift), sigmoid(outlook.log_odds + shift)

    disagree = either_disagrees(*np.array([[served], [judgement.pooled], [judgement.from_everything]])).item()
    served_now = reported(sigmoid(outlook.log_odds))
    sentences = _about(judgement, served_now, disagree, is_what_if=bool(what_if))
    parts = answer_parts(outlook, reported(fused), shift, sentences)
    parts["steps"] += _judgement_steps(judgement, rule, reported(pooled), reported(fused), disagree)
    parts["warnings"] += _warnings(judgement, served, rule, disagree, is_what_if=bool(what_if))
    baseline, contributions, _ = contributions_to(outlook.bundle, outlook.row)
    return Fusion(
        **parts,
        served_probability=served_now,
        llm_probability=judgement.from_everything,
        llm_probability_from_fields=judgement.from_fields,
        other_findings=judgement.other_findings,
        llm_weight=rule.llm_weight,
        disagree=disagree,
        baseline=baseline,
        largest_effects=contributions[:_LARGEST_EFFECTS],
    )


def _changed(bundle: Bundle, row: Floats, what_if: object) -> tuple[Bundle, Floats]:
    if not isinstance(what_if, Mapping):
        raise InputError("what_if must be an object of field names and their new values.")
    changes = dict(what_if)
    if SETTING.name not in bundle.schema.names:
        bundle = bundle.answering_for(changes.pop(SETTING.name, None))
    unchanged = {name: value for name, value in bundle.schema.decode(row).items() if name not in changes}
    return bundle, bundle.schema.encode(unchanged | changes)


def _judgement_steps(
    judgement: SecondOpinion, rule: FusionRule, pooled: float, fused: float, disagree: bool
) -> list[Step]:
    """The model's reasons stand at the step that they moved."""
    source = "The language model"
    pooled_source = f"{source}, corrected for its measured bias" if rule.recalibrates else source
    steps = [Step(kind="pooled", step="Pooled with a second opinion", source=pooled_source, probability=pooled)]
    if judgement.from_fields is not None:
        steps.append(Step(kind="other_findings", step="Other findings", source=source, probability=fused))
    needs_reason = disagree if judgement.from_fields is None else judgement.from_fields != judgement.from_everything
    reason = "; ".join(judgement.other_findings) or (_NO_REASON if needs_reason else None)
    return [*steps[:-1], steps[-1].model_copy(update={"reason": reason})]


def _about(judgement: SecondOpinion, served: float, disagree: bool, *, is_what_if: bool) -> list[str]:
    """For the summary."""
    own = percent(judgement.from_everything) + (", given before the findings were changed" if is_what_if else "")
    sentences = [f"It combines a calculation of {percent(served)} with a language model's estimate of {own}."]
    reasons = "; ".join(judgement.other_findings).rstrip(".")
    if judgement.pooled != judgement.from_everything:
        why = f"for these findings: {reasons}" if reasons else "and gave no reason"
        sentences.append(f"The language model moved its estimate from {percent(judgement.pooled)}, {why}.")
    elif reasons:
        sentences.append(f"The language model also weighed: {reasons}.")
    if disagree and not is_what_if:
        sentences.append("The calculation and the language model disagree.")
    return sentences


def _warnings(
    judgement: SecondOpinion, served: float, rule: FusionRule, disagree: bool, *, is_what_if: bool
) -> list[str]:
    warnings: list[str] = []
    if disagree:
        own = percent(judgement.from_everything)
        if judgement.pooled != judgement.from_everything:
            own = f"{percent(judgement.pooled)} from the fields, {own} in all"
        score = "Before the change, the score" if is_what_if else "The score"
        warnings.append(
            f"{score} ({percent(served)}) and the language model's judgement ({own}) disagree. "
            "A field may be wrong, or one of the two may be; both figures matter."
        )
    unbiased = rule.unbiased(judgement.pooled)
    used = bound_judgement(served, unbiased)
    if abs(used - unbiased) > _NOTICEABLE_CHANGE:
        warnings.append(f"The judgement was pooled as {used:.1%}, so that certainty cannot overrule the score.")
    return warnings
