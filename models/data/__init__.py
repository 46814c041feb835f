"""Tables in and out, their audit, and a table made into a cohort."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .audit import Audit, Column, Finding, audit_table, find_leak, outcome_header
    from .intake import (
        DescribedColumn,
        Intake,
        LeftOut,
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
    "audit_table",
    "csv_bytes",
    "describe_columns",
    "encode_rows",
    "find_leak",
    "interpret",
    "outcome_header",
    "prior_by_header",
    "read_table",
    "shareable_context",
    "shared_patients",
    "take_in",
    "why_unusable",
]


def __getattr__(name: str) -> object:
    """Imports each part on first use, because scoring a table needs neither the audit nor the intake."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    parts = (import_module(f"{__name__}.{part}") for part in ("tables", "audit", "intake"))
    return next(getattr(part, name) for part in parts if name in part.__all__)
