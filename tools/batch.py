"""The score_patients tool."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from ..models.arrays import Floats
from ..models.bundle import Bundle
from ..models.errors import InputError
from ..models.guidelines import Category, Urgency
from ..models.record import Record
from ..models.schema import Setting
from ..models.scoring import FusionRule, Verdict
from ..models.wording import joined
from .caveats import Caveated, verdict_warnings
from .judgement import (
    DEFAULT_RULE,
    LLM_PROBABILITY,
    LLM_PROBABILITY_FROM_FIELDS,
    OTHER_FINDINGS,
    SecondOpinion,
)
from .score import Summarised, in_words
from .triage import Triage, ranks, triage_judged

MAX_PATIENTS = 200
"""The answer for this many still fits the smallest result limit of the desktop clients."""
PATIENT_ID = "id"

_JUDGEMENT_NAMES = (LLM_PROBABILITY.name, LLM_PROBABILITY_FROM_FIELDS.name, OTHER_FINDINGS)
_LONGEST_ID = 100
_MOST_NAMED = 10


class ScoredPatient(Record):
    id: str | int | None
    rank: int
    """1 for the patient to see first."""
    probability: float
    category: Category | None
    verdict: Verdict | None
    next_test: str | None
    ensemble_probability: float
    unknown: list[str]
    warnings: list[str]


class FusedPatient(ScoredPatient):
    served_probability: float
    disagree: bool
    other_findings: list[str]


class RefusedPatient(Record):
    id: str | int | None
    error: str


class Scores(Caveated, Summarised):
    setting: Setting | None
    guideline: str | None
    results: Annotated[
        list[FusedPatient | ScoredPatient | RefusedPatient],
        in_words(
            "array",
            "In the order given. Each has id, and error or else rank, probability, category, verdict, next_test, "
            "ensemble_probability, unknown and warnings; with a judgement also served_probability, disagree and "
            "other_findings",
        ),
    ]
    unknown_for_all: list[str]
    """The fields that no patient has. They stand here once, and in no patient's `unknown`."""


class _AcceptedPatient(NamedTuple):
    id: str | int | None
    row: Floats
    judgement: SecondOpinion | None


def score_patients(
    bundle: Bundle,
    patients: Sequence[object],
    prevalence: float | None = None,
    *,
    setting: Setting | None = None,
    guideline: str | None = None,
    rule: FusionRule = DEFAULT_RULE,
) -> Scores:
    """Each patient's result, rank and next test, or an error. A bad patient stops no other.

    Args:
        bundle: The model, from `load_bundle`.
        patients: Up to 200, each with its fields. One may also have an `id`, and a judgement as in `fuse_judgement`.
        prevalence: The share with disease where the patients are seen, to rescale the probabilities to.
        setting: "clinic" or "angiography". None keeps the bundle's own.
        guideline: Whose advice to give: "esc", "aha" or "nice". None keeps the bundle's own, at first "esc".
        rule: The weights with which any judgement is fused.
    """
    if hasattr(patients, "columns"):
        raise InputError("score_patients takes a list of patients. For a data frame, use score_table.")
    if not 0 < len(patients) <= MAX_PATIENTS:
        raise InputError(
            f"patients must hold 1 to {MAX_PATIENTS} patients, not {len(patients)}. "
            "For more, make several calls, or score a table with `heartfuse score` or score_table."
        )
    bundle = bundle.answering_for(setting, prevalence, guideline)
    fields = bundle.schema.fields
    encoded = [_encode(bundle, patient) for patient in patients]
    accepted = [each for each in encoded if isinstance(each, _AcceptedPatient)]
    rows = np.array([each.row for each in accepted]).reshape(-1, len(fields))
    unknown_for_all = [field.name for field, values in zip(fields, rows.T, strict=True) if np.isnan(values).all()]
    numbers = [(said.from_everything, said.pooled) if said else (np.nan, np.nan) for _, _, said in accepted]
    final, pooled = np.array(numbers).reshape(-1, 2).T
    assessed, disagreements = triage_judged(bundle, rows, final, pooled, rule)
    scored = _results(assessed, accepted, disagreements.tolist(), unknown_for_all)

    warnings: list[str] = []
    for each in {(each.verdict, type(each)): each for each in scored}.values():
        warnings += verdict_warnings(bundle, each.verdict, is_fused=isinstance(each, FusedPatient))
    if refused := len(patients) - len(accepted):
        warnings.append(f"{refused} of {len(patients)} patients could not be scored: see their errors.")
    in_order = iter(scored)
    places = [place for place, each in enumerate(encoded, 1) if isinstance(each, _AcceptedPatient)]
    return Scores(
        summary=_summary(assessed, scored, places, len(patients)),
        setting=bundle.setting,
        guideline=bundle.guideline.name if bundle.guideline else None,
        results=[each if isinstance(each, RefusedPatient) else next(in_order) for each in encoded],
        unknown_for_all=unknown_for_all,
        population=bundle.population,
        warnings=list(dict.fromkeys(warnings)),
    )


