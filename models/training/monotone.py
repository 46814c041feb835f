"""The default learners: shallow trees on binned values, and a logistic model. All obey the fields' directions.

One training fits each of them some hundreds of times, so they are called through their libraries' leanest public
interfaces. The libraries are imported late, so that a process that only hands out the work need not load them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..extras import explaining_missing_libraries
from ..scoring import Trees
from ..splits import LARGE_COHORT
from . import export
from .bins import Bins
from .learner import Fitted, Learner, TrainingSet
from .logistic import fit_logistic


@dataclass(frozen=True)
class BoosterSettings:
    bins: int = 12
    trees: int = 200
    rate: float = 0.04
    depth: int = 2
    leaf_patients: int = 8
    column_share: float = 0.5
    row_share: float = 0.8
    forest_trees: int = 100
    leaf_steps: int | None = None
    """CatBoost's Newton steps for a leaf's value. Its own choice is up to ten, but a large leaf needs only one."""
    ramps: int = 1
    """The straight pieces that the logistic member gives each number."""
    ridge: float = 10
    """Its penalty, on standardised ramps."""


USUAL = BoosterSettings()
STEADIER = BoosterSettings(column_share=0.2, row_share=0.5, ramps=2, ridge=40)
LARGE = BoosterSettings(
    bins=24, rate=0.125, depth=3, leaf_patients=50, column_share=0.9, forest_trees=40, leaf_steps=1, ramps=6
)

_SMALL_COHORT = 500
_SMALL_STEP = 0.05
_FOREST_DEPTH = 3
_FOREST_SAMPLE = 30_000
"""The most patients that one tree of the forest draws."""
_FEWEST_TO_SAMPLE = 16
"""CatBoost refuses to sample a handful of rows."""


class BinnedSet(NamedTuple):
    """A training set as the tree libraries see it."""

    rows: Floats
    outcomes: Ints
    directions: list[int]
    seed: int


class TreeModel(NamedTuple):
    """A library's fitted model, on bin numbers."""

    predict: Callable[[Floats], Any]
    to_trees: Callable[[], Trees]


@dataclass(frozen=True, eq=False)
class FittedTrees:
    bins: Bins
    model: TreeModel

    def predict(self, rows: Floats) -> Floats:
        return np.asarray(self.model.predict(self.bins.of(rows)), float)

    def to_member(self) -> Trees:
        return self.bins.in_field_units(self.model.to_trees())


@dataclass(frozen=True, eq=False, kw_only=True)
class _WithSettings(Learner):
    settings: BoosterSettings = USUAL
    choices: tuple[BoosterSettings, ...] = (USUAL, STEADIER)
    small_cohort_choices: tuple[BoosterSettings, ...] = (USUAL, STEADIER)
    """The inner folds of a small cohort cannot tell a booster's settings apart, so the boosters share them out."""

    def candidates(self, patients: int) -> Sequence[Learner]:
        if patients >= LARGE_COHORT:
            return [replace(self, settings=LARGE)]
        choices = self.small_cohort_choices if patients < _SMALL_COHORT else self.choices
        return [replace(self, settings=settings) for settings in choices]

    def rehearsal(self) -> Learner:
        """Half as many trees, at twice the rate. Only small steps can be doubled without changing the model."""
        settings = self.settings
        if settings.rate > _SMALL_STEP:
            return self
        halved = replace(
            settings, trees=settings.trees // 2, rate=2 * settings.rate, forest_trees=settings.forest_trees // 2
        )
        return replace(self, settings=halved)


@dataclass(frozen=True, eq=False)
class TreeLearner(_WithSettings):
    grow: Callable[[BinnedSet, BoosterSettings], TreeModel]

    def fit(self, training: TrainingSet) -> FittedTrees:
        bins = Bins.fit(training, self.settings.bins)
        directions = [field.direction for field in training.schema.fields]
        binned = BinnedSet(bins.of(training.rows), training.outcomes, directions, training.seed)
        return FittedTrees(bins, self.grow(binned, self.settings))


class LogisticLearner(_WithSettings):
    def fit(self, training: TrainingSet) -> Fitted:
        return fit_logistic(training, self.settings.ramps, self.settings.ridge)


