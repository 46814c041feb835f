"""Tables whose cells have types: data frames, Parquet and JSON. Each is turned into text, and read like any other."""

import io
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
import polars as pl

from ...errors import InputError
from .layout import check_width, column_names
from .table import Table, tidied

if TYPE_CHECKING:
    import pandas as pd

BLOCK_CELLS = 1_000_000
_FEWEST_BLOCK_ROWS = 5_000
"""The first block decides how a table is read, so it must be a fair sample."""
_FEW_ROWS = 1_000
"""Up to here, plain Python is quicker than a call into pandas or Polars."""
_JSON = json.JSONDecoder(parse_float=Decimal, parse_int=Decimal)
"""Decimals keep a number's digits as they were written."""


def is_pandas(frame: object) -> "TypeGuard[pd.DataFrame]":
    """Without importing pandas: whoever holds one of its frames has done that."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(frame, pandas.DataFrame)


def frame_tables(frame: object) -> Iterator[Table]:
    """A Polars or pandas frame, a block at a time. Every row is kept, even an empty one."""
    if is_pandas(frame):
        names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
        columns = [_from_pandas(column) for _, column in frame.items()]
    elif isinstance(frame, pl.DataFrame | pl.LazyFrame):
        columns = (frame.collect() if isinstance(frame, pl.LazyFrame) else frame).get_columns()
        names = [column.name for column in columns]
    else:
        raise InputError(f"it is a {type(frame).__name__}. Give a path, or a pandas or Polars DataFrame")
    rows = len(columns[0]) if columns else 0
    step = _block_rows(len(columns))
    for start in range(0, rows, step):
        yield typed_table(names, [column.slice(start, step) for column in columns], start, rows)


def parquet_tables(source: Path | bytes) -> Iterator[Table]:
    scan = pl.scan_parquet(source if isinstance(source, Path) else io.BytesIO(source), glob=False)
    names = scan.collect_schema().names()
    check_width(len(names))
    rows: int = scan.select(pl.len()).collect().item()
    step = _block_rows(len(names))
    for start in range(0, rows, step):
        yield typed_table(names, scan.slice(start, step).collect().get_columns(), start, rows)


def json_table(text: str) -> Table:
    """JSON Lines, or JSON as pandas and most programs write a table."""
    documents, lines = _json_documents(text)
    records = _json_records(documents[0]) if len(documents) == 1 else documents
    counted_in = "record" if len(documents) == 1 else "line"
    places = np.arange(len(records)) + 1 if len(documents) == 1 else np.array(lines)
    for place, record in zip(places, records, strict=True):
        if not isinstance(record, dict):
            raise InputError(f"{counted_in} {place} is not a JSON object. Give an object for each patient")
    keys = list(dict.fromkeys(key for record in records for key in record))
    check_width(len(keys))
    names = column_names([key.strip() for key in keys])
    columns = [_texts(record.get(key) for record in records) for key in keys]
    original = pl.DataFrame(dict(zip(names, columns, strict=True)))
    return Table(tidied(original), places[: len(original)], original, counted_in=counted_in)


def _json_documents(text: str) -> tuple[list[Any], list[int]]:
    """Each value in the text, and its line."""
    documents: list[Any] = []
    lines: list[int] = []
    try:
        try:
            return [_JSON.decode(text)], [1]
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                lines.append(number)
                documents.append(_JSON.decode(line))
    except json.JSONDecodeError as error:
        raise InputError(f"line {lines[-1] if lines else error.lineno} is not valid JSON ({error.msg})") from None
    except (RecursionError, ArithmeticError):
        raise InputError("its JSON is nested too deeply, or holds a number that is far too large") from None
    return documents, lines


def _json_records(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document
    values = list(document.values())
    lists = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    try:
        if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list) and not lists:
            return [dict(zip(map(str, document["columns"]), row, strict=True)) for row in document["data"]]
        if values and not lists and all(isinstance(value, list) for value in values):
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    except (TypeError, ValueError):
        raise InputError("its JSON lists differ in length. Give an object for each patient") from None
    if len(lists) > 1:
        raise InputError("its JSON holds several lists of records. Keep one")
    if values and all(isinstance(value, dict) for value in values):
        labels = dict.fromkeys(label for column in values for label in column)
        return [{name: column.get(label) for name, column in document.items()} for label in labels]
    return lists[0] if lists else [document]


def _block_rows(columns: int) -> int:
    return max(_FEWEST_BLOCK_ROWS, BLOCK_CELLS // max(columns, 1))


def typed_table(names: Sequence[str], columns: Sequence[pl.Series], start: int = 0, total: int = 0) -> Table:
    """The rows from `start` on, of a table that has `total`."""
    headers = column_names([name.strip() for name in names])
    named = [_as_text(column).alias(header) for header, column in zip(headers, columns, strict=True)]
    original = pl.DataFrame(named)
    texts = [text for text, column in zip(named, columns, strict=True) if not _is_plain(column)]
    cells = original.with_columns(tidied(pl.DataFrame(texts))) if any(map(_is_untidy, texts)) else original
    end = start + len(original)
    return Table(cells, np.arange(start, end) + 1, original, counted_in="row", share_read=end / total if total else 1)


def _is_untidy(column: pl.Series) -> bool:
    cells = column.to_list() if len(column) <= _FEW_ROWS else column.unique().to_list()
    return any(not cell or "," in cell or cell != cell.strip() for cell in set(cells) - {None})


def _is_plain(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Boolean


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return pl.Series(column.name, column.to_numpy(), nan_to_null=True).cast(pl.String)
    if column.dtype.is_nested() or isinstance(column.dtype, pl.Object | pl.Binary | pl.Duration):
        return _texts(column.to_list())
    return column.cast(pl.String)


def _from_pandas(column: "pd.Series[Any]") -> pl.Series:
    """Through NumPy, since Polars' own conversion needs pyarrow."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    if len(column) <= _FEW_ROWS and _are_ascii(values := np.asarray(column.array).tolist()):
        return pl.Series(values, dtype=pl.String)
    try:
        positions, distinct = column.factorize()
    except TypeError:  # lists and dicts cannot be hashed
        return _texts(None if is_gap else value for value, is_gap in zip(column, column.isna(), strict=True))
    values = distinct.tolist()
    texts = values if _are_ascii(values) else map(_text, values)
    return pl.Series([*texts, None], dtype=pl.String)[positions]  # a gap's position is -1


def _are_ascii(values: list[Any]) -> bool:
    return set(map(type, values)) == {str} and "".join(values).isascii()


def _texts(values: Iterable[object]) -> pl.Series:
    return pl.Series([_text(value) for value in values], dtype=pl.String)


def _text(value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, bool | list | Mapping):
        text = json.dumps(value, ensure_ascii=False, default=_json_value, skipkeys=True)
    elif isinstance(value, bytes):
        text = value.decode(errors="backslashreplace")
    else:
        text = str(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()  # JSON may hold half a character


def _json_value(value: object) -> object:
    if isinstance(value, Decimal):
        return int(value) if str(value).lstrip("-").isdecimal() and value.adjusted() < 100 else float(value)
    return str(value)
