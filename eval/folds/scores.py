"""What an evaluation needs of its folds, as arrays over the cohort's patients."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...models.arrays import Bools, Floats, Ints
from ...models.bundle import Bundle
from ...models.scoring import Cuts

NEVER_TESTED = -1


@dataclass(frozen=True, eq=False)
class FoldScores:
    units: Ints
    """Shared by rows that are identical or belong to one person."""
    fold_of: Ints
    """The fold that tests each patient."""
    training: Bools
    """A row for each fold: whom its ensemble was trained on."""
    ensemble: Floats
    """Each tested patient's probability, from its fold's ensemble."""
    inner: Floats
    """A row for each fold: the probability of the patients outside it, from members that saw neither them nor it."""
    cuts: Floats
    """A row for each fold: the two cuts of its verdict, then the two of its gate."""
    prior: Floats | None = None
    """If the folds were taught, each tested patient's probability from the prior alone."""
    untaught: Floats | None = None
    """The same from the fold's ensemble without the prior."""

    @property
    def verdict_cuts(self) -> list[Cuts]:
        return [Cuts(unlikely_below=low, likely_above=high) for low, high in self.cuts[:, :2].tolist()]

    @property
    def gate_cuts(self) -> list[Cuts]:
        return [Cuts(unlikely_below=low, likely_above=high) for low, high in self.cuts[:, 2:].tolist()]

    @property
    def rivals(self) -> dict[str, Floats]:
        if self.prior is None or self.untaught is None:
            return {}
        return {"prior": self.prior, "untaught": self.untaught}


def cuts_of(bundles: Sequence[Bundle]) -> Floats:
    """As `FoldScores` holds them."""
    pairs = [(bundle.cuts, bundle.gate_cuts) for bundle in bundles]
    return np.array([[cut for cuts in pair for cut in (cuts.unlikely_below, cuts.likely_above)] for pair in pairs])
