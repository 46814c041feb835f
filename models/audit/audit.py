"""The audit of a table."""

import numpy as np
import polars as pl

from ..cohort.uci import uci_cohort, uci_schema
from ..record import Record
from ..tables.copies.copy import find_copy
from ..tables.copies.faults import is_inverted
from ..tables.reader import find_column
from .leaks import separation


class Audit(Record):
    rows: int
    duplicates: int
    filled_from_outcome: list[str]
    outcome_inverted: bool
    is_uci_copy: bool
    leaking_columns: list[str]
    findings: list[str]


def audit_table(table: pl.DataFrame, target: str | None = None) -> Audit:
    copy = find_copy(table, target and find_column(table, target))
    filled: list[str] = []
    if copy:
        for at, name in enumerate(uci_schema().names):
            gaps = copy.filled[:, at]
            if separation(copy.rows[gaps, at], uci_cohort().outcomes[copy.patients[gaps]]) > 3:
                filled.append(name)
    duplicates = len(table) - len(np.unique(table.hash_rows()))
    return Audit(
        rows=len(table),
        duplicates=duplicates,
        filled_from_outcome=filled,
        outcome_inverted=bool(copy and is_inverted(copy)),
        is_uci_copy=copy is not None,
        leaking_columns=[copy.columns[name] for name in filled] if copy else [],
        findings=[f"{name} was filled from the outcome." for name in filled],
    )
