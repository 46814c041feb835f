"""Fits an ensemble. It is handed training patients alone, and makes every choice by holding some of them out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from ..arrays import Floats, Ints
from ..measures import auc, log_loss
from ..prior import Prior
from ..progress import Progress, silent
from ..schema import Cohort
from ..scoring import Calibration, Combiner, Committee, Ensemble, Member, Vote
from ..splits import LARGE_COHORT, Fold, fillable_folds, hold_out, k_fold
from .filler import prepare
from .learner import Learner, TrainingSet
from .workers import run_all

FitCombiner = Callable[[Floats, Ints], Combiner]
"""Given each member's out-of-fold probabilities, one row a member, and the outcomes."""

_PRIOR_PATIENTS = 20
"""How firmly a vote is held to its prior. Members this alike cannot be ranked on a few hundred patients."""
_VOTE_BOUNDS = (-12, 12)
_SMALLEST_SLOPE = 1e-3
_USUAL_INNER_FOLDS = 5
_ENOUGH_TO_HOLD_OUT = 10
"""Patients with the rarer outcome."""
_ENOUGH_FOR_INNER_FITS = 60_000
_ENOUGH_FOR_A_MEMBER = 130_000
_ENOUGH_OF_EACH_OUTCOME = 8_000


@dataclass(frozen=True, eq=False)
class Recipe:
    name: str
    learners: Mapping[str, Learner]
    fit_combiner: FitCombiner
    inner_folds: int = _USUAL_INNER_FOLDS
    """How many folds yield the members' out-of-fold probabilities; 1 is a single validation split."""
    holds_patients: bool = False
    """Whether a member stores training patients, as neighbours or support vectors."""
    prior: Prior | None = None
    """The one that teaches the ensemble, keyed by the fields' names."""


def fit_ensemble(cohort: Cohort, recipe: Recipe, seed: int, progress: Progress = silent) -> tuple[Ensemble, Floats]:
    """The ensemble, and each patient's probability from members that did not see them; NaN if never held out."""
    folds = inner_folds(cohort, recipe, seed)
    held_out = np.concatenate([fold.test for fold in folds])
    outcomes = cohort.outcomes[held_out]
    rivals_by_member = [learner.candidates(len(cohort)) for learner in recipe.learners.values()]
    tried = _out_of_fold(cohort, folds, list(chain.from_iterable(rivals_by_member)), seed, progress)
    chosen = [max(rivals, key=lambda rival: auc(outcomes, tried[rival])) for rivals in rivals_by_member]
    by_member = np.array([tried[learner] for learner in chosen])
    combiner = recipe.fit_combiner(by_member, outcomes)
    calibration = fit_calibration(combiner.score(by_member), outcomes)

    filler, training = prepare(cohort, seed)
    # Each shallow member takes its own sample of a very large cohort. Their vote is then as good as if each had it all.
    most_rows = len(training.rows) if recipe.inner_folds == 1 else _enough(cohort, _ENOUGH_FOR_A_MEMBER)
    jobs = [partial(_fit_member, learner, training, most_rows, place) for place, learner in enumerate(chosen)]
    members = run_all(jobs, "Members", progress)
    ensemble = Ensemble(Committee(filler, dict(zip(recipe.learners, members, strict=True))), combiner, calibration)
    probabilities = np.full(len(cohort), np.nan)
    probabilities[held_out] = ensemble.combine(by_member)
    return ensemble, probabilities


def fit_soft_vote(by_member: Floats, outcomes: Ints, prior: Floats) -> Vote:
    """The weights with the least log loss once the vote is calibrated."""
    from scipy.optimize import minimize
    from scipy.special import softmax

    def loss(parameters: Floats) -> float:
        slope, intercept = parameters[:2]
        weights = softmax(parameters[2:])
        log_odds = slope * Vote(weights).score(by_member) + intercept
        return log_loss(log_odds, outcomes) - _PRIOR_PATIENTS * float(prior @ np.log(weights))

    start = np.concatenate([[1.0, 0.0], np.log(prior)])
    best = minimize(loss, start, method="L-BFGS-B", bounds=[_VOTE_BOUNDS] * len(start)).x
    return Vote(softmax(best[2:]))


def fit_calibration(scores: Floats, outcomes: Ints) -> Calibration:
    """Platt's method. The slope stays positive, so that calibration never reverses the order of risk."""
    from scipy.optimize import minimize

    diseased = outcomes.sum()
    healthy = len(outcomes) - diseased
    targets = np.where(outcomes, (diseased + 1) / (diseased + 2), 1 / (healthy + 2))
    slope, intercept = minimize(
        lambda line: log_loss(line[0] * scores + line[1], targets),
        np.array([1.0, 0.0]),
        method="L-BFGS-B",
        bounds=[(_SMALLEST_SLOPE, None), (None, None)],
    ).x
    return Calibration(float(slope), float(intercept))


def inner_folds(cohort: Cohort, recipe: Recipe, seed: int) -> list[Fold]:
    is_too_small_to_hold_out = np.bincount(cohort.outcomes).min() < _ENOUGH_TO_HOLD_OUT
    if is_too_small_to_hold_out:
        return k_fold(cohort, fillable_folds(cohort, _USUAL_INNER_FOLDS), seed)
    if recipe.inner_folds > 1 and len(cohort) < LARGE_COHORT:
        return k_fold(cohort, fillable_folds(cohort, recipe.inner_folds), seed)
    (fold,) = hold_out(cohort, seed=seed)
    if recipe.inner_folds == 1:
        return [fold]
    # Shallow members gain so little from more patients that a sample weighs and calibrates them as well.
    sample = np.random.default_rng(seed).permutation(fold.train)[: _enough(cohort, _ENOUGH_FOR_INNER_FITS)]
    return [replace(fold, train=np.sort(sample))]


def _enough(cohort: Cohort, patients: int) -> int:
    """That many patients, or more where the outcome is rare."""
    rarer_share = min(cohort.prevalence, 1 - cohort.prevalence)
    return max(patients, round(_ENOUGH_OF_EACH_OUTCOME / rarer_share))


def _out_of_fold(
    cohort: Cohort, folds: list[Fold], learners: Sequence[Learner], seed: int, progress: Progress
) -> dict[Learner, Floats]:
    """Each learner's probabilities for the folds' test patients."""
    prepared: list[tuple[TrainingSet, Floats]] = []
    for fold in folds:
        filler, training = prepare(cohort.take(fold.train), seed)
        prepared.append((training, filler.fill(cohort.rows[fold.test])))
    jobs = [partial(_fit_and_predict, learner, training, rows) for learner in learners for training, rows in prepared]
    by_learner = np.concatenate(run_all(jobs, "Inner folds", progress)).reshape(len(learners), -1)
    return dict(zip(learners, by_learner, strict=True))


def _fit_and_predict(learner: Learner, training: TrainingSet, rows: Floats) -> Floats:
    return learner.rehearsal().fit(training).predict(rows)


def _fit_member(learner: Learner, training: TrainingSet, most_rows: int, place: int) -> Member:
    if len(training.rows) > most_rows:
        sample = np.random.default_rng([training.seed, place]).permutation(len(training.rows))[:most_rows]
        training = replace(training, rows=training.rows[sample], outcomes=training.outcomes[sample])
    return learner.fit(training).to_member()
