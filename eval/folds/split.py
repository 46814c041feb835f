"""A cohort split into folds, each with a real bundle that was trained without it."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ...models.array_files import DAMAGE, pack_arrays, read_arrays
from ...models.arrays import reported
from ...models.bundle import Bundle
from ...models.extras import explaining_missing_libraries
from ...models.files import cache_folder, replace_private
from ...models.guidelines import Findings
from ...models.progress import Progress, silent
from ...models.schema import Cohort
from ...models.scoring import ensembles_rows
from ...models.splits import Splitter, inseparable
from ...models.training import FittedFold, FoldCache, Recipe, find_recipe, fit_folds, pooled_rivals, using_scheduler
from .learning_curve import LearningCurve, learning_curve
from .scores import NEVER_TESTED, FoldScores, cuts_of


@dataclass(frozen=True)
class Workers:
    """Where folds are fitted, and who hears how it goes."""

    scheduler: str | None = None
    progress: Progress = silent


class SplitFolds:
    """The folds come from the cache that training shares, and are fitted if it lacks them."""

    def __init__(self, cohort: Cohort, model: Bundle, splitter: Splitter, workers: Workers) -> None:
        provenance = model.card.provenance
        self.cohort = cohort
        # The folds learn from the records as they are, and are tested on what the tools would hand them.
        self._test_rows = ensembles_rows(Findings(model.schema, model.schema.widen(cohort.rows)))
        self._provenance = provenance
        self._splitter = splitter
        self._workers = workers
        self._cache = FoldCache(
            cache_folder("folds"), cohort, splitter, provenance.recipe, provenance.seed, provenance.prior
        )

    @property
    def _recipe(self) -> Recipe:
        return find_recipe(self._provenance.recipe, self._provenance.prior)

    @cached_property
    def scores(self) -> FoldScores:
        """They are cached too, because most evaluations then open no bundle."""
        code = b"".join(Path(__file__).with_name(name).read_bytes() for name in ("split.py", "scores.py"))
        key = hashlib.sha256(code + self._test_rows.tobytes()).hexdigest()
        path = self._cache.folder / f"scores_{key[:8]}.npz"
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

    def learning_curve(self) -> LearningCurve:
        with explaining_missing_libraries("A learning curve"), using_scheduler(self._workers.scheduler):
            return learning_curve(self.cohort, self._recipe, self._provenance.seed, self._workers.progress)

    def _score(self) -> FoldScores:
        fold_of = np.full(len(self.cohort), NEVER_TESTED)
        ensemble = np.full(len(self.cohort), np.nan)
        inner = np.full((len(self._fitted), len(self.cohort)), np.nan)
        training = np.zeros(inner.shape, bool)
        for number, fitted in enumerate(self._fitted):
            fold = fitted.fold
            fold_of[fold.test] = number
            ensemble[fold.test] = fitted.bundle.ensemble_probability(self._test_rows[fold.test])
            inner[number, fold.train] = reported(fitted.inner)
            training[number, fold.train] = True
        rivals = pooled_rivals(self.cohort, self._fitted)
        units = inseparable(self.cohort)
        return FoldScores(units, fold_of, training, ensemble, inner, cuts_of(self.bundles), **rivals)

    @cached_property
    def _fitted(self) -> list[FittedFold]:
        if kept := self._cache.load_all():
            return kept
        recipe = self._recipe
        with using_scheduler(self._workers.scheduler):
            seed = self._provenance.seed
            return fit_folds(self.cohort, self._splitter, recipe, seed, self._cache, self._workers.progress)
