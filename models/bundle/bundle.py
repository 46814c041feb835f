"""A trained model with everything that the tools need, and the one way from patients to their probabilities."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats, logit, reported, sigmoid
from ..errors import InputError
from ..guidelines import ESC, GUIDELINES, Findings, Guideline, published
from ..schema import SETTINGS, Cohort, Field, Level, Schema, Setting
from ..scoring import (
    BEFORE_IMAGING,
    GUIDELINE_CUTS,
    IMAGING_EVIDENCE,
    Cuts,
    Ensemble,
    Evidence,
    StepKind,
    StepWords,
    ensembles_rows,
    rescale,
)
from .card import Card, Site

SETTING = Field(
    name="setting",
    kind="category",
    label="Setting",
    levels=(
        Level(name="clinic", meaning="stable symptoms, seen today"),
        Level(name="angiography", meaning="already chosen for invasive angiography"),
    ),
)
PREVALENCE = Field(
    name="prevalence",
    kind="number",
    label="Prevalence",
    description="Only if the user gives the share with disease where this patient is seen, as a fraction.",
    low=0.0001,
    high=0.9999,
)
_GUIDELINE = Field(name="guideline", kind="category", levels=tuple(Level(name=name) for name in GUIDELINES))

Steps = dict[StepKind, Floats]


@dataclass(frozen=True, eq=False)
class Reference:
    """The training patients in summary, one column for each field that the ensemble learnt."""

    background: Floats
    """The complete rows that an explanation starts from."""
    typical: Floats
    """Evenly spaced quantiles: equally likely values for a field that is unknown."""
    spans: Floats
    """The difference in each field that makes two patients wholly unlike in it."""
    importance: Floats
    """Each field's share of the mean absolute Shapley effect."""

    def without_patients(self) -> "Reference":
        """With each column of the background shuffled on its own, unseeded so that nobody can undo it."""
        return replace(self, background=np.random.default_rng().permuted(self.background, axis=0))


