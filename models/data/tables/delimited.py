"""Reads separated text and ARFF a block at a time, so that memory does not grow with the file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import polars as pl

from ...cells import is_number
from ...errors import InputError
from .layout import TOP_ROWS, column_names, find_layout, patient_rows
from .table import Table, tidied

_TOP_CHARACTERS = 1 << 20
_NO_ROW = re.compile(r"^(sep=.|```\w*)$", re.MULTILINE)
"""Excel's line that names the separator, and the fence round a table that was copied from a chat."""
_ARFF_COMMENT = re.compile(r"^[ \t]*%.*", re.MULTILINE)
_ARFF_ATTRIBUTE = re.compile(r"""^[ \t]*@attribute[ \t]+(?:'([^'\n]*)'|"([^"\n]*)"|([^\s{]+))""", re.I | re.MULTILINE)
_ARFF_DATA = re.compile(r"^[ \t]*@data[ \t]*\n", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class _Format:
    headers: list[str]
    lines_above: int
    """How many lines come before the data."""
    separator: str
    quote: str = '"'
    is_arff: bool = False
    notes: tuple[str, ...] = ()


def delimited_tables(first: str, rest: Iterable[str]) -> Iterator[Table]:
    """A table for each block of whole lines."""
    form = _arff_format(first) or _find_format(first)
    first = "".join(first.split("\n", form.lines_above)[form.lines_above :])
    line = form.lines_above + 1
    unfinished = ""
    for block in chain([first], rest):
        text = unfinished + _without_comments(block, form)
        table = _parse_regular(text, form, line)
        if table is not None:
            unfinished = ""
            line += len(table)
        else:
            table, unfinished = _parse_irregular(text, form, line)
            line += text.count("\n") - unfinished.count("\n")
        is_plain = text.isascii() and not any(mark in text for mark in f" \t,{form.quote}" if mark != form.separator)
        if not is_plain:  # most large files are, which spares a pass over every cell
            table = replace(table, cells=tidied(table.original, form.separator))
        yield patient_rows(replace(table, notes=form.notes, has_semicolons=form.separator == ";"))
    if unfinished:
        raise InputError(f"line {line} opens a quote that never closes. Close it, or remove it")


def _without_comments(text: str, form: _Format) -> str:
    if form.is_arff:
        text = _ARFF_COMMENT.sub("", text)
        if re.search(r"^[ \t]*\{", text, re.MULTILINE):
            raise InputError("it is sparse ARFF. Save it as plain ARFF, or as CSV")
    return text.removesuffix("```\n")


def _arff_format(text: str) -> _Format | None:
    top = text[:_TOP_CHARACTERS]
    data = _ARFF_DATA.search(top) if "@" in top else None
    names = ["".join(groups) for groups in _ARFF_ATTRIBUTE.findall(top, 0, data.start())] if data else []
    if not data or not names:
        return None
    rows = _ARFF_COMMENT.sub("", top[data.end() :])
    quote = re.search("""['"]""", rows)
    separator = "," if "," in rows or "\t" not in rows else "\t"
    return _Format(
        column_names(names), top.count("\n", 0, data.end()), separator, quote[0] if quote else "'", is_arff=True
    )


def _find_format(text: str) -> _Format:
    top = [_NO_ROW.sub("", line) for line in islice(io.StringIO(text[:_TOP_CHARACTERS]), TOP_ROWS)]
    separator = _find_separator(top)
    reader = csv.reader(top, delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    ends = [0]
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    has_quoted_starts = all(re.match(r'"\d+"', line) for line in top[1:] if line.strip())
    layout = find_layout(rows, [f"line {end + 1}" for end in ends], has_quoted_starts=has_quoted_starts)
    for at in range(layout.rows_above):
        _refuse_swallowed_rows(top[ends[at] : ends[at + 1]], ends[at] + 1, separator, len(layout.headers))
    return _Format(layout.headers, ends[layout.rows_above], separator, notes=layout.notes)


def _find_separator(lines: Sequence[str]) -> str:
    """The one that cuts the most lines into the same number of cells, and into the most cells."""
    lines = [line[:2_000] for line in lines]  # under a wrong separator a line is one cell, which csv limits

    def merit(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if len(row) > 1)
        return max(((count * min(width, 3), width) for width, count in widths.items()), default=(0, 0))

    best = max("\t;,|", key=merit)
    rows = [row for row in csv.reader(lines, delimiter=best) if "".join(row).strip()]
    if 2 * sum(len(row) > 1 for row in rows) >= len(rows):
        return best
    spaced = sum(any(map(is_number, line.split()[1:])) for line in lines)
    return " " if 2 * spaced >= len(rows) else best


def _parse_regular(text: str, form: _Format, first_line: int) -> Table | None:
    """The quick way, through Polars. None unless each line is one row with all its cells."""
    separator = form.separator
    if separator == " " or (form.quote in text and _has_odd_quoting(text, form)):
        return None
    schema = dict.fromkeys(form.headers, pl.String)
    data = text.encode()
    try:
        cells = pl.read_csv(data, has_header=False, separator=separator, quote_char=form.quote, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    characters = np.frombuffer(data, np.uint8)
    line_ends = np.flatnonzero(characters == ord("\n"))
    if len(cells) != len(line_ends):
        return None
    if cells[:, -1].has_nulls():  # Polars pads a short row, so count the separators
        rows = int(np.count_nonzero(np.diff(line_ends, prepend=-1) > 1))
        between = int(np.count_nonzero(characters == ord(separator)))
        if form.quote in text:
            between -= sum(int(column.str.count_matches(separator, literal=True).sum()) for column in cells)
        if between != rows * (cells.width - 1):
            return None
    return Table(cells, np.arange(len(cells)) + first_line, cells)


def _has_odd_quoting(text: str, form: _Format) -> bool:
    """Whether any quote does something else than enclose a whole cell on one line."""
    quote = form.quote
    separator = form.separator
    cell = rf"(?:{quote}(?:[^{quote}\n]|{quote}{quote})*{quote}|[^{quote}{separator}\n]*)"
    return not pl.Series([text]).str.contains(rf"^(?:{cell}[{separator}\n])*$").all()


def _parse_irregular(text: str, form: _Format, first_line: int) -> tuple[Table, str]:
    """The rows of text that was typed by hand, and the lines at its end that are still within a quote."""
    width = len(form.headers)
    lines = [*io.StringIO(text), "\n"]  # an open quote swallows this last, empty line
    skips_spaces = form.separator == " " or f"{form.separator} {form.quote}" in text
    reader = csv.reader(lines, delimiter=form.separator, quotechar=form.quote, skipinitialspace=skips_spaces)
    rows: list[list[str | None]] = []
    starts = [0]
    too_long: dict[int, str] = {}
    too_short: list[int] = []
    try:
        for row in reader:
            if reader.line_num == len(lines):
                break
            line = first_line + starts[-1]
            if reader.line_num > starts[-1] + 1:
                _refuse_swallowed_rows(lines[starts[-1] : reader.line_num], line, form.separator, width)
            if "".join(row[width:]).strip():
                too_long[line] = _describe_long_row(row, form)
                if not "".join(row[:width]).strip():
                    raise InputError(f"line {line} has text only to the right of the table. Move it, or remove it")
            elif len(row) < width and "".join(row).strip():
                too_short.append(line)
            rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
            starts.append(reader.line_num)
    except csv.Error:
        line = first_line + starts[-1]
        raise InputError(f"line {line} has a cell that is far too long, or a quote that never closes") from None
    cells = pl.DataFrame(rows, dict.fromkeys(form.headers, pl.String), orient="row")
    table = Table(cells, np.array(starts[:-1], int) + first_line, cells, errors=too_long, too_short=too_short)
    return table, "".join(lines[starts[-1] : -1])


def _describe_long_row(row: list[str], form: _Format) -> str:
    extra = form.separator.join(row[len(form.headers) :])
    return (
        f"The row has {len(row)} cells and the header has {len(form.headers)}; the extra text is {extra[:200]!r}. "
        f"Put quotes around a cell that holds {form.separator!r}."
    )


def _refuse_swallowed_rows(lines: Sequence[str], first_line: int, separator: str, width: int) -> None:
    """Two stray quotes, such as ditto marks, make one cell of all the patients between them."""
    first, *others = ([cell.strip() for cell in line.split(separator)] for line in lines)
    is_whole_row = len(first) >= width
    for number, cells in enumerate(others, first_line + 1):
        pairs = [*zip(first, cells, strict=False), *zip(reversed(first), reversed(cells), strict=False)]
        shares_number = any(is_number(above) and is_number(cell) for above, cell in pairs)
        is_ditto = '"' in first and len(cells) == len(first)
        if is_whole_row and len(cells) >= max(2, width - 1) and (shares_number or is_ditto):
            raise InputError(
                f"a quote on line {first_line} takes line {number} into its cell, though that looks like a row of its "
                "own. Remove the quote, or write out what it stands for"
            )
