"""SPSS, Stata and SAS files, with their labels. A value that the file declares missing is a blank."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import polars as pl

from ...cells import UNKNOWN_WORDS, cell_key
from ...errors import InputError
from .frames import typed_table
from .layout import check_width
from .table import Table

Format = Literal["sav", "dta", "sas7bdat", "xport"]
_SIGNATURES: dict[Format, bytes] = {
    "sav": rb"\$FL[23]",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_XPORT_RECORD_BYTES = 80


def statistical_format(start: bytes) -> Format | None:
    return next((form for form, signature in _SIGNATURES.items() if re.match(signature, start)), None)


def statistical_table(data: bytes, form: Format, path: Path) -> Table:
    """SAS keeps its value labels in a catalogue, which is looked for beside `path`."""
    import pyreadstat

    if form == "xport" and len(data) % _XPORT_RECORD_BYTES:  # it states no count of rows, so a part would pass for all
        raise InputError("it is damaged, since it ends in the middle of a record. Save or copy it again")
    beside = [path.with_name(f"{stem}.sas7bcat") for stem in (path.stem, "formats")] if form == "sas7bdat" else []
    catalogue = next(filter(Path.is_file, beside), None)
    try:
        columns, about = getattr(pyreadstat, f"read_{form}")(io.BytesIO(data), output_format="dict")
        label_sets: Any = pyreadstat.read_sas7bcat(catalogue, output_format="dict")[1] if catalogue else about
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise InputError(f"it is damaged, or has a password ({error}). Save it again") from None
    check_width(len(columns))
    table = typed_table(
        list(columns), [_column(columns[name], about.readstat_variable_types[name]) for name in columns]
    )
    value_labels = {
        header: {cell_key(str(code)): label.strip() for code, label in label_sets.value_labels[name].items()}
        for header, name in about.variable_to_label.items()
        if name in label_sets.value_labels and header in table.cells
    }
    labelled = [_labelled(table.cells[header], labels) for header, labels in value_labels.items()]
    return replace(
        table,
        cells=table.cells.with_columns(labelled),
        original=table.original.with_columns(labelled),
        labels={header: label for header, label in about.column_names_to_labels.items() if label},
        value_labels=value_labels,
    )


def _column(values: list[Any], stored_as: str) -> pl.Series:
    """These programs store whole numbers as fractions, and a record's number must not come back as 17.0."""
    column = pl.Series(values, strict=False)
    if not column.dtype.is_float():
        return column
    if stored_as == "float":  # Stata's default, in which 6.1 would otherwise be 6.0999999
        column = column.cast(pl.Float32)
    return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")


def _labelled(cells: pl.Series, labels: dict[str, str]) -> pl.Series:
    """Codes become their labels. A measurement, most of whose values have none, takes only those that mean unknown."""
    by_cell = {cell: labels.get(cell_key(cell)) for cell in cells.unique().drop_nulls()}
    is_measurement = sum(not label for label in by_cell.values()) > len(labels)
    used = {cell: label for cell, label in by_cell.items() if label}
    return cells.replace(
        {cell: text for cell, text in used.items() if not is_measurement or text.lower() in UNKNOWN_WORDS}
    )
