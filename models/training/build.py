"""The one place where a bundle is built, whether to be served or to stand for it in a fold."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib import metadata
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, logit
from ..bundle import Bundle, Card, Provenance, Reference, SparseCorrection, choose_cuts
from ..bundle.tally import Tally
from ..errors import InputError
from ..progress import Progress, silent
from ..schema import Cohort
from ..scoring import Cuts, Ensemble, attribute, field_span, rescale
from ..version import VERSION
from .ensemble import Recipe, fit_ensemble, inner_folds
from .teaching import prior_alone, teach

RIVALS = ("prior", "untaught")
_NEGLIGIBLE_SHIFT = 0.01
"""In log-odds."""
_RANKED_PATIENTS = 2048
_BACKGROUND_ROWS = 64
_TYPICAL_VALUES = 9
_EXPLAINED_PATIENTS = 16
_MANY_FIELDS = 25
"""From this many, the fields' importances are worked out from fewer orders."""
_LEAST_IMPORTANCE = 1e-3
_LIBRARIES = {
    "numpy": "numpy",
    "scikit-learn": "sklearn",
    "xgboost": "xgboost",
    "xgboost-cpu": "xgboost",
    "lightgbm": "lightgbm",
    "catboost": "catboost",
}
"""The distributions that a card records, each with the name of its module."""


class Built(NamedTuple):
    bundle: Bundle
    inner: Floats
    """Each patient's probability from members that did not see them; NaN if never held out."""
    untaught: Bundle | None
    """If a prior taught the bundle, what the same patients give without it, at the sample's prevalence."""


def fit_bundle(cohort: Cohort, recipe: Recipe, seed: int = 0, *, keep_patients: bool = True) -> Bundle:
    """A working bundle with no held-out figures. Its cuts come from the ensemble's own inner folds."""
    return build_bundle(cohort, recipe, seed, keep_patients=keep_patients).bundle


def compare_teaching(training: Cohort, rows: Floats, recipe: Recipe, seed: int = 0) -> dict[str, Floats]:
    """From one fit, the probabilities of `prior`, `untaught` and `taught` for other patients' rows.

    A recipe with no prior gives `untaught` alone.
    """
    built = build_bundle(training, recipe, seed, keep_patients=True)
    fitted = rescale(built.bundle.unrounded(rows), built.bundle.card.prevalence, training.prevalence)
    return {**rivals_of(built, training, rows), "taught" if recipe.prior else "untaught": fitted}


def rivals_of(built: Built, training: Cohort, rows: Floats) -> dict[str, Floats]:
    """What a taught bundle is compared with: the probabilities of its prior alone, and of the untaught ensemble."""
    prior = built.bundle.card.provenance.prior
    if prior is None or built.untaught is None or not len(rows):
        return {}
    return {"prior": prior_alone(prior, training, rows), "untaught": built.untaught.unrounded(rows)}


def build_bundle(
    cohort: Cohort, recipe: Recipe, seed: int, *, keep_patients: bool, progress: Progress = silent
) -> Built:
    """The bundle and its inner probabilities answer for the schema's prevalence, if it gives one."""
    if recipe.holds_patients and not keep_patients:
        raise InputError(
            f"The members of {recipe.name} store patients' rows. Choose another ensemble, or keep examples."
        )
    untaught, inner = fit_ensemble(cohort, recipe, seed, progress)
    ensemble = untaught
    limits: list[str] = []
    if recipe.prior:
        ensemble, inner = teach(untaught, inner, cohort, inner_folds(cohort, recipe, seed), recipe.prior)
        limits.append(f"It was taught by a prior. {recipe.prior.credit}")
    reference = _summarise(cohort, ensemble, seed)
    if not keep_patients:
        reference = reference.without_patients()
    prevalence = _prevalence_to_answer_for(cohort)
    if prevalence != cohort.prevalence:
        line = ensemble.calibration
        ensemble = replace(ensemble, calibration=replace(line, intercept=line.intercept + _shift(cohort, prevalence)))
        inner = rescale(inner, cohort.prevalence, prevalence)
        limits.append(
            f"It answers for a prevalence of {prevalence:.1%}, but was trained on a sample with "
            f"{cohort.prevalence:.1%}. Its held-out figures and example patients describe that sample."
        )
    provenance = Provenance(
        recipe=recipe.name,
        seed=seed,
        data_sha256=cohort.fingerprint(),
        versions=library_versions(),
        prior=recipe.prior,
        tally=None if keep_patients else Tally.of(cohort.rows),
    )
    cuts, gate_cuts = cuts_from(cohort, inner)
    card = Card(
        patients=len(cohort),
        prevalence=prevalence,
        cuts=cuts,
        gate_cuts=gate_cuts,
        limits=tuple(limits),
        sparse_correction=_sparse_correction(cohort, ensemble, prevalence),
        provenance=provenance,
    )
    bundle = Bundle(cohort.schema, ensemble, reference, card, cohort if keep_patients else None)
    if not recipe.prior:
        return Built(bundle, inner, None)
    correction = _sparse_correction(cohort, untaught, cohort.prevalence)
    untaught_card = card.model_copy(update={"prevalence": cohort.prevalence, "sparse_correction": correction})
    return Built(bundle, inner, replace(bundle, ensemble=untaught, card=untaught_card))


