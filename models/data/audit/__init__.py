"""Finds the faults of a table."""

from .audit import audit_table, examine
from .column import FEWEST_IN_A_LEVEL, MAX_LEVELS, MOST_CODES, Column, distinct_rows, is_yes_or_no
from .leaks import find_leak
from .outcome import Outcomes, outcome_header, plain_outcome, read_outcomes, usual_outcome
from .people import number_people
from .result import Audit, Finding
from .survey import Survey, survey_columns

__all__ = [
    "FEWEST_IN_A_LEVEL",
    "MAX_LEVELS",
    "MOST_CODES",
    "Audit",
    "Column",
    "Finding",
    "Outcomes",
    "Survey",
    "audit_table",
    "distinct_rows",
    "examine",
    "find_leak",
    "is_yes_or_no",
    "number_people",
    "outcome_header",
    "plain_outcome",
    "read_outcomes",
    "survey_columns",
    "usual_outcome",
]
