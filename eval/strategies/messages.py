"""The messages of the strategies that take one turn: zero-shot, few-shot and the arbiter."""

from dataclasses import dataclass

from ...prompts.patient import describe_patient
from ...prompts.rendering import Templates
from ..llm.exchange import Json
from ..llm.opinion import Opinion
from .question import Method, Question, Role


@dataclass(frozen=True)
class Prompt:
    messages: list[Json]
    examples: tuple[int, ...] = ()


@dataclass(frozen=True)
class Example:
    patient: str
    outcome: bool


def first_turn(role: Role, templates: Templates, question: Question, method: Method) -> Prompt:
    if role == "zero-shot":
        return Prompt(_messages(templates, question, "zero_shot"))
    pool, cohort, nearest = question.pool, question.pool.cohort, method.examples == "nearest"
    chosen = (
        pool.nearest(question.row, method.shots) if nearest else pool.random(question.row, method.shots, method.seed)
    )
    examples = [
        Example(describe_patient(templates, cohort.schema, cohort.rows[at]), bool(cohort.outcomes[at])) for at in chosen
    ]
    return Prompt(
        _messages(templates, question, "few_shot", examples=examples, nearest=nearest), tuple(chosen.tolist())
    )


def arbiter(templates: Templates, question: Question, adviser: Opinion) -> Prompt:
    return Prompt(_messages(templates, question, "meta", ensemble_probability=question.ensemble, adviser=adviser))


def _messages(templates: Templates, question: Question, name: str, **variables: object) -> list[Json]:
    schema = question.pool.cohort.schema
    request = templates.render(name, schema=schema, patient=question.describe(templates), **variables)
    return [
        {"role": "system", "content": templates.render("system", schema=schema)},
        {"role": "user", "content": request},
    ]
