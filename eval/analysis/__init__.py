"""Every system's probabilities, the summary of a run, and its conclusion in words."""

from ...models.measures import Difference, paired_mean
from .answer_sets import combine_for_storage
from .comparison import Comparison, compare_runs, predictions_of
from .conclusion import alarms, findings, headline, other_findings
from .curves import (
    DECISION_THRESHOLDS,
    SPREAD_EDGES,
    calibration_curve,
    calibration_groups,
    decision_curve,
    decision_difference,
    roc_curve,
    spread,
)
from .faithfulness import FIELD_FAULTS, Faithfulness, NotesSummary, summarise_notes
from .groups import MUCH_LARGER_ODDS_ERROR, MUCH_LOWER_AUC
from .minimum import Minimum
from .pairing import Pairing, pair_runs
from .scored_run import ScoredRun
from .summarising import MOST_UNANSWERED, summarise
from .summary import Differences, Flow, Metrics, Summary, Weight, pair_name
from .system_names import DEFAULT_FUSION, system_names
from .systems import build_systems, combine_by_fold
from .wording import in_full, in_parts, p_value, percent

__all__ = [
    "DECISION_THRESHOLDS",
    "DEFAULT_FUSION",
    "FIELD_FAULTS",
    "MOST_UNANSWERED",
    "MUCH_LARGER_ODDS_ERROR",
    "MUCH_LOWER_AUC",
    "SPREAD_EDGES",
    "Comparison",
    "Difference",
    "Differences",
    "Faithfulness",
    "Flow",
    "Metrics",
    "Minimum",
    "NotesSummary",
    "Pairing",
    "ScoredRun",
    "Summary",
    "Weight",
    "alarms",
    "build_systems",
    "calibration_curve",
    "calibration_groups",
    "combine_by_fold",
    "combine_for_storage",
    "compare_runs",
    "decision_curve",
    "decision_difference",
    "findings",
    "headline",
    "in_full",
    "in_parts",
    "other_findings",
    "p_value",
    "pair_name",
    "pair_runs",
    "paired_mean",
    "percent",
    "predictions_of",
    "roc_curve",
    "spread",
    "summarise",
    "summarise_notes",
    "system_names",
]
