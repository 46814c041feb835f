"""The exact messages that a strategy sends about one patient."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import anyio
import numpy as np

from ..models.errors import InputError
from ..models.progress import Progress
from .folds import HeldOutCohort, Question, Selection, Workers, make_cases, make_questions, reword
from .llm import STAND_IN_REPLY, Chat, ChatSettings, Json, LanguageModel, Parsed, name_models
from .notes import Notes, open_notes
from .options import held_out_for, read_options
from .strategies import Asker

_NOBODY = name_models(["preview"], ["ollama"])


@dataclass(eq=False)
class _Rehearsal(Asker):
    """Keeps each role's first request, and sends nothing."""

    requests: dict[str, Json] = field(default_factory=dict[str, Json])

    async def send(self, model: LanguageModel, role: str, body: Json, read: Callable[[Json], Parsed]) -> Parsed:
        self.requests.setdefault(role, {key: body[key] for key in ("messages", "tools") if key in body})
        return read(STAND_IN_REPLY)


def preview(options: Mapping[str, Any], patient: int | None, *, reworded: bool, progress: Progress) -> dict[str, Json]:
    """Each request by its role. `options` are keywords of `evaluate`, and `patient` counts from 1 as in a run."""
    selection, judges = read_options(options)
    selection, notes = open_notes(selection, judges)
    if notes:
        question = _of_notes(notes, selection, patient)
    else:
        question = _of_cohort(held_out_for(selection, judges, Workers(progress=progress)), patient, reworded)

    async def rehearse() -> dict[str, Json]:
        rehearsal = _Rehearsal(Chat(ChatSettings(cache=False)), _NOBODY, judges.prompting, judges.templates, question)
        await judges.strategy.ask(question, rehearsal)
        return rehearsal.requests

    return anyio.run(rehearse)


def _of_cohort(held_out: HeldOutCohort, patient: int | None, reworded: bool) -> Question:
    position = int(held_out.chosen()[0]) if patient is None else held_out.position_of(patient)
    cases = make_cases(held_out, np.array([position]))
    questions = make_questions(held_out, cases)
    if reworded:
        _, questions = reword(held_out, cases, questions)
    return questions[0]


def _of_notes(notes: Notes, selection: Selection, patient: int | None) -> Question:
    if patient is None:
        return notes.questions(notes.chosen(selection))[0]
    if patient > len(notes.texts):
        raise InputError(f"There are {len(notes.texts):,} notes. Give a lower `patient=`.")
    return notes.questions(np.array([patient - 1]))[0]
