"""Puts the question to a language model, and makes one prior of its answers."""

from dataclasses import dataclass

from ...models.errors import HeartfuseError, InputError
from ...models.prior import Prior, average_priors, parse_prior
from ...models.progress import Progress, silent
from ..llm import ChatSettings, LanguageModel, NoAnswer, Usage, sample_replies
from .question import Question


@dataclass(frozen=True)
class Elicited:
    prior: Prior
    failures: list[str]
    """Why each answer that is not in the prior could not be used."""
    usage: Usage


def elicit(
    question: Question, model: LanguageModel, repeats: int, settings: ChatSettings, progress: Progress = silent
) -> Elicited:
    def read(text: str) -> Prior:
        try:
            return question.checked(parse_prior(text, "The answer"), "The answer")
        except InputError as error:
            raise NoAnswer(str(error)) from None

    samples = sample_replies(model, question.text, repeats, settings, read=read, progress=progress)
    if not samples.answers:
        raise HeartfuseError(
            f"{model.name} gave no usable prior. {samples.failures[0]}\n"
            "Try again or with another model, or paste the question from `print=True` into a chat."
        )
    prior = average_priors(samples.answers)
    # Models often get their own names wrong, so the endpoint's word for it is kept instead.
    name = " and ".join(samples.usage.snapshots.get(model.name, ())) or model.name
    author = prior.author.model_copy(update={"model": name, "answers": len(samples.answers)})
    return Elicited(prior.model_copy(update={"author": author}), samples.failures, samples.usage)
