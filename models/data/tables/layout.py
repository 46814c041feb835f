"""Tells a table's header from its titles, and its rows from what else stands among them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median_low

import numpy as np
import polars as pl

from ...cells import UNKNOWN_WORDS, header_key, is_number, is_unit
from ...errors import InputError
from .table import Table
from .uci_files import PROCESSED_HEADERS

MAX_COLUMNS = 1_000
TOP_ROWS = 60
"""The header must be among this many rows."""

Row = list[str]
FitsHeader = Callable[[Row], bool]
"""Whether a row's cells could be the header of the table that is wanted."""
_ONE_TABLE = "Keep one table, with one header"


@dataclass(frozen=True)
class Layout:
    headers: list[str]
    rows_above: int
    """How many rows come before the data, the header among them."""
    notes: tuple[str, ...] = ()


def find_layout(
    top: Iterable[Sequence[str | None]], places: Sequence[str], *, has_quoted_starts: bool = False
) -> Layout:
    """The layout of a table that starts with these rows. `places` says where each stands, such as "line 3".

    `has_quoted_starts` is whether each row's first cell is a number in quotes, as R writes its row names.
    """
    rows = [[(cell or "").strip() for cell in row] for row in top]
    if not any(map(any, rows)):
        raise InputError("it is empty. Give a table with a header and a row for each patient")
    check_width(max(map(len, rows)))
    at = _header_row(rows)
    _refuse_table_above(rows, at, places)
    titles = [places[above] for above in range(at) if any(rows[above])]
    header = rows[at]
    notes: list[str] = []
    if all(is_number(cell) or cell.lower() in UNKNOWN_WORDS for cell in _filled(header)):
        if len(header) != len(PROCESSED_HEADERS):
            raise InputError("it has no header. Add a first line that names the columns")
        is_counted = header == [str(position) for position in range(len(header))]  # as pandas saves a headerless table
        at -= not is_counted
        header = PROCESSED_HEADERS
    elif _has_second_row(rows, at):
        at += 1
        header = _stacked(header, rows[at])
        notes.append(f"The header has a second row, on {places[at]}.")
    elif at and len(_filled(rows[at - 1])) > 1 and len(set(_filled(header))) < len(_filled(header)):
        grouped = _stacked(rows[at - 1], header)  # `BP` under `Visit 1`, and again under `Visit 2`
        header = [full if header.count(name) > 1 else name for name, full in zip(header, grouped, strict=False)]
        titles.pop()
    if titles:
        notes.insert(0, f"Left out, as a title above the table: {', '.join(titles)}.")
    return Layout(column_names(_fitted(header, rows[at + 1 :], has_quoted_starts)), at + 1, tuple(notes))


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Keep only those that you need")


def column_names(header: Sequence[str]) -> list[str]:
    """A name of its own for each column. The first that has none keeps none, as an index mostly does."""
    first_unnamed = header.index("") if "" in header else None
    names = [name if name or at == first_unnamed else f"column_{at + 1}" for at, name in enumerate(header)]
    names = [f"{name} " if re.fullmatch(r"\*|\^.*\$", name, re.DOTALL) else name for name in names]  # Polars' patterns
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"two columns are headed {repeated[0]!r}. Rename one")
    return names


def is_unnamed(header: str) -> bool:
    return re.fullmatch(r"(column_\d+)?", header) is not None


def patient_rows(table: Table) -> Table:
    """The table without empty rows and repeats of its header. Another header is refused: its rows mean other things."""
    if all(column.has_nulls() for column in table.cells):
        is_filled = table.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        table = table if is_filled.all() else table.take(np.flatnonzero(is_filled))
    own = [header_key(header) if not is_unnamed(header) else "" for header in table.cells.columns]
    repeats: list[int] = []
    for row in _rows_like_headers(table.cells):
        keys = [header_key(cell or "") for cell in table.cells.row(row)]
        if keys == own and table.lines[row] not in table.errors:
            repeats.append(row)
        elif len(set(keys) & set(own) - {""}) > 1:
            raise InputError(f"{table.place(row)} is a second header, with other columns. {_ONE_TABLE}")
    if not repeats:
        return table
    note = f"Left out, as a repeat of the header: {table.counted_in} {', '.join(map(str, table.lines[repeats]))}."
    return replace(table.take(np.delete(np.arange(len(table)), repeats)), notes=(*table.notes, note))


