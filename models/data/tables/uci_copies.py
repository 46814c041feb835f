"""The one step that undoes what the public copies did to the UCI patients."""

from collections.abc import Collection
from dataclasses import replace

from ...uci import find_copy
from .table import Table


def repair_copy(table: Table, target: str | None = None, as_given: Collection[str] = ()) -> Table:
    """The table with each UCI patient's row in plain words, and without the values that a public copy made up.

    No other row changes. `target` is the outcome's header, and the columns in `as_given` keep their filled gaps. A
    coding that the user named comes before what the patients show.
    """
    copy = find_copy(table.cells, target, stated=table.computed, as_given=as_given)
    if copy is None:
        return table
    is_coding_named = table.coding is not None
    return replace(
        table,
        cells=copy.repaired(table.cells, keeps_codes=is_coding_named),
        uci=copy,
        notes=(*table.notes, *copy.notes(keeps_codes=is_coding_named)),
        warnings=tuple(copy.row_warnings()),
        doubt=None if is_coding_named else copy.doubt(table.place),
    )
