"""The answer for any number of patients: each one's probability, verdict, plan and place in the queue."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..models.arrays import Floats, Ints, reported, sigmoid
from ..models.bundle import Bundle, Steps, add_up
from ..models.guidelines import (
    CATEGORIES,
    TESTS,
    Category,
    Findings,
    Likelihoods,
    Plan,
    category_positions,
    plan_for,
    situations,
)
from ..models.scoring import NO_VERDICT, VERDICTS_OR_NONE, Verdict
from .caveats import RowWarning, range_warnings


@dataclass(frozen=True, eq=False)
class Triage:
    """Each array has one entry a patient. What only a guideline can give is None for a bundle without one."""

    bundle: Bundle
    rows: Floats
    steps: Steps
    judged: Floats | None = None
    """The probabilities fused with a language model's, and NaN for a patient who has no judgement."""

    @cached_property
    def served(self) -> Floats:
        return reported(sigmoid(add_up(self.steps)))

    @cached_property
    def probabilities(self) -> Floats:
        return self.served if self.judged is None else np.where(np.isnan(self.judged), self.served, self.judged)

    @property
    def ensemble_probabilities(self) -> Floats:
        return self.bundle.ensemble_probability(self.rows, log_odds=self.steps.get("ensemble"))

    @cached_property
    def categories(self) -> Ints | None:
        """Positions in CATEGORIES."""
        return category_positions(self.probabilities) if self.bundle.guideline else None

    @cached_property
    def verdicts(self) -> Ints:
        """Positions in VERDICTS_OR_NONE."""
        bundle = self.bundle
        if bundle.guideline:
            never_unlikely = ~self._by_patient([plan.may_be_unlikely for plan in self._plans[0]]).astype(bool)
        else:
            never_unlikely = bundle.schema.below_floor(self.rows)
        positions = bundle.cuts.positions(self.probabilities, never_unlikely)
        positions[bundle.is_blank(self.rows) | (bundle.prevalence is not None)] = NO_VERDICT
        if self.judged is not None and not bundle.offers_settings:
            positions[~np.isnan(self.judged)] = NO_VERDICT  # its cuts were chosen for the served probability
        return positions

    @property
    def next_tests(self) -> Ints | None:
        """Each patient's first next test, as its position in TESTS."""
        if not self.bundle.guideline:
            return None
        return self._by_patient([TESTS.index(plan.tests[0].test) for plan in self._plans[0]])

    @property
    def priorities(self) -> Floats:
        """Higher for whoever should be seen sooner: by urgency first, and then by probability."""
        if not self.bundle.guideline:
            return self.probabilities
        return 2 * self._by_patient([plan.urgency for plan in self._plans[0]]) + self.probabilities

    def plan(self, patient: int) -> Plan | None:
        if not self.bundle.guideline:
            return None
        plans, plan_of_row = self._plans
        return plans[plan_of_row[patient]]

    def category(self, patient: int) -> Category | None:
        categories = self.categories
        return None if categories is None else CATEGORIES[categories[patient]]

    def verdict(self, patient: int) -> Verdict | None:
        return VERDICTS_OR_NONE[self.verdicts[patient]]

    def row_warnings(self) -> Iterator[RowWarning]:
        """For a table, gravest first. A plan's warnings come as one text."""
        if self.bundle.guideline:
            plans, plan_of_row = self._plans
            texts = [" ".join(plan.alerts + plan.warnings) for plan in plans]
            warned = np.flatnonzero(self._by_patient([bool(text) for text in texts]))
            if len(warned):
                yield RowWarning(warned, texts, plan_of_row[warned])
        yield from range_warnings(self.bundle, self.rows)

    def warnings_by_patient(self) -> list[list[str]]:
        """The same warnings, one text each."""
        plans = [self.plan(patient) for patient in range(len(self.rows))]
        warnings = [[*plan.alerts, *plan.warnings] if plan else [] for plan in plans]
        for warning in range_warnings(self.bundle, self.rows):
            for row, position in zip(warning.rows.tolist(), warning.text_of_row.tolist(), strict=True):
                warnings[row].append(warning.texts[position])
        return warnings

    @cached_property
    def _plans(self) -> tuple[list[Plan], Ints]:
        """One for each distinct situation, and each patient's position among them."""
        guideline = self.bundle.guideline
        assert guideline
        unmeasured = reported(sigmoid(self.bundle.without_measurements(self.steps)))
        likelihoods = Likelihoods(unmeasured, self.served, self.probabilities)
        distinct, positions = situations(Findings(self.bundle.schema, self.rows), likelihoods)
        return [plan_for(situation, guideline) for situation in distinct], positions

    def _by_patient(self, by_plan: list[int] | list[bool]) -> Ints:
        return np.array(by_plan, np.int8)[self._plans[1]]


def triage(bundle: Bundle, rows: Floats) -> Triage:
    """A refused row, which is all NaN, must not be passed."""
    return Triage(bundle, rows, bundle.steps(rows))


def ranks(priorities: Floats) -> Ints:
    """1 for the patient to see first. Of two who are equal, the earlier comes first."""
    ranked = np.empty(len(priorities), np.int64)
    ranked[np.argsort(-priorities, kind="stable")] = np.arange(1, len(priorities) + 1)
    return ranked


def warnings_for(bundle: Bundle, row: Floats) -> list[str]:
    return triage(bundle, row[None]).warnings_by_patient()[0]
