"""What the three papers have in common: a run's size, a split of the patients, and fitting a learner on one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...models.arrays import Floats, sigmoid
from ...models.schema import Cohort
from ...models.scoring import GapFiller
from ...models.training import FitCombiner, TrainingSet, fit_filler, hold_out, inseparable, k_fold
from ...models.training.papers import FittedModel, PaperLearner, search_settings
from .published import PublishedFigures, PublishedTable
from .results import Ablation, Protocol, RunSize, System

TITLES = {
    "catboost": "CatBoost",
    "random_forest": "Random forest",
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "gradient_boosting": "Gradient boosting",
    "decision_tree": "Decision tree",
    "adaboost": "AdaBoost",
    "svm": "SVM",
    "logistic_regression": "Logistic regression",
    "mlp": "MLP",
    "naive_bayes": "Naive Bayes",
    "knn": "KNN",
    "cnn": "CNN",
    "lstm": "LSTM",
    "cnn_lstm": "CNN-LSTM",
    "stacked_cnn_lstm": "CNN-LSTM",
    "stacked_cnn_gru": "CNN-GRU",
}


@dataclass(frozen=True, eq=False)
class Partition:
    """One split of the patients."""

    protocol: Protocol
    seed: int
    train: Cohort
    test: Cohort
    validation: Cohort | None = None

    @cached_property
    def filler(self) -> GapFiller:
        return fit_filler(self.train.schema, self.train.rows)

    @cached_property
    def training(self) -> TrainingSet:
        return TrainingSet(self.train.schema, self.filler.fill(self.train.rows), self.train.outcomes, self.seed)

    def predict(self, fitted: Sequence[FittedModel], patients: Cohort) -> Floats:
        """One row a learner."""
        return np.array([each.predict(self.filler.fill(patients.rows)) for each in fitted])

    def fit(self, learner: PaperLearner, size: RunSize) -> FittedModel:
        """A search chooses settings on the validation patients, or else on a fifth of the training ones."""
        if not size.search or (learner.is_bayesian and size.trials == 1):
            return learner.fit(self.training)
        if self.validation is None:
            (inner,) = divide(self.protocol, self.seed, self.train)
            return replace(inner, validation=inner.test).fit(learner, size).learner.fit(self.training)
        rows = self.filler.fill(self.validation.rows)
        return search_settings(learner, self.training, rows, self.validation.outcomes, size.trials)

    def vote(self, fit_vote: FitCombiner, members: Sequence[FittedModel], patients: Cohort) -> Floats:
        """A score of 0.5 or more for disease, with any weights from the validation patients."""
        assert self.validation
        combiner = fit_vote(self.predict(members, self.validation), self.validation.outcomes)
        return sigmoid(combiner.score(self.predict(members, patients)))


@dataclass(frozen=True, eq=False)
class SplitScores:
    """What one split yields."""

    by_group: dict[str, dict[str, Floats]] = field(default_factory=dict[str, dict[str, Floats]])
    """For the test patients, by group of systems and then by system."""
    choices: dict[str, str] = field(default_factory=dict[str, str])
    """The settings and features that were chosen."""

    def add(self, group: str, system: str, scores: Floats) -> None:
        self.by_group.setdefault(group, {})[system] = scores

    def add_learner(self, group: str, system: str, fitted: FittedModel, split: Partition) -> None:
        self.add(group, system, split.predict([fitted], split.test)[0])
        self.choices[system] = ", ".join(f"{name} {fitted.learner.settings[name]}" for name in fitted.learner.choices)


@dataclass(frozen=True, eq=False)
class Paper:
    citation: str
    claim: str
    """Its headline result, in our words."""
    design: str
    """How it splits the patients and what it fits. Both protocols follow this."""
    unstated: str
    """What it leaves unsaid, and we had to choose."""
    headline_meaning: str
    """What the headline system is, for a reader who has not met its name."""
    terms: tuple[str, ...]
    """Those that its page explains, beside the ones that every page does."""
    headline: str
    """Its best system that needs no language model."""
    learners: Sequence[str]
    splits: Callable[[Protocol, int, Cohort], list[Partition]]
    test: Callable[[Partition, RunSize, PublishedTable], SplitScores]
    usual: RunSize
    quick: RunSize
    averages_classes: bool = False
    """Whether its precision, recall and F1 are means over both outcomes, weighted by their patients."""
    clean: Callable[[Cohort, PublishedTable], Cohort] | None = None
    compare: Callable[[Sequence[System], PublishedFigures], list[Ablation]] | None = None
    has_language_rows: bool = False
    has_trials: bool = False
    """Whether a search tries some sizes of network, and not a whole grid."""
    full_epochs: int | None = None
    """Of its networks, if it has any."""


def divide(protocol: Protocol, seed: int, cohort: Cohort, *, folds: int = 1, share: float = 0.2) -> list[Partition]:
    """Stratified. Only the sound protocol keeps identical rows on one side."""
    units = inseparable(cohort) if protocol == "sound" else np.arange(len(cohort))
    # The splitters keep equal rows together, so each row is replaced by the position of its unit's first row.
    # Without repeats, both protocols then make the same split.
    _, first_rows, unit = np.unique(units, return_index=True, return_inverse=True)
    told_apart = Cohort(cohort.schema, first_rows[unit, None].astype(float), cohort.outcomes)
    parts = hold_out(told_apart, share, seed) if folds == 1 else k_fold(told_apart, folds, seed)
    return [Partition(protocol, seed, cohort.take(part.train), cohort.take(part.test)) for part in parts]
