"""Writes tables as CSV that a spreadsheet shows and never runs."""

import io
from pathlib import Path

import polars as pl

from ..files import replacing

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(table: pl.DataFrame, path: Path) -> None:
    """Replace `path` with the whole table, or leave it as it was."""
    with replacing(path) as draft:
        draft.write_bytes(csv_bytes(table))


def csv_bytes(table: pl.DataFrame, *, header: bool = True) -> bytes:
    """A cell or header that starts like a formula gets an apostrophe in front. Negative numbers stay numbers."""
    buffer = io.BytesIO()
    if header:
        names = _as_text(pl.Series(table.columns, dtype=pl.String)).replace("", None)
        names.to_frame().transpose().write_csv(buffer, include_header=False)
    safe = {cells.name: _as_text(cells) if cells.dtype == pl.String else cells for cells in table}
    pl.DataFrame(safe).write_csv(buffer, include_header=False)
    return buffer.getvalue()


def _as_text(cells: pl.Series) -> pl.Series:
    suspects = cells.str.head(1).is_in(_FORMULA_STARTS).arg_true()
    chosen = cells.gather(suspects)
    is_formula = ~chosen.cast(pl.Float64, strict=False).is_finite().fill_null(False)
    if not is_formula.any():
        return cells
    return cells.clone().scatter(suspects.filter(is_formula), "'" + chosen.filter(is_formula))
