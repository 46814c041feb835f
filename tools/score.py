"""The score_patient tool, and the parts of its answer that fuse_judgement gives too."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import WithJsonSchema

from ..models.arrays import reported, sigmoid
from ..models.bundle import Bundle
from ..models.guidelines import Category, Findings, duke_scores
from ..models.record import Record
from ..models.schema import Patient, Role, Setting
from ..models.scoring import Verdict, ensembles_rows
from .caveats import Caveated, unknown_fields, verdict_warnings
from .outlook import NextTest, Outlook
from .summary import summarise
from .triage import Triage


def in_words(kind: str, description: str) -> WithJsonSchema:
    """An output schema for a list or an object, since clients take longer to check a full one than we take to score."""
    return WithJsonSchema({"type": kind, "description": description})


class Step(Record):
    kind: str
    step: str
    source: str
    probability: float
    """After this step."""
    reason: str | None = None
    """Why the language model moved it."""


class Summarised(Record):
    """A last base class, so that the summary is a result's first field."""

    summary: str


class Answer(Caveated, Summarised):
    alerts: Annotated[list[str], in_words("array", "The warnings to read before the number, gravest first")]
    probability: float
    setting: Setting | None
    prevalence: float | None
    category: Category | None
    low_but_not_reassuring: bool
    verdict: Verdict | None
    guideline: str | None
    next_tests: Annotated[
        list[NextTest],
        in_words("array", "Best first. Each has test, title, advice, source and probability_if by result"),
    ]
    also_consider: Annotated[list[str], in_words("array", "What to do besides a test")]
    duke_score: float | None
    steps: Annotated[list[Step], in_words("array", "Each has kind, step, source, the probability after it and reason")]
    ensemble_probability: float
    members: Annotated[dict[str, float], in_words("object", "Each member's probability")]
    """Before the vote, calibration and any rescaling."""
    unknown: Annotated[list[str], in_words("array", "The names of the fields that were left out")]
    most_worth_finding_out: str | None


class Score(Answer):
    range_once_known: list[float] | None
    """The lowest and highest probability that the unknown fields allow."""


def score_patient(
    bundle: Bundle,
    patient: Patient,
    prevalence: float | None = None,
    *,
    setting: Setting | None = None,
    guideline: str | None = None,
) -> Score:
    """One patient's probability, the steps to it, and what to do next.

    Args:
        bundle: The model, from `load_bundle`.
        patient: Field names with their values. Leave out whatever is not known.
        prevalence: The share with disease where the patient is seen, to rescale the probability to.
        setting: "clinic" or "angiography". None keeps the bundle's own.
        guideline: Whose advice to give: "esc", "aha" or "nice". None keeps the bundle's own, at first "esc".
    """
    row = bundle.schema.encode(patient)
    outlook = Outlook(bundle.answering_for(setting, prevalence, guideline), row)
    return Score(**answer_parts(outlook), range_once_known=outlook.range_once_known())


def answer_parts(
    outlook: Outlook, fused: float | None = None, shift: float = 0, about_judgement: Sequence[str] = ()
) -> dict[str, Any]:
    """The fields of an Answer. With a judgement, `fused` lies `shift` in log-odds from the served probability."""
    bundle = outlook.bundle
    rows = outlook.row[None]
    tried = outlook.triage(fused, shift)
    patient = tried.first()
    plan = patient.plan(0)
    verdict = patient.verdict(0)
    findings = Findings(bundle.schema, rows)
    duke_score = round(duke_scores(findings).item(), 2)
    known_duke_score = None if math.isnan(duke_score) else duke_score
    by_member = bundle.ensemble.committee.predict(ensembles_rows(findings))
    return {
        "summary": summarise(patient, known_duke_score, about_judgement),
        "alerts": list(plan.alerts) if plan else [],
        "probability": patient.probabilities.item(),
        "setting": bundle.setting,
        "prevalence": bundle.prevalence,
        "category": patient.category(0),
        "low_but_not_reassuring": patient.is_low_but_not_reassuring(0),
        "verdict": verdict,
        "guideline": bundle.guideline.name if bundle.guideline else None,
        "next_tests": outlook.next_tests(plan, shift) if plan else [],
        "also_consider": list(plan.also_consider) if plan else [],
        "duke_score": known_duke_score,
        "steps": _steps(patient, {field.role for field in outlook.known_fields}),
        "ensemble_probability": bundle.ensemble_probability(rows, by_member=by_member).item(),
        "members": dict(zip(bundle.ensemble.committee.members, reported(by_member[:, 0]).tolist(), strict=True)),
        "unknown": unknown_fields(bundle, outlook.row),
        "most_worth_finding_out": outlook.most_worth_finding_out(tried),
        "population": bundle.population,
        "warnings": patient.warnings_by_patient()[0] + verdict_warnings(bundle, verdict, is_fused=fused is not None),
    }


def _steps(patient: Triage, known: set[Role | None]) -> list[Step]:
    """The start, then each kind of evidence that the patient has."""
    bundle = patient.bundle
    after = reported(sigmoid(np.concatenate(list(patient.steps.values())).cumsum())).tolist()
    steps: list[Step] = []
    for evidence, probability in zip(bundle.evidence, after, strict=True):
        if evidence.roles and known.isdisjoint(evidence.roles):
            continue
        title, source = ("calcium" in known and evidence.words_with_calcium) or evidence.words
        steps.append(Step(kind=evidence.kind, step=title, source=source, probability=probability))
    return steps
