"""What finding out a patient's unknown fields could change, and what to find out next."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress

import numpy as np

from ..models.arrays import Floats, Ints, reported, sigmoid
from ..models.bundle import Bundle, Steps, add_up
from ..models.guidelines import HISTORY, IMAGING, STRESS_SHIFTS, TEST_TITLES, Findings, Plan
from ..models.record import Record
from ..models.schema import Field, Role
from .triage import Triage, triage

_USUAL_RESULTS: dict[Role, list[object]] = {
    "calcium": [0, 100, 400],  # none, and the two scores at which it is usually called moderate and severe
    "ct": ["non_obstructive", "obstructive"],  # a grade changes the advice, and not the probability
    "exercise_minutes": [3, 6, 9, 12],
    "ffr_ct": [],
    "cautions": [],
}
"""For a field that is not learnt. Any other is tried at each of its values."""
_WORTH_ASKING = 1e-4
_WORTH_MEASURING = 0.005
"""The least that a field must be expected to move the probability by, if the guideline has a test to offer."""


class NextTest(Record):
    test: str
    """The name of the field that would hold its result, if there is one."""
    title: str
    advice: str
    source: str
    probability_if: dict[str, float]
    """The probability after each result."""


@dataclass(frozen=True, eq=False)
class _ValuesToTry:
    """The values worth trying for the fields, one entry a value."""

    columns: Ints
    values: Floats
    chances: Floats
    """How usual each is for its field. The ends of a range are tried with a chance of 0."""
    mildest: Floats
    worst: Floats
    """One for each field: its ends if it has a direction, else NaN."""


class Outlook:
    """One patient's steps, with each unknown field tried at its values in the same pass."""

    def __init__(self, bundle: Bundle, row: Floats) -> None:
        self.bundle = bundle
        self.row = row
        self._is_unknown = np.isnan(row)
        to_try = _values_to_try(bundle)
        is_tried = self._is_unknown[to_try.columns]
        self._columns = to_try.columns[is_tried]
        self._values = to_try.values[is_tried]
        self._chances = to_try.chances[is_tried]
        self._ends = np.where(self._is_unknown, [to_try.mildest, to_try.worst], row)

        # The patient comes first, then the two ends, then each value tried.
        self._rows = np.empty((3 + len(self._columns), len(row)), order="F")
        self._rows[:] = row
        self._rows[1:3] = self._ends
        self._rows[np.arange(3, len(self._rows)), self._columns] = self._values
        self._steps = bundle.steps(self._rows)
        log_odds = self._log_odds = add_up(self._steps)
        self.log_odds = float(log_odds[0])
        self._at_ends = log_odds[1:3]
        self._tried = log_odds[3:]

    def triage(self, fused: float | None, shift: float) -> Triage:
        """Of the patient, who is first, and then of each value that might change the advice."""
        chosen = np.array([0, *(3 + at for at in self._may_change_advice)])
        steps: Steps = {kind: added[chosen] for kind, added in self._steps.items()}
        if fused is None:
            return triage(self.bundle, self._rows[chosen], steps)
        all_fused = np.append(fused, reported(sigmoid(self._log_odds[chosen[1:]] + shift)))
        return triage(self.bundle, self._rows[chosen], steps, all_fused)

    def range_once_known(self) -> list[float] | None:
        """The lowest and highest probability that the unknown fields allow."""
        if not self._is_unknown.any():
            return None
        reached = np.concatenate([self._at_extremes(), self._tried, [self.log_odds]])
        return reported(sigmoid(np.array([reached.min(), reached.max()]))).tolist()

    def next_tests(self, plan: Plan, shift: float) -> list[NextTest]:
        """`shift` is what a judgement has added to the served log-odds."""
        schema = self.bundle.schema
        after = reported(sigmoid(self._tried + shift)).tolist()
        tests: list[NextTest] = []
        for advice in plan.tests:
            probability_if: dict[str, float] = {}
            if advice.test in schema.names:
                column = schema.names.index(advice.test)
                for at in self._usual_tries.get(column, []):
                    result = str(schema.fields[column].decode(self._values.item(at)))
                    if advice.test != "stress_imaging" or result.partition("_")[0] in plan.stress_kinds:
                        probability_if[result] = after[at]
            words = {"title": TEST_TITLES[advice.test], "advice": advice.text, "source": advice.source}
            tests.append(NextTest(test=advice.test, probability_if=probability_if, **words))
        return tests

    def most_worth_finding_out(self, tried: Triage) -> str | None:
        """History first, then what needs no new test, and only then a test."""
        schema = self.bundle.schema
        plan = tried.plan(0)
        changes = np.abs(sigmoid(self._tried) - sigmoid(self.log_odds))
        expected = np.bincount(self._columns, changes * self._chances, len(self.row)).tolist()
        order = sorted(np.flatnonzero(self._is_unknown).tolist(), key=lambda column: -expected[column])
        history = [column for column in order if schema.fields[column].role in HISTORY]
        at_hand = [column for column in order if column in self._at_hand]
        first_tests = tried.next_tests
        if first_tests is not None and self._has_had_a_test:
            decisive = self._columns[self._may_change_advice][first_tests[1:] != first_tests[0]].tolist()
            # A test that was done and is not fully reported comes first.
            unreported = [column for column in at_hand if not schema.fields[column].learnt]
            worth_it = [column for column in unreported + history + at_hand if column in decisive]
        else:
            worth_it = [column for column in history if expected[column] >= _WORTH_ASKING]
            worth_it += [column for column in at_hand if expected[column] >= _WORTH_MEASURING]
        if worth_it or plan is None:
            return next((schema.names[column] for column in worth_it + order), None)
        return plan.tests[0].test if plan.tests[0].test in schema.names else None

    def _at_extremes(self) -> Floats:
        """The log-odds with every unknown field at its mildest, and at its worst."""
        undirected = set(self._columns[np.isnan(self._ends[0, self._columns])].tolist())
        if not undirected:
            return self._at_ends
        # Without a direction, the values tried for a field are the best guide to its ends.
        ends = self._ends.copy()
        for column in undirected:
            is_own = self._columns == column
            tried = self._tried[is_own]
            ends[:, column] = self._values[is_own][[tried.argmin(), tried.argmax()]]
        return add_up(self.bundle.steps(ends))

    @cached_property
    def _usual_tries(self) -> dict[int, list[int]]:
        """For each unknown column, where its usual values stand among those tried."""
        tries: dict[int, list[int]] = {}
        for at, (column, chance) in enumerate(zip(self._columns.tolist(), self._chances.tolist(), strict=True)):
            if chance > 0:
                tries.setdefault(column, []).append(at)
        return tries

    @cached_property
    def _may_change_advice(self) -> list[int]:
        """After a test, the usual values of the history and of whatever else is at hand."""
        if not (self.bundle.guideline and self._has_had_a_test):
            return []
        fields = self.bundle.schema.fields
        askable = [column for column in self._usual_tries if column in self._at_hand or fields[column].role in HISTORY]
        return [at for column in askable for at in self._usual_tries[column]]

    @cached_property
    def _at_hand(self) -> set[int]:
        """The columns that need no new test."""
        schema = self.bundle.schema
        panels_done = {field.panel for field in self.known_fields}
        columns = {
            column
            for column, field in enumerate(schema.fields)
            if (field.panel in panels_done if field.panel else field.learnt)
        }
        has_had_stress = any(field.role == "stress_imaging" for field in self.known_fields)
        if has_had_stress and Findings(schema, self.row[None]).has_abnormal_stress.item():
            columns |= {column for role, column in schema.column_of.items() if role == "extensive_ischaemia"}
        return columns

    @cached_property
    def _has_had_a_test(self) -> bool:
        return any(field.panel or field.role in IMAGING for field in self.known_fields)

    @cached_property
    def known_fields(self) -> list[Field]:
        return list(compress(self.bundle.schema.fields, (~self._is_unknown).tolist()))


