"""How many patients a model needs, by the criteria of Riley and others (BMJ 2020;368:m441)."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ..arrays import Floats, logit
from ..measures import Z, auc, log_loss
from ..schema import Cohort, Schema

_SHRINKAGE = 0.9
"""The least calibration slope to be expected in new patients."""
_OPTIMISM = 0.05
"""The most by which the apparent fit may flatter the model, as a share of a perfect fit."""
_PREVALENCE_MARGIN = 0.05
_CAUTIOUS_FIT = 0.15
"""The share of a perfect fit that the authors advise assuming where nothing better is known."""
_ENOUGH_TO_MEASURE = 100
"""Patients with each outcome: the usual least for testing a model (Collins and others, Stat Med 2016;35:214)."""
_CLEARLY_WORSE = 0.05
"""In AUC."""


def describe_shortfall(cohort: Cohort, held_out: Floats) -> str | None:
    """What to say if the cohort is too small. Its held-out probabilities, or NaN, show how much its fields explain."""
    is_tested = ~np.isnan(held_out)
    loss = log_loss(logit(held_out[is_tested]), cohort.outcomes[is_tested]) / is_tested.sum()
    r_squared = _cox_snell(cohort.prevalence, loss)
    r_squared = max(r_squared, _CAUTIOUS_FIT * _cox_snell(cohort.prevalence, 0))
    needed = patients_needed(_parameters(cohort.schema), cohort.prevalence, r_squared)
    people = _people(cohort)
    if people >= needed:
        return None
    fields = "1 field" if len(cohort.schema.fields) == 1 else f"{len(cohort.schema.fields)} fields"
    return (
        f"The cohort is too small for {fields}: it has {people:,} patients, and Riley's rule (BMJ 2020;368:m441) "
        f"needs {needed:,}, about {math.ceil(needed * cohort.prevalence):,} of them with the outcome. "
        "Its probabilities may not hold in new patients."
    )


def advise_on_size(cohort: Cohort, held_out: Floats, rivals: Mapping[str, Floats]) -> Iterator[str]:
    """What to say of a cohort's size. For a taught model, `rivals` has `prior` and `untaught` in `held_out`'s form.

    Riley's rule is for a model that learns every weight from its patients, so with a prior it holds only if that fails.
    What no prior can do is to show, on few patients, how good the model is and how common the outcome.
    """
    shortfall = describe_shortfall(cohort, held_out)
    if not rivals:
        yield from filter(None, [shortfall])
        return
    is_tested = ~np.isnan(held_out)
    prior, untaught = (auc(cohort.outcomes[is_tested], rivals[name][is_tested]) for name in ("prior", "untaught"))
    if shortfall and prior <= max(0.5, untaught - _CLEARLY_WORSE):
        yield f"The prior alone ranked these patients poorly, so it does not make up for their number. {shortfall}"
    people = _people(cohort)
    needed = math.ceil(_ENOUGH_TO_MEASURE / min(cohort.prevalence, 1 - cohort.prevalence))
    if people < needed:
        margin = Z * math.sqrt(cohort.prevalence * (1 - cohort.prevalence) / people)
        yield (
            f"A prior lets {people:,} patients train a model, but they are too few to measure it closely. Its held-out "
            f"figures and its verdicts are rough, and so is its average risk: {cohort.prevalence:.0%}, give or take "
            f"{100 * margin:.0f} points. Measuring it takes {_ENOUGH_TO_MEASURE} patients with each outcome, "
            f"which is about {needed:,} in all."
        )


def patients_needed(parameters: int, prevalence: float, r_squared: float) -> int:
    """The most that any of the three criteria asks for, given the model's Cox-Snell R²."""

    def for_shrinkage(shrinkage: float) -> float:
        return parameters / ((shrinkage - 1) * math.log(1 - r_squared / shrinkage))

    for_optimism = for_shrinkage(r_squared / (r_squared + _OPTIMISM * _cox_snell(prevalence, 0)))
    for_prevalence = (Z / _PREVALENCE_MARGIN) ** 2 * prevalence * (1 - prevalence)
    return math.ceil(max(for_shrinkage(_SHRINKAGE), for_optimism, for_prevalence))


def _cox_snell(prevalence: float, mean_log_loss: float) -> float:
    loss_knowing_nothing = -prevalence * math.log(prevalence) - (1 - prevalence) * math.log(1 - prevalence)
    return 1 - math.exp(2 * (mean_log_loss - loss_knowing_nothing))


def _people(cohort: Cohort) -> int:
    return len(cohort) if cohort.groups is None else len(np.unique(cohort.groups))


def _parameters(schema: Schema) -> int:
    """One for a number or a yes or no, and one for each level of a category but the first."""
    return sum(max(1, len(field.levels) - 1) for field in schema.fields)
