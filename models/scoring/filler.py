"""Fills unknown fields from the known ones."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints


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

    def fill(self, rows: Floats) -> Floats:
        columns = np.array(rows.T, float, order="C")
        gaps = np.isnan(columns)
        # fmax also turns each NaN into a number, which the zero slopes on later fields then ignore.
        np.minimum(np.fmax(columns, self.low[:, None], out=columns), self.high[:, None], out=columns)
        for column in self.order[gaps[self.order].any(axis=1)].tolist():
            estimate = self.slopes[column] @ columns + self.intercepts[column]
            np.putmask(columns[column], gaps[column], estimate.clip(self.low[column], self.high[column]))
        return columns.T
