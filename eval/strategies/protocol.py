"""What every strategy does, what it asks through, and how one is run over all of an evaluation's questions."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, Protocol, runtime_checkable

import anyio
from pydantic import Field

from ...models.arrays import Floats
from ...models.errors import InputError
from ...models.progress import Progress, silent
from ...models.record import Record
from ...prompts import Templates
from ..folds import Question
from ..llm import (
    REPLY_FORMAT,
    TWO_NUMBER_FORMAT,
    CapReached,
    Chat,
    ChatSettings,
    DryChat,
    DryRun,
    EndpointError,
    Exchange,
    Json,
    LanguageModel,
    NoAnswer,
    Parsed,
    Withheld,
    describe_adjustments,
    read_opinion,
    running,
)
from .answers import Answers, Judgement

MOST_WITHOUT_A_CAP = 10_000


class Prompting(Record):
    """How the language models are asked."""

    strategy: str = "zero-shot"
    shots: Annotated[int, Field(ge=1, le=200)] = 6
    examples: Literal["nearest", "random"] = "nearest"
    repeats: Annotated[int, Field(ge=1, le=100)] = 1
    gate: bool = False
    seed: int = 0
    notes: str | None = None
    """The column that an agent is given in place of the fields."""


@dataclass(frozen=True)
class Prompt:
    messages: list[Json]
    examples: tuple[int, ...] = ()
    """The training patients whose outcomes it shows."""


@dataclass(eq=False)
class Asker:
    """Asks about one question on a strategy's behalf, and keeps every exchange."""

    chat: Chat
    models: Sequence[LanguageModel]
    prompting: Prompting
    templates: Templates
    question: Question
    repeat: int = 0
    log: list[Exchange] = field(default_factory=list[Exchange])

    def prompt(self, template: str, **variables: object) -> Prompt:
        """The system message, and then a template that is given the patient and the schema.

        Args:
            template: Its name without ".j2", such as "zero_shot".
            **variables: Whatever else the template uses.
        """
        schema = self.question.pool.cohort.schema
        patient = self.question.describe(self.templates)
        system = self.templates.render("system", schema=schema, has_context=bool(self.question.context))
        request = self.templates.render(template, schema=schema, patient=patient, **variables)
        return Prompt([{"role": "system", "content": system}, {"role": "user", "content": request}])

    async def judge(self, model: LanguageModel, role: str, prompt: Prompt) -> Judgement:
        """The model's probability and reasoning, or why it gave none.

        Args:
            model: One of `models`.
            role: The part that the model plays in the strategy. `combine` finds the judgement by it.
            prompt: The question, from `prompt`.
        """
        has_context = bool(self.question.context)
        body = {"messages": prompt.messages, "response_format": TWO_NUMBER_FORMAT if has_context else REPLY_FORMAT}
        try:
            opinion = await self.send(model, role, body, read_opinion)
        except NoAnswer as error:
            withheld = isinstance(error, Withheld)
            return self.judgement(model, role, error=str(error), withheld=withheld, examples=prompt.examples)
        return self.judgement(
            model,
            role,
            probability=opinion.probability,
            probability_from_fields=opinion.from_fields if has_context else None,
            reasoning=opinion.reasoning,
            examples=prompt.examples,
        )

    async def send(self, model: LanguageModel, role: str, body: Json, read: Callable[[Json], Parsed]) -> Parsed:
        """Any request, and what `read` makes of the reply. Raises NoAnswer if no try gives a usable one."""
        return await self.chat.ask(model, body, read, self.log, self.repeat)

    def judgement(self, model: LanguageModel, role: str, **said: object) -> Judgement:
        """A judgement of this question, with the given fields."""
        question = {"case": self.question.case, "reworded": self.question.reworded, "repeat": self.repeat}
        return Judgement.model_validate({"model": model.label, "role": role, **question, **said})


