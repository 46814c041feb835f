"""The one step that undoes what the public copies did to the UCI patients."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ...cells import headers_for
from ...schema import Schema
from ...uci import Copy, find_copy, has_uci_fields, uci_cohort, uci_schema
from .known import Known
from .table import Table


def repair_copy(
    table: Table,
    schema: Schema | None = None,
    target: str | None = None,
    as_given: Collection[str] = (),
    *,
    needs_records: bool = False,
) -> Table:
    """The table with each UCI patient's row in plain words, and without the values that a public copy made up.

    No other row changes. None does if `schema` reads those columns in its own way, and then the patients are looked
    for only if the caller `needs_records`. `target` is the outcome's header, and the columns in `as_given` keep their
    filled gaps. A coding that the user named comes before what the patients show.
    """
    can_repair = schema is None or has_uci_fields(schema)
    if not (can_repair or needs_records):
        return table
    copy = find_copy(table.cells, target, stated=table.computed, as_given=as_given)
    if copy is None:
        return table
    recorded = Known(records=uci_cohort(), record_of_row=copy.patients)
    if not can_repair:
        return replace(table, known=recorded)
    is_coding_named = table.coding is not None
    is_outcome_stated = is_coding_named or copy.outcome_column in table.computed
    blanked = f"The table is repaired: {copy.blanked:,} values that UCI never measured are unknown again."
    leaks = {name: f"{name!r} gives the outcome away: its gaps were filled from it." for name in copy.leaking_columns}
    known = replace(
        recorded,
        is_whole=copy.is_whole,
        people=np.where(copy.patients >= 0, copy.patients, len(uci_cohort()) + np.arange(len(table))),
        setting="angiography" if copy.is_whole else None,
        schema=uci_schema(),
        columns=copy.columns,
        outcome_column=copy.outcome_column,
        outcome_cells={} if is_outcome_stated else copy.outcome_cells,
        outcome_doubt=None if is_outcome_stated else _outcome_doubt(copy),
        leaks=leaks,
        repairs=(blanked,) if copy.blanked else (),
        copy=copy,
    )
    return replace(
        table,
        cells=copy.repaired(table.cells, keeps_codes=is_coding_named),
        known=known,
        notes=(*table.notes, *copy.notes(keeps_codes=is_coding_named)),
        warnings=tuple(copy.row_warnings()),
        doubt=None if is_coding_named else copy.doubt(table.place),
    )


def _outcome_doubt(copy: Copy) -> str | None:
    """Under a header of the user's own, an outcome that runs backwards may be meant to."""
    header = copy.outcome_column
    outcome = uci_schema().outcome
    if header is None or not copy.outcome_inverted or headers_for([header], outcome.name, outcome.aliases):
        return None
    ill = next(cell for cell, is_ill in copy.outcome_cells.items() if is_ill)
    well = next(cell for cell, is_ill in copy.outcome_cells.items() if not is_ill)
    return (
        f"{header!r} is {ill!r} for the UCI patients who had disease, so it may be inverted or mean health. "
        f'Give `positive="{ill}"` to predict disease, or `positive="{well}"` to take it as it is.'
    )
