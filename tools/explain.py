"""The explain_features tool."""

from typing import Annotated

import numpy as np

from ..models.arrays import Floats, reported
from ..models.bundle import Bundle
from ..models.record import Record
from ..models.schema import Patient, Setting, Value
from ..models.scoring import attribute
from .caveats import Caveated, unknown_fields
from .score import in_words
from .triage import warnings_for


class Contribution(Record):
    field: str
    value: Value
    effect: float


Contributions = Annotated[list[Contribution], in_words("array", "Largest first. Each has field, value and effect")]


class Explanation(Caveated):
    probability: float
    setting: Setting | None
    baseline: float
    """The mean probability of training patients in this setting, given only the fields known for this one."""
    contributions: Contributions
    unknown: Annotated[list[str], in_words("array", "The names of the fields that were left out")]


def explain_features(
    bundle: Bundle, patient: Patient, prevalence: float | None = None, *, setting: Setting | None = None
) -> Explanation:
    """Each known field's Shapley effect, largest first. They add up from the baseline to the probability.

    Args:
        bundle: The model, from `load_bundle`.
        patient: Field names with their values. Leave out whatever is not known.
        prevalence: The share with disease where the patient is seen, to rescale the probability to.
        setting: "clinic" or "angiography". None keeps the bundle's own.
    """
    row = bundle.schema.encode(patient)
    bundle = bundle.answering_for(setting, prevalence)
    baseline, contributions, probability = contributions_to(bundle, row)
    return Explanation(
        probability=probability,
        setting=bundle.setting,
        baseline=baseline,
        contributions=contributions,
        unknown=unknown_fields(bundle, row),
        population=bundle.population,
        warnings=warnings_for(bundle, row),
    )


def contributions_to(bundle: Bundle, row: Floats) -> tuple[float, list[Contribution], float]:
    """The baseline, the effects, and the served probability that they lead to."""
    background = bundle.schema.widen(bundle.reference.background)
    attribution = attribute(bundle.unrounded, background, row, is_quick=bundle.ensemble.committee.is_quick)
    baseline = reported(attribution.baseline)
    probability = reported(attribution.probability)
    effects = reported(attribution.effects)
    effects[np.abs(effects).argmax()] += probability - baseline - effects.sum()  # so that rounding keeps the sum
    contributions = [
        Contribution(field=name, value=value, effect=effect)
        for (name, value), effect in zip(bundle.schema.decode(row).items(), reported(effects).tolist(), strict=True)
        if value is not None
    ]
    contributions.sort(key=lambda contribution: -abs(contribution.effect))
    return baseline, contributions, probability