@runtime_checkable
class Strategy(Protocol):
    """A way of asking language models about a patient, and of combining their answers."""

    name: str

    def check(self, models: Sequence[LanguageModel]) -> None:
        """Raises InputError if the strategy cannot work with these models.

        Args:
            models: Those that `llm=` named, in order.
        """

    async def ask(self, question: Question, asker: Asker) -> list[Judgement]:
        """Asks about one patient. It is called once for each repeat, for many patients at a time.

        Args:
            question: The patient, with no outcome.
            asker: Words the question, sends it to a model, and keeps each exchange for the run.
        """
        ...

    def combine(self, answers: Answers) -> dict[str, Floats]:
        """Each system's probability for every case, with NaN for a failure. It is called once for each fold.

        "llm" is required. "llm_from_fields" makes fusion take two steps, and "fused" replaces the usual fusion.
        Any other name is reported as a system of its own.

        Args:
            answers: Every judgement, the served probabilities, and the outcomes on which this fold may fit weights.
        """
        ...


@dataclass(frozen=True)
class Replies:
    judgements: list[Judgement]
    exchanges: list[tuple[int, Exchange]]
    """Every request and reply, with its case."""
    notes: list[str]
    seconds: float = 0


@dataclass(frozen=True)
class Judges:
    """Which language models to ask, and how."""

    strategy: Strategy
    models: Sequence[LanguageModel]
    prompting: Prompting
    settings: ChatSettings
    templates: Templates
    memorisation: bool = False
    """Whether each patient is also to be asked about in other words."""

    def ask(self, questions: Sequence[Question], progress: Progress = silent) -> Replies:
        fewest_requests = len(questions) * len(self.models) * self.prompting.repeats
        if fewest_requests > MOST_WITHOUT_A_CAP and self.settings.max_requests is None:
            raise InputError(
                f"This takes {fewest_requests:,} requests or more. Draw a sample with `limit=`, or set `max_requests=`."
            )
        chat = Chat(self.settings)
        try:
            with running(chat) as portal:
                return portal.call(self.ask_in, chat, questions, progress)
        except EndpointError as error:
            if self.settings.cache:
                raise EndpointError(f"{error} The replies so far are kept.") from None
            raise

    def dry_run(self, questions: Sequence[Question]) -> DryRun:
        """What `ask` would send."""
        chat = DryChat(self.settings)
        with running(chat) as portal:
            portal.call(self.ask_in, chat, questions)
        return chat.tally()

    async def ask_in(self, chat: Chat, questions: Sequence[Question], progress: Progress = silent) -> Replies:
        """As `ask`, in a chat that is already open."""
        started = time.perf_counter()
        askers = [
            Asker(chat, self.models, self.prompting, self.templates, question, repeat)
            for question in questions
            for repeat in range(self.prompting.repeats)
        ]
        concurrency = max(chat.settings.concurrency_for(model.endpoint) for model in self.models)
        judgements = await _ask_concurrently(self.strategy, askers, concurrency, progress)
        exchanges = [(asker.question.case, exchange) for asker in askers for exchange in asker.log]
        notes = describe_adjustments(exchange for _, exchange in exchanges)
        return Replies(judgements, exchanges, notes, time.perf_counter() - started)


async def _ask_concurrently(
    strategy: Strategy, askers: Sequence[Asker], concurrency: int, progress: Progress
) -> list[Judgement]:
    answered: dict[Asker, list[Judgement]] = {}
    stops: list[Exception] = []

    async def work(queue: Iterator[Asker]) -> None:
        try:
            for asker in queue:
                answered[asker] = await strategy.ask(asker.question, asker)
                progress("Asking", len(answered), len(askers))
        except Exception as error:  # raised below, where it is not wrapped in a group
            stops.append(error)
            if not isinstance(error, CapReached):
                workers.cancel_scope.cancel()

    progress("Asking", 0, len(askers))
    queue = iter(askers)
    async with anyio.create_task_group() as workers:
        for _ in range(2 * concurrency):  # twice the slots, so that a prompt is ready whenever one falls free
            workers.start_soon(work, queue)
    if stops:
        raise stops[-1]
    return [judgement for asker in askers for judgement in answered[asker]]
