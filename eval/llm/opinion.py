"""Reads a probability and its reasoning out of a model's turn."""

import json
import re
import reprlib
from dataclasses import dataclass

from pydantic_core import from_json

from .exchange import NoAnswer, text_of
from .responses import Json

_FROM_FIELDS = "probability_from_fields"
_OBJECT_START = re.compile(r'\{\s*"')
_WHOLE_PROBABILITY = re.compile(r'"probability"\s*:[^,]*,', re.IGNORECASE)
_MOST_OBJECTS = 100
_LONGEST_QUOTE = 200
_DECODER = json.JSONDecoder(strict=False)


def _reply_format(*numbers: str) -> Json:
    properties = {name: {"type": "number"} for name in numbers} | {"reasoning": {"type": "string"}}
    schema = {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
    return {"type": "json_schema", "json_schema": {"name": "judgement", "strict": True, "schema": schema}}


REPLY_FORMAT = _reply_format("probability")
TWO_NUMBER_FORMAT = _reply_format(_FROM_FIELDS, "probability")
"""For a patient with findings that no field holds."""


@dataclass(frozen=True)
class Opinion:
    probability: float
    reasoning: str
    from_fields: float | None = None
    """The probability from the fields alone, where the model gave that too."""


def read_opinion(message: Json) -> Opinion:
    """The last JSON object with a probability, whether bare, fenced, amid prose, or cut short after the number."""
    text = text_of(message)
    answers = [entry for entry in _objects(text) if "probability" in entry]
    if not answers:
        said = text or message.get("refusal")
        if not said:
            raise NoAnswer("The reply is empty.")
        raise NoAnswer(f"The reply holds no probability: {str(said)[:_LONGEST_QUOTE]}")
    answer = answers[-1]
    reasoning = str(answer.get("reasoning") or "").encode(errors="replace").decode()  # half an emoji is not UTF-8
    from_fields = None if answer.get(_FROM_FIELDS) is None else read_probability(answer[_FROM_FIELDS])
    return Opinion(read_probability(answer["probability"]), reasoning, from_fields)


def read_probability(raw: object) -> float:
    """A fraction, or a percentage that says it is one. A bare 70 could be on any scale, so it is refused."""
    text = str(raw).strip()
    refusal = NoAnswer(f"The probability must be from 0 to 1, not {reprlib.repr(raw)}.")
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise refusal from None
    if text.endswith("%"):
        number /= 100
    if not 0 <= number <= 1:
        raise refusal
    return number


def is_one_object(text: str) -> bool:
    """Whether a text is a JSON object, perhaps fenced or unfinished, with nothing before or after it."""
    text = text.removeprefix("```json").strip("` \n")
    if not text.startswith("{"):
        return False
    try:
        _, end = _DECODER.raw_decode(text)
    except (ValueError, RecursionError):
        return "}" not in text
    return end == len(text)


def _objects(text: str) -> list[Json]:
    found: list[Json] = []
    position = 0
    while (start := _OBJECT_START.search(text, position)) and len(found) < _MOST_OBJECTS:
        try:
            entry, position = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            entry = _cut_short(text[start.start() :])
            position = start.end()
        found.append({key.lower(): value for key, value in entry.items()})
    return found


def _cut_short(text: str) -> Json:
    """What can be read of an unfinished object. Only the comma after a number shows that it lost no digits."""
    try:
        return from_json(text, allow_partial="trailing-strings") if _WHOLE_PROBABILITY.search(text) else {}
    except ValueError:
        return {}
