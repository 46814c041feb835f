"""From a run's judgements to every system's probability for every tested patient. NaN is a failure."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...models.arrays import Bools, Floats, Ints, reported
from ...models.measures import Difference, Predicted, paired_differences
from ...models.scoring import VERDICTS, FusionRule
from ..folds import Cases, verdict_positions
from ..runs import Run
from ..strategies import BUILT_IN, Answers, Judgement, JudgementTable, Strategy
from .fusion_fit import Judged, fit_format_1_rule, fit_format_2_rule, fit_rule

MAIN_SYSTEMS = ("ensemble", "served", "llm", "fused", "fitted")
_OTHER_COLUMNS = ("patient", "hospital", "fold", "outcome", "advice", "error")
"""Of a run's predictions."""
REWORDED = "llm, reworded"
"""In `Run.combined`, the system "llm" of the memorisation check."""
ADVICE = {
    "unlikely": "Low risk: routine care, though this rules nothing out",
    "uncertain": "Uncertain: consider further testing",
    "likely": "High risk: consider specialist review",
}


@dataclass(frozen=True, eq=False)
class Systems:
    probabilities: dict[str, Floats]
    """For the tested cases."""
    baselines: list[str]
    fold_rules: list[FusionRule]
    """Each is fitted without its fold, and makes that fold's part of the system "fitted"."""
    rule: FusionRule | None
    """Fitted in the same way on all tested cases, for serving. None if there is no answer."""


class ScoredRun:
    """A run's tested patients, with every system's probability for each."""

    def __init__(self, run: Run) -> None:
        run.manifest.require_outcomes()
        self.run = run
        self.manifest = run.manifest
        self.case_numbers: Ints = np.flatnonzero(run.cases.tested)
        self.patients = run.cases.patients.take(self.case_numbers)
        self.positions = run.cases.positions[self.case_numbers]
        self._gate = run.manifest.method.gate
        combined = {name: rows for name, rows in run.combined.items() if name != REWORDED}
        fit = {1: fit_format_1_rule, 2: fit_format_2_rule}.get(run.manifest.heartfuse_run_format, fit_rule)
        if not combined:  # a built-in strategy, whose answers are combined anew
            combined = self._combine(self._plain_judgements, self._gate)
        self.systems = build_systems(run.cases, combined, self._gate, fit)
        self.probabilities = self.systems.probabilities
        self.rivals = list(run.cases.rivals)
        self.baselines = self.systems.baselines

    @property
    def members(self) -> list[str]:
        """The systems that the strategy added, such as a panel's members and votes."""
        return [name for name in self.probabilities if name not in (*MAIN_SYSTEMS, *self.rivals, *self.baselines)]

    @property
    def served(self) -> str:
        """The system that the tools serve, from which fusion starts."""
        return "served" if "served" in self.probabilities else "ensemble"

    @property
    def final(self) -> str:
        """The system whose answer a user would get."""
        return "fused" if "fused" in self.probabilities else self.served

    def predicted(self, system: str) -> Predicted:
        return self._predicted(self.probabilities[system])

    def difference(self, first: Floats, second: Floats) -> dict[str, Difference]:
        return paired_differences(self._predicted(first), self._predicted(second))

    def fused_with_gate(self, gate: bool) -> Floats:
        """The fused probabilities with the gate on or off. It takes a run that has an answer for every case."""
        if gate == self._gate:
            return self.probabilities["fused"]
        return self._without_fitting(self.run.combined or self._combine(self._plain_judgements, gate), gate)["fused"]

    @cached_property
    def reworded_llm(self) -> Floats | None:
        """The system "llm" for the reworded patients of the memorisation check, if the run has them."""
        if len(self._plain_judgements) == len(self.run.judgements):
            return None
        if self.run.combined:
            return self._without_fitting({"llm": self.run.combined[REWORDED]}, self._gate)["llm"]
        is_tested = self.run.cases.tested
        judgements = [each for each in self.run.judgements if each.reworded or not is_tested[each.case]]
        return self._without_fitting(self._combine(judgements, self._gate), self._gate)["llm"]

    @cached_property
    def judgements(self) -> list[list[Judgement]]:
        """Each patient's, where the gate let them count."""
        is_asked = self.run.cases.asked(self._gate)
        by_case = defaultdict[int, list[Judgement]](list)
        for judgement in self._plain_judgements:
            if is_asked[judgement.case]:
                by_case[judgement.case].append(judgement)
        return [by_case[case] for case in self.case_numbers.tolist()]

    @cached_property
    def errors(self) -> list[str]:
        """Why each patient failed, or nothing."""
        return [next((each.error for each in judgements if each.error), "") for judgements in self.judgements]

    @cached_property
    def advice(self) -> list[str]:
        """From the final probability, by the cuts of the patient's fold."""
        folds = self.run.cases.folds[self.case_numbers]
        verdicts = verdict_positions(self.patients, self.probabilities[self.final], folds, self.manifest.cuts)
        return [ADVICE[VERDICTS[position]] for position in verdicts.tolist()]

    @cached_property
    def _plain_judgements(self) -> list[Judgement]:
        """Those of the patients as recorded, and not reworded."""
        return [each for each in self.run.judgements if not each.reworded]

    def _predicted(self, probabilities: Floats) -> Predicted:
        return Predicted(
            self.patients.outcomes,
            probabilities,
            self.manifest.design.threshold,
            self.patients.groups,
            trusts_few_cases=self.manifest.heartfuse_run_format < 3,
        )

    def _without_fitting(self, combined: Mapping[str, Floats], gate: bool) -> dict[str, Floats]:
        return build_systems(self.run.cases, combined, gate, lambda _: FusionRule()).probabilities

    def _combine(self, judgements: Sequence[Judgement], gate: bool) -> dict[str, Floats]:
        if not judgements:
            return {}
        return combine_by_fold(BUILT_IN[self.manifest.method.strategy](), self.run.cases, judgements, gate)


