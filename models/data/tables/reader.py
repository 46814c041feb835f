"""The one table reader. A file's first bytes tell its format, whatever its name."""

import codecs
import csv
import gzip
import io
import math
import re
import sys
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias

import numpy as np
import polars as pl

from ...cells import listed
from ...errors import InputError
from ...schema import Schema
from .delimited import delimited_tables
from .frames import frame_tables, json_table, parquet_tables
from .layout import FitsHeader
from .mapping import Conditions, FieldMap, Instructions
from .statistical import statistical_format, statistical_table
from .table import Condition, Table
from .uci_files import has_all_attributes, read_all_attributes

if TYPE_CHECKING:
    import pandas as pd

TableSource: TypeAlias = "str | Path | Table | pl.DataFrame | pl.LazyFrame | pd.DataFrame"
"""A path, `-` for standard input, a data frame, or a table that is already read."""

BLOCK_BYTES = 1 << 21
MAX_ROWS = 20_000_000
MAX_CELLS_AT_ONCE = 50_000_000
"""For work that holds the whole table in memory."""
MAX_JSON_CHARACTERS = 500_000_000
_MAX_LINE_CHARACTERS = 1 << 22
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "iso8859-1")
"""Between code pages, a few names are too little to tell. A scored file goes back in the one that it was read in."""
_SIGNATURE_BYTES = 32
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[\[{\]])')
_JSON_REMARK = re.compile(r"^(```|//).*", re.MULTILINE)
_SAVE_AGAIN = "Save it again as CSV UTF-8, xlsx or Parquet"
_DAMAGE = (csv.Error, EOFError, gzip.BadGzipFile, pl.exceptions.PolarsError, zipfile.BadZipFile, zlib.error)
_ZIP_OR_XLS_START = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_PARQUET_START = b"PAR1"
_GZIP_START = b"\x1f\x8b"
_ESTIMATE_SLACK = 1.2
"""How far an estimate of the rows, from the share of the file that is read, may pass the limit."""


def read_table(
    source: TableSource,
    *,
    sheet: str | None = None,
    map: FieldMap | None = None,
    coding: str | Path | None = None,
    where: Conditions | None = None,
    schema: Schema | None = None,
) -> Table:
    """Read a whole file, pipe or data frame, once.

    Args:
        source: A path, `-` for standard input, or a pandas or Polars frame.
        sheet: The workbook's sheet, if several could be the table.
        map: Columns to compute, as `{"diabetes": "HbA1c >= 48"}` or as texts of the form `FIELD=EXPRESSION`.
        coding: What the table's codes mean: a coding's name, or the path of a JSON file.
        where: A condition that each row must meet, such as `"age >= 40"`, or a list of them. It may name a mapped
            column. The table's `conditions` say which rows each left out.
        schema: The fields that are wanted. It helps to choose among sheets, and to read REDCap's checkboxes.

    Raises:
        InputError: If the table or any of its rows cannot be read, or no row meets the conditions.
    """
    if isinstance(source, Table):
        return source
    instructions = Instructions.read(coding, map, where)
    blocks: list[Table] = []
    cell_count = 0
    with closing(read_blocks(source, sheet, instructions.header_test(schema))) as stream:
        for block in stream:
            _refuse_errors(block)
            cell_count += len(block) * block.cells.width
            if cell_count > MAX_CELLS_AT_ONCE:
                raise InputError(
                    f"Cannot hold {block.name}: it has over {MAX_CELLS_AT_ONCE:,} cells. Keep fewer rows or columns."
                )
            blocks.append(block)
    whole = replace(
        blocks[-1],
        cells=pl.concat([block.cells for block in blocks], rechunk=True),
        original=pl.concat([block.original for block in blocks]),
        lines=np.concatenate([block.lines for block in blocks]),
        notes=tuple(dict.fromkeys(note for block in blocks for note in block.notes)),
        too_short=[line for block in blocks for line in block.too_short],
    )
    if whole.too_short:
        note = (
            f"{len(whole.too_short):,} rows have fewer cells than the header, the first on line {whole.too_short[0]}. "
            "Their last columns are read as blank: check that no cell is skipped."
        )
        whole = replace(whole, notes=(*whole.notes, note))
    whole = instructions.apply(whole, schema)
    _refuse_errors(whole)
    if not len(whole):
        raise InputError(describe_no_rows(whole.name, whole.conditions, whole.notes))
    return whole


