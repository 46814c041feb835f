"""An ensemble: a gap filler, the members behind it, a way to combine them, and calibration."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats, Ints, logit, reported, sigmoid
from .members import Logistic, Member, Onnx, Trees
from .trees import TreeScorer

CHUNK_ROWS = 16_384
"""Rows are scored this many at a time, to stay in the processor's cache."""
_WORKING_BYTES = 8 * 1024 * 1024

# glibc gives freed memory back to the system until it has seen one block this large freed. Asking for the same pages
# again took a third of an explanation's time.
np.empty(_WORKING_BYTES, np.uint8)


@dataclass(frozen=True, eq=False)
class GapFiller:
    """A chain of regressions: each unknown field is estimated from the fields before it in `order`.

    Nothing depends on a later field, so a patient scores the same whether a field is unknown or is given at its
    estimate. With slopes that follow the fields' directions, that keeps an unknown field's score between the
    scores of its values, and keeps a worse finding from lowering the risk through the gaps that it fills.
    """

    order: Ints
    intercepts: Floats
    slopes: Floats
    low: Floats
    high: Floats
    """Values are held within `low` and `high`, the range seen in training."""

    def fill(self, rows: Floats, no_lower: Mapping[int, Bools] | None = None) -> Floats:
        """`no_lower` marks, by column, the rows whose value is also replaced if it is below its estimate."""
        no_lower = no_lower or {}
        columns = np.array(rows.T, float, order="C")
        gaps = np.isnan(columns)
        # fmax also turns each NaN into a number, which the zero slopes on later fields then ignore.
        np.minimum(np.fmax(columns, self.low[:, None], out=columns), self.high[:, None], out=columns)
        has_gap = np.asarray(gaps.any(axis=1)).tolist()
        for column in self.order.tolist():
            if not (has_gap[column] or column in no_lower):
                continue
            estimate = self.slopes[column] @ columns + self.intercepts[column]
            within_range = np.minimum(np.maximum(estimate, self.low[column]), self.high[column])  # quicker than clip
            if column in no_lower:
                gaps[column] |= no_lower[column] & (columns[column] < within_range)
            np.putmask(columns[column], gaps[column], within_range)
        return columns.T


class Committee:
    """A gap filler and the members behind it."""

    def __init__(self, filler: GapFiller, members: Mapping[str, Member]) -> None:
        self.filler = filler
        self.members = dict(members)

    def __reduce__(self) -> tuple[type["Committee"], tuple[GapFiller, dict[str, Member]]]:
        return Committee, (self.filler, self.members)  # the tables are quicker to rebuild than to send

    def joined_by(self, name: str, member: Logistic, filler: GapFiller) -> "Committee":
        """With one more member and another filler. The trees' tables are shared, not built again."""
        joined = Committee(filler, {**self.members, name: member})
        joined._trees = self._trees
        return joined

    def predict(self, rows: Floats, no_lower: Mapping[int, Bools] | None = None) -> Floats:
        """Each member's probability: one row a member and one column a patient. `no_lower` is the filler's."""
        result = np.empty((len(self.members), len(rows)))
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            marked = no_lower and {column: is_marked[chunk] for column, is_marked in no_lower.items()}
            complete = self.filler.fill(rows[chunk], marked)
            from_trees = iter(self._trees.predict(complete) if self._trees else ())
            for index, member in enumerate(self.members.values()):
                result[index, chunk] = next(from_trees) if isinstance(member, Trees) else member.predict(complete)
        return result

    @property
    def is_quick(self) -> bool:
        """Whether every member is arithmetic or a table read, so that thousands of rows take milliseconds."""
        has_graph = any(isinstance(member, Onnx) for member in self.members.values())
        return not has_graph and not (self._trees and self._trees.walker)

    @cached_property
    def _trees(self) -> TreeScorer | None:
        trees = [member for member in self.members.values() if isinstance(member, Trees)]
        return TreeScorer(trees, len(self.filler.low)) if trees else None


@dataclass(frozen=True, eq=False)
class Vote:
    weights: Floats
    """They add up to 1."""
    hard: bool = False

    def score(self, by_member: Floats) -> Floats:
        if self.hard:
            return self.weights @ (by_member >= 0.5) - 0.5
        return logit(self.weights @ by_member)


class Stack(Onnx):
    """A second-level model whose graph turns the members' probabilities into a decision value."""

    def score(self, by_member: Floats) -> Floats:
        return self.predict(by_member.T)


Combiner = Vote | Stack
"""Turns the members' probabilities into a score that is positive for disease."""


@dataclass(frozen=True)
class Calibration:
    slope: float
    intercept: float
    taught_weight: float = 0.0
    """The weight of the last member's log-odds, if a prior taught it. That member is then outside the combiner."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    committee: Committee
    combiner: Combiner
    calibration: Calibration

    def log_odds(self, by_member: Floats) -> Floats:
        line = self.calibration
        if not line.taught_weight:
            return line.slope * self.combiner.score(by_member) + line.intercept
        combined = self.combiner.score(by_member[:-1])
        return line.slope * combined + line.taught_weight * logit(by_member[-1]) + line.intercept

    @property
    def shares(self) -> dict[str, float | None]:
        """Each member's share of the answer; None under a second-level model."""
        names = list(self.committee.members)
        taught = self.calibration.taught_weight
        shares: dict[str, float | None] = dict.fromkeys(names)
        if isinstance(self.combiner, Vote):
            shares.update(zip(names, reported((1 - taught) * self.combiner.weights).tolist(), strict=False))
        if taught:
            shares[names[-1]] = reported(taught)
        return shares

    def combine(self, by_member: Floats) -> Floats:
        return sigmoid(self.log_odds(by_member))

    def predict(self, rows: Floats) -> Floats:
        """The ensemble's own probability for each row of the fields that it learnt."""
        return self.combine(self.committee.predict(rows))
