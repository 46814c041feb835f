"""The folds in which patients from outside a model's training test it."""

from dataclasses import replace

import numpy as np

from ...models.bundle import SITE_FOLDS, Bundle, choose_cuts, fit_site, site_folds
from ...models.schema import Cohort
from ...models.splits import inseparable
from .scores import NEVER_TESTED, FoldScores, cuts_of


class OutsideFolds:
    """The cohort is the test patients, and after them those that the model was trained on, who serve as examples.

    There is one fold, the model as it is, unless its site update is to be fitted again in several.
    """

    def __init__(self, bundle: Bundle, test: Cohort, training: Cohort | None, *, refits_site: bool) -> None:
        if training is None:
            training = test.take(np.empty(0, int))
        self.cohort = Cohort(
            test.schema,
            np.vstack([test.rows, test.schema.widen(training.rows)]),
            np.concatenate([test.outcomes, training.outcomes]),
            None if test.sites is None else np.concatenate([test.sites, np.full(len(training), "")]),
        )
        units = inseparable(test)
        if refits_site:
            folds = site_folds(test)
            self.bundles = [_updated_for(bundle, test.take(folds != fold)) for fold in range(SITE_FOLDS)]
        else:
            folds = np.zeros(len(test), int)
            self.bundles = [replace(bundle, cases=None)]
        ensemble = np.concatenate([bundle.ensemble_probability(test.rows), np.full(len(training), np.nan)])
        fold_of = np.concatenate([folds, np.full(len(training), NEVER_TESTED)])
        self.scores = FoldScores(
            units=np.concatenate([units, len(test) + np.arange(len(training))]),
            fold_of=fold_of,
            training=np.tile(fold_of == NEVER_TESTED, (len(self.bundles), 1)),
            ensemble=ensemble,
            # The ensemble saw none of them, so each may help to fit the weights of every fold but its own.
            inner=np.array([np.where(fold_of == fold, np.nan, ensemble) for fold in range(len(self.bundles))]),
            cuts=cuts_of(self.bundles),
        )


def is_calibrated_on(bundle: Bundle, cohort: Cohort) -> bool:
    """Whether these are the patients of the bundle's site update, in any order: only they give the same update."""
    if bundle.site is None or bundle.site.patients != len(cohort) or not 0 < cohort.prevalence < 1:
        return False
    again = fit_site(bundle, cohort).site
    assert again
    return np.allclose([again.slope, again.intercept], [bundle.site.slope, bundle.site.intercept], atol=1e-3)


def _updated_for(bundle: Bundle, patients: Cohort) -> Bundle:
    """A fold's model. Its update and its cuts come from these patients, and its card tells nothing of any other."""
    updated = fit_site(bundle, patients)
    cuts = choose_cuts(patients, updated.predict(patients.rows))
    findings = {"cuts": cuts, "gate_cuts": None, "held_out": (), "verdicts": ()}
    return replace(updated, card=updated.card.model_copy(update=findings))
