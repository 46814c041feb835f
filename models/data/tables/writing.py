"""Writes tables as CSV that a spreadsheet shows and never runs."""

import codecs
import io
from functools import reduce
from operator import or_

import polars as pl
import polars.selectors as cs

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_HARMLESS = r"^([+-]+|[+-][.,]?[0-9][0-9.,]*([eE][+-]?[0-9]+)?%?)$"
"""A signed number in any notation, or signs alone."""


def csv_bytes(table: pl.DataFrame, *, header: bool = True, encoding: str = "utf-8") -> bytes:
    """A cell or header that starts like a formula gets an apostrophe in front. Negative numbers stay numbers.

    Without `header`, the rows carry on from earlier ones, so they have no byte-order mark either.
    """
    written = _safe_rows(table)
    if header:
        written = (
            _safe_rows(pl.Series(table.columns, dtype=pl.String).replace("", None).to_frame().transpose()) + written
        )
    if encoding == "utf-8":
        return written
    encoder = codecs.getincrementalencoder(encoding)(errors="replace")
    mark = encoder.encode("")
    return (mark if header else b"") + encoder.encode(written.decode())


def _safe_rows(table: pl.DataFrame) -> bytes:
    written = _rows(table)
    marks = [mark for mark in _FORMULA_STARTS if mark.encode() in written]  # far quicker than a look at each cell
    if not marks:
        return written
    texts = table.select(~cs.numeric()).cast(pl.String)
    starts = texts.select(reduce(or_, map(pl.all().str.starts_with, marks)))
    defused = [_defused(texts[is_marked.name], is_marked) for is_marked in starts if is_marked.any()]
    changed = [column for column in defused if column is not None]
    return _rows(table.with_columns(changed)) if changed else written


def _rows(table: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    table.write_csv(buffer, include_header=False)
    return buffer.getvalue()


def _defused(cells: pl.Series, is_marked: pl.Series) -> pl.Series | None:
    """The column with an apostrophe before each formula; None if it has none."""
    rows = is_marked.arg_true()
    rows = rows.filter(~cells[rows].str.contains(_HARMLESS))
    return cells.clone().scatter(rows, "'" + cells[rows]) if len(rows) else None
