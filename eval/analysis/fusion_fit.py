"""Fits the rule by which a language model's judgements are fused with the served probability."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ...models.arrays import Bools, Floats, Ints, logit, sigmoid
from ...models.measures import fit_logistic, log_loss
from ...models.scoring import FusionRule

_SERVED_ALONE = FusionRule(llm_weight=0, findings_weight=0)
_EVIDENCE = 2.33
"""In standard errors: what chance alone reaches in one run of a hundred."""
_WEIGHTS = np.arange(21) / 20
_SLOPE_STEP = 2**0.25
_SLOPE_STEPS = range(-8, 9)
"""So the slope is from 0.25 to 4."""
_SPREAD_OF_LOG_SLOPE = 0.4
_SPREAD_OF_BIAS = 0.5
"""This and the last are the standard deviations of normal priors around 0. They were chosen in simulation."""
_NEWTON_STEPS = 10
_NO_WEIGHT = np.zeros(1)
_FORMAT_1_EVIDENCE = 1.92
"""In log-likelihood."""
_NOTHING_NEW = 1e-3
"""In log-odds. A term that the others explain this closely follows from them."""
_NEGLIGIBLE_SHARE = 1e-4
"""Of the largest singular value."""


@dataclass(frozen=True, eq=False)
class Judged:
    """Patients with their outcomes, the served probabilities, and a language model's two numbers."""

    outcomes: Ints
    people: Ints
    """Rows with the same number are one person's, and count as one in any evidence."""
    served: Floats
    llm: Floats
    llm_from_fields: Floats
    """The same as `llm` where the model gave one number."""

    def take(self, chosen: Bools) -> "Judged":
        return Judged(**{name: values[chosen] for name, values in vars(self).items()})


class _GridPoint(NamedTuple):
    """A rule, as a whole number of steps for each part."""

    llm_weight: int
    findings_weight: int
    slope: int


def fit_rule(judged: Judged) -> FusionRule:
    """The rule with the least log loss, with its intercept and slope shrunk towards 0 and 1.

    A weight is 0 unless these patients give evidence for it, so a useless model earns nothing.
    """
    judgement_helps, findings_help = _what_helps(judged)
    if not judgement_helps and not findings_help:
        return _SERVED_ALONE
    served = logit(judged.served)
    judgement = logit(judged.llm if findings_help else judged.llm_from_fields)

    @cache
    def recalibrated(slope_steps: int) -> tuple[FusionRule, Floats, Floats]:
        """A rule with this slope, and how far each of its two steps moves each patient at a weight of 1."""
        slope = round(_SLOPE_STEP**slope_steps, 2)
        rule = FusionRule(0, 0, _shrunk_bias(judged, slope * judgement), slope)
        return rule, _shift(judged, replace(rule, llm_weight=1)), _shift(judged, replace(rule, findings_weight=1))

    @cache
    def loss(point: _GridPoint) -> float:
        rule, first_step, second_step = recalibrated(point.slope)
        fused = served + _WEIGHTS[point.llm_weight] * first_step + _WEIGHTS[point.findings_weight] * second_step
        shrinkage = (math.log(rule.llm_slope) / _SPREAD_OF_LOG_SLOPE) ** 2 / 2
        return log_loss(fused, judged.outcomes) + shrinkage

    llm_weights = range(len(_WEIGHTS) if judgement_helps else 1)
    findings_weights = range(len(_WEIGHTS) if findings_help else 1)
    best = _descend(loss, [llm_weights, findings_weights, _SLOPE_STEPS])
    rule, *_ = recalibrated(best.slope)
    llm_weight = float(_WEIGHTS[best.llm_weight])
    findings_weight = float(_WEIGHTS[best.findings_weight])
    return FusionRule(llm_weight, findings_weight, rule.llm_bias if llm_weight else 0, rule.llm_slope)


def fit_format_2_rule(judged: Judged) -> FusionRule:
    """With no slope, and a bias only where it is beyond chance, so that such runs' figures stay as they were."""
    judgement_helps, findings_help = _what_helps(judged)
    llm_bias = 0
    if judgement_helps:
        llm_bias = _format_2_bias(judged, judged.llm if findings_help else judged.llm_from_fields)
    llm_weights = _WEIGHTS if judgement_helps else _NO_WEIGHT
    findings_weights = _WEIGHTS if findings_help else _NO_WEIGHT
    losses = _losses(judged, llm_weights, findings_weights, llm_bias)
    first, second = np.unravel_index(losses.argmin(), losses.shape)
    llm_weight = float(llm_weights[first])
    return FusionRule(llm_weight, float(findings_weights[second]), llm_bias if llm_weight else 0)


def fit_format_1_rule(judged: Judged) -> FusionRule:
    """One weight alone, as runs of format 1 fitted it, so that their figures stay as they were."""
    losses = _losses(judged, _WEIGHTS, _NO_WEIGHT, llm_bias=0).ravel()
    if losses[0] - losses.min() <= _FORMAT_1_EVIDENCE:
        return _SERVED_ALONE
    return FusionRule(float(_WEIGHTS[losses.argmin()]), findings_weight=0)


