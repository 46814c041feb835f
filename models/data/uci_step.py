"""Repairs a copy of the UCI patients, from table to table."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..uci import find_copy, uci_schema
from .tables import Table


@dataclass(frozen=True, eq=False)
class Repaired(Table):
    uci: Any = None


class _Record:
    def __init__(self, copy: Any, table: Table, target: str | None) -> None:
        from types import SimpleNamespace

        from .audit.uci_copy import check_copy

        found: Any = SimpleNamespace(findings=[], leaking_columns=[], mangled_columns=[], outcome_inverted=False)
        found.outcome_column = target or copy.outcome_column
        check_copy(found, table, copy)
        self.copy = copy
        self.outcome_inverted = found.outcome_inverted
        self.filled_from_outcome = found.filled_from_outcome
        self.mangled_columns = found.mangled_columns
        undone = np.array(uci_schema().names)[copy.published_fields].tolist()
        self.leaking_columns = [copy.columns[name] for name in found.filled_from_outcome if name not in undone]
        self.blanked = int(copy.made_up.sum())
        self.findings: Callable[[Any], list[str]] = lambda _: found.findings

    def __getattr__(self, name: str) -> Any:
        return getattr(self.copy, name)


def repair_copy(table: Table, target: str | None = None, as_given: Collection[str] = ()) -> Any:
    copy = find_copy(table.cells, target, stated=table.computed)
    if copy is None:
        return Repaired(**vars(table) | {"uci": None})
    is_repaired = [name in copy.columns and copy.columns[name] not in as_given for name in uci_schema().names]
    copy = replace(copy, published_fields=copy.published_fields & is_repaired)
    return Repaired(**vars(table) | {"uci": _Record(copy, table, target)})
