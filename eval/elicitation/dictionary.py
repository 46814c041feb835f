"""A code book, read as text for the question."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ...models.cells import listed
from ...models.data import DescribedColumn, Table, read_table
from ...models.errors import InputError
from ...models.schema import spelling_key

MOST_CHARACTERS = 200_000
_WORKBOOKS = (".xlsx", ".xls", ".ods")
_CELL_BORDERS = re.compile(r'[,;\t|"]')
_MOST_LINES_UNDER_THE_HEADERS = 5
"""A code book that runs across the page has a few lines under the headers, such as labels and units."""
_SHORTEST_QUOTED = 5
_MOST_QUOTED_BY_CHANCE = 2
"""A surname such as White may be an ordinary word of a code book."""


def read_dictionary(path: Path, table: Table, columns: Sequence[DescribedColumn]) -> str:
    """It is sent whole, so a table of patients given in its place is refused."""
    text = read_table(path).original.write_csv() if path.suffix.lower() in _WORKBOOKS else _read_text(path)
    if len(text) > MOST_CHARACTERS:
        raise InputError(
            f"The code book {path} has over {MOST_CHARACTERS:,} characters. Keep the entries for this table's columns."
        )
    if _holds_patients(text, table):
        raise InputError(
            f"{path} looks like a table of patients, and a code book is sent as it is. "
            "Give `dictionary=` a file that says what each column means, with a line for each."
        )
    for header in (column.header for column in columns if column.is_identifier):
        cells = table.cells[header].filter(table.cells[header].str.len_chars() >= _SHORTEST_QUOTED).unique()
        quoted = pl.Series([text]).str.extract_many(cells.to_list()).explode().drop_nulls().unique().sort()
        if len(quoted) > _MOST_QUOTED_BY_CHANCE:
            raise InputError(
                f"The code book {path} quotes patients' {header!r}, such as {listed(quoted, 3)}, and is sent as it "
                f'is. Delete them there or, if they identify nobody, give `trust="{header}"`.'
            )
    return text.strip()


def _read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MOST_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise InputError(
            f"The code book {path} is not UTF-8 text. Save it as text or CSV in UTF-8, or as a workbook."
        ) from None


def _holds_patients(text: str, table: Table) -> bool:
    """Whether one line has most of the table's headers as its cells, and many lines stand under it."""
    headers = set(map(spelling_key, table.original.columns))
    lines = [line for line in text.splitlines() if line.strip()]
    return any(
        len(headers & set(map(spelling_key, _CELL_BORDERS.split(line)))) > max(1, len(headers) / 2)
        for line in lines[: -_MOST_LINES_UNDER_THE_HEADERS - 1]
    )
