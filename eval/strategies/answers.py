"""The models' judgements, one by one and as arrays, and the votes that strategies take among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...models.arrays import Bools, Floats, Ints
from ...models.record import Record
from ...models.scoring import FusionRule
from .session import Fault, ToolCall

_NUMBERS = ("probability", "probability_from_fields", "fused")
_POSITIVE_FROM = 0.5
"""The probability from which a vote is for the outcome, whatever the run's threshold."""


class Judgement(Record):
    """One model's answer to one question, or why there is none."""

    case: int
    model: str
    role: str = "zero-shot"
    """The part that the model played in its strategy."""
    repeat: int = 0
    reworded: bool = False
    probability: float | None = None
    probability_from_fields: float | None = None
    """The same judgement without the context. Fusion takes two steps where there are both."""
    fused: float | None = None
    """What fuse_judgement returned, for the fields as the agent read them."""
    reasoning: str = ""
    error: str = ""
    withheld: bool = False
    """Whether the error is the endpoint's, as when its content filter blocks a reply, and not the model's."""
    examples: tuple[int, ...] = ()
    """The training patients whose outcomes the prompt showed, as positions in their table."""
    calls: tuple[ToolCall, ...] | None = None
    """An agent's, in order."""
    faults: tuple[Fault, ...] = ()
    must_not_score: str = ""
    """Why the agent should have declined this patient."""
    next_step: str = ""
    """The first test that fuse_judgement advised, for the fields as the agent read them."""
    right_next_steps: tuple[str, ...] = ()
    """Those of which any one is right, where a table of notes gives them."""

    @property
    def is_wrongly_scored(self) -> bool:
        return any(fault.kind == "scored" for fault in self.faults)

    @property
    def has_wrong_next_step(self) -> bool:
        """Giving none is wrong too."""
        return bool(self.right_next_steps) and self.next_step not in self.right_next_steps


class JudgementTable:
    """Each model's numbers in each role, for every case: the mean of the repeats that gave one, else NaN."""

    def __init__(self, judgements: Sequence[Judgement], cases: int) -> None:
        self._judgements = judgements
        self._cases = cases

    @cached_property
    def means(self) -> dict[tuple[str, str], dict[str, Floats]]:
        """By role and model, then by the number's name in a Judgement."""
        repeats = 1 + max(judgement.repeat for judgement in self._judgements)
        voters = dict.fromkeys((judgement.role, judgement.model) for judgement in self._judgements)
        tables = {voter: np.full((len(_NUMBERS), repeats, self._cases), np.nan) for voter in voters}
        for each in self._judgements:
            tables[each.role, each.model][:, each.repeat, each.case] = [getattr(each, name) for name in _NUMBERS]
        return {
            voter: {
                name: weighted_mean(numbers, np.ones(repeats)) for name, numbers in zip(_NUMBERS, table, strict=True)
            }
            for voter, table in tables.items()
        }

    @cached_property
    def is_withheld(self) -> Bools:
        """The cases for which an endpoint withheld a reply."""
        return np.isin(np.arange(self._cases), [each.case for each in self._judgements if each.withheld])


@dataclass(frozen=True, eq=False)
class Answers:
    """What a strategy may know as it combines one fold: every judgement, but no outcome of the fold itself."""

    table: JudgementTable
    served: Floats
    """The tools' probability for every case."""
    is_training: Bools
    """The cases on which this fold's weights may be fitted."""
    training_outcomes: Ints

    def by_model(self, role: str, number: str = "probability") -> dict[str, Floats]:
        """One of a Judgement's numbers for every case, from each model that played the role."""
        return {model: numbers[number] for (played, model), numbers in self.table.means.items() if played == role}

    def accuracy_weights(self, voters: Sequence[Floats]) -> Floats:
        """Each voter's training accuracy, a failure counting as wrong. With no patients, all weigh the same.

        A patient for whom an endpoint withheld a reply counts for nobody.
        """
        votes = np.array(voters)[:, self.is_training]
        is_right = ~np.isnan(votes) & ((votes >= _POSITIVE_FROM) == self.training_outcomes)
        is_counted = ~self.table.is_withheld[self.is_training]
        return (is_right[:, is_counted].sum(axis=1) + 1) / (is_counted.sum() + 2)

    def soft_vote(self, voters: Sequence[Floats]) -> Floats:
        """The mean of those that answered, weighted by their accuracy."""
        return weighted_mean(np.array(voters), self.accuracy_weights(voters))

    def vote(self, role: str) -> dict[str, Floats]:
        """The systems "llm" and "llm_from_fields" from the models in one role, with each member of a panel.

        Args:
            role: As it was given to `Asker.judge`.
        """
        members = list(self.by_model(role).values())
        systems = {"llm": self.soft_vote(members)}
        if self.has_two_numbers(role):
            systems["llm_from_fields"] = self.vote_from_fields(role)
        if len(members) > 1:
            systems |= self.panel(role)
        return systems

    def has_two_numbers(self, role: str) -> bool:
        return not np.isnan(list(self.by_model(role, "probability_from_fields").values())).all()

    def vote_from_fields(self, role: str) -> Floats:
        """The soft vote of the judgements without the context. A member that gave one number made no use of it."""
        members = list(self.by_model(role).values())
        from_fields = list(self.by_model(role, "probability_from_fields").values())
        return weighted_mean(np.where(np.isnan(from_fields), members, from_fields), self.accuracy_weights(members))

    def panel(self, role: str, prefix: str = "") -> dict[str, Floats]:
        """The soft vote, the hard vote and each member of the models in one role."""
        members = self.by_model(role)
        voters = np.array(list(members.values()))
        calls = np.where(np.isnan(voters), np.nan, voters >= _POSITIVE_FROM)
        return {
            f"{prefix}soft_vote": self.soft_vote(list(voters)),
            f"{prefix}hard_vote": weighted_mean(calls, np.ones(len(voters))),
            **{f"{role}: {model}": probabilities for model, probabilities in members.items()},
        }

    def pooled(self, llm: Floats, llm_from_fields: Floats | None = None) -> Floats:
        """The usual fusion, as fuse_judgement does it by default. Without an answer the served probability stands."""
        return np.where(np.isnan(llm), self.served, FusionRule().fuse(self.served, llm, llm_from_fields))


def weighted_mean(voters: Floats, weights: Floats) -> Floats:
    """The mean of the rows that are not NaN; NaN where all are."""
    if len(voters) == 1:
        return voters[0]
    total = weights @ ~np.isnan(voters)
    return weights @ np.nan_to_num(voters) / np.where(total > 0, total, np.nan)
