"""From a cohort to a bundle. Fitting needs the train extra, whose libraries load only when a fit begins."""

from ..splits import LARGE_COHORT, Fold, Splitter, hold_out, inseparable, k_fold, usual_folds
from .build import compare_teaching, fit_bundle
from .ensemble import FitCombiner, Recipe
from .filler import fit_filler
from .folds import FittedFold, FoldCache, fit_folds, pooled_rivals
from .learner import Learner, TrainingSet
from .lessons import lessons_of
from .recipes import DEFAULT_RECIPE, find_recipe
from .sample_size import advise_on_size
from .train import train_bundle
from .workers import run_all, using_scheduler

__all__ = [
    "DEFAULT_RECIPE",
    "LARGE_COHORT",
    "FitCombiner",
    "FittedFold",
    "Fold",
    "FoldCache",
    "Learner",
    "Recipe",
    "Splitter",
    "TrainingSet",
    "advise_on_size",
    "compare_teaching",
    "find_recipe",
    "fit_bundle",
    "fit_filler",
    "fit_folds",
    "hold_out",
    "inseparable",
    "k_fold",
    "lessons_of",
    "pooled_rivals",
    "run_all",
    "train_bundle",
    "using_scheduler",
    "usual_folds",
]
