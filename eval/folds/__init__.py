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
from .embedded import RECORDED_MODEL, TEHRAN, uci_recording
from .folds import Selection, Split, Subset, Workers, in_subset, sample
from .study import HeldOutCohort, hold_out_patients, is_named, model_identity, open_model

__all__ = [
    "FOR_WEIGHTS",
    "RECORDED_MODEL",
    "TEHRAN",
    "Cases",
    "ExamplePool",
    "HeldOutCohort",
    "Question",
    "Selection",
    "Split",
    "Subset",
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
