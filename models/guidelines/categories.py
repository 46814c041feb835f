"""The ESC 2024 guideline's categories of likelihood. Every result has one, whichever guideline gives the advice."""

from typing import Literal, get_args

import numpy as np

from ..arrays import Floats, Ints

Category = Literal["very_low", "low", "moderate", "high", "very_high"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
CATEGORY_EDGES = (0.05, 0.15, 0.5, 0.85)
"""Each edge belongs to the category below it."""
_EDGES = np.array(CATEGORY_EDGES)[:, None]


def category_positions(probabilities: Floats) -> Ints:
    """Each probability's category, as its position in CATEGORIES."""
    return (probabilities > _EDGES).sum(axis=0, dtype=np.int8)  # several times quicker than a search


def category_range(category: Category, last: Category | None = None) -> str:
    """In words, such as "over 5% and up to 15%". With `last`, the range of several categories together."""
    edges = (0, *CATEGORY_EDGES, 1)
    low = edges[CATEGORIES.index(category)]
    high = edges[CATEGORIES.index(last or category) + 1]
    if low == 0:
        return f"{high:.0%} or less"
    return f"over {low:.0%}" if high == 1 else f"over {low:.0%} and up to {high:.0%}"
