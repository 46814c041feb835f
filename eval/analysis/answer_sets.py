"""The sets of a run's judgements that are combined apart: each repeat, their mean, and the reworded patients."""

from collections.abc import Mapping, Sequence

from ...models.arrays import Floats
from ..folds import Cases
from ..strategies import Judgement, Strategy
from .systems import combine_by_fold

LEADING = ""
"""The set from which the run's main systems are made."""
MEAN = "mean"
REWORDED = "reworded"
_KEPT_OF_OTHER_SETS = ("llm", "llm_from_fields", "fused")

Combined = dict[str, Floats]
"""What a strategy made of one set, by system, with a row for each fold."""


def repeat_name(repeat: int) -> str:
    return f"answer {repeat + 1}" if repeat else LEADING


def answer_sets(cases: Cases, judgements: Sequence[Judgement], *, mean_leads: bool) -> dict[str, list[Judgement]]:
    """A user gets one answer, so the first repeat leads. In runs before format 3, the mean of the repeats did."""
    plain = [each for each in judgements if not each.reworded]
    sets: dict[str, list[Judgement]] = {}
    for each in plain:
        sets.setdefault(LEADING if mean_leads else repeat_name(each.repeat), []).append(each)
    if len(sets) > 1:
        sets[MEAN] = plain
    if len(plain) < len(judgements):
        is_tested = cases.tested
        reworded = (each for each in judgements if each.reworded or not is_tested[each.case])
        sets[REWORDED] = [each for each in reworded if mean_leads or each.repeat == 0]
    return sets


def combine_for_storage(strategy: Strategy, cases: Cases, judgements: Sequence[Judgement], gate: bool) -> Combined:
    """All that a user's own strategy combines, as `Run.combined`, so that the run opens without its code."""
    stored: Combined = {}
    for name, chosen in answer_sets(cases, judgements, mean_leads=False).items():
        combined = combine_by_fold(strategy, cases, chosen, gate)
        if name == LEADING:
            stored |= combined
        else:
            stored |= {_key(system, name): combined[system] for system in _KEPT_OF_OTHER_SETS if system in combined}
    return stored


def from_storage(stored: Mapping[str, Floats], name: str, every_name: Sequence[str]) -> Combined:
    """One set's part of `Run.combined`."""
    if name == LEADING:
        others = {_key(system, each) for system in _KEPT_OF_OTHER_SETS for each in every_name}
        return {system: rows for system, rows in stored.items() if system not in others}
    return {system: stored[_key(system, name)] for system in _KEPT_OF_OTHER_SETS if _key(system, name) in stored}


def _key(system: str, name: str) -> str:
    return f"{system}, {name}"
