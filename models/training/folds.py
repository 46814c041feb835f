"""A real bundle for each fold of a cohort, and the cache through which training and evaluation share them."""

import hashlib
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from ..array_files import DAMAGE, pack_arrays, read_arrays
from ..arrays import Floats, reported
from ..bundle import Bundle, load_bundle, save_bundle
from ..errors import BundleError
from ..files import replacing
from ..prior import Prior
from ..progress import Progress, silent
from ..schema import Cohort
from ..scoring import rescale
from ..splits import LARGE_COHORT, Fold, Splitter
from .build import RIVALS, build_bundle, installed_versions, library_versions, rivals_of
from .ensemble import Recipe
from .filler import without_panel
from .workers import run_all

_PACKAGES_THAT_SHAPE_A_FOLD = ("training", "scoring", "bundle")


@dataclass(frozen=True, eq=False)
class FittedFold:
    fold: Fold
    bundle: Bundle
    """Fitted on the fold's training patients, whose rows it does not keep."""
    inner: Floats
    """Those patients' probabilities from members that did not see them; NaN for any that none scored."""
    tested: Floats
    """The test patients' probabilities at the sample's prevalence: a row as they are, and one without each test."""
    rivals: dict[str, Floats]
    """If the bundle was taught, the test patients' probabilities from `prior` and from `untaught`."""


class FoldCache:
    """One split's folds, for as long as nothing that shaped them changes. Whatever is damaged is fitted again."""

    def __init__(
        self, root: Path, cohort: Cohort, splitter: Splitter, recipe_name: str, seed: int, prior: Prior | None = None
    ) -> None:
        count = splitter.count if splitter.kind == "k-fold" else None
        parts = [cohort.fingerprint(), cohort.schema.model_dump_json(), _code_hash(), recipe_name, seed, splitter.kind]
        self.folder = root / hashlib.sha256(repr([*parts, count, prior]).encode()).hexdigest()[:32]

    def load_all(self) -> list[FittedFold] | None:
        """Every fold, or None if any is missing."""
        try:
            count = int(read_arrays(self.folder / "fold_0.npz")["count"])
        except (*DAMAGE, OSError, KeyError):
            return None
        kept = [fitted for position in range(count) if (fitted := self.load(position))]
        return kept if len(kept) == count else None

    def load(self, position: int) -> FittedFold | None:
        try:
            arrays = read_arrays(self.folder / f"fold_{position}.npz")
            bundle = load_bundle(self.folder / f"fold_{position}")
            fold = Fold(str(arrays["name"]), arrays["train"], arrays["test"])
            rivals = {name: arrays[name] for name in RIVALS if name in arrays}
            return FittedFold(fold, bundle, arrays["inner"], arrays["tested"], rivals)
        except (*DAMAGE, OSError, KeyError, BundleError):
            return None

    def keep(self, position: int, count: int, fitted: FittedFold) -> None:
        """A cache that cannot be written costs only the time to fit again."""
        fold = fitted.fold
        arrays = {"name": fold.name, "train": fold.train, "test": fold.test, "count": count}
        folder = self.folder / f"fold_{position}"
        with suppress(OSError, BundleError):
            self.folder.mkdir(0o700, exist_ok=True)  # even without its cases, a bundle holds some rows
            shutil.rmtree(folder, ignore_errors=True)
            save_bundle(fitted.bundle, folder)
            with replacing(folder.with_suffix(".npz")) as draft:
                draft.write_bytes(
                    pack_arrays({**arrays, "inner": fitted.inner, "tested": fitted.tested, **fitted.rivals})
                )
            for path in [folder, folder.with_suffix(".npz"), *folder.iterdir()]:
                path.chmod(0o700 if path.is_dir() else 0o600)


def fit_folds(
    cohort: Cohort,
    splitter: Splitter,
    recipe: Recipe,
    seed: int,
    cache: FoldCache | None = None,
    progress: Progress = silent,
) -> list[FittedFold]:
    return fit_splits(cohort, {splitter: cache}, recipe, seed, progress=progress)[splitter]


def fit_splits(
    cohort: Cohort,
    caches: Mapping[Splitter, FoldCache | None],
    recipe: Recipe,
    seed: int,
    *,
    keep_patients: bool = True,
    progress: Progress = silent,
) -> dict[Splitter, list[FittedFold]]:
    """Repeats the whole fit in each fold that its cache lacks, and keeps it at once, so that a kill loses little."""
    splits = {splitter: splitter.folds(cohort, seed) for splitter in caches}
    places = [(splitter, position) for splitter, folds in splits.items() for position in range(len(folds))]
    fitted: dict[tuple[Splitter, int], FittedFold] = {}
    for splitter, position in places:
        cache = caches[splitter]
        if cache and (kept := cache.load(position)):
            fitted[splitter, position] = kept
    missing = [place for place in places if place not in fitted]

    def keep(job: int, result: FittedFold) -> None:
        splitter, position = missing[job]
        fitted[splitter, position] = result
        if cache := caches[splitter]:
            cache.keep(position, len(splits[splitter]), result)

    fit = partial(_fit_fold, cohort, recipe, seed, keep_patients=keep_patients)
    folds = [splits[splitter][position] for splitter, position in missing]
    if len(cohort) < LARGE_COHORT:
        stage = f"Training the folds: {', '.join(splitter.name for splitter in splits)}"
        run_all([partial(fit, fold) for fold in folds], stage, progress, on_result=keep)
    else:
        # Slow folds take turns and spread their members over the workers, which shows progress and spares memory.
        for job, fold in enumerate(folds):
            keep(job, fit(fold, progress=_within(fold.name, progress)))
    return {splitter: [fitted[splitter, position] for position in range(len(splits[splitter]))] for splitter in splits}


def pooled_rivals(cohort: Cohort, folds: list[FittedFold]) -> dict[str, Floats]:
    """If the folds were taught, each patient's held-out `prior` and `untaught`; NaN for one who is never tested."""
    rivals = {name: np.full(len(cohort), np.nan) for name in folds[0].rivals}
    for fitted in folds:
        for name, probabilities in fitted.rivals.items():
            rivals[name][fitted.fold.test] = reported(probabilities)
    return rivals


def _fit_fold(
    cohort: Cohort, recipe: Recipe, seed: int, fold: Fold, *, keep_patients: bool, progress: Progress = silent
) -> FittedFold:
    training = cohort.take(fold.train)
    built = build_bundle(training, recipe, seed, keep_patients=keep_patients, progress=progress)
    bundle = built.bundle
    rows = cohort.rows[fold.test]
    views = [rows, *(without_panel(cohort.schema, rows, panel) for panel in cohort.schema.panels)]
    served = np.array([bundle.unrounded(view) for view in views]) if len(rows) else np.empty((len(views), 0))
    tested = rescale(served, bundle.card.prevalence, training.prevalence)
    return FittedFold(fold, replace(bundle, cases=None), built.inner, tested, rivals_of(built, training, rows))


def _within(task: str, progress: Progress) -> Progress:
    return lambda stage, done, total: progress(f"{task}: {stage.lower()}", done, total)


@cache
def _code_hash() -> str:
    models = Path(__file__).parents[1]
    digest = hashlib.sha256(repr([library_versions(), installed_versions(["scipy", "torch"])]).encode())
    for package in _PACKAGES_THAT_SHAPE_A_FOLD:
        for source in sorted((models / package).rglob("*.py")):
            digest.update(source.read_bytes())
    digest.update((models / "splits.py").read_bytes())
    return digest.hexdigest()
