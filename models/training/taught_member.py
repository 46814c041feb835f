"""The taught member: a Bayesian logistic model that starts from a prior's curves, which the patients then correct.

Its log-odds are a weighted sum of curves, each in one field: the prior's own, and slopes and bends through which the
patients can add what the prior lacks. It is fitted under several degrees of trust in the prior, and the fits are
averaged by how well each explains the outcomes, so nothing is searched for.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, sigmoid
from ..measures import log_loss
from ..prior import Prior
from ..schema import Field, Schema
from ..scoring import Logistic


class _Trust(NamedTuple):
    """One view of how good the prior is. Each spread is the standard deviation of a normal distribution."""

    chance: float
    """Of this view, before any patient is seen."""
    score_weight: float
    """The weight expected of the prior's whole score."""
    score_spread: float
    curve_spread: float
    """How far the weight of one field's curve may be from that of the whole score."""


_TRUSTS = (_Trust(0.9, 1, 0.25, 0.3), _Trust(0.1, 0, 0.2, 1))
"""The prior is about right; or it knows only which fields matter, and not in which direction."""
_CHANCE_OF_SLOPE_SPREAD = {0.02: 0.5, 0.1: 0.3, 0.2: 0.13, 0.4: 0.05, 0.8: 0.02}
"""How much one standard deviation of a field may add to the log-odds, beyond what the prior says."""
_BEND_SPREAD = 0.7
"""As a share of the slopes' spread."""
_INTERCEPT_SPREAD = 5.0
_FEWEST_VALUES_TO_BEND = 5
_TAILS = (0.025, 0.975)
_YES_OR_NO_SPREAD = 0.5
_MOST_STEPS = 50
_CONVERGED = 1e-3
"""The gain in log-probability below which another of Newton's steps is not worth taking."""


class Curve(NamedTuple):
    """Log-odds at some values of one field: straight between them, and flat beyond."""

    column: int
    values: Floats
    log_odds: Floats

    def at(self, values: Floats) -> Floats:
        return np.interp(values, self.values, self.log_odds)


def prior_curves(prior: Prior, schema: Schema) -> list[Curve]:
    """The curves of a prior that is keyed by the fields' names."""
    curves: list[Curve] = []
    for column, field in enumerate(schema.fields):
        said = prior.fields.get(field.name)
        if said and said.points:
            curves.append(Curve(column, *np.array(said.points, float).T))
        elif said and said.levels and field.levels:
            log_odds = np.array([said.levels.get(level.name, 0) for level in field.levels], float)
            curves.append(Curve(column, np.arange(len(log_odds), dtype=float), log_odds))
    return curves


def fit_taught_member(prior: Prior, schema: Schema, rows: Floats, outcomes: Ints) -> Logistic:
    """`rows` are complete. The member obeys each direction that the schema states, whatever the prior says."""
    terms = prior_curves(prior, schema)
    slopes = [curve for column, field in enumerate(schema.fields) for curve in _slopes(field, column, rows[:, column])]
    bends = [bend for slope in slopes if (bend := _bend(slope, rows[:, slope.column]))]
    curves = [*terms, *slopes, *bends]
    heights = np.array([curve.at(rows[:, curve.column]) for curve in curves]).reshape(len(curves), len(rows))
    centre = heights.mean(axis=1)
    heights -= centre[:, None]
    design = np.vstack([np.ones(len(rows)), heights[: len(terms)].sum(axis=0), heights])

    weights = np.zeros(len(design))
    fits: list[Floats] = []
    evidence: list[float] = []
    for trust, (slope_spread, chance) in product(_TRUSTS, _CHANCE_OF_SLOPE_SPREAD.items()):
        means = np.zeros(len(design))
        means[1] = trust.score_weight
        spreads = np.repeat(
            [_INTERCEPT_SPREAD, trust.score_spread, trust.curve_spread, slope_spread, _BEND_SPREAD * slope_spread],
            [1, 1, len(terms), len(slopes), len(bends)],
        )
        weights, log_evidence = _most_probable(design, outcomes, means, spreads, start=weights)
        fits.append(weights)
        evidence.append(log_evidence + np.log(trust.chance * chance))
    averaged = np.average(fits, axis=0, weights=np.exp(np.array(evidence) - max(evidence)))

    intercept, whole_score, by_curve = averaged[0], averaged[1], averaged[2:]
    by_curve[: len(terms)] += whole_score
    ramps = _as_ramps(schema, curves, by_curve)
    bias = intercept - ramps.slope @ ramps.ramps(rows).mean(axis=1)
    return Logistic(ramps.column, ramps.start, ramps.stop, ramps.slope, float(bias))


