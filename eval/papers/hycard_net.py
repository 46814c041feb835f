"""HyCARD-Net: its cleaning, ten folds of 80% of the patients with the other 20% to choose on, and its ablation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import ttest_1samp

from ...models.arrays import Bools, Floats, Ints, reported
from ...models.cells import header_key
from ...models.measures import METRICS
from ...models.schema import Cohort
from ...models.training import inseparable
from ...models.training.papers import HYCARD, accuracy_weighted_majority, find_learner, hard_vote
from .patients import numbered
from .protocol import TITLES, Paper, Partition, SplitScores, divide
from .published import PublishedFigures, PublishedTable
from .results import Ablation, Gain, Protocol, RunSize, System

_HEADLINE = "HyCARD-Net"
_FOUR = ("random_forest", "decision_tree", "naive_bayes", "logistic_regression")
_NINE = (*_FOUR, "svm", "mlp", "knn", "xgboost", "lightgbm")
_BASELINES = (*_NINE, "adaboost")
_NETWORKS = ("cnn", "lstm", "cnn_lstm")
_PLAIN_VOTES = {"Vote of four": _FOUR, "Vote of nine": _NINE}
_HYBRIDS = {"CNN-LSTM + KNN + XGBoost alone": ("cnn_lstm", "knn", "xgboost"), _HEADLINE: HYCARD}
_NETWORKS_AND_VOTES = "Networks and votes"

_FOLDS = 10
_DAYS_A_YEAR = 365.25
_OLDEST = 150
_TUKEY_FENCE = 1.5


def clean(cohort: Cohort, table: PublishedTable) -> Cohort:
    """Without repeats; and, where the headers are known, without outliers, in years and with a pressure category.

    No step looks at an outcome, except that a repeat is a whole row.
    """
    whole_rows = np.column_stack([inseparable(cohort), cohort.outcomes])
    cohort = cohort.take(np.sort(np.unique(whole_rows, axis=0, return_index=True)[1]))
    cleaning = table.cleaning
    if cleaning is None:
        return cohort
    headers = [field.title for field in cohort.schema.fields]
    columns = dict(zip(map(header_key, headers), cohort.rows.T.copy(), strict=True))
    age = columns[header_key(cleaning.days)]
    if np.nanmedian(age) > _OLDEST:
        age //= _DAYS_A_YEAR
    systolic = columns[header_key(cleaning.systolic)]
    diastolic = columns[header_key(cleaning.diastolic)]
    is_odd = diastolic >= systolic
    for header in cleaning.trimmed:
        is_odd |= _is_outlier(columns[header_key(header)])
    rows = np.column_stack([*columns.values(), pressure_category(systolic, diastolic)])
    return replace(cohort, schema=numbered(cohort.schema, [*headers, "pressure category"]), rows=rows).take(~is_odd)


def pressure_category(systolic: Floats, diastolic: Floats) -> Ints:
    """The American Heart Association's: 0 normal, 1 elevated, 2 stage 1, 3 stage 2, 4 crisis."""
    rules = [
        (systolic > 180) | (diastolic > 120),
        (systolic >= 140) | (diastolic >= 90),
        (systolic >= 130) | (diastolic >= 80),
        systolic >= 120,
    ]
    return np.select(rules, [4, 3, 2, 1])


def _is_outlier(values: Floats) -> Bools:
    low, high = np.nanquantile(values, [0.25, 0.75])
    reach = _TUKEY_FENCE * (high - low)
    return (values < low - reach) | (values > high + reach)


def _splits(protocol: Protocol, seed: int, cohort: Cohort) -> list[Partition]:
    (outer,) = divide(protocol, seed, cohort)
    return [replace(fold, validation=outer.test) for fold in divide(protocol, seed, outer.train, folds=_FOLDS)]


def _test(split: Partition, size: RunSize, table: PublishedTable) -> SplitScores:
    fitted = {name: split.fit(find_learner(name), size) for name in _BASELINES}
    fitted |= {name: split.fit(find_learner(name).using(epochs=size.epochs), size) for name in _NETWORKS}
    scores = SplitScores()
    for name, model in fitted.items():
        scores.add_learner("Baselines" if name in _BASELINES else _NETWORKS_AND_VOTES, TITLES[name], model, split)
    for system, members in (_PLAIN_VOTES | _HYBRIDS).items():
        fit_vote = accuracy_weighted_majority if system in _HYBRIDS else hard_vote
        scores.add(_NETWORKS_AND_VOTES, system, split.vote(fit_vote, [fitted[name] for name in members], split.test))
    return scores


def _compare(systems: Sequence[System], figures: PublishedFigures) -> list[Ablation]:
    """The hybrid against each network, and against whichever other system did best."""
    by_name = {system.name: system for system in systems}

    def accuracies(name: str, protocol: Protocol) -> Floats:
        """One row a seed and one column a fold."""
        return np.array(
            [[METRICS["accuracy"].measure(fold).value for fold in seed] for seed in by_name[name].runs[protocol]]
        )

    def gain(rivals: Sequence[str], protocol: Protocol) -> Gain:
        best = max(rivals, key=lambda name: accuracies(name, protocol).mean())
        differences = accuracies(_HEADLINE, protocol) - accuracies(best, protocol)
        p_values = [paired_p(folds) for folds in differences]
        return Gain(over=best, gain=float(differences.mean()), p_low=min(p_values), p_high=max(p_values))

    def against(title: str, rivals: Sequence[str], published_prefix: str) -> Ablation:
        best = max(figures[published_prefix + name]["accuracy"] for name in rivals)
        return Ablation(
            against=title,
            published=reported(figures[published_prefix + _HEADLINE]["accuracy"] - best),
            as_published=gain(rivals, "as_published"),
            sound=gain(rivals, "sound"),
        )

    each_network = [against(TITLES[name], [TITLES[name]], "Ablation: ") for name in _NETWORKS]
    return [*each_network, against("The strongest baseline", [name for name in by_name if name not in _HYBRIDS], "")]


def paired_p(differences: Floats) -> float:
    if np.allclose(differences, differences[0]):  # with no variance, the t statistic is undefined
        return float(np.isclose(differences[0], 0))
    return float(ttest_1samp(differences, 0).pvalue)  # pyright: ignore[reportAttributeAccessIssue]


PAPER = Paper(
    citation="Gupta and others. HyCARD-Net: A Synergistic Hybrid Intelligence Framework for Cardiovascular Disease "
    "Diagnosis. arXiv:2601.17767, 2026.",
    claim="A weighted majority of convolutional and recurrent networks, nearest neighbours and XGBoost beats each of "
    "its parts, with 97.10% accuracy on the merged UCI table and 82.30% on the cardiovascular table.",
    design="Repeats and outliers are removed. 80% of the patients are split into ten folds, which train and test "
    "thirteen learners and their votes, and the other 20% choose settings and weights.",
    unstated="its networks' shapes (ours are far smaller), its grids, and its rule for outliers",
    headline=_HEADLINE,
    headline_meaning="a weighted majority of three neural networks, nearest neighbours and XGBoost",
    terms=("Ablation", "CNN", "LSTM, GRU", "KNN", "MLP", "SVM"),
    learners=(*_BASELINES, *_NETWORKS),
    splits=_splits,
    test=_test,
    usual=RunSize(seeds=3),
    quick=RunSize(seeds=2, patients=1000, search=False, epochs=10),
    clean=clean,
    compare=_compare,
    full_epochs=20,
)
