"""Voting fusion: nine classifiers on a 60/20/20 split, and three votes of the best five."""

from dataclasses import replace

from ...models.schema import Cohort
from ...models.training.papers import BEST_FIVE, auc_weighted_vote, find_learner, hard_vote, soft_vote
from .protocol import TITLES, Paper, Partition, SplitScores, divide
from .published import PublishedTable
from .results import Protocol, RunSize

_NINE = (*BEST_FIVE, "svm", "logistic_regression", "mlp", "naive_bayes")
_VOTES = {
    "Soft vote": soft_vote,
    "AUC-weighted soft vote": auc_weighted_vote,
    "Hard vote": hard_vote,
}


def _splits(protocol: Protocol, seed: int, cohort: Cohort) -> list[Partition]:
    (outer,) = divide(protocol, seed, cohort)
    (inner,) = divide(protocol, seed, outer.train, share=0.25)
    return [replace(outer, train=inner.train, validation=inner.test)]


def _test(split: Partition, size: RunSize, table: PublishedTable) -> SplitScores:
    fitted = {name: split.fit(find_learner(name), size) for name in _NINE}
    scores = SplitScores()
    for name, model in fitted.items():
        scores.add_learner("Classifiers", TITLES[name], model, split)
    for system, fit_vote in _VOTES.items():
        scores.add("Votes", system, split.vote(fit_vote, [fitted[name] for name in BEST_FIVE], split.test))
    return scores


PAPER = Paper(
    citation="Amin and others. Integrating Machine Learning Ensembles and Large Language Models for Heart Disease "
    "Prediction Using Voting Fusion. arXiv:2602.22280, 2026.",
    claim="On 1,190 records merged from the public UCI tables, a vote of five tree ensembles is 95.78% accurate, and "
    "fusing it with a language model raises that to 96.62%.",
    design="60% of the patients train nine classifiers, 20% choose their settings and the votes' weights, and 20% "
    "test them. Five of the nine vote.",
    unstated="its grids, its prompts, and which of its two figures belongs to which soft vote",
    headline="Soft vote",
    headline_meaning="the mean of five tree models' probabilities",
    terms=("Soft vote", "Hard vote", "Zero-shot", "Few-shot", "Arbiter", "MLP", "SVM"),
    learners=_NINE,
    splits=_splits,
    test=_test,
    usual=RunSize(seeds=10),
    quick=RunSize(seeds=3, patients=2000, search=False),
    has_language_rows=True,
)
