"""The papers' learners and ensembles by name. Only looking up a network imports torch."""

from . import combiners
from .classical import CLASSICAL
from .method import Method

METHOD_NAMES = (*CLASSICAL, "cnn", "lstm", "cnn_lstm", "stacked_cnn_lstm", "stacked_cnn_gru")

BEST_FIVE = ("catboost", "random_forest", "xgboost", "lightgbm", "gradient_boosting")
HYCARD = ("cnn", "lstm", "cnn_lstm", "knn", "xgboost")
STACKED = ("stacked_cnn_lstm", "stacked_cnn_gru")

ENSEMBLES = {
    "voting-fusion": (BEST_FIVE, combiners.auc_weighted_vote),
    "hycard-net": (HYCARD, combiners.accuracy_weighted_majority),
    "deep-stacking": (STACKED, combiners.svm_stack),
}
VOTES = {"soft": combiners.soft_vote, "hard": combiners.hard_vote}


def find_method(name: str) -> Method:
    if name in CLASSICAL:
        return CLASSICAL[name]
    from .deep import NETWORKS

    return NETWORKS[name]