def cuts_from(cohort: Cohort, held_out: Floats) -> tuple[Cuts, Cuts]:
    """The verdict's cuts and the gate's, from each patient's held-out probability as it would be served, or NaN."""
    is_tested = ~np.isnan(held_out)
    healthy_weight = math.exp(-_shift(cohort, _prevalence_to_answer_for(cohort)))
    choose = partial(choose_cuts, cohort.take(is_tested), held_out[is_tested], healthy_weight)
    return choose(), choose(within_subgroups=False)


def installed_versions(distributions: Iterable[str]) -> dict[str, str]:
    versions: dict[str, str] = {}
    for distribution in distributions:
        with suppress(metadata.PackageNotFoundError):
            versions[distribution] = metadata.version(distribution)
    return versions


@cache
def library_versions() -> dict[str, str]:
    by_module = {_LIBRARIES[name]: version for name, version in installed_versions(_LIBRARIES).items()}
    return {**by_module, "heartfuse": VERSION}


def _prevalence_to_answer_for(cohort: Cohort) -> float:
    stated = cohort.schema.prevalence
    if stated is None or abs(_shift(cohort, stated)) < _NEGLIGIBLE_SHIFT:
        return cohort.prevalence
    return stated


def _shift(cohort: Cohort, prevalence: float) -> float:
    """The log-odds that lead from the cohort's prevalence to this one."""
    return float(logit(prevalence) - logit(cohort.prevalence))


def _sparse_correction(cohort: Cohort, ensemble: Ensemble, prevalence: float) -> SparseCorrection | None:
    """It starts halfway from the training patients' own share of gaps to knowing nothing."""
    if cohort.schema.has_required_field:
        return None
    blank = np.full((1, len(cohort.schema.fields)), np.nan)
    return SparseCorrection(
        from_share=(1 + np.isnan(cohort.rows).mean()) / 2,
        log_odds=logit(prevalence) - ensemble.log_odds(ensemble.committee.predict(blank)).item(),
    )


def _summarise(cohort: Cohort, ensemble: Ensemble, seed: int) -> Reference:
    """The training patients in summary, for explanations, unknown fields and retrieval."""
    filler = ensemble.committee.filler
    # Evenly spaced in risk, so that the baseline is close to the cohort's mean.
    sample = np.random.default_rng(seed).permutation(len(cohort))[:_RANKED_PATIENTS]
    by_risk = sample[np.argsort(ensemble.predict(cohort.rows[sample]), kind="stable")]
    background = filler.fill(cohort.rows[_evenly_spaced(by_risk, _BACKGROUND_ROWS)])

    explained = filler.fill(cohort.rows[_evenly_spaced(by_risk, _EXPLAINED_PATIENTS)])
    small_background = _evenly_spaced(background, _EXPLAINED_PATIENTS)
    is_quick = ensemble.committee.is_quick and len(cohort.schema.fields) < _MANY_FIELDS
    effects = [attribute(ensemble.predict, small_background, row, is_quick=is_quick).effects for row in explained]
    importance = np.abs(effects).mean(axis=0) + _LEAST_IMPORTANCE

    known = [_known(values, fallback) for values, fallback in zip(cohort.rows.T, filler.low, strict=True)]
    typical = np.column_stack([_evenly_spaced(np.sort(values), _TYPICAL_VALUES) for values in known])
    spans = [field_span(field, values) for field, values in zip(cohort.schema.fields, known, strict=True)]
    return Reference(np.ascontiguousarray(background), typical, np.array(spans), importance / importance.sum())


def _known(values: Floats, fallback: float) -> Floats:
    known = values[~np.isnan(values)]
    return known if len(known) else np.array([fallback])


def _evenly_spaced(ordered: np.ndarray, count: int) -> np.ndarray:
    return ordered[((np.arange(count) + 0.5) / count * len(ordered)).astype(int)]
