"""Turns a table's cells into a schema's numbers, with the schema's own validation."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ...arrays import Floats, Ints
from ...cells import Refusals, encode_column
from ...errors import InputError
from . import doubts
from .interpretation import Interpretation
from .table import Table

_NO_TEXT = pl.Series([None], dtype=pl.String)
RowTexts = tuple[Ints, pl.Series]
"""Some rows' positions, and a text for each."""


@dataclass(frozen=True, eq=False)
class Encoded:
    rows: Floats
    """NaN where a value is unknown or refused."""
    refusals: list[Refusals]
    notes: list[str]
    """What was found in these rows. The interpretation has notes of its own."""

    @property
    def errors(self) -> pl.Series:
        """Each row's problems, or null."""
        return join_by_row([(each.rows, each.messages) for each in self.refusals], len(self.rows))


def encode_rows(table: Table, interpretation: Interpretation) -> Encoded:
    """A row of numbers for each of the table's. A cell that is refused stops only its row."""
    schema = interpretation.schema
    if table.doubt:
        raise InputError(table.doubt)
    columns = np.full((len(schema.fields), len(table)), np.nan)
    refusals: list[Refusals] = []
    notes: list[str] = []
    for name, header in interpretation.columns.items():
        encoder = interpretation.encoders[name]
        field = encoder.field
        column = table.cells[header]
        values, refused = encode_column(encoder, column)
        columns[schema.names.index(name)] = values
        # The interpretation saw only the first block, so what a later one can show is looked for here.
        if field.is_numeric and header not in table.mapping and (doubt := doubts.nines_doubt(field, values, header)):
            raise InputError(doubt)
        if field.other_level and (count := (values == field.encode(field.other_level)).sum()):
            notes.append(f"{header!r} has an uncommon value, read as {field.other_level}, in {count:,} of its cells.")
        if refused is None:
            continue
        refusals.append(refused)
        if doubt := doubts.refused_cells_doubt(encoder, column, refused):
            raise InputError(doubt)
        if not field.is_numeric and not field.required:
            notes.append(f"Some cells of {header!r} cannot be read as {name}. {doubts.ways_forward(field)}")
    return Encoded(columns.T, refusals, notes)


def join_by_row(parts: list[RowTexts], rows: int) -> pl.Series:
    """Texts for some of the rows, joined into one for each row, or null."""
    joined = _NO_TEXT.new_from_index(0, rows)
    for positions, texts in parts:
        earlier = joined[positions]
        joined.scatter(positions, (earlier + " " + texts).fill_null(texts) if earlier.count() else texts)
    return joined
