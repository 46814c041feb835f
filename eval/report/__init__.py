"""What a reader sees of an evaluation: tables, figures, pages and files."""

from .blocks import (
    Cell,
    Section,
    TextTable,
    callout,
    definitions,
    folded,
    page,
    section,
    side_by_side,
    table,
    write_page,
)
from .charts import confusion_matrices, roc_chart
from .comparison_report import (
    changes_table,
    comparison_files,
    comparison_findings,
    comparison_subtitle,
    flips_in_words,
    flips_table,
)
from .files import predictions_frame, run_files
from .flow import FlowChart
from .learning_curve import describe_learning_curve
from .notes_report import notes_files
from .prose import llm_findings, usage_in_words
from .run_report import subtitle
from .tables import (
    AT_THRESHOLD,
    category_table,
    complete_cases_table,
    faithfulness_table,
    paired_table,
    performance_table,
)
from .transcripts import CaseStory, Transcripts

__all__ = [
    "AT_THRESHOLD",
    "CaseStory",
    "Cell",
    "FlowChart",
    "Section",
    "TextTable",
    "Transcripts",
    "callout",
    "category_table",
    "changes_table",
    "comparison_files",
    "comparison_findings",
    "comparison_subtitle",
    "complete_cases_table",
    "confusion_matrices",
    "definitions",
    "describe_learning_curve",
    "faithfulness_table",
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
