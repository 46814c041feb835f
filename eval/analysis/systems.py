"""From a run's judgements to every system's probability for every tested patient. NaN is a failure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...models.arrays import Bools, Floats, reported
from ...models.scoring import FusionRule
from ..folds import Cases
from ..strategies import Answers, Judgement, JudgementTable, Strategy
from .fusion_fit import Judged, fit_rule

MAIN_SYSTEMS = ("ensemble", "served", "llm", "fused", "fitted")
_OTHER_COLUMNS = ("patient", "hospital", "fold", "outcome", "advice", "error")
"""Of a run's predictions."""


@dataclass(frozen=True, eq=False)
class Systems:
    probabilities: dict[str, Floats]
    """For the tested cases."""
    baselines: list[str]
    fold_rules: list[FusionRule]
    """Each is fitted without its fold, and makes that fold's part of the system "fitted"."""
    rule: FusionRule | None
    """Fitted in the same way on all tested cases, for serving. None if there is no answer."""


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
