"""Finds rows whose measurements are far closer than chance allows, as those of one person's visits are."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...arrays import Floats, Ints
from .column import Column

_FEWEST_MEASUREMENTS = 3
_MOST_TIED = 0.3
"""A column in which a larger share of the rows have one value, or none, says little of who is who."""
_LEAST_OF_ITS_OWN = 0.4
"""The share of a column's spread that the earlier ones must not explain. A body mass index has less."""
_SMALLEST_GROUP = 6
_LARGEST_BLOCK = 1500
_ROUNDS_OF_WEIGHTING = 3
_TIMES_CHANCE_TO_PROVE = 10
_TIMES_CHANCE_TO_LINK = 3
_MOST_LINKED_BY_CHANCE = 0.25
_LEAST_CHANGE = 0.07
"""In standard deviations. It keeps one column from taking all the weight."""
_LUCKY_ROWS = 3
"""Added to what chance gives, so that a few close rows prove nothing."""
_NO_PAIRS = np.empty((2, 0), int)


def near_copies(columns: Sequence[Column], rows: Ints) -> Ints:
    """A column for each such pair among these rows, with its two positions."""
    columns = [
        each for each in columns if each.is_measurement and np.bincount(each.codes).max() < _MOST_TIED * len(each.codes)
    ]
    columns = [each for at, each in enumerate(columns) if not any(_go_together(each, other) for other in columns[:at])]
    if len(columns) < _FEWEST_MEASUREMENTS or len(rows) <= 2 * len(columns):
        return _NO_PAIRS
    random = np.random.default_rng(0)
    points = np.array([_percentiles(column, rows, random) for column in columns]).T
    pairs: list[Ints] = []
    for _ in range(1 if len(rows) <= _LARGEST_BLOCK else 3):  # each cut parts some pairs, so cut in several ways
        for block in _blocks(points, np.arange(len(rows)), random):
            pairs.append(rows[block[_close_pairs(points[block], random)]])
            if not pairs[0].size:  # the first block stands for the table
                return _NO_PAIRS
    return np.hstack(pairs)


def _go_together(first: Column, second: Column) -> bool:
    """Whether both describe one group of patients, as a town's height and population do. They count as one."""
    if min(first.counts.mean(), second.counts.mean()) < _SMALLEST_GROUP:
        return False
    ones, others = (column.codes[:_LARGEST_BLOCK].astype(np.int64) for column in (first, second))
    return len(np.unique(ones * (second.size + 1) + others)) == max(len(np.unique(ones)), len(np.unique(others)))


def _percentiles(column: Column, rows: Ints, random: np.random.Generator) -> Floats:
    """Ties are broken at random, and a gap lies anywhere, so that neither makes rows close."""
    widths = np.append(column.counts / column.counts.sum(), 1)
    starts = np.append(widths[:-1].cumsum() - widths[:-1], 0)
    codes = column.codes[rows]
    return starts[codes] + widths[codes] * random.random(len(rows))


def _blocks(points: Floats, rows: Ints, random: np.random.Generator) -> Iterator[Ints]:
    """Sets of similar rows, small enough to compare each with each."""
    if len(rows) <= _LARGEST_BLOCK:
        yield rows
        return
    order = points[rows, random.integers(points.shape[1])].argpartition(len(rows) // 2)
    for half in np.split(rows[order], [len(rows) // 2]):
        yield from _blocks(points, half, random)


def _close_pairs(points: Floats, random: np.random.Generator) -> Ints:
    """Chance is what the same points show with each of their principal components shuffled."""
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    points = points[:, np.abs(np.linalg.qr(points).R.diagonal()) > _LEAST_OF_ITS_OWN * len(points) ** 0.5]
    if points.shape[1] < _FEWEST_MEASUREMENTS:
        return _NO_PAIRS
    weighted = points
    for _ in range(_ROUNDS_OF_WEIGHTING):  # a height changes less between visits than a pressure, and counts for more
        nearest = _squared_distances(weighted).argmin(axis=1)
        weighted = points / (np.abs(points - points[nearest]).mean(axis=0) + _LEAST_CHANGE)
    components = weighted @ np.linalg.svd(weighted, full_matrices=False).Vh.T
    distances = _squared_distances(weighted)
    radii = np.sort(distances.min(axis=1))
    by_chance = np.sort(_squared_distances(random.permuted(components, axis=0)).min(axis=1)).searchsorted(radii)
    times_chance = np.arange(1, len(radii) + 1) / (by_chance + _LUCKY_ROWS)
    is_linking = (times_chance >= _TIMES_CHANCE_TO_LINK) & (by_chance <= _MOST_LINKED_BY_CHANCE * len(radii))
    is_most_rows = is_linking[len(radii) // 2 :].any()
    if not is_most_rows and not (is_linking & (times_chance >= _TIMES_CHANCE_TO_PROVE)).any():
        return _NO_PAIRS
    return np.array(np.nonzero(distances <= radii[is_linking].max()))


def _squared_distances(points: Floats) -> Floats:
    """From each point to each other one."""
    points = points.astype(np.float32)
    squares = (points**2).sum(axis=1)
    distances = points @ (-2 * points.T)
    distances += squares
    distances += squares[:, None]
    np.fill_diagonal(distances, np.inf)
    return distances
