"""What a reader sees of an evaluation: tables, figures, pages and files."""

from .blocks import Cell, TextTable, callout, folded, page, section, side_by_side, table, write_page
from .charts import confusion_matrices, roc_chart
from .comparison_report import (
    changes_table,
    comparison_files,
    comparison_findings,
    comparison_subtitle,
    flips_in_words,
    flips_table,
)
from .drawing import Axis, Band, Figure, Line, Pen, Plot
from .notes_report import notes_files
from .prose import llm_findings, usage_in_words
from .run_report import figure_files, predictions_frame, run_files, subtitle
from .tables import AT_THRESHOLD, category_table, faithfulness_table, paired_table, performance_table
from .transcripts import CaseStory, Transcripts

__all__ = [
    "AT_THRESHOLD",
    "Axis",
    "Band",
    "CaseStory",
    "Cell",
    "Figure",
    "Line",
    "Pen",
    "Plot",
    "TextTable",
    "Transcripts",
    "callout",
    "category_table",
    "changes_table",
    "comparison_files",
    "comparison_findings",
    "comparison_subtitle",
    "confusion_matrices",
    "faithfulness_table",
    "figure_files",
    "flips_in_words",
    "flips_table",
    "folded",
    "llm_findings",
    "notes_files",
    "page",
    "paired_table",
    "performance_table",
    "predictions_frame",
    "roc_chart",
    "run_files",
    "section",
    "side_by_side",
    "subtitle",
    "table",
    "usage_in_words",
    "write_page",
]
