"""Every system's probabilities, the summary of a run, and its conclusion in words."""

from ...models.measures import Difference, paired_mean
from .comparison import Comparison, compare_runs
from .conclusion import alarms, findings
from .curves import (
    DECISION_THRESHOLDS,
    SPREAD_EDGES,
    calibration_curve,
    calibration_groups,
    decision_curve,
    roc_curve,
    spread,
)
from .faithfulness import FIELD_FAULTS, Faithfulness, NotesSummary, summarise_notes
from .minimum import Minimum
from .pairing import Pairing, pair_runs
from .summarising import MOST_UNANSWERED, MUCH_LARGER_ODDS_ERROR, MUCH_LOWER_AUC, summarise
from .summary import Differences, Metrics, Summary
from .systems import REWORDED, ScoredRun, build_systems, combine_by_fold
from .wording import against, in_full, in_parts, p_value, percent

__all__ = [
    "DECISION_THRESHOLDS",
    "FIELD_FAULTS",
    "MOST_UNANSWERED",
    "MUCH_LARGER_ODDS_ERROR",
    "MUCH_LOWER_AUC",
    "REWORDED",
    "SPREAD_EDGES",
    "Comparison",
    "Difference",
    "Differences",
    "Faithfulness",
    "Metrics",
    "Minimum",
    "NotesSummary",
    "Pairing",
    "ScoredRun",
    "Summary",
    "against",
    "alarms",
    "build_systems",
    "calibration_curve",
    "calibration_groups",
    "combine_by_fold",
    "compare_runs",
    "decision_curve",
    "findings",
    "in_full",
    "in_parts",
    "p_value",
    "pair_runs",
    "paired_mean",
    "percent",
    "roc_curve",
    "spread",
    "summarise",
    "summarise_notes",
]
