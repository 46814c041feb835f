"""A run's records, and the folder that stores them."""

from ..llm import Usage
from .folder import PREDICTIONS, REPORT, SUMMARY
from .records import Manifest, Run, Training, describe_judges, describe_prompts, describe_run
from .storage import (
    damaged_summary,
    destination,
    find_run,
    holds_run,
    load_exchanges,
    load_run,
    read_manifest,
    read_summary,
    save_comparison,
    save_results,
    save_run,
    stored_runs,
)

__all__ = [
    "PREDICTIONS",
    "REPORT",
    "SUMMARY",
    "Manifest",
    "Run",
    "Training",
    "Usage",
    "damaged_summary",
    "describe_judges",
    "describe_prompts",
    "describe_run",
    "destination",
    "find_run",
    "holds_run",
    "load_exchanges",
    "load_run",
    "read_manifest",
    "read_summary",
    "save_comparison",
    "save_results",
    "save_run",
    "stored_runs",
]
