"""Recognises a table of patients that a model was fitted on, or much of one, with no patient stored."""

import zlib
from typing import Self

import numpy as np

from ..arrays import Floats, Ints
from ..record import Record

_MOST_BUCKETS = 2048
_SHUFFLES = 200
_PROOF = 5
"""In standard deviations."""


class Tally(Record):
    """How many patients fell into each bucket, when they were sorted by a hash of their fields.

    Countless different patients share a bucket, and no outcome is used, so a count tells nothing of anyone's findings.
    """

    counts: str
    """With spaces between them, so that they take one line of a file."""

    @classmethod
    def of(cls, rows: Floats) -> Self:
        """From the patients' rows, in the ensemble's own fields."""
        counts = _count(rows, buckets=min(len(rows), _MOST_BUCKETS))
        return cls(counts=" ".join(map(str, counts.tolist())))

    def recognises(self, rows: Floats) -> bool:
        """Whether these rows' counts follow the tally more closely than those of other patients could.

        It is a chi-squared test for too good a fit. Two samples of one population are as alike as two random parts of
        their union, however common twins are, and samples of two populations are less alike.
        """
        stored = np.array(self.counts.split(), int)
        counted = _count(rows, buckets=len(stored))
        both = stored + counted
        by_chance = _misfit(np.random.default_rng(0).multivariate_hypergeometric(both, len(rows), _SHUFFLES), both)
        return bool(by_chance.std() > 0 and _misfit(counted, both) < by_chance.mean() - _PROOF * by_chance.std())


def row_hashes(rows: Floats) -> Ints:
    """A number for each row that stays the same in every release, and after a spreadsheet has rounded the row."""
    comparable = (np.nan_to_num(rows, nan=np.inf) + 0.0).astype("<f4")  # adding zero turns -0.0 into 0.0
    return np.array([zlib.crc32(row.tobytes()) for row in comparable], np.int64)


def _count(rows: Floats, buckets: int) -> Ints:
    return np.bincount(row_hashes(rows) % buckets, minlength=buckets)


def _misfit(part: Ints, whole: Ints) -> Floats:
    """The cube root of chi-squared, which is close to normal, for each row of counts against its share of the whole."""
    expected = whole * part.sum(axis=-1, keepdims=True) / whole.sum()
    return np.cbrt(((part - expected) ** 2 / whole.clip(1)).sum(axis=-1))
