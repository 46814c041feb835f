"""What is wrong with a patient as sent, as values that a program can read and as words for whoever sent it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..errors import InputError

Fault = Literal["missing", "invalid", "too_low", "no_such_field", "repeated"]


class Problem(NamedTuple):
    field: str
    fault: Fault
    message: str


class PatientError(InputError):
    """Every problem with one patient's values, so that one retry is enough."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.problems = tuple(problems)

    def __str__(self) -> str:
        return " ".join(problem.message for problem in self.problems)
