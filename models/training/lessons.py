"""What the patients made of a prior: each field's effect in the taught model, beside what the prior said of it."""

from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Floats, logit
from ..bundle import Bundle
from ..prior import FieldPrior, Prior
from ..schema import Field
from .taught_member import Curve, prior_curves

Change = Literal["kept", "stronger", "weaker", "reversed", "added", "untested"]

_NOTABLE_EFFECT = 0.2
"""In log-odds, from a field's lowest risk to its highest."""
_NOTABLE_RATIO = 1.5


class Lesson(NamedTuple):
    field: Field
    said: FieldPrior
    learnt: FieldPrior
    """The whole model's mean log-odds at the same values, measured from the same zero."""
    change: Change
    """`untested` if the prior's curve is flat across the values that the patients have."""


def lessons_of(bundle: Bundle, prior: Prior) -> list[Lesson]:
    """One for each field that the prior gives an effect, and for each other in which the patients found one."""
    curves = {curve.column: curve for curve in prior_curves(prior, bundle.schema)}
    filler = bundle.ensemble.committee.filler
    lessons: list[Lesson] = []
    for column, field in enumerate(bundle.schema.fields):
        curve = curves.get(column) or _flat_curve(bundle, column)
        # The model scores a value past those that it saw as the nearest that it did.
        said = curve.at(curve.values.clip(filler.low[column], filler.high[column]))
        learnt = _mean_log_odds(bundle, curve)
        zero = np.abs(curve.log_odds).argmin()
        learnt += curve.log_odds[zero] - learnt[zero]
        if curve.log_odds.any():
            lessons.append(
                Lesson(field, _shown(field, curve, curve.log_odds), _shown(field, curve, learnt), _change(said, learnt))
            )
        elif np.ptp(learnt) >= _NOTABLE_EFFECT:
            lessons.append(Lesson(field, FieldPrior(), _shown(field, curve, learnt), "added"))
    return lessons


def _flat_curve(bundle: Bundle, column: int) -> Curve:
    """No effect, at each level of a field or at its low, middle and high values."""
    field = bundle.schema.fields[column]
    typical = bundle.reference.typical[:, column]
    if field.is_numeric:
        values = np.unique(typical[[0, len(typical) // 2, -1]])
    else:
        values = np.arange(len(field.levels) or 2, dtype=float)
    return Curve(column, values, np.zeros(len(values)))


def _mean_log_odds(bundle: Bundle, curve: Curve) -> Floats:
    """Of the background patients, when all are given each of the curve's values in turn."""
    background = bundle.reference.background
    rows = np.tile(background, (len(curve.values), 1))
    rows[:, curve.column] = curve.values.repeat(len(background))
    return logit(bundle.ensemble.predict(rows)).reshape(len(curve.values), -1).mean(axis=1)


def _change(said: Floats, learnt: Floats) -> Change:
    if np.ptp(said) == 0:
        return "untested"
    centred = said - said.mean()
    ratio = centred @ learnt / (centred @ centred)
    if abs(ratio - 1) * np.ptp(said) < _NOTABLE_EFFECT or 1 / _NOTABLE_RATIO <= ratio <= _NOTABLE_RATIO:
        return "kept"
    if ratio * np.ptp(said) <= -_NOTABLE_EFFECT:
        return "reversed"
    return "stronger" if ratio > 1 else "weaker"


def _shown(field: Field, curve: Curve, log_odds: Floats) -> FieldPrior:
    pairs = zip(curve.values.tolist(), log_odds.round(2).tolist(), strict=True)
    if field.is_numeric:
        return FieldPrior.model_construct(points=tuple(pairs))
    words = [level.title for level in field.levels] or ["no", "yes"]
    return FieldPrior.model_construct(levels={words[int(code)]: each for code, each in pairs})
