"""What some exchanges took: requests, tokens, time and money, and which snapshots of a model answered."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from ...models.errors import InputError
from ...models.record import Record
from .exchange import Exchange

_TOKENS = ("prompt_tokens", "cached_prompt_tokens", "completion_tokens", "reasoning_tokens")


class Price(Record):
    """Of a million tokens, in any currency."""

    input: float
    output: float

    def cost(self, prompt_tokens: float, completion_tokens: float) -> float:
        return round((prompt_tokens * self.input + completion_tokens * self.output) / 1_000_000, 6)


def read_price(given: Price | str | Sequence[float] | None) -> Price | None:
    """From "2.5,10", or from a pair."""
    if given is None or isinstance(given, Price):
        return given
    try:
        price_in, price_out = map(float, given.split(",") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        price_in = price_out = math.nan
    if not (0 <= price_in < math.inf and 0 <= price_out < math.inf):
        raise InputError(f"`price=` takes the price of a million tokens in and out, as in 2.5,10, not {given!r}.")
    return Price(input=price_in, output=price_out)


class Usage(Record):
    """Tokens and cost are those of the answers, whenever they were paid for; null if the endpoint gave none."""

    requests: int = 0
    from_cache: int = 0
    prompt_tokens: int | None = None
    cached_prompt_tokens: int | None = None
    """Those of the prompt tokens that the endpoint had kept from an earlier request."""
    completion_tokens: int | None = None
    reasoning_tokens: int | None = None
    """Those of the completion tokens that were spent on reasoning."""
    cost: float | None = None
    cost_is_from_price: bool = False
    """Otherwise the cost is the endpoint's own figure."""
    seconds: float = 0
    reply_seconds: float | None = None
    """The sum of the time that each exchange took when it was sent."""
    snapshots: dict[str, dict[str, int]] = {}  # noqa: RUF012
    """For each model that was asked, the replies under each name that the endpoint gave it."""

    @classmethod
    def of(cls, exchanges: Sequence[Exchange], seconds: float, price: Price | None = None) -> "Usage":
        def total(name: str) -> float | None:
            known = [amount for exchange in exchanges if (amount := exchange.usage(name)) is not None]
            return round(sum(known), 6) if known else None

        tokens = {name: round(amount) for name in _TOKENS if (amount := total(name)) is not None}
        priced = None
        if price and tokens:
            priced = price.cost(tokens.get("prompt_tokens", 0), tokens.get("completion_tokens", 0))
        snapshots = defaultdict[str, Counter[str]](Counter)
        for exchange in exchanges:
            if exchange.snapshot:
                snapshots[exchange.request["model"]][exchange.snapshot] += 1
        cached = sum(exchange.cached for exchange in exchanges)
        counts = {"requests": len(exchanges) - cached, "from_cache": cached, "snapshots": snapshots}
        costs = {"cost": total("cost") if priced is None else priced, "cost_is_from_price": priced is not None}
        times = {"seconds": round(seconds, 1), "reply_seconds": round(sum(each.seconds for each in exchanges), 3)}
        return cls.model_validate(counts | tokens | costs | times)

    def __str__(self) -> str:
        text = f"Requests sent: {self.requests:,}. Answers from the cache: {self.from_cache:,}."
        if self.prompt_tokens is not None:
            reasoning = f", {self.reasoning_tokens:,} of them for reasoning" if self.reasoning_tokens else ""
            text += f" They took {self.prompt_tokens:,} tokens in and {self.completion_tokens or 0:,} out{reasoning}."
        if self.cost is not None:
            source = "At your price" if self.cost_is_from_price else "By the endpoint's count"
            text += f" {source}, that costs {as_money(self.cost)}."
        return text


def as_money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 1 else f"{amount:.4f}"
