"""What an endpoint's refusal calls for: another try, a wait, an adjusted request, or the end of the run.

Each adjustment is learnt from a refusal. No list of models is kept, since it would be out of date in a month.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from .endpoints import ENTRA_TOKEN, Endpoint
from .exchange import EndpointError, Exchange
from .responses import Json, as_responses_request, dig

_WRONG_KEY = re.compile(r"api.key.(is.)?(not.valid|invalid|expired)|(invalid|incorrect|pass a valid).api.key", re.I)
_NO_CREDIT = re.compile(
    r"insufficient.(quota|credit|balance|funds)|credit balance|api usage limit|spend(ing)?.(limit|cap)|hard.limit", re.I
)
_MODELS_OWN_SLIP = re.compile(
    r"tool_use_failed|json_validate_failed|output_parse_failed|failed to (call a function|parse (input|tool))", re.I
)
_DAILY_QUOTA = re.compile(r'"quotaId": "[^"]*PerDay')
_RETRY_DELAY = re.compile(r'"retryDelay": "(\d+(?:\.\d+)?)s"')

_MOST_CHARACTERS_A_TOKEN = 5.5
"""No whole prompt comes near this: English takes about 4.5, and figures fewer."""
_USUAL_CHARACTERS_A_TOKEN = 4.5
_CONTEXT_STEP = 1024
"""A context's size is a multiple of this, and so is half of it. A cut prompt is a few tokens longer."""
_KEPT_TOKENS = 8

_REFUSED = (400, 404, 422, 500)
"""A chat template that rejects a role makes llama.cpp answer 500."""
_STANDARD_FIELDS = {"role", "content", "tool_calls", "tool_call_id"}
_NOT_PARAMETERS = ("model", "messages", "input", "tools", "response_format", "include")
_NO_SUCH_PROVIDER = "requested parameters"
"""OpenRouter's refusal, which does not say which parameter it means."""


def stop_if_hopeless(endpoint: Endpoint, exchange: Exchange) -> None:
    """Raise for a refusal that every other request would get too."""
    if adjustment_demanded(exchange):
        return
    code = exchange.code or 0
    complaint = exchange.complaint
    if code == 402 or _NO_CREDIT.search(complaint):
        advice = "The account has no credit, or has reached its spending cap. Add some, or raise the cap"
    elif code == 429 and _DAILY_QUOTA.search(json.dumps(exchange.error)):
        advice = "The daily quota is used up. Wait until tomorrow, or raise it"
    elif code == 401 or _WRONG_KEY.search(complaint):
        credential = "a fresh token" if endpoint.key_variable == ENTRA_TOKEN else "a key that it accepts"
        advice = f"Set {endpoint.key_variable} to {credential}{', or check `header=`' if endpoint.headers else ''}"
    elif code in (403, 407) and not exchange.was_filtered:
        advice = "A firewall or proxy may bar this machine, or the key may have no right to this model. Ask for access"
    elif code in (404, 405) and exchange.uses_responses:
        advice = (
            "The model needs the Responses API, which this endpoint lacks. Name another `base_url=`, or set "
            "reasoning_effort to none with `param=`"
        )
    elif code in (404, 405) or 300 <= code < 400:
        advice = f"Check `llm=` ({exchange.request['model']}) and `base_url=`, which usually ends in /v1"
    else:
        return
    raise EndpointError(f"{endpoint.url} refused with {code}: {complaint.rstrip('.')}. {advice}, then run it again.")


def is_models_slip(exchange: Exchange) -> bool:
    """Whether the endpoint refused what the model wrote, such as a tool call that it could not parse."""
    return bool(_MODELS_OWN_SLIP.search(exchange.complaint))


def is_endpoints_trouble(exchange: Exchange) -> bool:
    """Whether the same request may be answered after a wait."""
    if exchange.message or exchange.was_filtered or is_models_slip(exchange) or adjustment_demanded(exchange):
        return False
    return exchange.code in (None, 200, 408, 409, 429) or (exchange.code or 0) >= 500


