"""Has the agent assess one patient. Nothing is cached or stored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import anyio

from ..models.bundle import Bundle
from ..models.errors import InputError
from ..prompts import Templates, check_note, describe_patient
from ..tools import Fusion
from .llm import Chat, ChatSettings, LanguageModel, NoAnswer, Withheld
from .strategies import AgentStep, Session
from .strategies.allowances import without_allowed
from .strategies.mcp_agent import Agent, read_turn


@dataclass(frozen=True)
class Assessment:
    steps: list[AgentStep]
    fusion: Fusion | None
    """None where the model did not score, as it must not for an emergency."""
    faults: list[str]
    """Where its call departs from the fields that it was given."""


def assess(
    bundle: Bundle,
    fields: Mapping[str, str],
    note: str,
    model: LanguageModel,
    settings: ChatSettings,
    templates: Templates,
    show: Callable[[AgentStep], None],
) -> Assessment:
    """The patient is a note, some fields, or both. `show` is called with each step as it is taken."""
    schema = bundle.schema
    note = check_note(note.strip())
    if note != note.encode(errors="replace").decode():
        raise InputError("The note holds bytes that are not UTF-8 text. Retype it, or save it as UTF-8.")
    if not fields and not note:
        names = ", ".join(f"`{name}=`" for name in schema.names)
        raise InputError(f"Give a note, or the patient's fields: {names}.")
    row = (schema.all_optional if note else schema).encode(fields)  # a required field may be in the note
    text = note
    if fields:
        text = describe_patient(templates, schema, row, {"note": note} if note else {}, lists_unknown=not note)

    async def converse() -> Session:
        async with Chat(settings.model_copy(update={"cache": False})) as chat:
            ask = partial(chat.ask, model, read=read_turn, log=[])
            return await Agent(bundle, templates).run(text, ask, closing_words=True, show=show)

    session = anyio.run(converse)
    if session.final_call is None:
        if session.withheld:
            raise Withheld(f"The endpoint gave no reply about this patient. {session.error}")
        if session.error:
            raise NoAnswer(f"{model.name} gave no usable reply ({session.error}). Try again, or another `llm=`.")
        return Assessment(session.steps, None, [])

    fusion = Fusion.model_validate(session.final_call.result)
    faults = session.faults(bundle, schema.decode(row))
    if note:
        # A field that was not given may have come from the note.
        faults = [fault for fault in faults if fault.kind != "invented" or fault.field not in schema.names]
        faults = without_allowed(faults, {"note": note}, schema)
    return Assessment(session.steps, fusion, [str(fault) for fault in faults])
