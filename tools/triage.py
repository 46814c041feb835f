"""The answer for any number of patients: each one's probability, verdict, plan and place in the queue."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..models.arrays import Bools, Floats, Ints, reported, sigmoid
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
from ..models.scoring import NO_VERDICT, VERDICTS_OR_NONE, FusionRule, Verdict
from .caveats import RowWarning, range_warnings
from .judgement import DEFAULT_RULE, either_disagrees, fusable


@dataclass(frozen=True, eq=False)
class Triage:
    """Each array has one entry a patient. What only a guideline can give is None for a bundle without one."""

    bundle: Bundle
    rows: Floats
    steps: Steps
    served: Floats
    probabilities: Floats
    """The served ones, or the fused one for a patient who has a judgement."""
    is_fused: Bools
    plans: list[Plan]
    """One for each distinct situation."""
    plan_of_row: Ints

    def first(self) -> "Triage":
        """Of the first patient alone."""
        steps: Steps = {kind: added[:1] for kind, added in self.steps.items()}
        arrays = (self.served[:1], self.probabilities[:1], self.is_fused[:1])
        return Triage(self.bundle, self.rows[:1], steps, *arrays, self.plans, self.plan_of_row[:1])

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
            never_unlikely = self._by_patient([plan.may_be_unlikely for plan in self.plans]) == 0
        else:
            never_unlikely = bundle.schema.below_floor(self.rows)
        positions = bundle.cuts.positions(self.probabilities, never_unlikely)
        positions[bundle.is_blank(self.rows) | (bundle.prevalence is not None)] = NO_VERDICT
        if not bundle.offers_settings:
            positions[self.is_fused] = NO_VERDICT  # its cuts were chosen for the served probability
        return positions

    @property
    def next_tests(self) -> Ints | None:
        """Each patient's first next test, as its position in TESTS."""
        if not self.bundle.guideline:
            return None
        return self._by_patient([TESTS.index(plan.tests[0].test) for plan in self.plans])

    @property
    def priorities(self) -> Floats:
        """Higher for whoever should be seen sooner: by urgency first, and then by probability."""
        if not self.bundle.guideline:
            return self.probabilities
        return 2 * self._by_patient([plan.urgency for plan in self.plans]) + self.probabilities

    def plan(self, patient: int) -> Plan | None:
        return self.plans[self.plan_of_row[patient]] if self.plans else None

    def category(self, patient: int) -> Category | None:
        return None if self.categories is None else CATEGORIES[self.categories[patient]]

    def is_low_but_not_reassuring(self, patient: int) -> bool:
        """Whether the category is low although a test is positive, or weak evidence took it there."""
        plan = self.plan(patient)
        return plan is not None and not plan.may_be_unlikely and self.category(patient) in ("very_low", "low")

    def verdict(self, patient: int) -> Verdict | None:
        return VERDICTS_OR_NONE[self.verdicts[patient]]

    def row_warnings(self) -> Iterator[RowWarning]:
        """For a table, gravest first. A plan's warnings come as one text."""
        positions: dict[tuple[str, ...], int] = {(): 0}
        of_plan = [positions.setdefault(plan.alerts + plan.warnings, len(positions)) for plan in self.plans]
        if len(positions) > 1:
            of_row = np.array(of_plan)[self.plan_of_row]
            warned = np.flatnonzero(of_row)
            yield RowWarning(warned, [" ".join(texts) for texts in positions], of_row[warned])
        yield from range_warnings(self.bundle, self.rows)

    def warnings_by_patient(self) -> list[list[str]]:
        """The same warnings, one text each."""
        plans = [self.plan(patient) for patient in range(len(self.rows))]
        warnings = [[*plan.alerts, *plan.warnings] if plan else [] for plan in plans]
        for warning in range_warnings(self.bundle, self.rows):
            for row, position in zip(warning.rows.tolist(), warning.text_of_row.tolist(), strict=True):
                warnings[row].append(warning.texts[position])
        return warnings

    def _by_patient(self, by_plan: Sequence[int]) -> Ints:
        return np.array(by_plan, np.int8)[self.plan_of_row]


def triage(bundle: Bundle, rows: Floats, steps: Steps | None = None, fused: Floats | None = None) -> Triage:
    """`fused` is NaN for a patient with no judgement. A refused row, which is all NaN, must not be passed."""
    steps = steps or bundle.steps(rows)
    log_odds = add_up(steps)
    served = reported(sigmoid(log_odds))
    is_fused = np.zeros(len(rows), bool) if fused is None else ~np.isnan(fused)
    probabilities = served if fused is None else np.where(is_fused, fused, served)
    guideline = bundle.guideline
    if guideline is None:
        return Triage(bundle, rows, steps, served, probabilities, is_fused, [], np.zeros(len(rows), np.intp))
    unmeasured = reported(sigmoid(log_odds - bundle.added_by_measurements(steps)))
    distinct, positions = situations(Findings(bundle.schema, rows), Likelihoods(unmeasured, served, probabilities))
    plans = [plan_for(situation, guideline) for situation in distinct]
    return Triage(bundle, rows, steps, served, probabilities, is_fused, plans, positions)


def triage_judged(
    bundle: Bundle, rows: Floats, final: Floats, pooled: Floats, rule: FusionRule = DEFAULT_RULE
) -> tuple[Triage, Bools]:
    """With a language model's two numbers fused in, and whether they disagree. Both are NaN where it gave none."""
    steps = bundle.steps(rows)
    served = fusable(add_up(steps))
    fused = reported(rule.fuse(served, final, pooled))
    return triage(bundle, rows, steps, fused), either_disagrees(served, pooled, final)


def ranks(priorities: Floats) -> Ints:
    """1 for the patient to see first. Of two who are equal, the earlier comes first."""
    ranked = np.empty(len(priorities), np.int64)
    ranked[np.argsort(-priorities, kind="stable")] = np.arange(1, len(priorities) + 1)
    return ranked


def warnings_for(bundle: Bundle, row: Floats) -> list[str]:
    return triage(bundle, row[None]).warnings_by_patient()[0]