def delay_in_body(exchange: Exchange) -> float | None:
    """The seconds that Gemini asks to be left alone. It sends no Retry-After."""
    found = _RETRY_DELAY.search(json.dumps(exchange.error))
    return float(found[1]) if found else None


def stop_if_prompt_was_cut(endpoint: Endpoint, exchange: Exchange) -> None:
    """Ollama drops part of a prompt that overflows its context. Only its count of tokens gives that away."""
    is_ollama = endpoint.is_ollama or dig(exchange.reply, "system_fingerprint") == "fp_ollama"
    tokens = exchange.usage("prompt_tokens")
    if not tokens or not (is_ollama or endpoint.is_local):
        return
    contents = [message.get("content") for message in exchange.conversation]
    characters_a_token = _characters([contents, exchange.request.get("tools")]) / tokens
    fills_a_context = tokens >= _CONTEXT_STEP and tokens % _CONTEXT_STEP <= _KEPT_TOKENS
    is_far_too_few = characters_a_token > _MOST_CHARACTERS_A_TOKEN
    if is_ollama:
        was_cut = is_far_too_few or (fills_a_context and characters_a_token > _USUAL_CHARACTERS_A_TOKEN)
    else:
        was_cut = is_far_too_few and fills_a_context
    if was_cut:
        raise EndpointError(
            f"{endpoint.url} read only {tokens:,} tokens of a longer prompt, to fit its context. Give it a larger one "
            "(for Ollama, restart it with OLLAMA_CONTEXT_LENGTH=16384 or more), then run it again."
        )


def _characters(value: object) -> int:
    """The length of the texts in some JSON: the part that any chat template passes on."""
    if isinstance(value, dict):
        return _characters(list(value.values()))
    if isinstance(value, list):
        return sum(map(_characters, value))
    return len(value) if isinstance(value, str) else 0


@dataclass(frozen=True)
class _Adjustment:
    in_words: str
    sign: str
    """A pattern in the complaint that calls for it."""
    applies_to: Callable[[Json], bool]
    """Whether a request that was sent has the thing complained of."""
    apply: Callable[[Json], Json]


def _without(*names: str) -> Callable[[Json], Json]:
    return lambda request: {name: value for name, value in request.items() if name not in names}


def _rename_token_limit(request: Json) -> Json:
    return {"max_completion_tokens" if name == "max_tokens" else name: value for name, value in request.items()}


def _has_system_role(request: Json) -> bool:
    return any(message["role"] == "system" for message in request.get("messages", ()))


def _merge_system_role(request: Json) -> Json:
    match request["messages"]:
        case [{"role": "system", "content": rules}, {"role": "user", "content": question}, *rest]:
            return request | {"messages": [{"role": "user", "content": f"{rules}\n\n{question}"}, *rest]}
        case _:
            return request


def _has_vendor_fields(request: Json) -> bool:
    return any(message.keys() - _STANDARD_FIELDS for message in request.get("messages", ()))


def _drop_vendor_fields(request: Json) -> Json:
    messages = [
        {name: value for name, value in message.items() if name in _STANDARD_FIELDS} for message in request["messages"]
    ]
    return request | {"messages": messages}


