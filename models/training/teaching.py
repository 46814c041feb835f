"""Teaching an ensemble with a prior: the taught member joins it, with a weight that the inner folds decide."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints, logit, sigmoid
from ..measures import log_loss
from ..prior import Prior
from ..schema import Cohort
from ..scoring import Calibration, Committee, Ensemble, GapFiller, Logistic
from ..splits import Fold
from .filler import fit_neutral_filler, halfway_columns
from .taught_member import fit_taught_member, prior_curves

TAUGHT_MEMBER = "taught"
_WEIGHTS = np.linspace(0.01, 0.99, 50)
_FAVOURED_PATIENTS = 200
"""Before the outcomes are seen, the taught member's weight follows Beta(1 + this / patients, 1).

Its mean is 5/6 at 50 patients, from whom trees learn little, 2/3 at 200, and a half in a large cohort.
"""
_ROWS_TO_SEE_A_DIRECTION = 32
_ENOUGH_PATIENTS = 20_000
"""More would not move the taught member, which has only a few weights for each field."""


def teach(
    untaught: Ensemble, held_out: Floats, cohort: Cohort, folds: list[Fold], prior: Prior
) -> tuple[Ensemble, Floats]:
    """The taught ensemble, and each patient's probability from members that did not see them.

    `held_out` has those probabilities for the untaught ensemble, from these inner folds; NaN if never held out.
    """
    by_member = np.full(len(cohort), np.nan)
    for fold in folds:
        training = cohort.take(fold.train)
        filler = fit_neutral_filler(training)
        member = _fit_member(prior, training, filler)
        by_member[fold.test] = logit(member.predict(filler.fill(cohort.rows[fold.test])))
    is_tested = ~np.isnan(held_out)
    weight = taught_weight(by_member[is_tested], logit(held_out[is_tested]), cohort.outcomes[is_tested])

    committee = untaught.committee
    member = _fit_member(prior, cohort, committee.filler)
    line = untaught.calibration
    taught = Ensemble(
        committee.joined_by(TAUGHT_MEMBER, member, _keeping_unknowns_between(committee, member, cohort)),
        untaught.combiner,
        Calibration((1 - weight) * line.slope, (1 - weight) * line.intercept, weight),
    )
    return taught, sigmoid(weight * by_member + (1 - weight) * logit(held_out))


def taught_weight(taught: Floats, untaught: Floats, outcomes: Ints) -> float:
    """The posterior mean of the taught member's share of the log-odds, given both sides' held-out log-odds."""
    losses = np.array([log_loss(weight * taught + (1 - weight) * untaught, outcomes) for weight in _WEIGHTS])
    favour = _WEIGHTS ** (_FAVOURED_PATIENTS / len(outcomes))
    return float(np.average(_WEIGHTS, weights=favour * np.exp(losses.min() - losses)))


def prior_alone(prior: Prior, training: Cohort, rows: Floats) -> Floats:
    """The prior's own probabilities. Each curve is centred on the training patients, and adds nothing if unknown."""
    log_odds = np.full(len(rows), logit(prior.prevalence or training.prevalence))
    for curve in prior_curves(prior, training.schema):
        known = training.rows[~np.isnan(training.rows[:, curve.column]), curve.column]
        if len(known):
            log_odds += np.nan_to_num(curve.at(rows[:, curve.column]) - curve.at(known).mean())
    return sigmoid(log_odds)


def _fit_member(prior: Prior, cohort: Cohort, filler: GapFiller) -> Logistic:
    sample = np.random.default_rng(0).permutation(len(cohort))[:_ENOUGH_PATIENTS]
    return fit_taught_member(prior, cohort.schema, filler.fill(cohort.rows[sample]), cohort.outcomes[sample])


def _keeping_unknowns_between(committee: Committee, member: Logistic, cohort: Cohort) -> GapFiller:
    """The filler, changed so that an unknown yes or no still scores between a yes and a no.

    A value between the two does that only while all members move the same way. Where the taught member goes
    against the others, an unknown takes the commoner value.
    """
    filler = committee.filler
    width = len(filler.low)
    taught_effects = np.bincount(member.column, member.slope * (member.stop - member.start), width)
    intercepts = filler.intercepts.copy()
    rows = filler.fill(cohort.rows[:_ROWS_TO_SEE_A_DIRECTION])
    for column in halfway_columns(cohort.schema):
        if not cohort.schema.fields[column].direction:
            no, yes = (committee.predict(np.where(np.arange(width) == column, value, rows)) for value in (0, 1))
            if (yes - no).sum() * taught_effects[column] < 0:
                intercepts[column] = intercepts[column].round()
    return replace(filler, intercepts=intercepts)
