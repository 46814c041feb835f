"""Which patients are held out, the bundles that did not see them, and the cases and questions made from them."""

from .cases import (
    FOR_WEIGHTS,
    Cases,
    ExamplePool,
    Question,
    make_cases,
    make_questions,
    reword,
    verdict_positions,
    without_seen_outcomes,
)
from .embedded import RECORDED_MODEL, TEHRAN, Recording, is_named, uci_recording
from .held_out import Exclusion, HeldOutCohort, TablePatients, Validation, model_identity
from .learning_curve import LearningCurve
from .opening import hold_out_patients
from .sampling import in_subset, sample
from .selection import Selection, Split, Subset, open_model
from .split import SplitFolds, Workers

__all__ = [
    "FOR_WEIGHTS",
    "RECORDED_MODEL",
    "TEHRAN",
    "Cases",
    "ExamplePool",
    "Exclusion",
    "HeldOutCohort",
    "LearningCurve",
    "Question",
    "Recording",
    "Selection",
    "Split",
    "SplitFolds",
    "Subset",
    "TablePatients",
    "Validation",
    "Workers",
    "hold_out_patients",
    "in_subset",
    "is_named",
    "make_cases",
    "make_questions",
    "model_identity",
    "open_model",
    "reword",
    "sample",
    "uci_recording",
    "verdict_positions",
    "without_seen_outcomes",
]
