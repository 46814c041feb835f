"""A study's patients in shuffled order, under names that tell nothing about them."""

import hashlib
from collections.abc import Sequence

import numpy as np

from ...models.arrays import Ints
from ..folds import HeldOutCohort

_LETTERS = "bcdfghjkmnpqrstv"
"""No vowels or digits, so that a spreadsheet takes no name for a date or a number."""
_PREFIX_LENGTH = 4


def blind_order(held_out: HeldOutCohort) -> tuple[Sequence[str], Ints]:
    """The names, and the patients that they stand for. Another choice of patients gets other names."""
    chosen = held_out.chosen()
    digest = hashlib.sha256(held_out.patients_sha256.encode() + chosen.astype("<i8").tobytes()).digest()
    prefix = "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest[:_PREFIX_LENGTH])
    shuffled = np.random.RandomState(list(digest[_PREFIX_LENGTH:])).permutation(chosen)
    return [f"{prefix}-{number}" for number in range(1, len(chosen) + 1)], shuffled
