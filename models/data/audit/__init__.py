"""Finds the faults of a table."""

from .audit import audit_table, examine
from .column import MAX_LEVELS, Column, distinct_rows
from .leaks import find_leak
from .outcome import Outcomes, outcome_header, plain_outcome, read_outcomes, usual_outcome
from .people import number_people
from .result import Audit, Finding, in_rows
from .survey import Survey, survey_columns

__all__ = [
    "MAX_LEVELS",
    "Audit",
    "Column",
    "Finding",
    "Outcomes",
    "Survey",
    "audit_table",
    "distinct_rows",
    "examine",
    "find_leak",
    "in_rows",
    "number_people",
    "outcome_header",
    "plain_outcome",
    "read_outcomes",
    "survey_columns",
    "usual_outcome",
]
