"""Deep stacking: two networks under an SVM on an 80/20 split, with all features and with the selected ones."""

from dataclasses import replace

import numpy as np

from ...models.arrays import Floats, Ints, sigmoid
from ...models.training.papers import STACKED, FittedModel, find_learner, select_fields, svm_stack
from .protocol import TITLES, Paper, Partition, SplitScores, divide
from .published import Networks, PublishedTable
from .results import RunSize

_BASELINES = ("random_forest", "logistic_regression", "decision_tree", "naive_bayes", "knn")
_EPOCHS = 50
_RATE = 4e-5
_FASTEST_RATE = 2e-3
_STACKING_FOLDS = 3


def schedule(networks: Networks, rows: int, epochs: int | None) -> dict[str, float]:
    """The paper's. With fewer patients or epochs the rate rises to match, or the networks would stop half trained."""
    epochs = epochs or _EPOCHS
    shortfall = max(1, _EPOCHS * networks.training_rows / (epochs * rows))
    return {"epochs": epochs, "batch": networks.batch, "rate": min(_RATE * shortfall, _FASTEST_RATE)}


def _test(split: Partition, size: RunSize, table: PublishedTable) -> SplitScores:
    assert table.networks
    selected = select_fields(split.training)
    fields = split.train.schema.fields
    scores = SplitScores()
    scores.choices["Selected features"] = ", ".join(fields[column].title for column in selected.tolist())
    training = schedule(table.networks, len(split.train), size.epochs)
    for group, columns, shapes in (
        ("All features", None, table.networks.all),
        ("Selected features", selected, table.networks.selected),
    ):
        learners = {name: find_learner(name) for name in _BASELINES}
        learners |= {name: find_learner(name).using(**shapes[name], **training) for name in STACKED}
        fitted = {
            name: split.fit(replace(learner, columns=columns, oversamples=False), size)
            for name, learner in learners.items()
        }
        for name, model in fitted.items():
            scores.add_learner(group, f"{TITLES[name]}, {group.lower()}", model, split)
        networks = [fitted[name] for name in STACKED]
        stack = svm_stack(*_stacking_rows(split, networks))
        scores.add(group, f"Stacking SVM, {group.lower()}", sigmoid(stack.score(split.predict(networks, split.test))))
    return scores


def _stacking_rows(split: Partition, networks: list[FittedModel]) -> tuple[Floats, Ints]:
    """What the SVM learns from. The paper takes the networks' answers for the very patients that trained them."""
    if split.protocol == "as_published":
        return split.predict(networks, split.train), split.train.outcomes
    folds = divide(split.protocol, split.seed, split.train, folds=_STACKING_FOLDS)
    by_fold = [fold.predict([network.learner.fit(fold.training) for network in networks], fold.test) for fold in folds]
    return np.hstack(by_fold), np.concatenate([fold.test.outcomes for fold in folds])


PAPER = Paper(
    citation="Almulihi and others. Ensemble Learning Based on Hybrid Deep Learning Model for Heart Disease Early "
    "Prediction. Diagnostics 2022;12:3215. doi:10.3390/diagnostics12123215.",
    claim="An SVM stacked on a CNN-LSTM and a CNN-GRU beats both networks and five classical learners, with 97.17% "
    "accuracy on the Cleveland table and 78.81% on the BRFSS survey.",
    design="80% of the patients train two networks, an SVM on their answers and five baselines, and 20% test them. "
    "The paper's SVM learns from the networks' answers for their own training patients. Under the sound protocol it "
    "learns from answers out of fold.",
    unstated="its scaling, its baselines' grids, and how long its networks' last layers are tuned",
    headline="Stacking SVM, all features",
    headline_meaning="a support vector machine that combines the answers of two neural networks",
    terms=("BRFSS", "CNN", "LSTM, GRU", "KNN", "SVM"),
    learners=(*_BASELINES, *STACKED),
    splits=divide,
    test=_test,
    usual=RunSize(seeds=3),
    quick=RunSize(seeds=2, patients=3000, search=False, epochs=6),
    averages_classes=True,
    has_trials=True,
    full_epochs=_EPOCHS,
)