def _encode(bundle: Bundle, patient: object) -> _AcceptedPatient | RefusedPatient:
    if not isinstance(patient, Mapping):
        return RefusedPatient(id=None, error="A patient must be an object of field names and values.")
    values = dict(patient)
    # A user's model may have a field of one of these names, and then it is that field.
    names = [name for name in (PATIENT_ID, *_JUDGEMENT_NAMES) if name not in bundle.schema.names]
    beside = {name: values.pop(name, None) for name in names}
    patient_id = None
    try:
        patient_id = _read_id(beside.get(PATIENT_ID))
        row = bundle.schema.encode(values, other_names=names)
        llm, from_fields, findings = (beside.get(name) for name in _JUDGEMENT_NAMES)
        has_judgement = llm is not None or from_fields is not None or bool(findings)
        return _AcceptedPatient(
            patient_id, row, SecondOpinion.read(llm, from_fields, findings) if has_judgement else None
        )
    except InputError as error:
        return RefusedPatient(id=patient_id, error=str(error))


def _read_id(raw: object) -> str | int | None:
    if isinstance(raw, int | np.integer) and not isinstance(raw, bool):
        return int(raw)
    if isinstance(raw, float) and raw.is_integer():  # as a data frame's row has it
        return int(raw)
    if raw is None or str(raw) in ("", "nan"):
        return None
    if isinstance(raw, str) and len(raw) <= _LONGEST_ID:
        return raw
    raise InputError(f"id must be a whole number or up to {_LONGEST_ID} characters, not {reprlib.repr(raw)}.")


def _results(
    assessed: Triage, patients: list[_AcceptedPatient], disagreements: list[bool], unknown_for_all: list[str]
) -> list[ScoredPatient]:
    named = [(column, name) for column, name in enumerate(assessed.bundle.schema.names) if name not in unknown_for_all]
    columns = {
        "rank": ranks(assessed.priorities).tolist(),
        "probability": assessed.probabilities.tolist(),
        "ensemble_probability": assessed.ensemble_probabilities.tolist(),
        "unknown": [[name for column, name in named if gaps[column]] for gaps in np.isnan(assessed.rows).tolist()],
        "warnings": assessed.warnings_by_patient(),
    }
    results: list[ScoredPatient] = []
    for at, (patient_id, _, judgement) in enumerate(patients):
        plan = assessed.plan(at)
        parts: dict[str, Any] = {name: values[at] for name, values in columns.items()}
        parts |= {"id": patient_id, "category": assessed.category(at), "verdict": assessed.verdict(at)}
        parts["next_test"] = plan.tests[0].test if plan else None
        if judgement is None:
            results.append(ScoredPatient(**parts))
        else:
            parts |= {"served_probability": float(assessed.served[at]), OTHER_FINDINGS: judgement.other_findings}
            results.append(FusedPatient(**parts, disagree=disagreements[at]))
    return results


def _summary(assessed: Triage, scored: list[ScoredPatient], places: list[int], count: int) -> str:
    """Who must be seen first, then what the numbers are. A patient without an id is named by place."""
    pressing = sorted(
        (each.rank, f"patient {place}" if each.id is None else str(each.id))
        for at, (each, place) in enumerate(zip(scored, places, strict=True))
        if (plan := assessed.plan(at)) and plan.urgency >= Urgency.PRESSING
    )
    sentences: list[str] = []
    if pressing:
        names = [name for _, name in pressing[:_MOST_NAMED]]
        more = [f"{len(pressing) - _MOST_NAMED} more"] if len(pressing) > _MOST_NAMED else []
        sentences.append(f"See first, for a high-risk finding or a grave caution: {joined(names + more)}.")
    meaning = assessed.bundle.schema.outcome.meaning
    return " ".join([*sentences, f"Scored {len(scored)} of {count}, for the probability that {meaning}."])
