"""How far a language model's repeated answers about one patient agree."""

from collections import defaultdict

import numpy as np

from ...models.arrays import Bools, Floats
from ...models.measures import estimate
from .answer_sets import MEAN, repeat_name
from .scored_run import ScoredRun
from .summary import Repeats


def measure_repeats(scored: ScoredRun) -> Repeats | None:
    """None unless the run keeps its repeats apart."""
    if MEAN not in scored.answer_sets:
        return None
    count = scored.manifest.method.repeats
    by_repeat = [scored.probabilities_from(repeat_name(repeat)) for repeat in range(count)]
    answers = np.array([systems["llm"] for systems in by_repeat])
    is_asked = np.array([bool(judgements) for judgements in scored.judgements])
    answers = answers[:, is_asked & ~np.isnan(answers).any(axis=0)]

    def auc_of(probabilities: Floats) -> float | None:
        return estimate("auc", scored.with_outcomes(probabilities).take(scored.counted(probabilities))).value

    return Repeats(
        count=count,
        auc={name: [auc_of(systems[name]) for systems in by_repeat] for name in ("llm", "fused")},
        intraclass_correlation=intraclass_correlation(answers),
        same_call=same_call(answers >= scored.manifest.design.threshold),
    )


def intraclass_correlation(answers: Floats) -> float | None:
    """For single answers, by a one-way analysis of variance. There is a row for each repeat."""
    repeats, patients = answers.shape
    if patients < 2 or not np.ptp(answers):
        return None
    between = repeats * answers.mean(axis=0).var(ddof=1)
    within = answers.var(axis=0, ddof=1).mean()
    return float((between - within) / (between + (repeats - 1) * within))


def same_call(calls: Bools) -> float | None:
    """The chance that two of a patient's answers make the same call."""
    repeats, patients = calls.shape
    positive = calls.sum(axis=0)
    pairs = repeats * (repeats - 1) / 2
    return float(1 - (positive * (repeats - positive)).mean() / pairs) if patients else None


def repeat_spread(scored: ScoredRun) -> float | None:
    answers = defaultdict[object, list[float]](list)
    for each in scored.run.judgements:
        if each.probability is not None:
            answers[each.case, each.model, each.role, each.reworded].append(each.probability)
    gaps = [max(repeats) - min(repeats) for repeats in answers.values() if len(repeats) > 1]
    return sum(gaps) / len(gaps) if gaps else None
