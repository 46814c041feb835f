"""All members of an ensemble, scored together."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from ..arrays import Floats, sigmoid
from .filler import GapFiller
from .lookup import Lookup
from .members import Member, Onnx, Trees
from .nodes import LEAF_SCALE, Nodes, Walker

CHUNK_ROWS = 2048
"""Rows are scored this many at a time, to stay in the processor's cache."""


class Committee:
    """A gap filler and the members behind it."""

    def __init__(self, filler: GapFiller, members: Mapping[str, Member]) -> None:
        self.filler, self.members = filler, dict(members)

    def __reduce__(self) -> tuple[type["Committee"], tuple[GapFiller, dict[str, Member]]]:
        return Committee, (self.filler, self.members)  # the tables are quicker to rebuild than to send

    def predict(self, rows: Floats) -> Floats:
        """Each member's probability: one row a member and one column a patient."""
        result = np.empty((len(self.members), len(rows)))
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            complete = self.filler.fill(rows[chunk])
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
    def _trees(self) -> "_TreeScorer | None":
        trees = [member for member in self.members.values() if isinstance(member, Trees)]
        return _TreeScorer(trees, len(self.filler.low)) if trees else None


class _TreeScorer:
    def __init__(self, members: Sequence[Trees], width: int) -> None:
        nodes = Nodes(members)
        self._lookup = Lookup(nodes, width)
        self.walker = Walker(nodes, self._lookup.left_out) if len(self._lookup.left_out) else None
        self._bias = np.array([[trees.bias] for trees in members])
        self._log_odds = np.array([[trees.log_odds] for trees in members])

    def predict(self, rows: Floats) -> Floats:
        single = rows.astype(np.float32)
        totals = self._lookup.totals(single)
        if self.walker:
            totals = totals + self.walker.totals(single)
        sums = np.ascontiguousarray(totals.T, np.float64) / LEAF_SCALE + self._bias
        return np.where(self._log_odds, sigmoid(sums), sums)
