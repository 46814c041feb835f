"""From a cohort to a bundle whose card says how it fared on held-out patients."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from ..arrays import Floats, Ints, reported
from ..bundle import Bundle, HeldOut, Rival, held_out_figures, record_verdicts
from ..measures import Difference, Predicted, paired_difference
from ..progress import Progress, silent
from ..schema import Cohort, Schema
from ..scoring import GUIDELINE_CUTS, rescale
from ..splits import LARGE_COHORT, Splitter, inseparable, leave_one_site_out, usual_folds
from .build import cuts_from
from .ensemble import Recipe
from .folds import FittedFold, FoldCache, fit_splits, pooled_rivals
from .sample_size import advise_on_size

_FINAL_MODEL = Splitter("none")
_SITES_TO_LEAVE_OUT = range(3, 13)
_FEWEST_OF_EACH_OUTCOME = 15


def train_bundle(
    cohort: Cohort,
    recipe: Recipe,
    seed: int = 0,
    *,
    keep_patients: bool = True,
    cache: Path | None = None,
    served_as: Schema | None = None,
    progress: Progress = silent,
) -> Bundle:
    """The held-out figures come from repeating the whole fit in every fold, and the strictest split sets the cuts.

    The folds are left in the folder `cache` for an evaluation to use, unless the patients may not be kept.
    `served_as` is the cohort's schema with a guideline and its fields, which only the embedded model has.
    """
    splitters = _splitters(cohort, recipe)
    caches: dict[Splitter, FoldCache | None] = dict.fromkeys([_FINAL_MODEL, *splitters])
    if cache and keep_patients:
        caches |= {
            splitter: FoldCache(cache, cohort, splitter, recipe.name, seed, recipe.prior) for splitter in splitters
        }
    fitted = fit_splits(cohort, caches, recipe, seed, keep_patients=keep_patients, progress=progress)
    bundle = fitted[_FINAL_MODEL][0].bundle
    held_out = [_pooled(cohort, fitted[splitter]) for splitter in splitters]
    people = inseparable(cohort)

    by_strictest_split: Floats = held_out[-1][0]
    strictest = reported(rescale(by_strictest_split, cohort.prevalence, bundle.card.prevalence))
    is_tested = ~np.isnan(strictest)
    cuts, gate_cuts = cuts_from(cohort, strictest)
    figures = [
        _figures(cohort, people, splitter, by_view) for splitter, by_view in zip(splitters, held_out, strict=True)
    ]
    rivals = pooled_rivals(cohort, fitted[splitters[0]])
    limits = (*bundle.card.limits, *advise_on_size(cohort, held_out[0][0], rivals))
    verdict_cuts = GUIDELINE_CUTS if served_as else cuts
    findings = {
        "cuts": verdict_cuts,
        "gate_cuts": gate_cuts,
        "held_out": tuple(chain.from_iterable(figures)),
        "verdicts": record_verdicts(cohort.take(is_tested), strictest[is_tested], verdict_cuts),
        "limits": limits,
        "rivals": {name: _rival(cohort, people, splitters[0], held_out[0][0], rivals[name]) for name in rivals},
    }
    card = bundle.card.model_copy(update=findings)
    return replace(bundle, schema=served_as or cohort.schema, card=card, cases=cohort if keep_patients else None)


def _splitters(cohort: Cohort, recipe: Recipe) -> list[Splitter]:
    """The splits that the card reports, the strictest last. One hold-out is steady only in a large cohort."""
    is_slow = recipe.inner_folds == 1 and len(cohort) >= LARGE_COHORT
    splitters = [Splitter("hold-out") if is_slow else usual_folds(cohort)]
    if _can_leave_out_sites(cohort):
        splitters.append(Splitter("hospital"))
    return splitters


def _can_leave_out_sites(cohort: Cohort) -> bool:
    if cohort.sites is None or len(np.unique(cohort.sites)) not in _SITES_TO_LEAVE_OUT:
        return False
    rarest = min(np.bincount(cohort.outcomes[fold.train], minlength=2).min() for fold in leave_one_site_out(cohort))
    return rarest >= _FEWEST_OF_EACH_OUTCOME


def _pooled(cohort: Cohort, folds: list[FittedFold]) -> Floats:
    """Each patient's held-out probability, or NaN: a row as they are, and one without each test."""
    by_view = np.full((1 + len(cohort.schema.panels), len(cohort)), np.nan)
    for fitted in folds:
        by_view[:, fitted.fold.test] = reported(fitted.tested)
    return by_view


def _figures(cohort: Cohort, people: Ints, splitter: Splitter, by_view: Floats) -> list[HeldOut]:
    is_tested = ~np.isnan(by_view[0])
    names = [splitter.name, *(f"{splitter.name}, without the {panel}" for panel in cohort.schema.panels)]
    return [
        held_out_figures(name, cohort.outcomes[is_tested], probabilities[is_tested], people[is_tested])
        for name, probabilities in zip(names, by_view, strict=True)
    ]


def _rival(cohort: Cohort, people: Ints, splitter: Splitter, taught: Floats, rival: Floats) -> Rival:
    is_tested = ~np.isnan(taught)
    outcomes = cohort.outcomes[is_tested]
    pair = [Predicted(outcomes, each[is_tested], people=people[is_tested]) for each in (taught, rival)]
    return Rival(
        held_out=held_out_figures(splitter.name, outcomes, rival[is_tested], people[is_tested]),
        auc_difference=_as_stored(paired_difference("auc", *pair)),
        brier_difference=_as_stored(paired_difference("brier", *pair)),
    )


def _as_stored(difference: Difference) -> Difference:
    """Rounded, so that a card is the same before and after it is saved."""
    return Difference.model_validate(difference.model_dump())
