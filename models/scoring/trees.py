"""The trees of all members, scored together.

Shallow trees are summed into lookup tables. A leaf adds its value over a box in the few fields on its path. With each
field cut into bins at the trees' own thresholds, all leaves that use the same fields add up to one table. A patient
then costs one read a table, whatever the number of trees, and the result is exact. Deep trees are walked.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from ..arrays import Bools, Floats, Ints, sigmoid
from .members import Trees

LEAF_SCALE = 2.0**24
"""Leaves are fixed-point integers, so that a sum is the same in any order, batch or table."""
MAX_TABLE_CELLS = 1 << 15
"""Trees with a leaf that needs a larger table are left to be walked."""
SHARED_TABLE_CELLS = 1 << 13
"""Small sets of fields share a table up to this size: fewer reads, against a longer start."""
MAX_TOTAL_CELLS = 1 << 22
_ONE_THREAD_PRODUCTS = 1 << 18
"""For more, BLAS starts threads of its own, which stall those that score a table's blocks."""
_MANY_VALUES = 1024
_FEW_EDGES = 32
_CACHED_NODES = 32_768
"""A walk takes this many rows times trees at once, to stay in the processor's cache."""


class TreeScorer:
    """Gives each tree member's probability, from tables where it can."""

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


class Nodes:
    """The trees of several members as one set of nodes."""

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
        splitting = roots[~self.is_leaf[roots]]
        while len(splitting):
            levels.append(splitting)
            below = self.children[splitting].ravel()
            splitting = below[~self.is_leaf[below]]
        return levels


class Walker:
    """Follows every row down every tree, one depth at a time."""

    def __init__(self, nodes: Nodes, roots: Ints) -> None:
        self._nodes = nodes
        self._roots = roots
        self._depth = len(nodes.levels(roots))
        self._column = np.maximum(nodes.column, 0)
        self._owner = np.eye(nodes.member_count)[nodes.member[roots]]

    def totals(self, rows: Floats) -> Floats:
        """The sum of each member's leaves, one row a patient."""
        step = max(1, _CACHED_NODES // len(self._roots))
        return np.concatenate([self._walk(rows[start : start + step]) for start in range(0, len(rows), step)])

    def _walk(self, rows: Floats) -> Floats:
        nodes = self._nodes
        values = rows.ravel()
        row_starts = np.arange(0, rows.size, rows.shape[1])[:, None]
        at = np.broadcast_to(self._roots, (len(rows), len(self._roots)))
        for _ in range(self._depth):
            goes_right = values.take(self._column.take(at) + row_starts) > nodes.threshold.take(at)
            at = nodes.children.take(2 * at + goes_right)
        return nodes.value.take(at) @ self._owner


class Lookup:
    """The tables, with room for every member's sum in each cell."""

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
            bins[column] = _bins(edges, rows[:, column])
        cells = np.empty((len(self._addressing), len(rows)), np.intp)
        step = max(1, _ONE_THREAD_PRODUCTS // max(1, self._addressing.size))
        for start in range(0, len(rows), step):
            cells[:, start : start + step] = self._addressing @ bins[:, start : start + step]
        if len(rows) < _MANY_VALUES:
            totals = self._cells.take(cells, axis=0).sum(axis=0, dtype=np.int32)
        else:
            # Table by table, since asking the system for megabytes of memory takes longer than filling them.
            totals = np.zeros((len(rows), self._cells.shape[1]), np.int32)
            for in_table in cells:
                totals += self._cells.take(in_table, axis=0)
        return totals[:, : self._member_count]


def _bins(edges: Floats, values: Floats) -> Ints:
    """How many edges lie below each value. For many values and few edges, comparing all beats a search threefold."""
    if len(values) < _MANY_VALUES or len(edges) > _FEW_EDGES:
        return edges.searchsorted(values)
    return (values > edges[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)


def _boxes(nodes: Nodes, edges: list[Floats], bins: Ints) -> tuple[Ints, Ints, Ints]:
    """For each node: the first bin and the stop bin of every field that reaches it, and its root."""
    count = len(nodes.column)
    split = np.zeros(count, np.int32)
    for column, thresholds in enumerate(edges):
        here = nodes.column == column
        split[here] = thresholds.searchsorted(nodes.threshold[here]) + 1
    first = np.zeros((count, len(bins)), np.int32)
    stop = np.zeros_like(first)
    root = np.arange(count)
    stop[nodes.roots] = bins
    for parents in nodes.levels(nodes.roots):
        left, right = nodes.children[parents].T
        for child in (left, right):
            first[child] = first[parents]
            stop[child] = stop[parents]
            root[child] = root[parents]
        column = nodes.column[parents]
        stop[left, column] = np.minimum(stop[left, column], split[parents])
        first[right, column] = np.maximum(first[right, column], split[parents])
    return first, stop, root


def _share_tables(uses: Bools, bins: list[int]) -> tuple[Bools, Ints]:
    """Pack the leaves' sets of fields into few tables: each table's fields, and each leaf's table."""

    # A set of fields is a number with one bit a field.
    @cache
    def cells(fields: int) -> int:
        lowest = fields & -fields
        return bins[lowest.bit_length() - 1] * cells(fields - lowest) if fields else 1

    wanted = [int.from_bytes(bits, "little") for bits in np.packbits(uses, axis=1, bitorder="little").tolist()]
    tables: list[int] = []
    home: dict[int, int] = {}
    for fields in sorted(set(wanted), key=lambda fields: (-cells(fields), fields)):
        growth = [
            (added, index)
            for index, table in enumerate(tables)
            if (added := cells(fields & ~table)) == 1 or added * cells(table) <= SHARED_TABLE_CELLS
        ]
        if growth:
            home[fields] = min(growth)[1]
        else:
            home[fields] = len(tables)
            tables.append(0)
        tables[home[fields]] |= fields
    has_field = np.array([[table >> column & 1 for column in range(len(bins))] for table in tables], bool)
    return has_field.reshape(-1, len(bins)), np.array([home[fields] for fields in wanted], np.intp)


def _corners(first: Ints, stop: Ints, bins: Ints, strides: Ints) -> tuple[Ints, Ints, Ints]:
    """Each box as signed marks at its corners, which running sums along every axis turn back into the box."""
    cell = (first * strides).sum(axis=1)
    box = np.arange(len(cell))
    sign = np.ones(len(cell), np.int32)
    for column, count in enumerate(bins):
        ends_early = stop[box, column] < count
        cut = box[ends_early]
        length = (stop[cut, column] - first[cut, column]) * strides[cut, column]
        cell = np.concatenate([cell, cell[ends_early] + length])
        box = np.concatenate([box, cut])
        sign = np.concatenate([sign, -sign[ends_early]])
    return cell, box, sign
