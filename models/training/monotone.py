"""The default tree learners: shallow, on binned values, and monotone in every field that has a direction."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from xgboost import XGBClassifier

from ..arrays import Floats
from ..cohort.field import Field
from ..scoring.members import Trees
from . import export
from .learner import TrainingSet


@dataclass(frozen=True)
class _Size:
    """Fixed beforehand by the number of patients, never searched."""

    bins: int
    trees: int
    rate: float
    depth: int
    leaf_patients: int


_SMALL = _Size(bins=12, trees=200, rate=0.04, depth=2, leaf_patients=8)
_LARGE = _Size(bins=24, trees=250, rate=0.1, depth=3, leaf_patients=50)


def random_forest(training: TrainingSet) -> Trees:
    size = _size(training)
    model = RandomForestClassifier(
        n_estimators=100,
        max_depth=3,
        min_samples_leaf=size.leaf_patients,
        max_samples=min(len(training.rows), 30_000),
        monotonic_cst=_directions(training),
        random_state=training.seed,
    )
    return _fit_on_bins(model, export.from_sklearn_forest, training)


def xgboost(training: TrainingSet) -> Trees:
    size = _size(training)
    model = XGBClassifier(
        n_estimators=size.trees,
        learning_rate=size.rate,
        max_depth=size.depth,
        min_child_weight=size.leaf_patients / 4,  # a patient at even odds weighs a quarter
        subsample=0.8,
        colsample_bytree=0.5,
        monotone_constraints=tuple(_directions(training)),
        random_state=training.seed,
        n_jobs=1,
    )
    return _fit_on_bins(model, export.from_xgboost, training)


def lightgbm(training: TrainingSet) -> Trees:
    size = _size(training)
    model = LGBMClassifier(
        n_estimators=size.trees,
        learning_rate=size.rate,
        max_depth=size.depth,
        num_leaves=2**size.depth,
        min_child_samples=size.leaf_patients,
        colsample_bytree=0.5,
        reg_lambda=1.0,
        monotone_constraints=_directions(training),
        random_state=training.seed,
        force_col_wise=True,
        n_jobs=1,
        verbose=-1,
    )
    return _fit_on_bins(model, export.from_lightgbm, training)


def catboost(training: TrainingSet) -> Trees:
    size = _size(training)
    model = CatBoostClassifier(
        iterations=size.trees,
        learning_rate=size.rate,
        depth=3,
        rsm=0.5,
        monotone_constraints=_directions(training),
        model_shrink_rate=0,
        random_seed=training.seed,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    )
    return _fit_on_bins(model, export.from_catboost, training)


def gradient_boosting(training: TrainingSet) -> Trees:
    size = _size(training)
    model = HistGradientBoostingClassifier(
        max_iter=size.trees,
        learning_rate=size.rate,
        max_depth=size.depth,
        min_samples_leaf=size.leaf_patients,
        max_features=0.5,
        l2_regularization=1.0,
        monotonic_cst=_directions(training),
        early_stopping=False,  # pyright: ignore[reportArgumentType]
        random_state=training.seed,
    )
    return _fit_on_bins(model, export.from_sklearn_histogram_boosting, training)


def _size(training: TrainingSet) -> _Size:
    return _LARGE if training.is_large else _SMALL


def _directions(training: TrainingSet) -> list[int]:
    return [field.direction for field in training.schema.fields]


def _fit_on_bins(model: Any, to_trees: Callable[[Any], Trees], training: TrainingSet) -> Trees:
    """Fit on bin numbers, then put the thresholds back in the fields' units. Shared bins keep lookup tables small."""
    columns = list(zip(training.schema.fields, training.rows.T, strict=True))
    edges = [_bin_edges(field, values, _size(training).bins) for field, values in columns]
    binned = np.column_stack(
        [cuts.searchsorted(values.astype(np.float32)) for cuts, (_, values) in zip(edges, columns, strict=True)]
    )
    trees = to_trees(model.fit(binned.astype(np.float32), training.outcomes))
    threshold = trees.threshold.copy()
    for column, cuts in enumerate(edges):
        here = trees.column == column
        threshold[here] = cuts[np.floor(trees.threshold[here]).astype(int)]
    return replace(trees, threshold=threshold)


def _bin_edges(field: Field, values: Floats, bins: int) -> Floats:
    if not field.is_numeric:
        # An estimate between two levels gets a bin of its own only where training hides the field on purpose.
        offsets = [0.2, 0.5, 0.8] if field.panel else [0.5]
        return np.add.outer(np.arange(values.max()), offsets).ravel().astype(np.float32)
    distinct = np.unique(values.astype(np.float32))
    if len(distinct) <= bins:
        below = np.arange(len(distinct) - 1)
    else:
        quantiles = np.quantile(values.astype(np.float32), np.arange(1, bins) / bins, method="lower")
        below = np.unique(distinct.searchsorted(quantiles).clip(max=len(distinct) - 2))
    return distinct[below] / 2 + distinct[below + 1] / 2
