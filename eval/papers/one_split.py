"""Runs a strategy on a split that the caller made, such as a paper's."""

from collections.abc import Callable, Sequence

import numpy as np

from ...models.arrays import Floats
from ...models.progress import Progress, silent
from ...models.schema import Cohort
from ...prompts import Templates
from ..analysis import build_systems, combine_by_fold
from ..folds import FOR_WEIGHTS, Cases, ExamplePool, Question
from ..llm import ChatSettings, LanguageModel
from ..strategies import BUILT_IN, Judges, Prompting


def run_strategy(
    name: str,
    models: Sequence[LanguageModel],
    *,
    training: Cohort,
    validation: Cohort,
    test: Cohort,
    ensemble: Callable[[Floats], Floats],
    settings: ChatSettings | None = None,
    templates: Templates | None = None,
    progress: Progress = silent,
) -> dict[str, Floats]:
    """Each system's probability for the test patients; NaN where a model failed. Any strategy but the agent.

    Examples come from `training`, and weights from `validation`, about which the models are asked too. `ensemble`
    scores rows, as `bundle.predict` does. "paper-fusion" yields every row of its paper: "zero-shot: MODEL",
    "few-shot: MODEL", "zero_shot_soft_vote", "zero_shot_hard_vote", the same for "few_shot", and "fused".
    """
    strategy = BUILT_IN[name]()
    strategy.check(models)
    method = Prompting(strategy=name)
    pool = ExamplePool(training, np.arange(len(training)))
    rows = np.vstack([test.rows, validation.rows])
    outcomes = np.concatenate([test.outcomes, validation.outcomes])
    positions = np.arange(len(rows))
    probabilities = ensemble(rows)
    is_test = positions < len(test)
    cases = Cases(
        Cohort(test.schema, rows, outcomes),
        positions,
        np.where(is_test, 0, FOR_WEIGHTS),
        ensemble=probabilities,
        served=probabilities,
        uncertain=np.ones(len(rows), bool),
        inner=np.where(is_test, np.nan, probabilities)[None],
    )
    questions = [Question(case, row, float(probabilities[case]), pool) for case, row in enumerate(rows)]
    judges = Judges(strategy, models, method, settings or ChatSettings(), templates or Templates())
    replies = judges.ask(questions, progress)
    return build_systems(
        cases, combine_by_fold(strategy, cases, replies.judgements, gate=False), gate=False
    ).probabilities
