"""Patients from outside a model's training: that they are new to it, and the folds in which they test it."""

from dataclasses import replace

import numpy as np

from ...models.arrays import Bools
from ...models.bundle import SITE_FOLDS, Bundle, fit_site, site_folds
from ...models.data import Intake, shared_patients
from ...models.errors import InputError
from ...models.schema import Cohort
from ...models.training import inseparable
from .folds import NEVER_TESTED, FoldScores, cuts_of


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
            self.bundles = [fit_site(bundle, test.take(folds != fold)) for fold in range(SITE_FOLDS)]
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


def check_patients_are_new(intake: Intake, bundle: Bundle, training: Cohort | None) -> list[str]:
    """Refuses a table that holds training patients. Where that cannot be fully checked, a note says so."""
    fix = "Take them out." if bundle.site else "Take them out, or give the table as `data=` to cross-validate on it."
    if training is not None:
        _refuse_shared(intake, shared_patients(intake, training), "trained", fix)
        return []
    is_training_table = intake.cohort.fingerprint() == bundle.card.provenance.data_sha256
    _refuse_shared(intake, np.full(len(intake.cohort), is_training_table), "trained", fix)
    return [
        "The model was made without its patients, so it is known only that this is not its whole training table. To "
        "check each patient, give that table as `data=`."
    ]


def check_site_is_new(intake: Intake, bundle: Bundle) -> list[str]:
    """The same for the patients of a site update, where the table is not theirs alone."""
    if bundle.cases is not None:
        fix = "Take them out, or give the table as `data=` to fit the update again in folds."
        _refuse_shared(intake, shared_patients(intake, bundle.cases), "calibrated", fix)
        return []
    return [
        "This is not the table that the model was calibrated on. The model keeps nothing that identifies those "
        "patients, so make sure that none of them is here; if some are, give the table as `data=`."
    ]


def _refuse_shared(intake: Intake, is_shared: Bools, fitted: str, fix: str) -> None:
    if is_shared.any():
        raise InputError(
            f"{is_shared.sum():,} of the {len(is_shared):,} patients in {intake.table.name} are among those that the "
            f"model was {fitted} on (the first is on {intake.table.place(int(is_shared.argmax()))}), so it is no "
            f"outside test. {fix}"
        )
