"""Each model judges the patient after some solved examples from the training fold."""

from dataclasses import dataclass, replace

from ...models.arrays import Floats
from ...prompts import describe_patient
from ..folds import Question
from .answers import Answers, Judgement
from .protocol import Asker, Prompt, Strategy


@dataclass(frozen=True)
class SolvedExample:
    patient: str
    outcome: bool


class FewShot(Strategy):
    name = "few-shot"
    templates = ("system.j2", "few_shot.j2")
    """Those that the optimiser may rewrite."""

    async def ask(self, question: Question, asker: Asker) -> list[Judgement]:
        prompt = few_shot_prompt(question, asker)
        return [await asker.judge(model, "few-shot", prompt) for model in asker.models]

    def combine(self, answers: Answers) -> dict[str, Floats]:
        return answers.vote("few-shot")


def few_shot_prompt(question: Question, asker: Asker) -> Prompt:
    prompting = asker.prompting
    cohort = question.pool.cohort
    is_nearest = prompting.examples == "nearest"
    if is_nearest:
        chosen = question.pool.nearest(question.row, prompting.shots)
    else:
        chosen = question.pool.random(question.row, prompting.shots, prompting.seed)
    examples = [
        SolvedExample(describe_patient(asker.templates, cohort.schema, row), bool(outcome))
        for row, outcome in zip(cohort.rows[chosen], cohort.outcomes[chosen], strict=True)
    ]
    prompt = asker.prompt("few_shot", examples=examples, nearest=is_nearest, foreign=question.pool.is_foreign)
    return replace(prompt, examples=tuple(chosen.tolist()))
