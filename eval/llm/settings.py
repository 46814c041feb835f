"""What a user sets about the requests: their parameters, their pace, their price and the cache."""

import re
from collections.abc import Iterable, Mapping

from pydantic import Field
from pydantic_core import from_json, to_jsonable_python

from ...models.errors import InputError
from ...models.record import Record
from .endpoints import Endpoint, LanguageModel
from .responses import Json
from .usage import Price

USUAL_CONCURRENCY = 8
_OWN_PARAMETERS = ("model", "messages", "input", "tools", "stream", "background")
_BARE_WORD = re.compile(r"(?!(True|False|None|NaN|Infinity)$)[A-Za-z][\w./:-]*")
_PROVIDERS_PARAMETERS: dict[str | None, Json] = {
    # OpenAI keeps requests where a project logs them by default. An unknown host may be a gateway to it.
    **{provider: {"store": False} for provider in ("openai", "azure", None)},
    # Otherwise OpenRouter may choose a provider that ignores the reply format and the tools.
    "openrouter": {"provider": {"require_parameters": True}},
}


class ChatSettings(Record):
    concurrency: int | None = None
    """Requests under way at once. None leaves it to the endpoint's habits."""
    max_requests: int | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    params: Json = Field(default_factory=dict)
    """Further parameters of every request. None takes one out."""
    timeout: float = 600
    cache: bool = True
    price: Price | None = None

    def concurrency_for(self, endpoint: Endpoint) -> int:
        # Ollama queues what it cannot answer at once, and the queue would eat the timeout.
        return self.concurrency or (1 if endpoint.is_ollama else USUAL_CONCURRENCY)

    def request(self, model: LanguageModel, body: Json) -> Json:
        """A request in the form of Chat Completions."""
        limits = {"temperature": self.temperature, "max_tokens": self.max_tokens}
        defaults = _PROVIDERS_PARAMETERS.get(model.endpoint.provider, {})
        request = {"model": model.name, **defaults, **body, **limits, **self.params}
        return {name: value for name, value in request.items() if value is not None}


def read_params(given: Mapping[str, object] | Iterable[str] | None) -> Json:
    """Parameters from a mapping, or from texts of the form KEY=JSON."""
    if isinstance(given, str):
        given = [given]
    pairs = list(given.items()) if isinstance(given, Mapping) else [_read_param(text) for text in given or ()]
    params: Json = {}
    for name, value in pairs:
        if name in _OWN_PARAMETERS:
            raise InputError(f"`param=` cannot set {name}, which heartfuse decides. Leave it out.")
        if name in params:
            raise InputError(f"`param=` sets {name} twice. Give it once.")
        try:
            params[str(name)] = to_jsonable_python(value)
        except ValueError:
            raise InputError(f"`param=` gives {name} a value that JSON cannot hold.") from None
    return params


def _read_param(text: str) -> tuple[str, object]:
    name, _, value = (part.strip() for part in text.partition("="))
    if name and value:
        try:
            return name, from_json(value, allow_inf_nan=False)
        except ValueError:
            if _BARE_WORD.fullmatch(value):  # a shell takes the quotes off "high"
                return name, value
    raise InputError(
        f"`param=` takes KEY=JSON, as in reasoning_effort=high, seed=1 or enable_thinking=false, not {text!r}. "
        "Put single quotes around one that holds an object."
    )