def _what_helps(judged: Judged) -> tuple[bool, bool]:
    """Whether the judgement adds information to the served probability, and whether the other findings add to both."""
    if len(np.unique(judged.outcomes)) < 2:
        return False, False
    served = logit(judged.served)
    second_step = _shift(judged, FusionRule(llm_weight=0))
    first_step = _shift(judged, FusionRule(llm_weight=1, findings_weight=0))
    findings_help = _adds_information(judged, second_step, beyond=[served, first_step])
    judgement = first_step + second_step if findings_help else first_step
    return _adds_information(judged, judgement, beyond=[served]), findings_help


def _shrunk_bias(judged: Judged, log_odds: Floats) -> float:
    """How far these log-odds overstate risk, judged by themselves: it cannot make up for the served probability's."""
    precision = 1 / _SPREAD_OF_BIAS**2
    bias = 0.0
    for _ in range(_NEWTON_STEPS):
        expected = sigmoid(log_odds - bias)
        excess = (expected - judged.outcomes).sum() - precision * bias
        information = (expected * (1 - expected)).sum() + precision
        bias += float(np.clip(excess / information, -1, 1))
    return round(bias, 2)


def _descend(loss: Callable[[_GridPoint], float], allowed: Sequence[range]) -> _GridPoint:
    """From the middle of the grid, moves to the best neighbour until none is better."""
    point = _GridPoint(*(steps[len(steps) // 2] for steps in allowed))
    while True:
        near = [[step for step in steps if abs(step - at) <= 1] for at, steps in zip(point, allowed, strict=True)]
        best = min(map(_GridPoint._make, product(*near)), key=loss)
        if loss(best) >= loss(point):
            return point
        point = best


def _losses(judged: Judged, llm_weights: Floats, findings_weights: Floats, llm_bias: float) -> Floats:
    """The log loss, with a row for each weight of the first step and a column for each of the second."""
    first_step = _shift(judged, FusionRule(llm_weight=1, findings_weight=0, llm_bias=llm_bias))
    with_findings = logit(judged.served) + np.outer(
        findings_weights, _shift(judged, FusionRule(llm_weight=0, findings_weight=1))
    )
    signs = 1 - 2.0 * judged.outcomes
    return np.array(
        [np.logaddexp(0, signs * (with_findings + weight * first_step)).sum(axis=1) for weight in llm_weights]
    )


def _shift(judged: Judged, rule: FusionRule) -> Floats:
    """How far a rule moves each patient's log-odds."""
    return logit(rule.fuse(judged.served, judged.llm, judged.llm_from_fields)) - logit(judged.served)


def _adds_information(judged: Judged, term: Floats, beyond: list[Floats]) -> bool:
    """A one-sided score test of the term in a logistic regression on the others.

    That regression has its own intercept and slope. So a model gets no credit for merely offsetting a served
    probability that is too high, too low or too sure.
    """
    design = _independent([np.ones(len(term)), *beyond])
    fitted = sigmoid(_regress(judged.outcomes, design) @ design)
    spread = np.sqrt(fitted * (1 - fitted))
    unexplained = term - np.linalg.lstsq((design * spread).T, term * spread)[0] @ design
    if np.abs(unexplained).max() < _NOTHING_NEW:
        return False
    return _in_standard_errors(judged, unexplained * (judged.outcomes - fitted)) > _EVIDENCE


def _format_2_bias(judged: Judged, llm: Floats) -> float:
    """How far the model overstates risk in log-odds; 0 unless it is out by more than chance."""
    if abs(_in_standard_errors(judged, llm - judged.outcomes)) < _EVIDENCE:
        return 0
    [intercept] = _regress(judged.outcomes, np.ones((1, len(llm))), logit(llm))
    return round(-float(intercept), 2)


def _regress(outcomes: Ints, design: Floats, offset: Floats | float = 0) -> Floats:
    """A logistic regression's coefficients. Half a patient of doubt keeps them finite where a model is never wrong."""
    doubt = 0.5 / (len(outcomes) + 1)
    fitted = fit_logistic(np.where(outcomes == 1, 1 - doubt, doubt), design, offset)
    return np.array([each.value for each in fitted]) if fitted else np.zeros(len(design))


def _independent(terms: list[Floats]) -> Floats:
    """Terms that span the same space as these, of which none follows from the others."""
    _, sizes, directions = np.linalg.svd(np.array(terms), full_matrices=False)
    return directions[sizes > _NEGLIGIBLE_SHARE * sizes[0]] * np.sqrt(len(terms[0]))


def _in_standard_errors(judged: Judged, scores: Floats) -> float:
    """How far the sum of the patients' scores is from 0."""
    by_person = np.bincount(judged.people, scores)
    return float(by_person.sum() / max(np.linalg.norm(by_person), 1e-12))
