"""Shallow trees summed into lookup tables.

A leaf adds its value over a box in the few fields on its path. With each field cut into bins at the trees' own
thresholds, all leaves that use the same fields add up to one table. A patient then costs one read a table,
whatever the number of trees, and the result is exact.
"""

import math
from functools import cache
from itertools import pairwise

import numpy as np

from ..arrays import Floats, Ints
from .nodes import Nodes

MAX_TABLE_CELLS = 1 << 15
"""Trees with a leaf that needs a larger table are left to be walked."""
SHARED_TABLE_CELLS = 1 << 13
"""Small sets of fields share a table up to this size: fewer reads, against a longer start."""
MAX_TOTAL_CELLS = 1 << 22


class Lookup:
    def __init__(self, nodes: Nodes, width: int) -> None:
        self._member_count = nodes.member_count
        self._edges = [np.unique(nodes.threshold[nodes.column == column]) for column in range(width)]
        bins = np.array([len(edges) + 1 for edges in self._edges])
        first, stop, root = _boxes(nodes, self._edges, bins)

        leaves = np.flatnonzero(nodes.is_leaf & (first < stop).all(axis=1))
        uses = (first[leaves] > 0) | (stop[leaves] < bins)
        cells = np.where(uses, bins, 1.0).prod(axis=1)
        limit = MAX_TABLE_CELLS
        while True:
            self.left_out: Ints = np.unique(root[leaves[cells > limit]])
            """The roots of the trees that are in no table."""
            kept = ~np.isin(root[leaves], self.left_out)
            tables, table_of_leaf = _share_tables(uses[kept], bins.tolist())
            shapes = np.where(tables, bins, 1)
            if shapes.prod(axis=1).sum() <= MAX_TOTAL_CELLS:
                break
            limit //= 4

        sizes = shapes.prod(axis=1)
        starts = np.cumsum(sizes) - sizes
        strides = sizes[:, None] // np.cumprod(shapes, axis=1) * tables
        # One more column of ones carries each table's start. Cell numbers are exact in single precision.
        self._addressing = np.column_stack([strides, starts]).astype(np.float32)
        # NumPy copies rows of 4, 8, 16 or 32 bytes much faster than others.
        self._cells = np.zeros((sizes.sum(), 1 << (nodes.member_count - 1).bit_length()), np.int32)

        leaves = leaves[kept]
        corners, source, sign = _corners(first[leaves], stop[leaves], bins, strides[table_of_leaf])
        np.add.at(
            self._cells,
            (corners + starts[table_of_leaf][source], nodes.member[leaves][source]),
            sign * nodes.value[leaves][source],
        )
        for start, size, shape in zip(starts, sizes, shapes, strict=True):
            table = self._cells[start : start + size].reshape(*shape[shape > 1], -1)
            for axis in range(table.ndim - 1):
                for earlier, later in pairwise(table.swapaxes(0, axis)):  # several times quicker than cumsum here
                    later += earlier

    def totals(self, rows: Floats) -> Ints:
        """The sum of each member's leaves, one row a patient."""
        bins = np.ones((len(self._edges) + 1, len(rows)), np.float32)
        for column, edges in enumerate(self._edges):
            bins[column] = edges.searchsorted(rows[:, column])
        cells = (self._addressing @ bins).astype(np.intp)
        return self._cells.take(cells, axis=0).sum(axis=0, dtype=np.int32)[:, : self._member_count]


def _boxes(nodes: Nodes, edges: list[Floats], bins: Ints) -> tuple[Ints, Ints, Ints]:
    """For each node: the first bin and the stop bin of every field that reaches it, and its root."""
    count = len(nodes.column)
    split = np.zeros(count, np.int32)
    for column, thresholds in enumerate(edges):
        here = nodes.column == column
        split[here] = thresholds.searchsorted(nodes.threshold[here]) + 1
    first, stop = np.zeros((count, len(bins)), np.int32), np.zeros((count, len(bins)), np.int32)
    root = np.arange(count)
    stop[nodes.roots] = bins
    for parents in nodes.levels(nodes.roots):
        left, right = nodes.children[parents].T
        for child in (left, right):
            first[child], stop[child], root[child] = first[parents], stop[parents], root[parents]
        column = nodes.column[parents]
        stop[left, column] = np.minimum(stop[left, column], split[parents])
        first[right, column] = np.maximum(first[right, column], split[parents])
    return first, stop, root


def _share_tables(uses: np.ndarray, bins: list[int]) -> tuple[np.ndarray, Ints]:
    """Pack the leaves' sets of fields into few tables: each table's fields, and each leaf's table."""

    @cache
    def cells(fields: int) -> int:
        return math.prod(count for column, count in enumerate(bins) if fields >> column & 1)

    wanted = [int.from_bytes(bits, "little") for bits in np.packbits(uses, axis=1, bitorder="little").tolist()]
    tables: list[int] = []
    home: dict[int, int] = {}
    for fields in sorted(set(wanted), key=lambda fields: (-cells(fields), fields)):
        growth = [
            (cells(table | fields) / cells(table), index)
            for index, table in enumerate(tables)
            if cells(table | fields) <= max(SHARED_TABLE_CELLS, cells(table))
        ]
        home[fields] = min(growth)[1] if growth else len(tables)
        if not growth:
            tables.append(0)
        tables[home[fields]] |= fields
    has_field = np.array([[table >> column & 1 for column in range(len(bins))] for table in tables], bool)
    return has_field.reshape(-1, len(bins)), np.array([home[fields] for fields in wanted], np.intp)


def _corners(first: Ints, stop: Ints, bins: Ints, strides: Ints) -> tuple[Ints, Ints, Ints]:
    """Each box as signed marks at its corners, which running sums along every axis turn back into the box."""
    cell = (first * strides).sum(axis=1)
    box, sign = np.arange(len(cell)), np.ones(len(cell), np.int32)
    for column, count in enumerate(bins):
        ends_early = stop[box, column] < count
        cut = box[ends_early]
        length = (stop[cut, column] - first[cut, column]) * strides[cut, column]
        cell = np.concatenate([cell, cell[ends_early] + length])
        box, sign = np.concatenate([box, cut]), np.concatenate([sign, -sign[ends_early]])
    return cell, box, sign
