"""A tool call's arguments, as clients really send them."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from ..models.errors import InputError
from ..tools import MAX_PATIENTS

Arguments = Mapping[str, Any]

_PLUMBING = frozenset(
    {"call", "chat", "client", "conversation", "heartbeat", "meta", "parallel", "request", "session"}
    | {"task", "thought", "thoughts", "timeout", "tool", "trace", "wait"}
)
_WORD = re.compile(r"[A-Z]?[a-z]+")


def without_plumbing(arguments: Arguments, known: Collection[str]) -> Arguments:
    """Without what a client adds to every call for its own ends, such as Gemini CLI's `wait_for_previous`.

    Such a name speaks of the call, and mostly in words that no field has. Any other unknown name stays, to be refused.
    """
    return {name: value for name, value in arguments.items() if name in known or not _is_plumbing(name, known)}


def patient_list(arguments: Arguments, option_names: list[str]) -> list[object]:
    if strangers := [name for name in arguments if name != "patients"]:
        raise InputError(
            f"score_patients takes only patients, a list of objects, and {' and '.join(option_names)}: "
            f"leave out {strangers[0][:64]!r}."
        )
    patients = parsed(arguments.get("patients"))
    if not isinstance(patients, list):
        raise InputError("patients must be a list of objects, each with the fields of score_patient.")
    return [parsed(patient) for patient in patients] if len(patients) <= MAX_PATIENTS else patients


def parsed(value: object) -> object:
    """Some clients send lists and objects as JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def _is_plumbing(name: str, fields: Collection[str]) -> bool:
    words = _words(name[:64])
    return bool(words & _PLUMBING) and 2 * len(words & _words(" ".join(fields))) < len(words)


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}
