"""Tables in and out, their audit, and a table made into a cohort."""

from .audit import Audit, Column, Finding, audit_table, find_leak, in_rows, outcome_header
from .intake import (
    DescribedColumn,
    Intake,
    LeftOut,
    as_own_cohort,
    describe_columns,
    prior_by_header,
    shareable_context,
    shared_patients,
    take_in,
    why_unusable,
)
from .tables import (
    Table,
    TableSource,
    csv_bytes,
    encode_rows,
    interpret,
    read_table,
)

__all__ = [
    "Audit",
    "Column",
    "DescribedColumn",
    "Finding",
    "Intake",
    "LeftOut",
    "Table",
    "TableSource",
    "as_own_cohort",
    "audit_table",
    "csv_bytes",
    "describe_columns",
    "encode_rows",
    "find_leak",
    "in_rows",
    "interpret",
    "outcome_header",
    "prior_by_header",
    "read_table",
    "shareable_context",
    "shared_patients",
    "take_in",
    "why_unusable",
]