@lru_cache(maxsize=16)
def _values_to_try(bundle: Bundle) -> _ValuesToTry:
    columns: list[int] = []
    values: list[float] = []
    chances: list[float] = []
    ends = np.full((2, len(bundle.schema.fields)), np.nan)
    for column, field in enumerate(bundle.schema.fields):
        usual, (low, high) = _usual_values(bundle, column)
        if not usual:
            continue
        for value in sorted({*usual, low, high}):
            columns.append(column)
            values.append(value)
            chances.append(usual.count(value) / len(usual))
        if field.direction:
            ends[:, column] = [low, high] if field.direction > 0 else [high, low]
        elif field.role == "stress_imaging":
            shifts = [STRESS_SHIFTS[level.name] for level in field.levels]
            ends[:, column] = [np.argmin(shifts), np.argmax(shifts)]
    return _ValuesToTry(np.array(columns), np.array(values), np.array(chances), ends[0], ends[1])


def _usual_values(bundle: Bundle, column: int) -> tuple[list[float], tuple[float, float]]:
    """A field's equally likely values, and the lowest and highest that make a difference."""
    field = bundle.schema.fields[column]
    if field.learnt:
        filler = bundle.ensemble.committee.filler
        return bundle.reference.typical[:, column].tolist(), (filler.low[column], filler.high[column])
    last = len(field.levels) - 1 if field.levels else 1
    ends = field.limits if field.is_numeric else (0, last)
    if field.role in _USUAL_RESULTS:
        return [field.encode(value) for value in _USUAL_RESULTS[field.role]], ends
    return list(range(last + 1)), ends
