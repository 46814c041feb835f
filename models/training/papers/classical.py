"""The papers' twelve classical learners. Where the voting-fusion paper gives settings, these are they."""

from functools import partial
from typing import Any

from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from .. import export
from . import classical_graphs as graphs
from .method import Method

_tree_method = partial(Method, scaler=None)


def _svm(**settings: Any) -> CalibratedClassifierCV:
    return CalibratedClassifierCV(SVC(**settings), cv=3, ensemble=False)  # pyright: ignore[reportArgumentType]


class _Neighbours(KNeighborsClassifier):
    def fit(self, X: Any, y: Any) -> Any:
        self.n_neighbors = min(self.n_neighbors, len(X))
        return super().fit(X, y)


CLASSICAL: dict[str, Method] = {
    "catboost": _tree_method(
        partial(CatBoostClassifier, thread_count=1, verbose=False, allow_writing_files=False),
        export.from_catboost,
        {"depth": 5, "iterations": 300, "learning_rate": 0.1, "bootstrap_type": "Bayesian", "bagging_temperature": 1},
        {"depth": [3, 5], "learning_rate": [0.03, 0.1]},
    ),
    "random_forest": _tree_method(
        RandomForestClassifier,
        export.from_sklearn_forest,
        {"n_estimators": 300, "max_depth": 7, "min_samples_split": 5, "min_samples_leaf": 2, "max_features": "sqrt"},
        {"max_depth": [4, 7, 12]},
    ),
    "xgboost": _tree_method(
        partial(XGBClassifier, n_jobs=1),
        export.from_xgboost,
        {"max_depth": 7, "learning_rate": 0.1, "subsample": 0.9, "gamma": 0.1},
        {"max_depth": [3, 7], "learning_rate": [0.03, 0.1]},
    ),
    "lightgbm": _tree_method(
        partial(LGBMClassifier, n_jobs=1, force_col_wise=True, verbose=-1),
        export.from_lightgbm,
        {"max_depth": 5, "learning_rate": 0.1, "reg_alpha": 0.1, "reg_lambda": 0.01},
        {"max_depth": [3, 5], "learning_rate": [0.03, 0.1]},
    ),
    "gradient_boosting": _tree_method(
        GradientBoostingClassifier,
        export.from_sklearn_boosting,
        {"max_depth": 5, "learning_rate": 0.1, "subsample": 0.9, "min_samples_split": 2},
        {"max_depth": [3, 5], "learning_rate": [0.03, 0.1]},
    ),
    "decision_tree": _tree_method(
        DecisionTreeClassifier, export.from_sklearn_forest, {"max_depth": 5}, {"max_depth": [3, 5, 8, 12]}
    ),
    "adaboost": _tree_method(
        AdaBoostClassifier, export.from_sklearn_adaboost, {"learning_rate": 1.0}, {"learning_rate": [0.3, 1.0]}
    ),
    "svm": Method(
        _svm,
        graphs.from_svm,
        {"C": 10, "gamma": "scale", "kernel": "rbf"},
        {"C": [0.1, 1, 10]},
        most_rows=10_000,
        holds_patients=True,
    ),
    "logistic_regression": Method(
        partial(LogisticRegression, max_iter=2000), graphs.from_logistic, {"C": 10}, {"C": [0.1, 1, 10]}
    ),
    "mlp": Method(
        partial(MLPClassifier, early_stopping=True, n_iter_no_change=30, max_iter=2000),
        graphs.from_mlp,
        {"hidden_layer_sizes": (100, 50), "activation": "relu"},
        {"hidden_layer_sizes": [(50,), (100, 50)]},
    ),
    "naive_bayes": Method(
        lambda random_state, **settings: GaussianNB(**settings),
        graphs.from_naive_bayes,
        {"var_smoothing": 1e-6},
        {"var_smoothing": [1e-6, 1e-2]},
    ),
    "knn": Method(
        lambda random_state, **settings: _Neighbours(**settings),
        graphs.from_neighbours,
        {"n_neighbors": 15},
        {"n_neighbors": [1, 5, 15, 45]},
        holds_patients=True,
    ),
}
