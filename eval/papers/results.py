"""A reproduction's figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...models.measures import Predicted, Unrounded, find_metric
from ...models.record import Record
from ...models.training.papers import DEFAULT_TRIALS

Protocol = Literal["as_published", "sound"]
PROTOCOLS: dict[Protocol, str] = {"as_published": "Paper's protocol", "sound": "Sound protocol"}
SHOWN_METRICS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "specificity": "Specificity",
    "f1": "F1",
    "auc": "AUC",
}
_AVERAGED = ("precision", "recall", "f1")


class RunSize(Record):
    seeds: int
    patients: int | None = None
    """The most that a seed draws."""
    search: bool = True
    trials: int = DEFAULT_TRIALS
    epochs: int | None = None


@dataclass(frozen=True, eq=False)
class System:
    group: str
    name: str
    runs: dict[Protocol, list[list[Predicted]]]
    """By protocol, seed and fold. A protocol that was not run is absent."""


class Spread(Record):
    """Of accuracy, over the seeds."""

    seeds: int
    deviation: Unrounded | None
    low: Unrounded
    high: Unrounded


class PaperRow(Record):
    system: str
    published: float | None
    as_published: Unrounded | None
    sound: Unrounded | None
    spread: dict[Protocol, Spread]
    metrics: dict[str, dict[str, Unrounded]]
    """By column: published, as_published and sound."""


class Gain(Record):
    """HyCARD-Net's accuracy less another system's."""

    over: str
    gain: Unrounded
    p_low: Unrounded
    p_high: Unrounded
    """Of the paired t-tests over ten folds, one for each seed."""


class Ablation(Record):
    against: str
    published: float
    as_published: Gain
    sound: Gain


class Reproduction(Record):
    heartfuse_reproduction_format: int = 1
    paper: str
    citation: str
    claim: str
    file: str
    published_on: str
    size: RunSize
    shortcuts: list[str]
    """How this run was smaller than a full one. If there are any, it was a quick run."""
    patients: dict[Protocol, int]
    """Those that each seed uses."""
    rows: list[PaperRow]
    comparisons: list[Ablation]
    choices: dict[Protocol, dict[str, str]]
    """The settings and features of the first split."""
    leaking_columns: list[str]
    """Those of the file that give the outcome away."""
    is_claim_tested: bool
    """It is not if it rests on a language model, and none was asked."""
    finding: str
    causes: list[str]
    """Why the two protocols' figures differ, or do not."""
    unexplained: list[str]
    """What is left of the distance to the published figure."""
    notes: list[str]


def pooled(parts: Sequence[Predicted]) -> Predicted:
    outcomes = np.concatenate([part.outcomes for part in parts])
    return Predicted(outcomes, np.concatenate([part.probabilities for part in parts]))


def summarise(system: System, published: dict[str, float], *, averages_classes: bool) -> PaperRow:
    metrics = {"published": published}
    spread: dict[Protocol, Spread] = {}
    for protocol, seeds in system.runs.items():
        by_seed = {
            name: np.array([_measure(name, pooled(folds), averages_classes=averages_classes) for folds in seeds])
            for name in SHOWN_METRICS
        }
        metrics[protocol] = {name: float(values.mean()) for name, values in by_seed.items()}
        accuracies = by_seed["accuracy"]
        spread[protocol] = Spread(
            seeds=len(seeds),
            deviation=float(accuracies.std(ddof=1)) if len(seeds) > 1 else None,
            low=float(accuracies.min()),
            high=float(accuracies.max()),
        )
    return PaperRow(
        system=system.name,
        published=published.get("accuracy"),
        as_published=metrics.get("as_published", {}).get("accuracy"),
        sound=metrics.get("sound", {}).get("accuracy"),
        spread=spread,
        metrics=metrics,
    )


def _measure(metric: str, predicted: Predicted, *, averages_classes: bool) -> float:
    def value(seen_as: Predicted) -> float:
        # Precision with nobody called is 0, as in the library that the papers used.
        return float(np.nan_to_num(find_metric(metric).compute(seen_as).value))

    if not averages_classes or metric not in _AVERAGED:
        return value(predicted)
    of_the_healthy = Predicted(1 - predicted.outcomes, 1.0 - predicted.calls)
    share = float(predicted.outcomes.mean())
    return share * value(predicted) + (1 - share) * value(of_the_healthy)
