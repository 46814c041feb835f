"""The one interface of every learner."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ..arrays import Floats, Ints
from ..schema import Schema
from ..scoring import Member

HALFWAY_MARGIN = 0.01
"""How far from 0 and 1 a value must be to stand for unknown."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    schema: Schema
    rows: Floats
    """With the gaps filled, in the fields' own units."""
    outcomes: Ints
    seed: int
    halfway_columns: tuple[int, ...] = ()
    """The fields of 0 and 1 in which a value between those stands for unknown."""


class Fitted(Protocol):
    """A model as its library holds it. Most are only tried on an inner fold, and never pay for being stored."""

    def predict(self, rows: Floats) -> Floats:
        """The probability for each complete row."""
        ...

    def to_member(self) -> Member:
        """The same model as data, with whatever was fitted around it, such as scaling."""
        ...


class Learner(ABC):
    @abstractmethod
    def fit(self, training: TrainingSet) -> Fitted: ...

    def candidates(self, patients: int) -> Sequence["Learner"]:
        """Its forms for a cohort of this size. An ensemble takes the one with the best AUC on the inner folds."""
        return [self]

    def rehearsal(self) -> "Learner":
        """A quicker form that predicts much the same, for the inner folds, whose models are thrown away."""
        return self
