"""A run's tested patients, with every system's probability for each."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from ...models.arrays import Bools, Floats, Ints
from ...models.measures import Difference, Predicted, paired_differences
from ...models.scoring import VERDICTS, FusionRule
from ..folds import verdict_positions
from ..runs import Run
from ..strategies import BUILT_IN, Judgement
from .answer_sets import LEADING, MEAN, Combined, answer_sets, from_storage
from .fusion_fit import fit_format_1_rule, fit_format_2_rule, fit_rule
from .systems import MAIN_SYSTEMS, build_systems, combine_by_fold

ADVICE = {
    "unlikely": "Low risk: routine care, though this rules nothing out",
    "uncertain": "Uncertain: consider further testing",
    "likely": "High risk: consider specialist review",
}
_OLDER_FITS = {1: fit_format_1_rule, 2: fit_format_2_rule}


class ScoredRun:
    """A stored run is scored as the release that wrote its format scored it, so that it keeps its figures."""

    def __init__(self, run: Run) -> None:
        run.manifest.require_outcomes()
        self.run = run
        self.manifest = run.manifest
        self.case_numbers: Ints = np.flatnonzero(run.cases.tested)
        self.patients = run.cases.patients.take(self.case_numbers)
        self.positions = run.cases.positions[self.case_numbers]
        self.is_older_format = run.manifest.heartfuse_run_format in _OLDER_FITS
        self.answer_sets = answer_sets(run.cases, run.judgements, mean_leads=self.is_older_format)
        self._gate = run.manifest.method.gate
        fit = _OLDER_FITS.get(run.manifest.heartfuse_run_format, fit_rule)
        self.systems = build_systems(run.cases, self._combined(LEADING, self._gate), self._gate, fit)
        self.probabilities = self.systems.probabilities
        if MEAN in self.answer_sets:
            means = self.probabilities_from(MEAN)
            self.probabilities |= {"llm_mean": means["llm"], "fused_mean": means["fused"]}
        self.rivals = list(run.cases.rivals)
        self.baselines = self.systems.baselines

    @property
    def members(self) -> list[str]:
        """The systems that the strategy or the repeats added, such as a panel's members and votes."""
        return [name for name in self.probabilities if name not in (*MAIN_SYSTEMS, *self.rivals, *self.baselines)]

    @property
    def served(self) -> str:
        """The system that the tools serve, from which fusion starts."""
        return "served" if "served" in self.probabilities else "ensemble"

    @property
    def final(self) -> str:
        """The system whose answer a user would get."""
        return "fused" if "fused" in self.probabilities else self.served

    def counted(self, probabilities: Floats) -> Bools:
        """The patients who count for a system: all but those whose answer an endpoint withheld from it."""
        is_counted = ~(self.is_withheld & np.isnan(probabilities))
        return is_counted if is_counted.any() else ~is_counted  # with no answer at all, the run is one of failures

    def predicted(self, system: str, among: Bools | bool = True) -> Predicted:
        probabilities = self.probabilities[system]
        return self.with_outcomes(probabilities).take(self.counted(probabilities) & among)

    def with_outcomes(self, probabilities: Floats) -> Predicted:
        """Any probabilities for all the tested patients."""
        threshold = self.manifest.design.threshold
        return Predicted(self.patients.outcomes, probabilities, threshold, self._people, self.is_older_format)

    def difference(self, first: Floats, second: Floats, among: Bools | bool = True) -> dict[str, Difference]:
        chosen = self.counted(first) & self.counted(second) & among
        return paired_differences(self.with_outcomes(first).take(chosen), self.with_outcomes(second).take(chosen))

    def probabilities_from(self, answer_set: str, *, gate: bool | None = None) -> dict[str, Floats]:
        """The systems that one set of answers gives, with no fusion fitted."""
        gate = self._gate if gate is None else gate
        combined = self._combined(answer_set, gate)
        return build_systems(self.run.cases, combined, gate, lambda _: FusionRule()).probabilities

    def verdicts(self, system: str) -> Ints:
        """Positions in VERDICTS, by the cuts of each patient's fold."""
        folds = self.run.cases.folds[self.case_numbers]
        return verdict_positions(self.patients, self.probabilities[system], folds, self.manifest.cuts)

    @cached_property
    def advice(self) -> list[str]:
        """A bundle's own cuts were chosen for the served probability, and judge no other."""
        system = self.final if self.manifest.cuts_suit_any_probability else self.served
        return [ADVICE[VERDICTS[position]] for position in self.verdicts(system).tolist()]

    @cached_property
    def judgements(self) -> list[list[Judgement]]:
        """Each patient's, in every repeat, where the gate let them count."""
        return self._by_patient(MEAN if MEAN in self.answer_sets else LEADING)

    @cached_property
    def leading_judgements(self) -> list[list[Judgement]]:
        """Those of each patient from which the main systems are made."""
        return self._by_patient(LEADING)

    @cached_property
    def errors(self) -> list[str]:
        """Why each patient failed, or nothing."""
        return [next((each.error for each in judgements if each.error), "") for judgements in self.judgements]

    @cached_property
    def is_withheld(self) -> Bools:
        """Whose answer an endpoint withheld, which is no mistake of the language model's."""
        withheld = [each.case for each in self.answer_sets.get(LEADING, []) if each.withheld]
        return np.isin(self.case_numbers, withheld)

    @cached_property
    def _people(self) -> Ints | None:
        """None where each row is a person of its own, which spares every interval a sum by person."""
        groups = self.patients.groups
        return None if groups is None or len(np.unique(groups)) == len(groups) else groups

    def _by_patient(self, answer_set: str) -> list[list[Judgement]]:
        is_asked = self.run.cases.asked(self._gate)
        by_case = defaultdict[int, list[Judgement]](list)
        for judgement in self.answer_sets.get(answer_set, []):
            if is_asked[judgement.case]:
                by_case[judgement.case].append(judgement)
        return [by_case[case] for case in self.case_numbers.tolist()]

    def _combined(self, answer_set: str, gate: bool) -> Combined:
        if self.run.combined:
            return from_storage(self.run.combined, answer_set, list(self.answer_sets))
        if answer_set not in self.answer_sets:
            return {}
        strategy = BUILT_IN[self.manifest.method.strategy]()
        return combine_by_fold(strategy, self.run.cases, self.answer_sets[answer_set], gate)