def describe_no_rows(name: str, conditions: Iterable[Condition], notes: Iterable[str]) -> str:
    return " ".join([f"No row of {name} meets `where=`.", *map(str, conditions), *notes])


def _refuse_errors(table: Table) -> None:
    if table.errors:
        line = min(table.errors)
        more = f" There are {len(table.errors) - 1:,} more such rows." if len(table.errors) > 1 else ""
        raise InputError(f"{table.name}, {table.counted_in} {line}: {table.errors[line]}{more}")


def read_blocks(source: TableSource, sheet: str | None = None, fits: FitsHeader | None = None) -> Generator[Table]:
    """The table some rows at a time, as it is before any mapping. There is at least one block, and none is empty."""
    if isinstance(source, str | Path):
        name = "standard input" if str(source) == "-" else str(source)
        blocks = _file_blocks(Path(source), sheet, fits)
        most_rows = MAX_ROWS
    else:
        name = "the frame"
        blocks = frame_tables(source)
        most_rows = math.inf
    rows = 0
    try:
        for block in blocks:
            rows += len(block)
            expected_rows = rows / block.share_read if block.share_read else rows
            if rows > most_rows or expected_rows > _ESTIMATE_SLACK * most_rows:
                raise InputError(f"it has over {MAX_ROWS:,} rows, the limit. Split it")
            if len(block):
                yield replace(block, name=name)
        if not rows:
            raise InputError("it has a header and no rows. Add a row for each patient")
    except InputError as error:
        raise InputError(f"Cannot read {name}: {error}.") from None
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {name}: {cause}. {_SAVE_AGAIN}.") from None


def _file_blocks(path: Path, sheet: str | None, fits: FitsHeader | None) -> Iterator[Table]:
    is_file = str(path) != "-" and path.is_file()
    size = path.stat().st_size if is_file else 0
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
        if start.startswith(_ZIP_OR_XLS_START):
            blocks = _archive_blocks(start + file.read(), sheet, fits)
        elif sheet is not None:
            raise InputError("it is no workbook, so leave out `sheet=`")
        elif form := statistical_format(start):
            blocks = [statistical_table(start + file.read(), form, path)]
        elif start.startswith(_PARQUET_START):
            blocks = parquet_tables(path if is_file else start + file.read())
        elif start.startswith(_GZIP_START):
            packed = start + file.read()
            stream = io.BytesIO(packed)
            blocks = _with_progress(_text_blocks(b"", gzip.GzipFile(fileobj=stream)), stream, len(packed))
        else:
            blocks = _with_progress(_text_blocks(start, file), file, size)
        yield from blocks


