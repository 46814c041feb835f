"""What a cell's text stands for."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import polars as pl

from ..arrays import Floats, Ints
from ..schema import UNKNOWN_WORDS as UNKNOWN_IN_TOOLS
from ..schema import spelling_key

_IN_PROGRAMS = {".", ".a", ".b", ".c", ".d", "#n/a", "#null!", "<na>", "nan"}
_IN_RECORDS = {"n.a.", "missing", "not done", "not known", "not measured", "not recorded", "not tested"}
UNKNOWN_WORDS = UNKNOWN_IN_TOOLS | _IN_PROGRAMS | _IN_RECORDS
"""The tools' words for unknown, and those that only tables use. `None` is not among them: it is a finding."""

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_COMMA_DECIMAL = r"^[+-]?(\d*|\d{1,3}(\.\d{3})+),\d+([eE][+-]?\d+)?$"
_COMMA_GROUPED = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
_POINT_DECIMAL = r"^[+-]?(\d*|\d{1,3}(,\d{3})+)\.\d+([eE][+-]?\d+)?$"
_POINT_GROUPED = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"
_SAMPLE_ROWS = 1000
_FEW_CELLS = 12


def unknown_as_null(column: pl.Series) -> pl.Series:
    """The column with `?`, `NA` and the like as null."""
    is_unknown = column.str.to_lowercase().is_in(list(UNKNOWN_WORDS))
    return column.clone().scatter(is_unknown.arg_true(), None) if is_unknown.any() else column


def numbers(column: pl.Series) -> Floats:
    """Each cell's number; NaN if it holds none."""
    values = column.cast(pl.Float64, strict=False).to_numpy(writable=True)
    values[np.isinf(values)] = np.nan
    return values


def is_number(cell: str) -> bool:
    """Whether the cell is a bare number, with a decimal point or comma."""
    return _NUMBER.fullmatch(cell) is not None


@lru_cache(4096)
def cell_key(cell: str) -> str:
    """The same for every way to write one code or word: `1` and `1.0`, `Flat` and `flat`."""
    if is_number(cell) and "," not in cell:
        return repr(float(cell) + 0.0).removesuffix(".0")  # adding 0.0 turns -0 into 0
    return spelling_key(cell)


def distinct_cells(column: pl.Series) -> tuple[list[str | None], Ints]:
    """The different cells, with None last, and each row's position among them."""
    if len(column) <= _SAMPLE_ROWS:  # here each call into Polars costs more than all of the work
        every = column.to_list()
        positions = {cell: at for at, cell in enumerate([*sorted(set(every) - {None}), None])}
        return list(positions), np.fromiter(map(positions.__getitem__, every), np.intp, len(every))
    first = sorted(set(column.head(_SAMPLE_ROWS).to_list()) - {None})
    if len(first) <= _FEW_CELLS:  # mostly all of them, and comparing is three times as quick as hashing
        found = np.full(len(column), len(first), np.int8)
        for at, cell in enumerate(first):
            is_cell = column.eq_missing(cell) if column.has_nulls() else column == cell  # the second is far quicker
            found -= is_cell.to_numpy() * np.int8(len(first) - at)
        if np.count_nonzero(found == len(first)) == column.null_count():
            return [*first, None], found.astype(np.intp)
    cells = column.unique().drop_nulls().sort()
    return [*cells, None], column.cast(pl.Enum(cells)).to_physical().cast(pl.Int32).fill_null(len(cells)).to_numpy()


def with_plain_numbers(cells: pl.DataFrame, separator: str = ",") -> pl.DataFrame:
    """The table with decimal points and no marks between thousands, in its columns of numbers.

    `1,234` can only become what the separator suggests: 1234 beside commas, and otherwise 1.234. It stays as it is, to
    be asked about, unless other cells confirm that. So other rows never decide between two numbers.
    """
    if not any(column.str.contains(",", literal=True).any() for column in cells):
        return cells
    marked = [column.filter(column.str.contains("[.,]")).unique() for column in cells if _holds_numbers(column)]
    suggested = "." if separator == "," else ","
    table_marks = set[str]() if separator == "," else decimal_marks(marked)
    for distinct in marked:
        is_confirmed = (decimal_marks([distinct]) or table_marks) == {suggested}
        plain = _without_marks(distinct, separator if is_confirmed else None)
        if not plain.equals(distinct):
            cells = cells.with_columns(cells[distinct.name].replace(distinct, plain))
    return cells


def decimal_marks(columns: Iterable[pl.Series]) -> set[str]:
    """The marks that some cell can only be using as its decimal mark."""
    marks: set[str] = set()
    for holds in (column.str.contains for column in columns):
        if (holds(_COMMA_DECIMAL) & ~holds(_COMMA_GROUPED)).any():
            marks.add(",")
        if (holds(_POINT_DECIMAL) & ~holds(_POINT_GROUPED)).any():
            marks.add(".")
    return marks


def _holds_numbers(column: pl.Series) -> bool:
    known = unknown_as_null(column.drop_nulls().head(_SAMPLE_ROWS))
    return 2 * known.str.contains(r"^[+-]?[.,]?\d[\d.,eE+-]*$").sum() >= known.count()


def _without_marks(column: pl.Series, separator: str | None) -> pl.Series:
    """`separator` is given if the cells confirm what it suggests."""
    holds = column.str.contains
    is_continental = holds(_COMMA_DECIMAL)
    is_comma_grouped = holds(_COMMA_GROUPED)
    is_either = is_continental & is_comma_grouped
    if separator != ",":
        is_comma_grouped &= ~is_either
    if separator in (",", None):
        is_continental &= ~is_either
    if separator == ";":
        is_continental |= holds(_POINT_GROUPED)
    ungrouped = column.str.replace_all(",", "", literal=True).zip_with(is_comma_grouped, column)
    pointed = column.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    return pointed.zip_with(is_continental, ungrouped)