def _random_forest(data: BinnedSet, settings: BoosterSettings) -> TreeModel:
    """The trees that RandomForestClassifier would grow, which spends twice as long on copying and checking."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    random = np.random.RandomState(data.seed)
    tree_seeds = random.randint(np.iinfo(np.int32).max, size=settings.forest_trees)
    # On outcomes of 0 and 1, squared error splits as the Gini index does.
    grower = DecisionTreeRegressor(
        max_depth=_FOREST_DEPTH,
        min_samples_leaf=settings.leaf_patients,
        max_features="sqrt",
        monotonic_cst=np.array(data.directions),
        random_state=random,
    )
    patients = len(data.rows)
    outcomes = data.outcomes.astype(float)
    trees: list[Any] = []
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for tree_seed in tree_seeds:
            random.seed(tree_seed)
            times_drawn = np.bincount(random.randint(0, patients, min(patients, _FOREST_SAMPLE)), minlength=patients)
            random.seed(tree_seed)
            trees.append(grower.fit(data.rows, outcomes, times_drawn.astype(float), check_input=False).tree_)
    return TreeModel(
        lambda rows: sum(tree.predict(rows)[:, 0] for tree in trees) / len(trees),
        lambda: export.from_averaged_trees(trees),
    )


def _xgboost(data: BinnedSet, settings: BoosterSettings) -> TreeModel:
    with explaining_missing_libraries():  # it fails to load without OpenMP
        from xgboost import Booster, DMatrix

    matrix = DMatrix(data.rows, data.outcomes, nthread=1)
    parameters = {
        "objective": "binary:logistic",
        "learning_rate": settings.rate,
        "max_depth": settings.depth,
        "min_child_weight": settings.leaf_patients / 4,  # a patient at even odds weighs a quarter
        "subsample": settings.row_share,
        "colsample_bytree": settings.column_share,
        "monotone_constraints": tuple(data.directions),
        "seed": data.seed,
        "nthread": 1,
    }
    booster = Booster(parameters, [matrix])
    for iteration in range(settings.trees):
        booster.update(matrix, iteration)
    return TreeModel(booster.inplace_predict, lambda: export.from_xgboost(booster))


def _lightgbm(data: BinnedSet, settings: BoosterSettings) -> TreeModel:
    with explaining_missing_libraries():  # it fails to load without OpenMP
        from lightgbm import Booster, Dataset

    parameters = {
        "objective": "binary",
        "learning_rate": settings.rate,
        "max_depth": settings.depth,
        "num_leaves": 2**settings.depth,
        "min_child_samples": settings.leaf_patients,
        "colsample_bytree": settings.column_share,
        "subsample": settings.row_share,
        "subsample_freq": 1,
        "reg_lambda": 1.0,
        "monotone_constraints": data.directions,
        "seed": data.seed,
        "force_col_wise": True,
        "num_threads": 1,
        "verbose": -1,
    }
    booster = Booster(parameters, Dataset(data.rows, data.outcomes, params=parameters))
    for _ in range(settings.trees):
        booster.update()
    return TreeModel(lambda rows: booster.predict(rows, num_threads=1), lambda: export.from_lightgbm(booster))


def _catboost(data: BinnedSet, settings: BoosterSettings) -> TreeModel:
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(
        iterations=settings.trees,
        learning_rate=settings.rate,
        depth=3,
        rsm=settings.column_share,
        subsample=settings.row_share if len(data.rows) >= _FEWEST_TO_SAMPLE else 1,
        monotone_constraints=data.directions,
        leaf_estimation_iterations=settings.leaf_steps,
        model_shrink_rate=0,
        random_seed=data.seed,
        metric_period=settings.trees,  # nobody reads the training loss
        thread_count=1,
        logging_level="Silent",
        allow_writing_files=False,
    )
    model.fit(data.rows, data.outcomes)
    return TreeModel(lambda rows: model.predict_proba(rows, thread_count=1)[:, 1], lambda: export.from_catboost(model))


def _gradient_boosting(data: BinnedSet, settings: BoosterSettings) -> TreeModel:
    from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(
        max_iter=settings.trees,
        learning_rate=settings.rate,
        max_depth=settings.depth,
        min_samples_leaf=settings.leaf_patients,
        max_features=settings.column_share,
        l2_regularization=1.0,
        monotonic_cst=data.directions,
        early_stopping=False,  # pyright: ignore[reportArgumentType]
        random_state=data.seed,
    )
    model.fit(data.rows, data.outcomes)
    return TreeModel(lambda rows: model.predict_proba(rows)[:, 1], lambda: export.from_histogram_boosting(model))


LEARNERS: dict[str, Learner] = {
    "random_forest": TreeLearner(_random_forest, choices=(USUAL,), small_cohort_choices=(USUAL,)),
    "xgboost": TreeLearner(_xgboost, small_cohort_choices=(STEADIER,)),
    "lightgbm": TreeLearner(_lightgbm, small_cohort_choices=(USUAL,)),
    "catboost": TreeLearner(_catboost, small_cohort_choices=(STEADIER,)),
    "gradient_boosting": TreeLearner(_gradient_boosting, small_cohort_choices=(USUAL,)),
    "logistic": LogisticLearner(),
}
VOTE_PRIOR = np.array([2 / 15, 2 / 15, 2 / 15, 2 / 15, 2 / 15, 1 / 3])
"""The five tree members make much the same mistakes, so the one smooth member starts with a third of the vote."""
