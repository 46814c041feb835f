"""An ensemble: members, a way to combine them, and calibration."""

from dataclasses import dataclass

from ..arrays import Floats, logit, sigmoid
from .committee import Committee
from .members import Onnx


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


@dataclass(frozen=True, eq=False)
class Ensemble:
    committee: Committee
    combiner: Combiner
    calibration: Calibration

    def combine(self, by_member: Floats) -> Floats:
        return sigmoid(self.calibration.slope * self.combiner.score(by_member) + self.calibration.intercept)

    def predict(self, rows: Floats) -> Floats:
        """The served probability of each encoded patient."""
        return self.combine(self.committee.predict(rows))
