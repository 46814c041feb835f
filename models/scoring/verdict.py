"""From a probability to a verdict."""

from typing import Literal

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..record import Record

Verdict = Literal["unlikely", "uncertain", "likely"]
VERDICTS: tuple[Verdict, ...] = ("unlikely", "uncertain", "likely")


class Cuts(Record):
    unlikely_below: float
    likely_above: float

    def positions(self, probabilities: Floats, never_unlikely: Bools) -> Ints:
        """Each patient's verdict, as its position in VERDICTS."""
        is_not_low = (probabilities >= self.unlikely_below) | never_unlikely
        return is_not_low.astype(np.int8) + (probabilities > self.likely_above)
