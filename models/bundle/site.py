"""Updates a model for one site's patients: an intercept, and a slope where their outcomes call for one."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, reported, sigmoid
from ..errors import InputError
from ..measures import auc, brier, fit_logistic, log_loss
from ..schema import SETTINGS, Cohort, Setting
from ..scoring import Calibration
from ..splits import fold_numbers, inseparable
from .bundle import Bundle
from .card import Site
from .held_out import choose_cuts, held_out_figures, record_verdicts
from .tally import Tally

FEWEST_OF_EACH_OUTCOME = 30
"""With fewer, the site's odds of disease are not known to within a factor of about two."""
SITE_FOLDS = 10
_CHI_SQUARED_95 = 3.84
_MOST_REFITS = 10


class _LogOdds(NamedTuple):
    """Patients' log-odds before imaging, which a site may rescale. Imaging's weight is published, and comes after."""

    bundle: Bundle
    rows: Floats
    before_imaging: Floats

    @classmethod
    def of(cls, bundle: Bundle, rows: Floats) -> "_LogOdds":
        return cls(bundle, rows, bundle.before_imaging(rows))

    def take(self, chosen: Ints) -> "_LogOdds":
        return _LogOdds(self.bundle, self.rows[chosen], self.before_imaging[chosen])

    def imaging(self, line: Calibration) -> Floats:
        """What imaging adds after this update."""
        if not self.bundle.schema.has_guideline:
            return np.zeros(len(self.rows))
        return self.bundle.imaging_shift(self.rows, line.slope * self.before_imaging + line.intercept)

    def updated(self, line: Calibration) -> Floats:
        return line.slope * self.before_imaging + line.intercept + self.imaging(line)


def calibrate(bundle: Bundle, cohort: Cohort, *, keep_patients: bool = False) -> Bundle:
    """The updated model. Its card has the held-out figures after the update and before it, and cuts chosen here."""
    _check_size(cohort)
    before = bundle.predict(cohort.rows)
    if auc(cohort.outcomes, before) <= 0.5:
        raise InputError(
            "The model ranks these patients no better than chance, which no calibration can mend. Check which value "
            "of the outcome means disease (`positive=`) and which column fed which field, or train a model of your own."
        )
    after = cross_fit_site(bundle, cohort)
    cuts = choose_cuts(cohort, after)
    updated = fit_site(bundle, cohort)
    assert updated.site
    cases = replace(cohort, schema=updated.schema.learnt, rows=bundle.schema.narrow(cohort.rows))
    provenance = bundle.card.provenance
    if bundle.cases is not None and bundle.site is None:  # the training patients make way for the site's
        provenance = provenance.model_copy(update={"tally": Tally.of(bundle.cases.rows)})
    people = inseparable(cohort)
    findings = {
        "cuts": cuts,
        "gate_cuts": None,
        "provenance": provenance,
        "site": updated.site.model_copy(update={"tally": Tally.of(cases.rows)}),
        "held_out": (
            held_out_figures(f"this site, updated, {SITE_FOLDS}-fold", cohort.outcomes, after, people),
            held_out_figures("this site, before the update", cohort.outcomes, before, people),
        ),
        "verdicts": record_verdicts(cohort, after, cuts),
    }
    return replace(
        updated,
        card=updated.card.model_copy(update=findings),
        # The embedded model's patients are public, and anyone else's are not.
        reference=bundle.reference if bundle.schema.has_guideline else bundle.reference.without_patients(),
        cases=cases if keep_patients else None,
    )


def better_setting(bundle: Bundle, cohort: Cohort) -> Setting | None:
    """The other setting, if its Brier score is lower on these patients."""
    if not bundle.offers_settings:
        return None
    best = min(SETTINGS, key=lambda each: brier(cohort.outcomes, bundle.answering_for(each).predict(cohort.rows)))
    return None if best == bundle.setting else best