def _archive_blocks(data: bytes, sheet: str | None, fits: FitsHeader | None) -> Iterator[Table]:
    """A workbook, or a zip file with one table in it."""
    archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
    if archive is None or {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        from .workbook import workbook_table  # its libraries take time to load

        yield workbook_table(data, sheet, fits)
        return
    files = [item for item in archive.infolist() if not item.is_dir() and not Path(item.filename).name.startswith(".")]
    tables = [item for item in files if item.filename.lower().endswith((".csv", ".tsv"))] or files
    if len(tables) != 1 or sheet is not None:
        names = listed([item.filename for item in tables]) or "no file"
        raise InputError(f"it holds {names}. Unpack it and name one table")
    is_encrypted = tables[0].flag_bits & 1
    if is_encrypted or tables[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("it has a password or an unusual compression. Unpack it first")
    with archive.open(tables[0]) as file:
        yield from _with_progress(_text_blocks(b"", file), file, tables[0].file_size)


def _with_progress(blocks: Iterable[Table], file: IO[bytes], size: int) -> Iterator[Table]:
    return (replace(block, share_read=file.tell() / size if size else 0) for block in blocks)


def _text_blocks(start: bytes, file: IO[bytes] | gzip.GzipFile) -> Iterator[Table]:
    decoder = _Decoder()
    texts = _whole_lines(decoder.texts(start, file))
    first = next(texts, "")
    opening = first[:1000].lstrip()
    if "\0" in opening[:4] or opening.startswith(("<?xml", "<!", "<html", "<table", "%PDF")):
        raise InputError(f"it is not a table. {_SAVE_AGAIN}")
    if _JSON_START.match(_JSON_REMARK.sub("", opening)):
        blocks = [json_table(_JSON_REMARK.sub("", _joined(chain([first], texts))))]
    elif has_all_attributes(first):
        blocks = [read_all_attributes(_joined(chain([first], texts)))]
    else:
        blocks = delimited_tables(first, texts)
    for block in blocks:
        yield replace(block, encoding=decoder.encoding or "utf-8", notes=(*decoder.notes, *block.notes))


class _Decoder:
    """Turns a stream of bytes into text with plain line ends."""

    encoding: str | None = None
    """None while all is ASCII, which every one of them shares."""

    @property
    def notes(self) -> list[str]:
        advice = "If accents look wrong in a message or a model, save the file as CSV UTF-8."
        return [] if (self.encoding or "utf").startswith("utf") else [f"The text is read as {self.encoding}. {advice}"]

    def texts(self, start: bytes, file: IO[bytes] | gzip.GzipFile) -> Iterator[str]:
        characters = codecs.getincrementaldecoder("ascii")()
        line_ends = io.IncrementalNewlineDecoder(None, translate=True)
        is_last = False
        try:
            while not is_last:
                chunk = start + file.read(BLOCK_BYTES)
                is_last = len(chunk) < BLOCK_BYTES
                chunk += file.readline(BLOCK_BYTES)
                start = b""
                if self.encoding is None and not chunk.isascii():
                    self.encoding = _encoding(chunk)
                    characters = codecs.getincrementaldecoder(self.encoding)()
                text = line_ends.decode(characters.decode(chunk, is_last), is_last)
                yield text.removesuffix("\n") + "\n" if is_last else text
        except UnicodeError:
            raise InputError(f"it is not text in one encoding, Unicode or cp1252. {_SAVE_AGAIN}") from None


def _encoding(chunk: bytes) -> str:
    import chardet

    found = chardet.detect(
        chunk, max_bytes=len(chunk), include_encodings=_ENCODINGS, no_match_encoding="iso8859-1", compat_names=False
    )
    return found["encoding"] or "utf-8"


def _whole_lines(texts: Iterable[str]) -> Iterator[str]:
    """The same text, cut only after a line end. JSON may be one long line, so that is not limited."""
    unfinished: list[str] = []
    for text in texts:
        cut = text.rfind("\n") + 1
        if cut:
            yield "".join([*unfinished, text[:cut]])
            unfinished = []
        unfinished.append(text[cut:])
        is_json = "".join(unfinished[:2]).lstrip()[:1] in ("[", "{")
        limit = MAX_JSON_CHARACTERS if is_json else _MAX_LINE_CHARACTERS
        if sum(map(len, unfinished)) > limit:
            raise InputError(f"a line is over {limit:,} characters long. Give a table with a row on each line")


def _joined(texts: Iterable[str]) -> str:
    parts: list[str] = []
    for text in texts:
        parts.append(text)
        if sum(map(len, parts)) > MAX_JSON_CHARACTERS:
            raise InputError(f"it is over {MAX_JSON_CHARACTERS:,} characters long, the limit. Save it as CSV")
    return "".join(parts)