# They are tried, and applied, in this order.
_ADJUSTMENTS = {
    "no_store": _Adjustment(
        "without store: false",
        r"(?=.*\bstore\b).*(unknown|unrecogni|unsupported|unexpected|not (allowed|supported)|extra|additional)",
        lambda request: "store" in request and "messages" in request,  # the Responses API would keep the patient
        _without("store"),
    ),
    "no_seed": _Adjustment("with seed unset", r"\bseed\b", lambda request: "seed" in request, _without("seed")),
    # No refusal calls for this one. It is only ever foreseen.
    "no_effort": _Adjustment("with reasoning_effort unset", "", lambda request: False, _without("reasoning_effort")),
    "token_limit": _Adjustment(
        "with max_completion_tokens for max_tokens",
        "max_completion_tokens",
        lambda request: "max_tokens" in request,
        _rename_token_limit,
    ),
    "no_temperature": _Adjustment(
        "with temperature unset",
        f"temperature|{_NO_SUCH_PROVIDER}",
        lambda request: "temperature" in request,
        _without("temperature"),
    ),
    "no_reply_format": _Adjustment(
        "with response_format unset",
        f"response.format|text.format|json.schema|json mode|structured.output|{_NO_SUCH_PROVIDER}",
        lambda request: "response_format" in request or bool(dig(request, "text", "format")),
        _without("response_format"),
    ),
    "any_provider": _Adjustment(
        "of any provider, which may have ignored some parameters",
        _NO_SUCH_PROVIDER,
        lambda request: request.get("provider") == {"require_parameters": True},
        _without("provider"),
    ),
    "no_system_role": _Adjustment(
        "with the system message inside the user's",
        r"system.{0,3}(role|message|prompt|instruction)|role\b.{0,60}\bsystem|developer instruction|must alternate",
        _has_system_role,
        _merge_system_role,
    ),
    "no_vendor_fields": _Adjustment(
        "without its earlier reasoning sent back",
        r"\b(reasoning(_content|_details)?|thinking|annotations|refusal)\b|extra.(input|field|forbidden)"
        r"|additional propert|(unknown|unrecognized|unexpected) (field|key|name|property)|property .* unsupported",
        _has_vendor_fields,
        _drop_vendor_fields,
    ),
    "responses": _Adjustment(
        "through the Responses API",
        r"/responses|responses (api|endpoint)|tools with reasoning_effort",
        lambda request: "messages" in request,
        as_responses_request,
    ),
}


def adjustments_foreseen(endpoint: Endpoint, request: Json) -> set[str]:
    """Anthropic ignores these without a word, and a run must not claim that they were used."""
    ignored = {"seed": "no_seed", "reasoning_effort": "no_effort"} if endpoint.provider == "anthropic" else {}
    return {adjustment for parameter, adjustment in ignored.items() if parameter in request}


def adjust(request: Json, adjustments: Collection[str]) -> Json:
    """The request as an endpoint that has demanded these adjustments takes it."""
    for name, adjustment in _ADJUSTMENTS.items():
        if name in adjustments:
            request = adjustment.apply(request)
    return request


def adjustment_demanded(refused: Exchange) -> str | None:
    if refused.code not in _REFUSED:
        return None
    for name, adjustment in _ADJUSTMENTS.items():
        is_new = name not in refused.adjustments and adjustment.applies_to(refused.request)
        if is_new and re.search(adjustment.sign, refused.complaint, re.IGNORECASE):
            return name
    return None


def describe_adjustments(exchanges: Iterable[Exchange]) -> list[str]:
    """A sentence for each adjustment behind these answers, whether they were sent now or came from the cache."""
    made = {(each.request["model"], name) for each in exchanges if each.message for name in each.adjustments}
    return [
        f"At its endpoint's demand, {model} was asked {_ADJUSTMENTS[name].in_words}." for model, name in sorted(made)
    ]


def sent_parameters(exchanges: Iterable[Exchange]) -> dict[str, Json]:
    """By model, the parameters that its answered requests really had, and the API that took them."""
    sent: dict[str, Json] = {}
    for exchange in exchanges:
        if exchange.message:
            parameters = _without(*_NOT_PARAMETERS)(exchange.request)
            text = parameters.pop("text", None)
            if isinstance(text, dict):  # where the Responses API keeps the reply format
                text = _without("format")(text)
            if text:
                parameters["text"] = text
            api = "responses" if exchange.uses_responses else "chat/completions"
            sent.setdefault(exchange.request["model"], {}).update(api=api, **parameters)
    return sent
