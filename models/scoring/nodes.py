"""The trees of several members as one set of nodes, and the plain way to score them."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints
from .members import Trees

LEAF_SCALE = 2.0**24
"""Leaves are fixed-point integers, so that a sum is the same in any order, batch or table."""


class Nodes:
    def __init__(self, members: Sequence[Trees]) -> None:
        sizes = [len(trees.column) for trees in members]
        starts = np.cumsum([0, *sizes[:-1]])
        shift = np.repeat(starts, sizes)
        self.member_count = len(members)
        self.member = np.repeat(np.arange(len(members)), sizes)
        self.roots = np.concatenate([trees.roots + start for trees, start in zip(members, starts, strict=True)])
        self.column = np.concatenate([trees.column for trees in members]).astype(np.intp)
        self.threshold = np.concatenate([trees.threshold for trees in members]).astype(np.float32)
        self.value = np.rint(np.concatenate([trees.value for trees in members]) * LEAF_SCALE).astype(np.int32)
        self.is_leaf = self.column < 0
        sides = [np.concatenate([getattr(trees, side) for trees in members]) + shift for side in ("left", "right")]
        # A leaf is its own child, so that a walk can run on past it.
        self.children = np.where(self.is_leaf[:, None], np.arange(len(shift))[:, None], np.column_stack(sides))

    def levels(self, roots: Ints) -> list[Ints]:
        """The splitting nodes below these roots, one array for each depth."""
        levels: list[Ints] = []
        while len(roots := roots[~self.is_leaf[roots]]):
            levels.append(roots)
            roots = self.children[roots].ravel()
        return levels


class Walker:
    """Follows every row down every tree, one depth at a time."""

    def __init__(self, nodes: Nodes, roots: Ints) -> None:
        self._nodes, self._roots = nodes, roots
        self._depth = len(nodes.levels(roots))
        self._column = np.maximum(nodes.column, 0)
        self._owner = np.eye(nodes.member_count)[nodes.member[roots]]

    def totals(self, rows: Floats) -> Floats:
        """The sum of each member's leaves, one row a patient."""
        step = max(1, 32_768 // len(self._roots))  # keeps the working arrays in the processor's cache
        return np.concatenate([self._walk(rows[start : start + step]) for start in range(0, len(rows), step)])

    def _walk(self, rows: Floats) -> Floats:
        nodes, values = self._nodes, rows.ravel()
        row_starts = np.arange(0, rows.size, rows.shape[1])[:, None]
        at = np.broadcast_to(self._roots, (len(rows), len(self._roots)))
        for _ in range(self._depth):
            goes_right = values.take(self._column.take(at) + row_starts) > nodes.threshold.take(at)
            at = nodes.children.take(2 * at + goes_right)
        return nodes.value.take(at) @ self._owner
