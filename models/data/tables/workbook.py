"""Reads the sheet of a workbook that holds the patients."""

import io
import re
import zipfile
from dataclasses import dataclass
from xml.etree import ElementTree

import fastexcel
import numpy as np
import polars as pl

from ...cells import is_number, listed
from ...errors import InputError
from ...schema import spelling_key
from .layout import TOP_ROWS, FitsHeader, column_names, find_layout, patient_rows
from .table import Table, tidied

MAX_UNPACKED_BYTES = 2 << 30
_MOST_EMPTY_CELLS = 10_000_000
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_FORMULA_WITHOUT_VALUE = re.compile(rb'<c (r="\w+")(?: s="\d+")?(?: t="n")?><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_STYLED_NUMBER = rb'<c (r="\w+") s="(%b)"(?: t="n")?>(?:<f[^<]*(?:</f>)?)?<v>([^<]+)</v></c>'
_TEXT_CELL = rb'<c %b t="str"><v>%b</v></c>'
_PERCENT_OR_PADDED = re.compile(r'[^"]*%|00[0 /-]*')


@dataclass(frozen=True, eq=False)
class _Sheet:
    name: str
    is_visible: bool
    texts: pl.DataFrame
    """Its columns that have any cells."""

    @property
    def top(self) -> list[list[str]]:
        """The filled cells of its first rows that have any."""
        rows = ([cell.strip() for cell in row if cell] for row in self.texts.head(TOP_ROWS).rows())
        return [row for row in rows if row]


def workbook_table(data: bytes, name: str | None, fits: FitsHeader | None) -> Table:
    """The sheet with that name, or else the only one that could be the table."""
    try:
        book = fastexcel.read_excel(_as_shown(data) if data.startswith(b"PK") else data)
        sheets = [_load(book, each) for each in book.sheet_names]
        sheet = _only_table(sheets, fits) if name is None else _named(sheets, name)
        exact = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except InputError:
        raise
    except (fastexcel.FastExcelError, LookupError, SyntaxError, ValueError, OSError) as error:
        cause = str(error).partition("\n")[0][:100]
        raise InputError(f"the workbook is damaged or has a password ({cause}). Save it again") from None
    values = pl.DataFrame([_unrounded(column, exact[column.name]) for column in sheet.texts])
    layout = find_layout(values.head(TOP_ROWS).rows(), [f"row {row + 1}" for row in range(TOP_ROWS)])
    headers = column_names([*layout.headers, *(f"column_{at + 1}" for at in range(len(layout.headers), values.width))])
    notes = layout.notes
    if others := [other.name for other in sheets if other is not sheet and other.top]:
        notes = (f"The sheet {sheet.name!r} is read, and not {listed(others)}.", *notes)
    original = values[layout.rows_above :].rename(dict(zip(values.columns, headers, strict=True)))
    rows = np.arange(layout.rows_above, len(values)) + 1
    return patient_rows(Table(tidied(original), rows, original, counted_in="row", notes=notes))


def _load(book: fastexcel.ExcelReader, name: str) -> _Sheet:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    return _Sheet(
        name, sheet.visible == "visible", pl.DataFrame([cells for cells in sheet.to_polars() if cells.count()])
    )


def _named(sheets: list[_Sheet], name: str) -> _Sheet:
    for sheet in sorted(sheets, key=lambda sheet: sheet.name != name):
        if spelling_key(sheet.name) == spelling_key(name):
            return sheet
    raise InputError(f"it has no sheet {name!r}. Its sheets are {listed(sheet.name for sheet in sheets)}")


def _only_table(sheets: list[_Sheet], fits: FitsHeader | None) -> _Sheet:
    filled = [sheet for sheet in sheets if sheet.top]
    if not filled:
        raise InputError("it is empty. Give a table with a header and a row for each patient")
    fitting = [sheet for sheet in filled if fits and any(map(fits, sheet.top[:-1]))]
    choices = fitting or [sheet for sheet in filled if _looks_like_table(sheet.top)] or filled
    choices = [sheet for sheet in choices if sheet.is_visible] or choices
    if len(choices) > 1:
        names = listed(sheet.name for sheet in choices)
        raise InputError(f"the sheets {names} could each be the table. Name one with `sheet=`")
    return choices[0]


def _looks_like_table(top: list[list[str]]) -> bool:
    """As against a cover, notes or a code book."""
    return sum(len(row) > 2 and any(map(is_number, row)) for row in top) > 1


def _unrounded(texts: pl.Series, exact: pl.Series) -> pl.Series:
    """fastexcel's text has nine decimals at most, and gives a date the time of midnight."""
    is_rounded = ((texts.cast(pl.Float64, strict=False) - exact).abs() > exact.abs() * 1e-14).fill_null(False)
    rows = is_rounded.arg_true()
    texts = texts.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    return texts.scatter(rows, pl.Series([f"{number:.15g}" for number in exact.gather(rows)], dtype=pl.String))


def _as_shown(data: bytes) -> bytes:
    """An xlsx file in which each cell that fastexcel would misread is text: an error, 55%, 000123."""
    shown = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(shown, "w") as rewritten:
        if sum(item.file_size for item in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GB, the limit. Save it as CSV or Parquet")
        names = archive.namelist()
        masks = _masks(archive.read("xl/styles.xml")) if "xl/styles.xml" in names else {}
        for name in dict.fromkeys(names):
            part = archive.read(name)
            rewritten.writestr(name, _sheet_as_shown(part, masks) if _SHEET.fullmatch(name) else part)
    return shown.getvalue()


def _masks(styles: bytes) -> dict[bytes, str]:
    """By its number, the format of each style that shows a percentage or pads with zeros."""
    root = ElementTree.fromstring(styles)
    formats = {each.get("numFmtId"): each.get("formatCode", "") for each in root.iterfind("{*}numFmts/{*}numFmt")}
    formats |= {"9": "0%", "10": "0.00%"}
    masks = (formats.get(style.get("numFmtId"), "").replace("\\", "") for style in root.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % at: mask for at, mask in enumerate(masks) if _PERCENT_OR_PADDED.fullmatch(mask)}


def _sheet_as_shown(xml: bytes, masks: dict[bytes, str]) -> bytes:
    _refuse_stray_cell(xml)
    xml = xml.replace(b' t="e"', b' t="str"')
    if b"</f>" in xml:  # a program may write a formula, and leave it to Excel to calculate
        xml = _FORMULA_WITHOUT_VALUE.sub(_TEXT_CELL % (rb"\1", b"#NOT CALCULATED"), xml)

    def as_text(cell: re.Match[bytes]) -> bytes:
        return _TEXT_CELL % (cell[1], _shown_number(float(cell[3]), masks[cell[2]]).encode())

    return re.sub(_STYLED_NUMBER % b"|".join(masks), as_text, xml) if masks else xml


def _shown_number(number: float, mask: str) -> str:
    if mask.endswith("%"):
        return f"{number * 100:.13g}%"
    if number < 0 or number % 1:
        return f"{number:.15g}"
    width = mask.count("0")
    digits = str(int(number)).zfill(width)
    return digits[:-width] + mask.replace("0", "{}").format(*digits[-width:])


def _refuse_stray_cell(xml: bytes) -> None:
    """fastexcel holds every cell of the box up to the last one, be it empty."""

    def box(cells: list[tuple[bytes, bytes]]) -> int:
        letters = max((column for column, _ in cells), key=lambda column: (len(column), column), default=b"")
        width = sum((letter - ord("@")) * 26**at for at, letter in enumerate(reversed(letters)))
        return width * max((int(row) for _, row in cells), default=0)

    most = _MOST_EMPTY_CELLS + len(xml)
    if not 0 < box(re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', xml[:2000])) <= most:
        filled = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', xml)
        if box(filled) > most:
            last = b"".join(filled[-1]).decode()
            raise InputError(f"a sheet has cells far from the rest, up to {last}. Delete them, or save it as CSV")
