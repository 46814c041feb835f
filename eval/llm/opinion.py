"""Reads a probability and its reasoning out of a model's turn."""

import json
import re
import reprlib
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from .exchange import Json, NoAnswer

REPLY_FORMAT: Json = {
    "type": "json_schema",
    "json_schema": {
        "name": "judgement",
        "strict": True,
        "schema": {
            "type": "object",
            "properties": {"probability": {"type": "number"}, "reasoning": {"type": "string"}},
            "required": ["probability", "reasoning"],
            "additionalProperties": False,
        },
    },
}

_THINKING = re.compile(r"<think>.*?(</think>|$)", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*"')
_WHOLE_PROBABILITY = re.compile(r'"probability"\s*:[^,]*,', re.IGNORECASE)
_MOST_OBJECTS = 100


@dataclass(frozen=True)
class Opinion:
    probability: float
    reasoning: str


def text_of(message: Json) -> str:
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return _THINKING.sub("", content).strip() if isinstance(content, str) else ""


def read_opinion(message: Json) -> Opinion:
    """The last JSON object with a probability, whether bare, fenced, amid prose, or cut short after the number."""
    text = text_of(message)
    found = [entry for entry in _objects(text) if "probability" in entry]
    if not found:
        said = text or message.get("refusal")
        raise NoAnswer(f"The reply holds no probability: {str(said)[:200]}" if said else "The reply is empty.")
    reasoning = str(found[-1].get("reasoning") or "").encode(errors="replace").decode()  # half an emoji is not UTF-8
    return Opinion(read_probability(found[-1]["probability"]), reasoning)


def read_probability(raw: object) -> float:
    """A fraction, or a percentage that says it is one. A bare 70 could be on any scale, so it is refused."""
    text = str(raw).strip()
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        number = -1
    if not 0 <= number <= 1:
        raise NoAnswer(f"The probability must be from 0 to 1, not {reprlib.repr(raw)}.")
    return number


def _objects(text: str) -> list[Json]:
    found: list[Any] = []
    position, decoder = 0, json.JSONDecoder(strict=False)
    while (start := _OBJECT_START.search(text, position)) and len(found) < _MOST_OBJECTS:
        try:
            entry, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            entry, position = _cut_short(text[start.start() :]), start.end()
        found.append(entry)
    return [{key.lower(): value for key, value in entry.items()} for entry in found]


def _cut_short(text: str) -> Json:
    """What can be read of an unfinished object. Only the comma after a number shows that it lost no digits."""
    try:
        return from_json(text, allow_partial="trailing-strings") if _WHOLE_PROBABILITY.search(text) else {}
    except ValueError:
        return {}
