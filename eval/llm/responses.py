"""The Responses API, translated both ways: the rest of heartfuse speaks in the terms of Chat Completions."""

from typing import Any

Json = dict[str, Any]

_ITEMS = "output_items"
"""The key under which a turn keeps the items that it came as. They go back whole, with the encrypted reasoning."""
_RESPONSES_PARAMETERS = {
    "max_tokens": ("max_output_tokens",),
    "max_completion_tokens": ("max_output_tokens",),
    "reasoning_effort": ("reasoning", "effort"),
    "verbosity": ("text", "verbosity"),
    "response_format": ("text", "format"),
}
"""Where each parameter that has another name there goes."""


def as_responses_request(chat_request: Json) -> Json:
    parameters = dict(chat_request)
    items = [item for message in parameters.pop("messages") for item in _as_items(message)]
    if "tools" in parameters:
        # Unless told otherwise it makes every property required, and the model would have to invent values.
        parameters["tools"] = [
            {"type": "function", **tool["function"], "strict": False} for tool in parameters["tools"]
        ]
    if schema := dig(parameters, "response_format", "json_schema"):
        parameters["response_format"] = {"type": "json_schema", **schema}

    # By default the provider would keep the patient.
    request: Json = {"input": items, "store": False, "include": ["reasoning.encrypted_content"]}
    request |= {name: value for name, value in parameters.items() if name not in _RESPONSES_PARAMETERS}
    for name, (outer, *inner) in _RESPONSES_PARAMETERS.items():
        if name not in parameters:
            continue
        if inner:
            siblings = request.get(outer)
            request[outer] = (siblings if isinstance(siblings, dict) else {}) | {inner[0]: parameters[name]}
        else:
            request[outer] = parameters[name]
    return request


def as_turn(output: object) -> Json | None:
    """The output of a response as one assistant message."""
    if not isinstance(output, list):
        return None
    items = [item for item in output if isinstance(item, dict)]
    texts = [_text(item) for item in items if dig(item, "type") == "message"]
    turn: Json = {"role": "assistant", "content": "\n".join(texts), _ITEMS: items}
    if calls := [_as_call(item) for item in items if dig(item, "type") == "function_call"]:
        turn["tool_calls"] = calls
    return turn


def as_messages(items: list[Json]) -> list[Json]:
    """The input of a request as messages, to be read. Encrypted reasoning is left out."""
    messages: list[Json] = []
    for item in items:
        if item.get("type") == "function_call":
            messages.append({"role": "assistant", "content": "", "tool_calls": [_as_call(item)]})
        elif item.get("type") == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item.get("call_id"), "content": item.get("output")})
        elif "role" in item:
            messages.append({"role": item["role"], "content": _text(item)})
    return messages


def dig(value: Any, *path: str | int) -> Any:
    """What lies at this path in JSON of any shape, or None."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _as_items(message: Json) -> list[Json]:
    if _ITEMS in message:
        return message[_ITEMS]
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}]
    items: list[Json] = []
    if message.get("content"):
        items.append({"role": message["role"], "content": message["content"]})
    for call in message.get("tool_calls") or []:
        items.append({"type": "function_call", "call_id": call.get("id"), **call["function"]})
    return items


def _as_call(item: Json) -> Json:
    function = {"name": item.get("name"), "arguments": item.get("arguments")}
    return {"id": item.get("call_id"), "type": "function", "function": function}


def _text(item: Json) -> str:
    content = item.get("content")
    if isinstance(content, list):
        return "".join(str(dig(part, "text") or dig(part, "refusal") or "") for part in content)
    return content if isinstance(content, str) else ""