def fit_site(bundle: Bundle, cohort: Cohort) -> Bundle:
    """The model with an update fitted to all of these patients, in place of any that it had."""
    line = _fit_line(_LogOdds.of(bundle, cohort.rows), cohort.outcomes)
    site = Site(
        slope=line.slope,
        intercept=line.intercept,
        patients=len(cohort),
        prevalence=cohort.prevalence,
        data_sha256=cohort.fingerprint(),
    )
    population = (
        f"Applies to people like the {len(cohort):,} patients of the one site that it was calibrated for, "
        f"{cohort.prevalence:.0%} of whom had {bundle.schema.outcome.label}; not to other sites or acute symptoms."
    )
    schema = bundle.schema.model_copy(update={"population": population})
    return replace(bundle, schema=schema, card=bundle.card.model_copy(update={"site": site}))


def cross_fit_site(bundle: Bundle, cohort: Cohort) -> Floats:
    """Each patient's probability under an update that was chosen and fitted without them."""
    log_odds = _LogOdds.of(bundle, cohort.rows)
    folds = site_folds(cohort)
    held_out = np.empty(len(cohort))
    for fold in range(SITE_FOLDS):
        train = np.flatnonzero(folds != fold)
        test = np.flatnonzero(folds == fold)
        line = _fit_line(log_odds.take(train), cohort.outcomes[train])
        held_out[test] = log_odds.take(test).updated(line)
    return reported(sigmoid(held_out))


def site_folds(cohort: Cohort) -> Ints:
    """Each row's fold. Identical rows share one, as do the rows of one person."""
    return fold_numbers(cohort, SITE_FOLDS)


def _fit_line(log_odds: _LogOdds, outcomes: Ints) -> Calibration:
    """A slope is fitted only if it beats the intercept alone in a likelihood-ratio test at 5%."""
    shifted = _fit(log_odds, outcomes, with_slope=False)
    if shifted is None:
        raise InputError("These patients fix no update, since nearly all have one outcome. Add patients.")
    sloped = _fit(log_odds, outcomes, with_slope=True)
    if sloped is None or sloped.slope <= 0:  # a worse finding must never lower the probability
        return shifted
    gain = log_loss(log_odds.updated(shifted), outcomes) - log_loss(log_odds.updated(sloped), outcomes)
    return sloped if 2 * gain > _CHI_SQUARED_95 else shifted


def _fit(log_odds: _LogOdds, outcomes: Ints, *, with_slope: bool) -> Calibration | None:
    """What a CT adds depends on the update before it, so the fit is repeated until that settles."""
    ones = np.ones(len(outcomes))
    line = Calibration(slope=1.0, intercept=0.0)
    imaging = log_odds.imaging(line)
    for _ in range(_MOST_REFITS):
        if with_slope:
            fitted = fit_logistic(outcomes, np.array([ones, log_odds.before_imaging]), imaging)
        else:
            fitted = fit_logistic(outcomes, ones[None], log_odds.before_imaging + imaging)
        if fitted is None:
            return None
        line = Calibration(slope=fitted[1].value if with_slope else 1.0, intercept=fitted[0].value)
        fitted_with, imaging = imaging, log_odds.imaging(line)
        if np.allclose(imaging, fitted_with, atol=1e-4):
            break
    return line


def _check_size(cohort: Cohort) -> None:
    people = np.arange(len(cohort)) if cohort.groups is None else cohort.groups
    diseased, healthy = (len(np.unique(people[cohort.outcomes == outcome])) for outcome in (1, 0))
    rarer = min(diseased, healthy)
    if rarer >= FEWEST_OF_EACH_OUTCOME:
        return
    message = (
        f"Too few outcomes to calibrate: {diseased} patients have the outcome and {healthy} do not. "
        f"At least {FEWEST_OF_EACH_OUTCOME} of each are needed"
    )
    if rarer:
        message += (
            f", which at this rate takes about {(diseased + healthy) * FEWEST_OF_EACH_OUTCOME // rarer:,} patients"
        )
    raise InputError(f"{message}.")
