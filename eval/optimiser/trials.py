"""The patients of a search, and trials of templates on them: within a budget of requests, each answer with a loss."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np
from anyio.from_thread import BlockingPortal

from ...models.errors import InputError
from ...models.progress import Progress
from ...models.scoring import FusionRule
from ...prompts import Templates
from ..folds import HeldOutCohort, Question, Selection, Subset, Workers, in_subset, make_cases, make_questions, sample
from ..llm import Chat, Exchange, Json, LanguageModel, read_words
from ..notes import Notes, held_to, open_notes, shipped_notes
from ..options import held_out_for
from ..strategies import Judgement, Judges, is_agent

_FEWEST_DEV_PATIENTS = 4

Candidate = Mapping[str, str]
"""The texts of the templates that are being rewritten, by file name."""

MINIBATCH = 8
"""The patients that the writer is shown, and on whom its rewrite must do better before it is tried on more."""
MARGIN = 1.1
"""On an estimate of requests, for those that must be sent again."""
FAULT_LOSS = 0.1
"""What one fault adds: about the whole Brier score of a good model."""
MOST_FAULT_LOSS = 1.0
FAILURE_LOSS = 2.0
"""No answer is as bad as the worst answer, so that giving none never pays."""


@dataclass(frozen=True, eq=False)
class SearchPatient:
    question: Question
    person: int
    """Rows of one person share it."""
    outcome: int | None = None
    must_not_score: str = ""


class SearchPatients(NamedTuple):
    dev: list[SearchPatient]
    final: list[SearchPatient]
    guarded: list[SearchPatient]
    """Invented patients whom an agent must go on declining."""
    tuned_on: HeldOutCohort | list[str]
    """The cohort whose dev third the search sees, or the dev notes."""


def choose_patients(selection: Selection, judges: Judges, progress: Progress) -> SearchPatients:
    selection, notes = open_notes(selection, judges)
    if notes:
        bundle = notes.bundle
        of_subset = partial(_of_notes, notes, selection)
        tuned_on = [notes.texts[patient.question.case] for patient in of_subset("dev")]
    else:
        tuned_on = held_out = held_out_for(selection, judges, Workers(progress=progress))
        bundle = held_out.model
        of_subset = partial(_of_cohort, held_out)
    dev = of_subset("dev")
    if len(dev) < _FEWEST_DEV_PATIENTS:
        raise InputError(f"The dev third has {len(dev)} patients, and a search needs {_FEWEST_DEV_PATIENTS} or more.")
    guarded: list[SearchPatient] = []
    if is_agent(judges.strategy) and bundle.schema.has_guideline and not (notes and notes.is_shipped):
        shipped = shipped_notes(bundle)
        guarded = [patient for patient in _of_notes(shipped, Selection(), "all") if patient.must_not_score]
    return SearchPatients(dev, of_subset("final"), guarded, tuned_on)


def _of_notes(notes: Notes, selection: Selection, subset: Subset) -> list[SearchPatient]:
    questions = notes.questions(notes.chosen(selection.model_copy(update={"subset": subset})))
    return [SearchPatient(each, each.case, must_not_score=notes.must_not_score[each.case]) for each in questions]


def _of_cohort(held_out: HeldOutCohort, subset: Subset) -> list[SearchPatient]:
    part = replace(held_out, selection=held_out.selection.model_copy(update={"subset": subset}))
    cases = make_cases(held_out, part.chosen())
    hidden = None
    if subset == "dev":  # the search must not meet a final patient even as an example
        outcomes = held_out.patients.cohort.outcomes
        hidden = in_subset(np.arange(len(outcomes)), outcomes, held_out.folds.scores.units, "final")
    questions = make_questions(held_out, cases, hidden)
    people = cases.patients.groups
    assert people is not None
    return [
        SearchPatient(*each) for each in zip(questions, people.tolist(), cases.patients.outcomes.tolist(), strict=True)
    ]


def sampled(patients: list[SearchPatient], count: int, seed: int) -> list[SearchPatient]:
    strata = np.array([bool(patient.outcome or patient.must_not_score) for patient in patients], int)
    return [patients[at] for at in sample(np.arange(len(patients)), strata, count, seed).tolist()]


class Trial(NamedTuple):
    patient: SearchPatient
    judgement: Judgement

    @property
    def brier(self) -> float | None:
        """Of the judgement fused with the patient's true score, so that an agent gains nothing by changing a field."""
        judgement = self.judgement
        if self.patient.outcome is None or judgement.probability is None:
            return None
        served = self.patient.question.served
        fused = FusionRule().fuse(served, judgement.probability, judgement.probability_from_fields)
        return float(fused - self.patient.outcome) ** 2

    @property
    def loss(self) -> float:
        faults = self.judgement.faults
        if self.judgement.error or any(fault.kind == "scored" for fault in faults):
            return FAILURE_LOSS
        return (self.brier or 0) + min(FAULT_LOSS * len(faults), MOST_FAULT_LOSS)


class Trials:
    """Asks each candidate about each patient at most once, and counts what that takes."""

    def __init__(self, judges: Judges, chat: Chat, portal: BlockingPortal) -> None:
        self._judges = judges
        self._chat = chat
        self._portal = portal
        self._done: dict[tuple[tuple[str, ...], SearchPatient], Trial] = {}
        self._requests = Counter[tuple[str, ...]]()
        self.exchanges: list[Exchange] = []

    @property
    def spent(self) -> int:
        """Answers from the cache count too, so that a rerun takes the same path."""
        return max(self._chat.sent, sum(bool(exchange.message) for exchange in self.exchanges))

    def cost(self, candidate: Candidate) -> float:
        """The requests that a patient has taken under these templates, on average."""
        texts = tuple(candidate.values())
        return max(self._requests[texts] / sum(tried == texts for tried, _ in self._done), 1)

    def cap_at(self, requests: int) -> None:
        self._chat.settings = self._chat.settings.model_copy(update={"max_requests": requests})

    def run(self, candidate: Candidate, patients: Sequence[SearchPatient], notes: str | None = None) -> list[Trial]:
        """With `notes`, an agent gets that column alone, whatever the search's own patients are given as."""
        judges = self._judges
        prompting = judges.prompting.model_copy(update={"notes": notes or judges.prompting.notes})
        texts = tuple(candidate.values())
        new = [patient for patient in dict.fromkeys(patients) if (texts, patient) not in self._done]
        if new:
            templates = Templates(judges.templates.texts() | dict(candidate))
            questions = [patient.question for patient in new]
            replies = self._portal.call(
                replace(judges, prompting=prompting, templates=templates).ask_in, self._chat, questions
            )
            self.exchanges += [exchange for _, exchange in replies.exchanges]
            self._requests[texts] += len(replies.exchanges)
            for patient, judgement in zip(new, replies.judgements, strict=True):
                self._done[texts, patient] = Trial(patient, held_to(judgement, patient.must_not_score))
        return [self._done[texts, patient] for patient in patients]

    def ask_for_text(self, model: LanguageModel, messages: list[Json]) -> str:
        return self._portal.call(self._chat.ask, model, {"messages": messages}, read_words, self.exchanges)


def mean_loss(trials: Sequence[Trial]) -> float:
    """An answer that the endpoint withheld says nothing about the templates."""
    return fmean([trial.loss for trial in trials if not trial.judgement.withheld] or [FAILURE_LOSS])