def combine_by_fold(strategy: Strategy, cases: Cases, judgements: Sequence[Judgement], gate: bool) -> dict[str, Floats]:
    """Each system that the strategy combines, with a row for each fold, made without that fold's outcomes."""
    table = JudgementTable(judgements, len(cases))
    by_fold: list[dict[str, Floats]] = []
    for fold, inner in enumerate(cases.inner):
        is_training = ~np.isnan(inner) & cases.asked(gate)
        served = np.where(cases.folds == fold, cases.served, inner)
        by_fold.append(strategy.combine(Answers(table, served, is_training, cases.patients.outcomes[is_training])))
    return {name: np.array([systems[name] for systems in by_fold], float) for name in by_fold[0]}


def build_systems(
    cases: Cases,
    combined: Mapping[str, Floats],
    gate: bool,
    fit: Callable[[Judged], FusionRule] = fit_rule,
) -> Systems:
    """Adds the fusions to what a strategy combined, and keeps from each fold's row its own cases."""
    systems = {"ensemble": cases.ensemble}
    if (cases.served != cases.ensemble).any():
        systems["served"] = cases.served
    fold_rules: list[FusionRule] = []
    rule = None
    if combined:
        is_asked = cases.asked(gate)
        own = {name: _own_folds(cases, rows) for name, rows in combined.items()}
        fitted = np.full(len(cases), np.nan)
        for fold, inner in enumerate(cases.inner):
            numbers = {name: rows[fold] for name, rows in combined.items()}
            fold_rule = fit(_judged(cases, inner, numbers, is_asked))
            fold_rules.append(fold_rule)
            is_test = cases.folds == fold
            fitted[is_test] = _fuse(fold_rule, cases.served, own)[is_test]
        everyone = _judged(cases, cases.served, own, is_asked & cases.tested)
        if len(everyone.outcomes):
            rule = fit(everyone)
        fusions = {"fused": own.get("fused", _fuse(FusionRule(), cases.served, own)), "fitted": fitted}
        # With no answer to fuse, the served probability stands. The language model's own failure stays one.
        fusions = {name: np.where(np.isnan(values), cases.served, values) for name, values in fusions.items()}
        members = {name: values for name, values in own.items() if name not in MAIN_SYSTEMS}
        answered = {"llm": own["llm"], **fusions, **members}
        systems |= {name: np.where(is_asked, values, cases.served) for name, values in answered.items()}
    systems |= cases.rivals
    baselines = {_free_name(name, systems): values for name, values in cases.baselines.items()}
    tested = {name: reported(values[cases.tested]) for name, values in (systems | baselines).items()}
    return Systems(tested, list(baselines), fold_rules, rule)


def _own_folds(cases: Cases, by_fold: Floats) -> Floats:
    """Each case's value in the row of its own fold."""
    return by_fold[cases.folds.clip(0), np.arange(len(cases))]


def _fuse(rule: FusionRule, served: Floats, numbers: Mapping[str, Floats]) -> Floats:
    return rule.fuse(served, numbers["llm"], numbers.get("llm_from_fields"))


def _judged(cases: Cases, served: Floats, numbers: Mapping[str, Floats], may_count: Bools) -> Judged:
    """The cases that may count, and have both a served probability and an answer."""
    llm = numbers["llm"]
    from_fields = numbers.get("llm_from_fields", llm)
    people = np.arange(len(cases)) if cases.patients.groups is None else cases.patients.groups
    judged = Judged(cases.patients.outcomes, people, served, llm, np.where(np.isnan(from_fields), llm, from_fields))
    return judged.take(may_count & ~np.isnan(served + llm))


def _free_name(header: str, systems: Mapping[str, Floats]) -> str:
    """A baseline goes by its header, unless that would pass for one of our systems or columns."""
    return f"{header} (column)" if header in (*systems, *MAIN_SYSTEMS, *_OTHER_COLUMNS) else header
