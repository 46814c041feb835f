"""A prior's file: JSON, which may stand in a chat's answer with prose and a code fence around it."""

import json
import re
import reprlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ..errors import InputError
from ..files import replacing
from .prior import MOST_LOG_ODDS, Author, FieldPrior, Prior, PriorSource

MOST_CHARACTERS = 1_000_000
_PROBLEMS_SHOWN = 5
_CHARACTERS_SHOWN = 25
_OBJECT_START = re.compile(r"^[ \t]*\{", re.MULTILINE)
_LOG_ODDS = f"log-odds from -{MOST_LOG_ODDS} to {MOST_LOG_ODDS}"
_RIGHT_FORMS = {
    "prevalence": "Give a fraction between 0 and 1, such as 0.35",
    "fields": 'Give an entry for each column, such as "fields": {"age": {"points": [[30, -0.9], [64, 0.8]]}}',
    "points": f"Give pairs of a value and its {_LOG_ODDS}, such as [[30, -0.9], [64, 0.8]]. A yes is 1 and a no is 0",
    "levels": f'Give each level its {_LOG_ODDS}, such as {{"left": 0.3}}',
    "low": "Give a number without quotes, or leave it out",
    "high": "Give a number without quotes, or leave it out",
}


def read_prior(source: PriorSource) -> Prior:
    """Opens a prior and checks it.

    Args:
        source: The path of a prior's file, a dict of what such a file holds, or a `Prior`.
    """
    if isinstance(source, Prior):
        return source
    if isinstance(source, Mapping):
        return _checked(source, "The prior")
    try:
        with Path(source).open(encoding="utf-8-sig") as file:
            text = file.read(MOST_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise InputError(f"The prior {source} is not UTF-8 text. Save it as plain text in UTF-8.") from None
    except FileNotFoundError:
        raise InputError(f"There is no prior at {source}. Check the path, or make one with heartfuse elicit.") from None
    return parse_prior(text, f"The prior {source}")


def parse_prior(text: str, name: str) -> Prior:
    """The one JSON object in a text. `name` is the subject of an error's message."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"{name} has over {MOST_CHARACTERS:,} characters, which is the limit. Is it the right file?")
    found = _OBJECT_START.search(text)
    start = found.end() - 1 if found else text.find("{")
    if start < 0:
        raise InputError(f"{name} holds no JSON object. Save the whole answer, from its first {{ to its last }}.")
    try:
        written, end = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False).raw_decode(text, start)
    except json.JSONDecodeError as error:
        place = text[max(start, error.pos - _CHARACTERS_SHOWN) : error.pos + _CHARACTERS_SHOWN].split()
        raise InputError(
            f"{name} is not valid JSON at line {error.lineno}, column {error.colno}, near {' '.join(place)!r}: "
            f"{error.msg}. Correct it there: JSON has no comments, curly quotes, plus signs or comma before a closing "
            "bracket. If the answer was cut short, ask for it again."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} cannot be read: {error}.") from None
    if _OBJECT_START.search(text, end):
        raise InputError(f"{name} holds more than one JSON object. Keep the one that is meant.")
    return _checked(written, name)


def write_prior(prior: Prior, path: Path) -> None:
    """With a line for each column, so that a person can edit it."""

    def line(key: str, value: object) -> str:
        return f"{json.dumps(key, ensure_ascii=False)}: {json.dumps(value, ensure_ascii=False)}"

    written = prior.model_dump(mode="json", exclude_defaults=True)
    fields = ",\n".join(f"  {line(header, field)}" for header, field in written.pop("fields").items())
    entries = [*(f" {line(key, value)}" for key, value in written.items()), f' "fields": {{\n{fields}\n }}']
    with replacing(path) as draft:
        draft.write_text("{\n" + ",\n".join(entries) + "\n}\n", encoding="utf-8")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{key!r} is written twice. Keep one of them")
    return dict(pairs)


def _checked(written: Mapping[str, Any], name: str) -> Prior:
    try:
        return Prior.model_validate(written)
    except ValidationError as error:
        problems = list(dict.fromkeys(map(_describe, error.errors())))
        raise InputError("\n".join([f"{name} cannot be used.", *problems[:_PROBLEMS_SHOWN]])) from None


def _describe(problem: ErrorDetails) -> str:
    """Where the problem is, what it is, and the right form."""
    path = [str(part) for part in problem["loc"]]
    place, keys = "", Prior.model_fields
    if len(path) > 1 and path[0] == "fields":
        place, keys, path = f"In the field {path[1]!r}: ", FieldPrior.model_fields, path[2:]
    elif len(path) > 1 and path[0] == "author":
        place, keys, path = "In author: ", Author.model_fields, path[1:]
    key = path[0] if path else "fields"
    if problem["type"] == "value_error":
        return f"{place}{problem['msg'].removeprefix('Value error, ')}."
    if problem["type"] == "extra_forbidden":
        return f"{place}{key!r} is not a key that a prior has. Use one of {', '.join(keys)}."
    fix = _RIGHT_FORMS.get(key, problem["msg"])
    if problem["type"] == "missing" and len(path) == 1:
        return f"{place}{key} is missing. {fix}."
    return f"{place}{reprlib.repr(problem['input'])} cannot stand in {key}. {fix}."
