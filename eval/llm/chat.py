"""Asks language models: concurrently, within a cap, through the cache, and again after a fault."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

import anyio
import anyio.to_thread
from anyio.from_thread import BlockingPortal, start_blocking_portal
from pydantic import ValidationError

from ...models.files import cache_folder, replace_private
from .endpoints import Endpoint, LanguageModel
from .exchange import EndpointError, Exchange, NoAnswer, TimedOut, Unavailable, Withheld, text_of
from .opinion import is_one_object
from .refusals import adjust, adjustment_demanded, adjustments_foreseen, is_models_slip, stop_if_prompt_was_cut
from .responses import Json
from .settings import ChatSettings

if TYPE_CHECKING:
    from .connection import Connection

Parsed = TypeVar("Parsed")
"""What a caller's function makes of a model's turn."""

ATTEMPTS = 3
FAILURES_IN_A_ROW = 10
FAILURES_BEFORE_ANY_ANSWER = 20
_OUT_OF_TOKENS = (
    "The reply reached its token limit before the answer; reasoning counts too. Raise `max_tokens=`, or lower "
    "reasoning_effort with `param=`."
)


class CapReached(EndpointError):
    """No more may be sent, but the requests under way are paid for and should finish."""


class _FailureStreak:
    """Tells an endpoint that has stopped answering from a row of hard cases, whatever words it refuses them with."""

    def __init__(self) -> None:
        self._length = 0
        self._ask_again: Callable[[], Awaitable[bool]] | None = None

    @property
    def longest_allowed(self) -> int:
        return FAILURES_IN_A_ROW if self._ask_again else FAILURES_BEFORE_ANY_ANSWER

    def end(self, ask_again: Callable[[], Awaitable[bool]]) -> None:
        """A question was answered. `ask_again` sends it anew, and says whether it still is."""
        self._length = 0
        self._ask_again = ask_again

    async def may_go_on(self) -> bool:
        """Count a failure. After too many, the endpoint must answer a question that it answered before."""
        self._length += 1
        if self._length < self.longest_allowed:
            return True
        self._length = 0
        return await self.still_answers()

    async def still_answers(self) -> bool:
        return self._ask_again is not None and await self._ask_again()


class Chat:
    def __init__(self, settings: ChatSettings) -> None:
        self.settings = settings
        self.sent = 0
        """How many requests have gone out, retries included."""
        self._cache = cache_folder("replies") if settings.cache else None
        self._cache_locks: defaultdict[Path, anyio.Lock] = defaultdict(lambda: anyio.Lock(fast_acquire=True))
        self._connections: dict[Endpoint, Connection] = {}
        self._adjustments: defaultdict[LanguageModel, set[str]] = defaultdict(set)
        self._streaks: defaultdict[tuple[LanguageModel, bool], _FailureStreak] = defaultdict(_FailureStreak)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        with anyio.CancelScope(shield=True):
            for connection in self._connections.values():
                await connection.close()

    async def ask(
        self, model: LanguageModel, body: Json, read: Callable[[Json], Parsed], log: list[Exchange], repeat: int = 0
    ) -> Parsed:
        """What `read` makes of the model's turn. `read` raises NoAnswer to have the model asked again.

        Every exchange is added to `log`. Each `repeat` of one question is a request of its own.
        """
        request = self.settings.request(model, body)
        # An endpoint may take every opening of a conversation, and no turn after it.
        is_follow_up = any(message["role"] == "assistant" for message in request["messages"])
        streak = self._streaks[model, is_follow_up]
        ask = partial(self._ask_through_cache, model, request, read, log, repeat)
        try:
            answer = await _through_an_outage(ask, streak)
        except NoAnswer as error:
            if not await streak.may_go_on():
                raise EndpointError(
                    f"{model.label} at {model.endpoint.url} gives no answers: {streak.longest_allowed} questions in a "
                    f"row failed. The last: {str(error).rstrip('.')}. Put that right, then run it again."
                ) from None
            raise
        streak.end(partial(self._still_answers, model, request, read, log))
        return answer

    async def _still_answers(
        self, model: LanguageModel, request: Json, read: Callable[[Json], object], log: list[Exchange]
    ) -> bool:
        exchanges: list[Exchange] = []
        try:
            await self._ask_until_answered(model, request, read, exchanges, repeat=0)
        except NoAnswer:
            return False
        log[:0] = exchanges  # paid for, so recorded; but the answer that counts stays the last
        return True

    async def _ask_through_cache(
        self, model: LanguageModel, request: Json, read: Callable[[Json], Parsed], log: list[Exchange], repeat: int
    ) -> Parsed:
        path = self._cache_path(model, request, repeat)
        if path is None:
            return await self._ask_until_answered(model, request, read, log, repeat)
        async with self._cache_locks[path]:  # identical patients get one answer, now as on a rerun
            if stored := self._stored(path, read):
                answer, exchange = stored
                self._adjustments[model].update(exchange.adjustments)  # a conversation goes on as it began
                log.append(exchange)
                return answer
            answer = await self._ask_until_answered(model, request, read, log, repeat)
            await self._keep(path, log[-1])
            return answer

    def _cache_path(self, model: LanguageModel, request: Json, repeat: int) -> Path | None:
        if self._cache is None:
            return None
        if "store" not in self.settings.params:  # our own changes no answer
            request = {name: value for name, value in request.items() if name != "store"}
        question = json.dumps([model.endpoint.url, request, repeat, *model.endpoint.route], sort_keys=True)
        return self._cache / f"{hashlib.sha256(question.encode()).hexdigest()}.json"

    def _stored(self, path: Path, read: Callable[[Json], Parsed]) -> tuple[Parsed, Exchange] | None:
        try:
            exchange = Exchange.model_validate_json(path.read_bytes())
            return _read_reply(exchange, read), exchange.model_copy(update={"cached": True})
        except (FileNotFoundError, ValidationError, NoAnswer):
            return None

    async def _keep(self, path: Path, exchange: Exchange) -> None:
        """One reply to a file, so that a killed run, or a second one at the same time, loses nothing."""
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(replace_private, path, exchange.model_dump_json().encode())

    async def _ask_until_answered(
        self, model: LanguageModel, request: Json, read: Callable[[Json], Parsed], log: list[Exchange], repeat: int
    ) -> Parsed:
        attempt = 0
        while True:
            exchange = await self._send_until_taken(model, request, log, repeat)
            attempt += 1
            try:
                return _read_reply(exchange, read)
            except NoAnswer:
                if attempt == ATTEMPTS or not _may_go_better(exchange):
                    raise

    async def _send_until_taken(
        self, model: LanguageModel, request: Json, log: list[Exchange], repeat: int
    ) -> Exchange:
        """Send a request, with any adjustment that the endpoint demands."""
        connection = self._connection(model.endpoint)
        has_timed_out = False
        while True:
            try:
                async with connection.slots:
                    names = tuple(sorted(self._adjustments[model] | adjustments_foreseen(model.endpoint, request)))
                    unsent = Exchange(
                        endpoint=model.endpoint.url, request=adjust(request, names), adjustments=names, repeat=repeat
                    )
                    exchange = await connection.send(unsent, log)
            except TimedOut:
                if has_timed_out:  # each try may be paid for
                    raise
                has_timed_out = True
                continue
            if not (demanded := adjustment_demanded(exchange)):
                stop_if_prompt_was_cut(model.endpoint, exchange)
                return exchange
            self._adjustments[model].add(demanded)

    def _count_request(self) -> None:
        if self.settings.max_requests is not None and self.sent >= self.settings.max_requests:
            raise CapReached(f"Stopped at the cap of {self.sent:,} requests. Raise `max_requests=`, or run it again.")
        self.sent += 1

    def _connection(self, endpoint: Endpoint) -> "Connection":
        if endpoint not in self._connections:
            from .connection import Connection  # openai takes most of a second, which a fully cached run never pays

            concurrency = self.settings.concurrency_for(endpoint)
            self._connections[endpoint] = Connection(endpoint, self.settings.timeout, concurrency, self._count_request)
        return self._connections[endpoint]


@contextmanager
def running(chat: Chat) -> Generator[BlockingPortal]:
    """Keeps a chat open on a thread of its own, because a notebook's thread already runs an event loop."""
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(chat):
        yield portal


