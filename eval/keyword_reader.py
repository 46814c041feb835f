"""A keyword search in an agent's place. It reads notes with no language model, as a floor for those that do."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..models.bundle import Bundle
from ..models.errors import InputError
from .folds import Question
from .llm import Json
from .strategies import FINAL_TOOL, AgentStep, Judgement, Session, judge_session

KEYWORD_READER = "a keyword search"

_KEYWORDS = Path(__file__).parent / "data" / "keywords.json"


def read_by_keywords(bundle: Bundle, questions: Sequence[Question]) -> list[Judgement]:
    from ..tools import fuse_judgement, score_patient

    keywords = json.loads(_KEYWORDS.read_bytes())
    judgements: list[Judgement] = []
    for question in questions:
        [note] = question.context.values()
        session = Session([AgentStep(note)])
        if not re.search(keywords["declines"], note, re.IGNORECASE):
            patient = {name: _find(patterns, note) for name, patterns in keywords["fields"].items()}
            with suppress(InputError):
                served = score_patient(bundle, patient).probability  # it has no opinion of its own
                result = fuse_judgement(bundle, patient, llm_probability=served).model_dump()
                session.steps.append(AgentStep("", FINAL_TOOL, patient, result))
        said = judge_session(session, bundle, question.row)
        judgements.append(Judgement(case=question.case, model=KEYWORD_READER, role="agent", **said))
    return judgements


def _find(patterns: str | Json, note: str) -> str | None:
    """The number that one pattern captures, or the first of several values whose pattern is found."""
    if isinstance(patterns, str):
        found = re.search(patterns, note, re.IGNORECASE)
        return found[found.lastindex or 0] if found else None
    return next((value for value, pattern in patterns.items() if re.search(pattern, note, re.IGNORECASE)), None)