@dataclass(frozen=True, eq=False)
class Bundle:
    schema: Schema
    ensemble: Ensemble
    reference: Reference
    card: Card
    cases: Cohort | None
    """The example patients, with the ensemble's fields alone, unless the bundle was made without them."""
    prevalence: float | None = None
    """A caller's own prevalence, set by `answering_for`. Like the next, it is never stored."""
    chosen_guideline: Guideline = ESC

    @property
    def site(self) -> Site | None:
        return self.card.site

    @property
    def population(self) -> str:
        return self.schema.population

    @property
    def setting(self) -> Setting | None:
        """None for a bundle that answers for its own patients."""
        return self.schema.guideline.setting if self.schema.guideline else None

    @property
    def guideline(self) -> Guideline | None:
        """The one whose advice it gives. None for a user's own bundle, whose outcome may be another disease."""
        return self.chosen_guideline if self.schema.has_guideline else None

    @property
    def offers_settings(self) -> bool:
        return self.schema.has_guideline and self.site is None

    @property
    def cuts(self) -> Cuts:
        """Those of the verdict."""
        return GUIDELINE_CUTS if self.offers_settings else self.card.cuts

    @property
    def gate_cuts(self) -> Cuts:
        return self.card.cuts if self.site else self.card.gate_cuts or self.card.cuts

    @property
    def own_prevalence(self) -> float:
        """The share with disease among the people that it answers for, unless a caller gives another."""
        if self.site:
            return self.site.prevalence
        return published.CLINIC_PREVALENCE if self.setting == "clinic" else self.card.prevalence

    def answering_for(self, setting: object = None, prevalence: object = None, guideline: object = None) -> "Bundle":
        """This model for other patients or under another guideline. Whatever is None stays as it is.

        Args:
            setting: "clinic" or "angiography".
            prevalence: The share with disease where the patients are seen, to rescale the probabilities to.
            guideline: Whose advice to give: "esc", "aha" or "nice".
        """
        code = SETTING.encode(setting)
        share = PREVALENCE.encode(prevalence)
        choice = _GUIDELINE.decode(_GUIDELINE.encode(guideline))
        bundle = self if math.isnan(code) else self._in_setting(SETTINGS[int(code)])
        if choice is not None:
            bundle = bundle._under(GUIDELINES[str(choice)])
        return bundle if math.isnan(share) else replace(bundle, prevalence=share)

    @cached_property
    def evidence(self) -> list[Evidence]:
        """The start, then each step that may move the probability, in order."""
        evidence = list(BEFORE_IMAGING[self.setting])
        if site := self.site:
            words = StepWords("Updated for this site", "The site's own patients")
            evidence.append(Evidence("site", words, lambda _, __, before: (site.slope - 1) * before + site.intercept))
        if self.prevalence is not None:
            words = StepWords("Moved to the prevalence given", "The odds of that prevalence")
            shift = logit(self.prevalence) - logit(self.own_prevalence)
            evidence.append(Evidence("prevalence", words, lambda _, __, before: np.full(len(before), shift)))
        return evidence + list(IMAGING_EVIDENCE) if self.schema.has_guideline else evidence

    def steps(self, rows: Floats) -> Steps:
        """The log-odds of each patient's start, then what each later step adds."""
        return self._weigh(self.evidence, rows, np.zeros(len(rows)))

    def before_imaging(self, rows: Floats) -> Floats:
        """The log-odds that a site's update is made to."""
        return add_up(self._weigh(BEFORE_IMAGING[self.setting], rows, np.zeros(len(rows))))

    def imaging_shift(self, rows: Floats, log_odds: Floats) -> Floats:
        """What imaging adds to these log-odds."""
        return add_up(self._weigh(IMAGING_EVIDENCE, rows, log_odds))

    def added_by_measurements(self, steps: Steps) -> Floats | float:
        """What the measurements and the exercise test add to the log-odds before imaging."""
        return (self.site.slope if self.site else 1) * steps.get("measurements", 0.0)

    def unrounded(self, rows: Floats) -> Floats:
        return sigmoid(add_up(self.steps(rows)))

    def predict(self, rows: Floats) -> Floats:
        """The served probability of each encoded patient, as every interface reports it."""
        return reported(self.unrounded(rows))

    def ensemble_probability(
        self, rows: Floats, *, by_member: Floats | None = None, log_odds: Floats | None = None
    ) -> Floats:
        """The ensemble's own, moved by nothing but a caller's prevalence. Pass its members' or its step if at hand."""
        if log_odds is None:
            if by_member is None:
                by_member = self.ensemble.committee.predict(ensembles_rows(Findings(self.schema, rows)))
            log_odds = self._allowing_for_unknowns(self.ensemble.log_odds(by_member), rows)
        probabilities = sigmoid(log_odds)
        if self.prevalence is not None:
            probabilities = rescale(probabilities, self.card.prevalence, self.prevalence)
        return reported(probabilities)

    def is_blank(self, rows: Floats) -> Bools:
        """Which patients have no known field. Nothing can be said of them but the prevalence."""
        if self.schema.has_required_field:
            return np.zeros(len(rows), bool)
        return np.asarray(np.isnan(rows).all(axis=1))

    def _weigh(self, evidence: Iterable[Evidence], rows: Floats, log_odds: Floats) -> Steps:
        findings = Findings(self.schema, rows)
        steps: Steps = {}
        for each in evidence:
            added = each.log_odds(findings, self.ensemble, log_odds)
            steps[each.kind] = self._allowing_for_unknowns(added, rows) if each.kind == "ensemble" else added
            log_odds = log_odds + steps[each.kind]
        return steps

    def _allowing_for_unknowns(self, log_odds: Floats, rows: Floats) -> Floats:
        """The ensemble's log-odds, nearer the prevalence for patients of whom little or nothing is known."""
        if correction := self.card.sparse_correction:
            share_unknown = np.isnan(rows).mean(axis=1)
            log_odds += np.interp(share_unknown, [correction.from_share, 1], [0, correction.log_odds])
        log_odds[self.is_blank(rows)] = logit(self.card.prevalence)
        return log_odds

    def _in_setting(self, setting: Setting) -> "Bundle":
        if self.setting is None:
            raise InputError("This model answers for the patients that it was trained on. Leave out `setting=`.")
        if setting == self.setting:
            return self
        if self.site:
            raise InputError(f"This model was calibrated for one site, from {self.setting}. Leave out `setting=`.")
        return self._by_setting[setting]

    def _under(self, guideline: Guideline) -> "Bundle":
        if self.guideline is None:
            raise InputError("A model of your own patients gives no advice on tests. Leave out `guideline=`.")
        return self if guideline is self.guideline else self._by_guideline[guideline.name]

    @cached_property
    def _by_setting(self) -> dict[Setting, "Bundle"]:
        return {setting: replace(self, schema=self.schema.in_setting(setting)) for setting in SETTINGS}

    @cached_property
    def _by_guideline(self) -> dict[str, "Bundle"]:
        return {name: replace(self, chosen_guideline=guideline) for name, guideline in GUIDELINES.items()}


def add_up(steps: Steps) -> Floats:
    """The log-odds after all of these steps."""
    first, *others = steps.values()
    return sum(others, start=first)