async def _through_an_outage(ask: Callable[[], Awaitable[Parsed]], streak: _FailureStreak) -> Parsed:
    """An outage stops the run. A case that fails before and after the endpoint answers another does not."""
    try:
        return await ask()
    except Unavailable:
        if not await streak.still_answers():
            raise
    try:
        return await ask()
    except Unavailable as error:
        raise Withheld(f"The endpoint answers others, but not this case: {error}") from None


def _read_reply(exchange: Exchange, read: Callable[[Json], Parsed]) -> Parsed:
    message = exchange.message
    if exchange.was_filtered:
        details = f" {exchange.failure}" if exchange.error else ""
        raise Withheld(f"The endpoint's content filter withheld the reply.{details}")
    if not message:
        raise NoAnswer(exchange.failure) if is_models_slip(exchange) else Withheld(exchange.failure)
    if not exchange.ran_out_of_tokens:
        return read(message)
    # Prose that was cut may be unmarked thinking, and a number in it a draft.
    if message.get("tool_calls") or is_one_object(text_of(message)):
        with suppress(NoAnswer):
            return read(message)
    raise NoAnswer(_OUT_OF_TOKENS)


def _may_go_better(exchange: Exchange) -> bool:
    if exchange.ran_out_of_tokens:
        # Reasoning that used up the limit would do so again, at the same price.
        return text_of(exchange.message or {}).startswith("{")
    return not exchange.was_filtered and (bool(exchange.message) or is_models_slip(exchange))
