"""What endpoints refuse, and what each refusal calls for."""

import json
import re

from .endpoints import Endpoint
from .exchange import EndpointError, Exchange, Json

_WRONG_KEY = re.compile(r"api.key.(is.)?(not.valid|invalid|expired)|(invalid|incorrect|pass a valid).api.key", re.I)
_NO_CREDIT = re.compile(r"insufficient.(quota|credit|balance|funds)|credit balance", re.I)
_ONE_PROMPT_REFUSED = re.compile(r"moderation|flagged", re.I)
_OLLAMA_CONTEXT = 4096


def additions(endpoint: Endpoint) -> Json:
    """Without this, OpenRouter may choose a provider that ignores the reply format and the tools."""
    return {"provider": {"require_parameters": True}} if endpoint.provider == "openrouter" else {}


def remedy(exchange: Exchange) -> Json:
    """The change to a refused request that its refusal asks for. None takes a parameter out."""
    request, complaint = exchange.request, exchange.complaint.lower()
    if exchange.code not in (400, 404, 422):
        return {}
    if "max_tokens" in request and "max_completion_tokens" in complaint:
        return {"max_tokens": None, "max_completion_tokens": request["max_tokens"]}
    if "tools" in request and "reasoning_effort" not in request and "reasoning_effort" in complaint:
        return {"reasoning_effort": "none"}
    signs = {
        "temperature": "temperature",
        "provider": "requested parameters",
        "response_format": "response.format|json.schema|json mode|structured.output",
    }
    return next(({name: None} for name, sign in signs.items() if name in request and re.search(sign, complaint)), {})


def stop_if_hopeless(endpoint: Endpoint, exchange: Exchange) -> None:
    """Raise for a refusal that every other request would get too."""
    code, complaint = exchange.code or 0, exchange.complaint
    if code == 402 or _NO_CREDIT.search(complaint):
        advice = "The account has no credit. Add some"
    elif code == 401 or _WRONG_KEY.search(complaint) or (code == 403 and not _ONE_PROMPT_REFUSED.search(complaint)):
        advice = f"Set {endpoint.key_variable} to a key that it accepts"
    elif code in (404, 405) or 300 <= code < 400:
        advice = f"Check --llm ({exchange.request['model']}) and --base-url, which usually ends in /v1"
    else:
        return
    raise EndpointError(f"{endpoint.url} refused with {code}: {complaint.rstrip('.')}. {advice}, then run it again.")


def is_worth_retrying(exchange: Exchange) -> bool:
    return exchange.code in (None, 200, 408, 409, 429) or (exchange.code or 0) >= 500


def silent_cut(endpoint: Endpoint, exchange: Exchange) -> str | None:
    """Ollama drops the start of a prompt that overflows its context, and says nothing."""
    if endpoint.provider != "ollama":
        return None
    at_least = len(json.dumps(exchange.request)) / 5
    if (exchange.usage("prompt_tokens") or at_least) <= _OLLAMA_CONTEXT < at_least:
        return "Ollama cut the prompt to fit its context. Restart it with OLLAMA_CONTEXT_LENGTH=16384"
    return None
