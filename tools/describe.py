"""The describe_model tool."""

from ..models.arrays import reported
from ..models.bundle import Bundle, HeldOut, Rival, Site, VerdictRecord
from ..models.record import Record
from ..models.schema import Setting
from ..models.scoring import Cuts

INTENDED_USE = "For research and decision support. Not a medical device."

_METHODS: dict[Setting, str] = {
    "clinic": "The ESC 2024 guideline's RF-CL or CACS-CL is the start. The ensemble adds what the measurements, ECG "
    "and exercise test say, and imaging multiplies the odds by published likelihood ratios.",
    "angiography": "The ensemble is the start. Risk factors and calcium add the CAD Consortium's weights, and imaging "
    "multiplies the odds by published likelihood ratios.",
}


class ModelCard(Record):
    name: str
    predicts: str
    population: str
    setting: Setting | None
    method: str
    data: str
    patients: int
    prevalence: float
    ensemble: str
    members: dict[str, float | None]
    """Each member's share of the answer; null under a second-level model."""
    training_ranges: dict[str, list[float]]
    held_out: tuple[HeldOut, ...]
    rivals: dict[str, Rival]
    """For a model that a prior taught, the same held-out figures of what it could have been."""
    cuts: Cuts
    """Those of the verdict."""
    gate_cuts: Cuts
    verdicts_by_hospital: tuple[VerdictRecord, ...]
    site: Site | None
    has_example_patients: bool
    limits: list[str]


def describe_model(bundle: Bundle) -> ModelCard:
    """The data, population, held-out figures and limits of a bundle.

    Args:
        bundle: The model, from `load_bundle`.
    """
    schema = bundle.schema
    card = bundle.card
    filler = bundle.ensemble.committee.filler
    return ModelCard(
        name=schema.name,
        predicts=f"The probability that {schema.outcome.meaning}.",
        population=schema.population,
        setting=bundle.setting,
        method=_method(bundle),
        data=schema.source,
        patients=card.patients,
        prevalence=reported(card.prevalence),
        ensemble=card.provenance.recipe,
        members=bundle.ensemble.shares,
        training_ranges={
            field.name: [low, high]
            for field, low, high in zip(schema.learnt.fields, filler.low.tolist(), filler.high.tolist(), strict=True)
            if field.is_numeric
        },
        held_out=card.held_out,
        rivals=card.rivals,
        cuts=bundle.cuts,
        gate_cuts=bundle.gate_cuts,
        verdicts_by_hospital=card.verdicts,
        site=card.site,
        has_example_patients=bundle.cases is not None,
        limits=[INTENDED_USE, *schema.limits, *card.limits, *_guideline_limits(bundle)],
    )


def _method(bundle: Bundle) -> str:
    method = _METHODS[bundle.setting] if bundle.setting else "The ensemble's calibrated vote."
    return f"{method} It is updated for one site." if bundle.site else method


def _guideline_limits(bundle: Bundle) -> list[str]:
    if not bundle.offers_settings:
        return []
    return [
        "held_out and verdicts_by_hospital were measured on the UCI patients in the angiography setting. "
        "They do not describe a clinic, or a fused probability.",
        "Multiplying tests assumes that they are independent given disease. Each part of the clinic method is "
        "published or tested, but no clinic cohort has tested the whole.",
        "The probability is of narrowing confirmed at invasive angiography. CT alone finds more. In a clinic, "
        "published models reach an AUC of about 0.76.",
        "The advice was checked against transcriptions and abstracts of the guidelines, and by no cardiologist.",
    ]
