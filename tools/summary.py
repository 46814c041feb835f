"""A result in a few sentences that a clinician could paste into a letter."""

from collections.abc import Sequence

from ..models.guidelines import CATEGORY_EDGES
from ..models.wording import joined
from .triage import Triage


def percent(probability: float) -> str:
    """Never 0% or 100%, and with a decimal where rounding would seem to cross the edge of a category."""
    if probability < 0.01:
        return "under 1%"
    if probability > 0.99:
        return "over 99%"
    rounded = round(probability, 2)
    crosses_an_edge = rounded in CATEGORY_EDGES and probability > rounded
    return f"{probability:.1%}" if crosses_an_edge else f"{probability:.0%}"


def summarise(patient: Triage, duke_score: float | None, about_judgement: Sequence[str]) -> str:
    """For the one patient of a triage: any alerts, the number, what it rests on, and what to do."""
    bundle = patient.bundle
    plan = patient.plan(0)
    estimate = (
        f"The estimated probability that {bundle.schema.outcome.meaning} is {percent(patient.probabilities.item())}"
    )
    category = patient.category(0)
    if category and not patient.is_low_but_not_reassuring(0):
        estimate += f" ({category.replace('_', ' ')})"
    if bundle.prevalence is not None:
        estimate += f", at a prevalence of {100 * bundle.prevalence:g}%"
    sentences = [f"{estimate}.", *about_judgement]
    if patient.verdict(0) == "unlikely" or patient.is_low_but_not_reassuring(0):
        sentences.append("This does not rule disease out.")
    if plan is None:
        return " ".join([*patient.warnings_by_patient()[0], *sentences])
    if plan.findings:
        sentences.append(f"The findings include {joined(list(plan.findings))}.")
    if duke_score is not None:
        sentences.append(f"The Duke treadmill score is {duke_score:g}.")
    first_steps = plan.tests[:2] if plan.tests[0].test == "specialist_review" else plan.tests[:1]
    advice = [step.text for step in first_steps]
    return " ".join([*plan.alerts, *sentences, *plan.warnings, *advice, *plan.also_consider])