def _slopes(field: Field, column: int, values: Floats) -> list[Curve]:
    """A number standardised, with its tails clipped; a yes or no; or each level of a category."""
    if field.is_nominal and len(field.levels) > 2:
        codes = np.arange(len(field.levels), dtype=float)
        return [Curve(column, codes, (codes == code) / _YES_OR_NO_SPREAD) for code in np.unique(values)]
    ends = np.array([values.min(), values.max()])
    if ends[0] == ends[1]:
        return []
    if np.ptp(ends) == 1 and (not field.is_numeric or np.isin(values, ends).all()):
        return [Curve(column, ends, np.array([0, 1 / _YES_OR_NO_SPREAD]))]
    tails = np.quantile(values, _TAILS)
    ends = tails if tails[0] < tails[1] else ends
    return [Curve(column, ends, (ends - ends[0]) / values.clip(*ends).std())]


def _bend(slope: Curve, values: Floats) -> Curve | None:
    """A peak at a number's median, less whatever its slope already explains, and standardised."""
    low, middle, high = slope.values[0], np.median(values), slope.values[-1]
    if len(slope.values) > 2 or len(np.unique(values)) < _FEWEST_VALUES_TO_BEND or not low < middle < high:
        return None
    peak = Curve(slope.column, np.array([low, middle, high]), np.array([0.0, 1, 0]))
    straight = slope.at(values) - slope.at(values).mean()
    explained = straight @ peak.at(values) / (straight @ straight)
    bend = peak._replace(log_odds=peak.log_odds - explained * slope.at(peak.values))
    return bend._replace(log_odds=bend.log_odds / bend.at(values).std())


def _most_probable(
    design: Floats, outcomes: Ints, means: Floats, spreads: Floats, start: Floats
) -> tuple[Floats, float]:
    """The most probable weights under normal priors, by Newton's method, and the log of their Laplace evidence."""
    precision = spreads**-2.0

    def cost(weights: Floats) -> float:
        return log_loss(weights @ design, outcomes) + float(precision @ (weights - means) ** 2) / 2

    weights = start
    curvature = np.diag(precision)
    for _ in range(_MOST_STEPS):
        fitted = sigmoid(weights @ design)
        gradient = design @ (fitted - outcomes) + precision * (weights - means)
        weighted = design * np.sqrt(fitted * (1 - fitted))
        curvature = weighted @ weighted.T + np.diag(precision)
        step = np.linalg.solve(curvature, gradient)
        if gradient @ step < 2 * _CONVERGED:
            break
        before = cost(weights)
        while cost(weights - step) > before:  # far from the answer, a whole step can overshoot
            step /= 2
        weights = weights - step
    return weights, -cost(weights) - np.linalg.slogdet(curvature)[1] / 2 - np.log(spreads).sum()


def _as_ramps(schema: Schema, curves: Sequence[Curve], weights: Floats) -> Logistic:
    """The weighted sum of the curves, with no bias. A piece that runs against its field's direction is made flat."""
    by_column: dict[int, list[tuple[Curve, float]]] = defaultdict(list)
    for curve, weight in zip(curves, weights.tolist(), strict=True):
        by_column[curve.column].append((curve, weight))
    pieces: list[tuple[float, ...]] = []
    for column, parts in sorted(by_column.items()):
        knots = np.unique(np.concatenate([curve.values for curve, _ in parts]))
        log_odds = np.sum([weight * curve.at(knots) for curve, weight in parts], axis=0)
        slopes = np.diff(log_odds) / np.diff(knots)
        slopes[slopes * schema.fields[column].direction < 0] = 0
        pieces += zip([column] * len(slopes), knots[:-1], knots[1:], slopes, strict=True)
    column, start, stop, slope = np.array(pieces, float).reshape(-1, 4).T
    return Logistic(column.astype(np.int32), start.copy(), stop.copy(), slope.copy(), 0.0)
