"""Which patients are held out and asked about, and each fold's real bundle with its held-out probabilities."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field

from ...models.array_files import DAMAGE, pack_arrays, read_arrays
from ...models.arrays import Bools, Floats, Ints, reported
from ...models.bundle import Bundle, Provenance
from ...models.files import cache_folder, replace_private
from ...models.progress import Progress, silent
from ...models.record import Record
from ...models.schema import Cohort
from ...models.scoring import Cuts
from ...models.training import FittedFold, FoldCache, Scheme, find_recipe, fit_folds, inseparable, using_scheduler

Split = Literal["k-fold", "hospital", "hold-out"]
Subset = Literal["all", "dev", "final"]

_DEV_SHARE = 1 / 3
_SUBSET_SEED = 1988
"""Never to change: a patient who moved from dev to final would spoil every user's final figure."""

NEVER_TESTED = -1


def _as_path(source: object) -> object:
    return Path(source) if isinstance(source, str) else source


PathOrObject = Annotated[Any, BeforeValidator(_as_path)]
"""A path, or from Python the thing itself: a bundle or a data frame."""


class Selection(Record):
    """The options that choose the model and the patients."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    model: PathOrObject = None
    data: PathOrObject = None
    """A table to split, instead of the model's own patients."""
    test: PathOrObject = None
    """A table of other patients, on which the model is tested as it is."""
    split: Split | None = None
    folds: Annotated[int, Field(ge=2, le=50)] | None = None
    subset: Subset = "all"
    limit: Annotated[int, Field(ge=1)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    setting: str | None = None
    """As the user gave it. The run's manifest has the one that was used."""
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """The probability from which a patient is called positive."""
    context: tuple[str, ...] = ()
    baseline: tuple[str, ...] = ()
    sheet: str | None = None
    map: tuple[str, ...] = ()
    target: str | None = None
    positive: str | None = None
    coding: str | None = None
    group: str | None = None
    site: str | None = None
    trust: tuple[str, ...] = ()

    @property
    def has_table(self) -> bool:
        return self.data is not None or self.test is not None

    def stored(self) -> Self:
        """With a name in the place of each bundle or data frame."""
        sources = {"model": self.model, "data": self.data, "test": self.test}
        in_memory = [name for name, source in sources.items() if not isinstance(source, Path | None)]
        return self.model_copy(update=dict.fromkeys(in_memory, Path("(in memory)")))


@dataclass(frozen=True)
class Workers:
    """Where folds are fitted, and who hears how it goes."""

    scheduler: str | None = None
    progress: Progress = silent


def in_subset(patients: Ints, outcomes: Ints, units: Ints, subset: Subset) -> Ints:
    """Those of the patients that are in the fixed third, or in the rest. A unit is never divided."""
    if subset == "all":
        return patients
    _, first_rows, unit_of_row = np.unique(units[patients], return_index=True, return_inverse=True)
    is_dev = _random_ranks(outcomes[patients[first_rows]], _SUBSET_SEED)[unit_of_row] < _DEV_SHARE
    return patients[is_dev == (subset == "dev")]


def sample(patients: Ints, outcomes: Ints, limit: int | None, seed: int) -> Ints:
    """A stratified sample. A larger limit keeps the patients of a smaller one, so their cached replies serve again."""
    shuffled = patients[np.argsort(_random_ranks(outcomes[patients], seed), kind="stable")]
    return np.sort(shuffled[:limit])


def _random_ranks(outcomes: Ints, seed: int) -> Floats:
    """A random rank from 0 to 1 for each patient, with each outcome spread evenly."""
    generator = np.random.RandomState(seed)  # NumPy never changes this generator's stream
    ranks = np.empty(len(outcomes))
    for outcome in (0, 1):
        count = int((outcomes == outcome).sum())
        ranks[outcomes == outcome] = (generator.permutation(count) + 0.5) / max(count, 1)
    return ranks


@dataclass(frozen=True, eq=False)
class FoldScores:
    """All that most evaluations need of the folds, as arrays over the cohort's patients."""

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

    @property
    def verdict_cuts(self) -> list[Cuts]:
        return [Cuts(unlikely_below=low, likely_above=high) for low, high in self.cuts[:, :2].tolist()]

    @property
    def gate_cuts(self) -> list[Cuts]:
        return [Cuts(unlikely_below=low, likely_above=high) for low, high in self.cuts[:, 2:].tolist()]


def cuts_of(bundles: Sequence[Bundle]) -> Floats:
    """As a plan holds them."""
    pairs = [(bundle.cuts, bundle.gate_cuts) for bundle in bundles]
    return np.array([[cut for cuts in pair for cut in (cuts.unlikely_below, cuts.likely_above)] for pair in pairs])


class SplitFolds:
    """A cohort, split. The folds come from the cache that training shares, and are fitted if it lacks them."""

    def __init__(self, cohort: Cohort, provenance: Provenance, scheme: Scheme, workers: Workers) -> None:
        self.cohort = cohort
        self._provenance = provenance
        self._scheme = scheme
        self._workers = workers
        self._cache = FoldCache(cache_folder("folds"), cohort, scheme, provenance.recipe, provenance.seed)

    @cached_property
    def scores(self) -> FoldScores:
        """It is cached too, because most evaluations then open no bundle."""
        path = self._cache.folder / f"plan_{hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]}.npz"
        with suppress(*DAMAGE):
            return FoldScores(**read_arrays(path))
        from filelock import FileLock

        path.parent.mkdir(0o700, exist_ok=True)
        # A second evaluation of the same folds waits for the first, and then finds them fitted.
        with FileLock(path.with_suffix(".lock"), mode=0o600):
            scores = self._score()
            replace_private(path, pack_arrays(vars(scores)))
        return scores

    @cached_property
    def bundles(self) -> list[Bundle]:
        return [fitted.bundle for fitted in self._fitted]

    def _score(self) -> FoldScores:
        fold_of = np.full(len(self.cohort), NEVER_TESTED)
        ensemble = np.full(len(self.cohort), np.nan)
        inner = np.full((len(self._fitted), len(self.cohort)), np.nan)
        training = np.zeros(inner.shape, bool)
        for number, fitted in enumerate(self._fitted):
            fold = fitted.fold
            fold_of[fold.test] = number
            ensemble[fold.test] = fitted.bundle.ensemble_probability(self.cohort.rows[fold.test])
            inner[number, fold.train] = reported(fitted.inner)
            training[number, fold.train] = True
        return FoldScores(inseparable(self.cohort), fold_of, training, ensemble, inner, cuts_of(self.bundles))

    @cached_property
    def _fitted(self) -> list[FittedFold]:
        if kept := self._cache.load_all():
            return kept
        recipe = find_recipe(self._provenance.recipe)
        with using_scheduler(self._workers.scheduler):
            seed = self._provenance.seed
            return fit_folds(self.cohort, self._scheme, recipe, seed, self._cache, self._workers.progress)
