"""The mean of several answers to one question, with a note on each column where they differ."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from ..arrays import Floats
from .prior import Author, FieldPrior, Prior

_NOTABLE_GAP = 0.5
"""In log-odds: one answer's odds ratio is 1.65 times another's."""
_DECIMALS = 3


def average_priors(priors: Sequence[Prior]) -> Prior:
    """A column that an answer leaves out counts as no effect in that answer."""
    if len(priors) == 1:
        return priors[0]
    headers = dict.fromkeys(header for prior in priors for header in prior.fields)
    fields = {header: _average([prior.fields.get(header, FieldPrior()) for prior in priors]) for header in headers}
    prevalences = [prior.prevalence for prior in priors if prior.prevalence is not None]
    recognitions = [prior.author.recognised_table for prior in priors if prior.author.recognised_table is not None]
    author = Author(
        model=" and ".join(dict.fromkeys(prior.author.model for prior in priors if prior.author.model)),
        recognised_table=any(recognitions) if recognitions else None,
        answers=len(priors),
    )
    return Prior(
        author=author,
        outcome=_commonest([prior.outcome for prior in priors]),
        prevalence=float(f"{fmean(prevalences):.3g}") if prevalences else None,
        fields=fields,
    )


def _average(answers: list[FieldPrior]) -> FieldPrior:
    limits = [(each.low, each.high) for each in answers if each.low is not None and each.high is not None]
    words = FieldPrior(
        label=_commonest([answer.label for answer in answers]),
        unit=_commonest([answer.unit for answer in answers]),
        low=min((low for low, _ in limits), default=None),
        high=max((high for _, high in limits), default=None),
        reason=_commonest([answer.reason for answer in answers]),
    )
    # One answer's alarm is enough: a column wrongly left out costs less than a leak, and `trust=` keeps it.
    if alarms := [answer for answer in answers if answer.role != "predictor"]:
        is_unanimous = len(alarms) == len(answers)
        disagreement = "" if is_unanimous else f"only {len(alarms)} of {len(answers)} answers leave it out"
        return words.model_copy(
            update={"role": alarms[0].role, "reason": alarms[0].reason, "disagreement": disagreement}
        )
    if values := sorted({value for answer in answers for value, _ in answer.points}):
        curves = np.array([_curve_at(values, answer) for answer in answers])
        points = tuple(zip(values, curves.mean(axis=0).round(_DECIMALS).tolist(), strict=True))
        return words.model_copy(update={"points": points, "disagreement": _disagreement(curves)})
    if names := list(dict.fromkeys(name for answer in answers for name in answer.levels)):
        effects = np.array([[answer.levels.get(name, 0) for name in names] for answer in answers], float)
        levels = dict(zip(names, effects.mean(axis=0).round(_DECIMALS).tolist(), strict=True))
        if len(names) == 1:  # the levels that no answer names are what this one is compared with
            effects = np.column_stack([np.zeros(len(answers)), effects])
        return words.model_copy(update={"levels": levels, "disagreement": _disagreement(effects)})
    return words


def _curve_at(values: list[float], answer: FieldPrior) -> Floats:
    if not answer.points:
        return np.zeros(len(values))
    at, log_odds = zip(*answer.points, strict=True)
    return np.interp(values, at, log_odds)


def _disagreement(curves: Floats) -> str:
    """`curves` has a row for each answer. Only a curve's shape matters, since training centres it."""
    centred = curves - curves.mean(axis=1, keepdims=True)
    if (centred @ centred.T < 0).any():
        return "the answers differ in direction"
    largest_gap = max(float(np.ptp(curves - curve, axis=1).max()) for curve in curves)
    return f"the answers differ by up to {largest_gap:.1f} in log-odds" if largest_gap >= _NOTABLE_GAP else ""


def _commonest(texts: list[str]) -> str:
    given = Counter(text for text in texts if text)
    return given.most_common(1)[0][0] if given else ""
