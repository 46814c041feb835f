"""Counts what a run would send, and sends nothing."""

import json
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from ...models.record import Record
from .chat import Chat, Parsed
from .endpoints import LanguageModel
from .exchange import Exchange, NoAnswer
from .responses import Json
from .settings import ChatSettings
from .usage import as_money

STAND_IN_REPLY: Json = {"content": '{"probability": 0.5, "reasoning": "The adviser\'s reasoning goes here."}'}
_CHARACTERS_A_TOKEN = 4
_USUAL_REPLY_TOKENS = 1000
"""A guess, with room for some reasoning, where the cache holds none of the run's replies."""


class DryRun(Record):
    """What `heartfuse eval --dry-run --json` prints."""

    requests: int
    from_cache: int
    """Answers that are already kept, and need no request."""
    prompt_tokens: int
    """An estimate, for the requests."""
    completion_tokens: int = 0
    """An estimate from the cached replies, or else from the token limit or a usual length."""
    cost: float | None = None
    is_lower_bound: bool
    """An agent decides how many turns it takes, and only its next is counted."""
    first_request: Json | None

    def __str__(self) -> str:
        text = (
            f"This would send {self.requests:,} requests, with about {self.prompt_tokens:,} tokens in. "
            f"{self.from_cache:,} more would be answered from the cache."
        )
        if self.cost is not None and self.requests:
            each = self.completion_tokens // self.requests
            text += f" If a reply takes {each:,} tokens with its reasoning, that costs about {as_money(self.cost)}."
        if self.is_lower_bound:
            text += " That is one turn a patient: each further turn of an agent takes a little more than the last."
        return f"{text} Nothing was sent."


class DryChat(Chat):
    """Answers from the cache where it can. Any other request is noted, and gets a stand-in reply."""

    def __init__(self, settings: ChatSettings) -> None:
        super().__init__(settings)
        self._unsent: list[Json] = []
        self._seen: set[Path] = set()
        self._from_cache = 0
        self._reply_tokens: list[float] = []

    async def ask(
        self, model: LanguageModel, body: Json, read: Callable[[Json], Parsed], log: list[Exchange], repeat: int = 0
    ) -> Parsed:
        request = self.settings.request(model, body)
        path = self._cache_path(model, request, repeat)
        if path and (stored := self._stored(path, read)):
            self._from_cache += 1
            if tokens := stored[1].usage("completion_tokens"):
                self._reply_tokens.append(tokens)
            return stored[0]
        if path in self._seen:  # an identical patient
            self._from_cache += 1
        else:
            self._unsent.append(request)
        if path:
            self._seen.add(path)
        if "tools" in request:
            raise NoAnswer("What an agent would do next cannot be known.")
        return read(STAND_IN_REPLY)

    def tally(self) -> DryRun:
        characters = sum(len(json.dumps(each, ensure_ascii=False, separators=(",", ":"))) for each in self._unsent)
        prompt_tokens = characters // _CHARACTERS_A_TOKEN
        usual = min(self.settings.max_tokens or _USUAL_REPLY_TOKENS, _USUAL_REPLY_TOKENS)
        completion_tokens = round(fmean(self._reply_tokens or [usual])) * len(self._unsent)
        price = self.settings.price
        return DryRun(
            requests=len(self._unsent),
            from_cache=self._from_cache,
            prompt_tokens=prompt_tokens,
            completion_tokens=completion_tokens,
            cost=price.cost(prompt_tokens, completion_tokens) if price else None,
            is_lower_bound=any("tools" in request for request in self._unsent),
            first_request=self._unsent[0] if self._unsent else None,
        )