def _rows_like_headers(cells: pl.DataFrame) -> list[int]:
    """The rows that hold no number, and two or more of the headers."""
    rows = pl.int_range(len(cells), eager=True)
    first_numbers = [column.head(TOP_ROWS).cast(pl.Float64, strict=False).count() for column in cells]
    for at in np.argsort(first_numbers, stable=True)[::-1].tolist():  # a column of numbers rules out most rows at once
        column = cells.to_series(at)
        column = column if len(rows) == len(cells) else column.gather(rows)
        rows = rows.filter(column.cast(pl.Float64, strict=False).is_null())
        if rows.is_empty():
            return []
    keys = list({header_key(header) for header in cells.columns} - {""})
    names = pl.all().str.to_lowercase().str.replace_all(r"[\W_]+", "").is_in(keys)
    return rows.filter(cells[rows].select(pl.sum_horizontal(names) > 1).to_series()).to_list()


def _filled(row: Row) -> Row:
    return [cell for cell in row if cell]


def _cell(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""


def _header_row(rows: list[Row]) -> int:
    """The first row that is about as full as the table is wide: a title or a note is not."""
    filled = [_filled(row) for row in rows]
    name_counts = [len(set(cells)) for cells in filled if not any(map(is_number, cells))]
    width = max(median_low(len(cells) for cells in filled if cells), *name_counts, 1)

    def is_full(row: Row) -> bool:
        count = len(_filled(row))
        return 3 * count > 2 * width or (count == width - 1 > 0 and not row[0])

    at = next(at for at, row in enumerate(rows) if is_full(row))
    for upper in range(max(0, at - 2), at):  # where cells are merged, neither row of a header need be full
        lower = rows[upper + 1]
        stands_alone = [cell for column, cell in enumerate(rows[upper]) if cell and not _cell(lower, column)]
        if stands_alone and len(filled[upper]) > 1 and _has_second_row(rows, upper):
            return upper if is_full(_stacked(rows[upper], lower)) else at
    return at


def _refuse_table_above(rows: list[Row], at: int, places: Sequence[str]) -> None:
    """Patients above the header would be taken for a title, and vanish."""
    names = {header_key(cell) for cell in rows[at]} - {""}
    for above in range(at - 1):
        cells = _filled(rows[above])
        if any(map(is_number, cells)):
            continue
        below = _filled(rows[above + 1])
        heads_rows = 2 < len(below) <= len(cells) and any(map(is_number, below))
        if heads_rows or (below and len(names & set(map(header_key, cells))) > 1):
            raise InputError(f"{places[above]} and {places[at]} both look like a header. {_ONE_TABLE}")


def _has_second_row(rows: list[Row], at: int) -> bool:
    """Whether the row under a header belongs to it: units, or the parts of a merged cell."""
    if at + 2 >= len(rows):
        return False
    second = {column: cell for column, cell in enumerate(rows[at + 1]) if cell}
    below = {column: _filled([_cell(row, column) for row in rows[at + 2 :]]) for column in second}
    for column, cell in second.items():
        if is_number(cell) or cell.lower() in UNKNOWN_WORDS or cell in below[column]:
            return False
    over_numbers = [column for column, cells in below.items() if 2 * sum(map(is_number, cells)) > len(cells)]
    if not over_numbers:
        return False
    if any(not _cell(rows[at], column) or is_unit(second[column].strip("[]")) for column in over_numbers):
        return True
    is_sparse = len(second) < len(_filled(rows[at])) - 1
    return is_sparse and len(over_numbers) == len(second) and not any(map(_has_digit, second.values()))


def _has_digit(cell: str) -> bool:
    return any(character.isdigit() for character in cell)


def _stacked(upper: Row, lower: Row) -> Row:
    """Two rows of a header as one. A merged cell is saved in its first column, and holds for the blanks after it."""
    header: Row = []
    group = ""
    for column in range(max(len(upper), len(lower))):
        part = _cell(lower, column).strip("()[]")
        group = _cell(upper, column) or (group if part else "")
        header.append(f"{group} ({part})" if group and part else group or part)
        if not part:
            group = ""
    return header


def _fitted(header: Row, below: list[Row], has_quoted_starts: bool) -> Row:
    """The header with a cell for each column of the rows."""
    below = [row for row in below if any(row)]
    is_one_longer = len(below) > 1 and all(len(row) == len(header) + 1 and row[-1] for row in below)
    if is_one_longer and (has_quoted_starts or [row[0] for row in below] == [str(n + 1) for n in range(len(below))]):
        return ["", *header]  # R gives its row names no header cell
    width = len(header)
    while width > 1 and not header[width - 1] and not any(_cell(row, width - 1) for row in below):
        width -= 1
    return header[:width]
