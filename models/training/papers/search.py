"""Searches for a learner's settings and fields."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import ParameterGrid

from ...arrays import Floats, Ints
from ...schema import Cohort
from ...splits import hold_out
from ..learner import Learner, TrainingSet
from ..workers import run_all
from .learner import FittedModel, PaperLearner, at_most

DEFAULT_TRIALS = 8
_TRIALS_AT_ONCE = 2
"""Fixed, so that the search takes the same path on any number of workers."""
_FIELDS_ELIMINATED = 7
"""As in the deep-stacking paper, which keeps 10 of 17 fields and 6 of 13."""
_ELIMINATION_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class TunedLearner(Learner):
    """A paper's learner as a bundle's member. It may first select its fields and search its settings."""

    base: PaperLearner
    selects_fields: bool = False
    searches: bool = False

    def candidates(self, patients: int) -> Sequence[Learner]:
        if self.searches and not self.base.is_bayesian:
            return [replace(self, base=each, searches=False) for each in grid(self.base)]
        return [self]

    def fit(self, training: TrainingSet) -> FittedModel:
        learner = replace(self.base, rounds_synthetic=True)
        if self.selects_fields:
            learner = replace(learner, columns=select_fields(training))
        if self.searches:
            learner = _search_within(learner, training)
        return learner.fit(training)


@dataclass(frozen=True, eq=False)
class _Attempt:
    fitted: FittedModel
    merit: float
    """Balanced accuracy on the validation patients: plain accuracy would reward never calling a rare outcome."""


def search_settings(
    learner: PaperLearner, training: TrainingSet, rows: Floats, outcomes: Ints, trials: int = DEFAULT_TRIALS
) -> FittedModel:
    """The fit that does best on these validation patients. The learner's own settings go first, and win a tie."""

    def attempt(candidates: Sequence[PaperLearner]) -> list[_Attempt]:
        return run_all([partial(_try, candidate, training, rows, outcomes) for candidate in candidates])

    tried = _bayesian(learner, attempt, trials, training.seed) if learner.is_bayesian else attempt(grid(learner))
    return max(tried, key=lambda trial: trial.merit).fitted


def grid(learner: PaperLearner) -> list[PaperLearner]:
    """The learner as it is, and then with every other combination of its choices."""
    candidates = (learner.using(**settings) for settings in ParameterGrid(dict(learner.choices)))
    return [learner, *(candidate for candidate in candidates if candidate.settings != learner.settings)]


def select_fields(training: TrainingSet) -> Ints:
    """Recursive feature elimination, by a random forest's importances. At least half of the fields stay."""
    width = training.rows.shape[1]
    if width < 2:
        return np.arange(width)
    forest = RandomForestClassifier(n_estimators=30, random_state=training.seed)
    elimination = RFE(forest, n_features_to_select=max(width - _FIELDS_ELIMINATED, width // 2))
    elimination.fit(*at_most(_ELIMINATION_ROWS, training.rows, training.outcomes, training.seed))
    return np.flatnonzero(elimination.support_)


def _search_within(learner: PaperLearner, training: TrainingSet) -> PaperLearner:
    """The learner with the settings that do best on a fifth of its training patients."""
    # Training repeats patients with a test hidden. Comparing only the other fields keeps those rows together.
    in_panel = np.array([bool(field.panel) for field in training.schema.fields])
    compared = training.rows if in_panel.all() else np.where(in_panel, 0, training.rows)
    (fold,) = hold_out(Cohort(training.schema, compared, training.outcomes), seed=training.seed)
    part = replace(training, rows=training.rows[fold.train], outcomes=training.outcomes[fold.train])
    return search_settings(learner, part, training.rows[fold.test], training.outcomes[fold.test]).learner


def _bayesian(
    learner: PaperLearner, attempt: Callable[[Sequence[PaperLearner]], list[_Attempt]], trials: int, seed: int
) -> list[_Attempt]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=2 * _TRIALS_AT_ONCE, seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial({name: learner.settings[name] for name in learner.choices})
    tried: list[_Attempt] = []
    while len(tried) < trials:
        proposals = [study.ask() for _ in range(min(_TRIALS_AT_ONCE, trials - len(tried)))]
        results = attempt([_as_proposed(learner, proposal) for proposal in proposals])
        for proposal, result in zip(proposals, results, strict=True):
            study.tell(proposal, result.merit)
        tried += results
    return tried


def _as_proposed(learner: PaperLearner, proposal: Any) -> PaperLearner:
    settings: dict[str, Any] = {}
    for name, values in learner.choices.items():
        if isinstance(values, range):
            settings[name] = proposal.suggest_int(name, values[0], values[-1], step=values.step)
        else:
            settings[name] = proposal.suggest_categorical(name, values)
    return learner.using(**settings)


def _try(learner: PaperLearner, training: TrainingSet, rows: Floats, outcomes: Ints) -> _Attempt:
    fitted = learner.fit(training)
    return _Attempt(fitted, float(balanced_accuracy_score(outcomes, fitted.predict(rows) >= 0.5)))
