"""Asks language models: concurrently, within a cap, through the cache, and again after a fault."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Self, TypeVar

import anyio
import anyio.to_thread

from ...models.record import Record
from . import quirks
from .cache import ReplyCache, request_key
from .endpoints import Endpoint, LanguageModel
from .exchange import EndpointError, Exchange, Json, NoAnswer

if TYPE_CHECKING:
    from .connection import Connection

Answer = TypeVar("Answer")

ATTEMPTS = 3
ATTEMPTS_WHEN_RATE_LIMITED = 8
FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 120
_FAILURES_BEFORE_GIVING_UP = 50


class ChatSettings(Record):
    concurrency: int = 8
    max_requests: int | None = None
    temperature: float = 0
    max_tokens: int | None = None
    timeout: float = 300
    cache: bool = True


class CapReached(EndpointError):
    """No more may be sent, but the requests under way are paid for and should finish."""


class Chat:
    def __init__(self, settings: ChatSettings) -> None:
        self.settings, self._sent = settings, 0
        self._cache = ReplyCache() if settings.cache else None
        self._slots = anyio.Semaphore(settings.concurrency, fast_acquire=True)
        self._twins: defaultdict[str, anyio.Lock] = defaultdict(lambda: anyio.Lock(fast_acquire=True))
        self._connections: dict[Endpoint, Connection] = {}
        self._resume_at: defaultdict[Endpoint, float] = defaultdict(float)
        self._failures: Counter[LanguageModel] = Counter()
        self._has_replied: set[LanguageModel] = set()
        self.changes: defaultdict[LanguageModel, Json] = defaultdict(dict)
        """What each model's endpoint made us change in its requests."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        with anyio.CancelScope(shield=True):
            for connection in self._connections.values():
                await connection.close()

    async def ask(
        self, model: LanguageModel, body: Json, read: Callable[[Json], Answer], log: list[Exchange], repeat: int = 0
    ) -> Answer:
        """What `read` makes of the model's turn. It raises NoAnswer to have the model asked again."""
        limits = {"temperature": self.settings.temperature, "max_tokens": self.settings.max_tokens}
        request = {"model": model.name, **body, **limits, **quirks.additions(model.endpoint)}
        if self._cache is None:
            return await self._ask_until_answered(model, request, read, log, repeat)
        key = request_key(model.endpoint.url, request, repeat)
        async with self._twins[key]:  # identical patients get one answer, now as on a rerun
            if (stored := self._cache.get(key)) and stored.message:
                self._has_replied.add(model)
                with suppress(NoAnswer):
                    answer = read(stored.message)
                    log.append(stored)
                    return answer
            answer = await self._ask_until_answered(model, request, read, log, repeat)
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self._cache.put, key, log[-1])
            return answer

    async def _ask_until_answered(
        self, model: LanguageModel, request: Json, read: Callable[[Json], Answer], log: list[Exchange], repeat: int
    ) -> Answer:
        endpoint, tries = model.endpoint, Counter[bool]()
        while True:
            exchange, wait = await self._send(model, request, repeat)
            log.append(exchange)
            if message := exchange.message:
                self._has_replied.add(model)
                if cut := quirks.silent_cut(endpoint, exchange):
                    raise EndpointError(f"{cut}, then run it again.")
                try:
                    return read(message)
                except NoAnswer as error:
                    problem = str(error)
            elif change := quirks.remedy(exchange):
                self.changes[model] |= change
                continue
            else:
                quirks.stop_if_hopeless(endpoint, exchange)
                problem = f"{exchange.code or 'No reply'}: {exchange.complaint or 'the reply holds no message'}"

            is_limited = exchange.code == 429
            tries[is_limited] += 1
            is_last = tries[is_limited] >= (ATTEMPTS_WHEN_RATE_LIMITED if is_limited else ATTEMPTS)
            pause = min(FIRST_PAUSE * 2 ** (tries.total() - 1), 30) * random.uniform(1, 1.5) if wait is None else wait
            if is_last or pause > _LONGEST_PAUSE or not quirks.is_worth_retrying(exchange):
                raise self._failure(model, problem, is_lasting=pause > _LONGEST_PAUSE)
            if is_limited:  # a limit holds for everyone, so all wait
                self._resume_at[endpoint] = max(self._resume_at[endpoint], anyio.current_time() + pause)
            elif not message:
                await anyio.sleep(pause)

    async def _send(self, model: LanguageModel, request: Json, repeat: int) -> tuple[Exchange, float | None]:
        async with self._slots:
            while (wait := self._resume_at[model.endpoint] - anyio.current_time()) > 0:
                await anyio.sleep(wait)
            if self._sent == self.settings.max_requests:
                raise CapReached(
                    f"Stopped at the cap of {self._sent:,} requests. Raise --max-requests, or run it again."
                )
            self._sent += 1
            if model.endpoint not in self._connections:
                from .connection import Connection  # half a second, which a fully cached run never pays

                self._connections[model.endpoint] = Connection(model.endpoint, self.settings.timeout)
            changed = {name: value for name, value in (request | self.changes[model]).items() if value is not None}
            return await self._connections[model.endpoint].send(changed, repeat)

    def _failure(self, model: LanguageModel, problem: str, *, is_lasting: bool) -> NoAnswer | EndpointError:
        """One case's failure, unless the signs are that the rest would fail too."""
        self._failures[model] += 1
        is_silent = model not in self._has_replied and self._failures[model] >= _FAILURES_BEFORE_GIVING_UP
        if is_lasting or is_silent or self._connections[model.endpoint].is_unreachable:
            return EndpointError(
                f"{model.endpoint.url} gives no answers ({problem}). "
                "Check --base-url, the server and your rate limit, then run it again."
            )
        return NoAnswer(problem)
