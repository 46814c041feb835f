"""Sends one prompt several times."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

import anyio

from ...models.progress import Progress, silent
from .chat import Chat, Parsed, running
from .endpoints import LanguageModel
from .exchange import Exchange, NoAnswer, read_words
from .settings import ChatSettings
from .usage import Usage


@dataclass(frozen=True)
class Samples(Generic[Parsed]):
    answers: list[Parsed]
    failures: list[str]
    usage: Usage


def sample_replies(
    model: LanguageModel,
    prompt: str,
    count: int,
    settings: ChatSettings | None = None,
    *,
    read: Callable[[str], Parsed] = str,
    progress: Progress = silent,
) -> Samples[Parsed]:
    """What `read` makes of the text of each reply, in order. It raises NoAnswer to have the model asked again."""
    chat = Chat(settings or ChatSettings())
    body = {"messages": [{"role": "user", "content": prompt}]}
    answers: dict[int, Parsed] = {}
    failures: list[str] = []
    log: list[Exchange] = []

    async def ask(repeat: int) -> None:
        try:
            answers[repeat] = await chat.ask(model, body, lambda message: read(read_words(message)), log, repeat)
        except NoAnswer as error:
            failures.append(str(error))
        progress("Asking", len(answers) + len(failures), count)

    async def ask_all() -> None:
        try:
            async with anyio.create_task_group() as tasks:
                for repeat in range(count):
                    tasks.start_soon(ask, repeat)
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    started = time.perf_counter()
    progress("Asking", 0, count)
    with running(chat) as portal:
        portal.call(ask_all)
    usage = Usage.of(log, time.perf_counter() - started, chat.settings.price)
    return Samples([answers[repeat] for repeat in sorted(answers)], failures, usage)
