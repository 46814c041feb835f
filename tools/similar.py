"""The find_similar_cases tool."""

import math

import numpy as np
from pydantic import ConfigDict

from ..models.arrays import Floats, Ints
from ..models.bundle import Bundle
from ..models.errors import InputError
from ..models.record import Record
from ..models.schema import Cohort, Field, Patient, Setting
from ..models.scoring import field_gaps, nearest_first
from .caveats import Caveated
from .triage import warnings_for

CASE_COUNT = Field(name="k", kind="integer", label="Number of cases", description="5 if left out.", low=1, high=20)
BALANCED = Field(
    name="balanced",
    kind="boolean",
    label="Balance by outcome",
    description="True takes the nearest with each outcome in equal numbers.",
)

_DEFAULT_COUNT = 5
_NOTABLE_GAP = 0.25
"""Half a standard deviation of a number. Smaller differences are not named."""


class Case(Record):
    """A training patient. Its known fields stand beside these."""

    model_config = ConfigDict(extra="allow")

    outcome: bool
    distance: float
    """From 0, the same in every field known for the patient, to 1."""
    differs: list[str]
    """The fields in which it clearly differs from the patient, or which it lacks."""


class SimilarCases(Caveated):
    cases: list[Case]
    outcome_meaning: str
    balanced: bool


def find_similar_cases(
    bundle: Bundle,
    patient: Patient,
    k: int | None = None,
    balanced: bool | None = None,
    *,
    setting: Setting | None = None,
) -> SimilarCases:
    """The nearest example patients, nearest first. Fields count by their importance to the ensemble.

    Args:
        bundle: The model, from `load_bundle`.
        patient: Field names with their values. Leave out whatever is not known.
        k: The number of cases, from 1 to 20. None gives 5.
        balanced: Whether to take the nearest with each outcome in equal numbers.
        setting: "clinic" or "angiography", which decides the warnings. None keeps the bundle's own.
    """
    row = bundle.schema.encode(patient)
    bundle = bundle.answering_for(setting)
    asked_count = CASE_COUNT.encode(k)
    count = _DEFAULT_COUNT if math.isnan(asked_count) else int(asked_count)
    is_balanced = BALANCED.encode(balanced) == 1
    cases = bundle.cases
    if cases is None:
        raise InputError(
            "This model was made without example patients, so it has no cases to show. Go on without them."
        )
    learnt = bundle.schema.narrow(row)
    distances = _distances(bundle, cases, learnt)
    chosen = _nearest_of_each(distances, cases.outcomes, count) if is_balanced else nearest_first(distances, count)
    warnings = warnings_for(bundle, row) + _comparison_warnings(bundle, row)
    if is_balanced:
        warnings.append("These cases are balanced by outcome, so the share with disease says nothing about the risk.")
    return SimilarCases(
        cases=[_case(bundle, learnt, cases.rows[at], bool(cases.outcomes[at]), float(distances[at])) for at in chosen],
        outcome_meaning=f"true: {bundle.schema.outcome.meaning}",
        balanced=is_balanced,
        population=bundle.population if bundle.site else cases.schema.population,
        warnings=warnings,
    )


def _comparison_warnings(bundle: Bundle, row: Floats) -> list[str]:
    """The ways in which the cases' outcomes could mislead about this patient."""
    warnings: list[str] = []
    if bundle.offers_settings and bundle.setting == "clinic":
        warnings.append(
            "These outcomes are from another population: people sent to angiography in the 1980s, who had far more "
            "disease than a clinic's patients do today. They say nothing of this patient's probability."
        )
    given = bundle.schema.decode(row)
    unmatched = [field.name for field in bundle.schema.fields if not field.learnt and given[field.name] is not None]
    if unmatched:
        warnings.append(f"The cases have no record of {', '.join(unmatched)}, so they are not matched on that.")
    return warnings


def _distances(bundle: Bundle, cases: Cohort, row: Floats) -> Floats:
    known = np.flatnonzero(~np.isnan(row))
    weights = bundle.reference.importance[known]
    distances = np.zeros(len(cases))
    for column, weight in zip(known.tolist(), weights / weights.sum(), strict=True):
        distances += weight * field_gaps(row[column], cases.columns[column], bundle.reference.spans[column])
    return distances


def _nearest_of_each(distances: Floats, outcomes: Ints, count: int) -> Ints:
    sides = [np.flatnonzero(outcomes == outcome) for outcome in (0, 1)]
    candidates = np.concatenate([side[nearest_first(distances[side], (count + 1) // 2)] for side in sides])
    return candidates[nearest_first(distances[candidates], count)]


def _case(bundle: Bundle, row: Floats, other: Floats, outcome: bool, distance: float) -> Case:
    schema = bundle.schema.learnt
    notable = ~np.isnan(row) & ~(np.abs(other - row) < _NOTABLE_GAP * bundle.reference.spans)
    notable |= (np.abs(other - row) > 0) & [not field.is_numeric for field in schema.fields]
    return Case(
        outcome=outcome,
        distance=round(distance, 3),
        differs=[schema.names[column] for column in np.flatnonzero(notable)],
        **{name: value for name, value in schema.decode(other).items() if value is not None},
    )
