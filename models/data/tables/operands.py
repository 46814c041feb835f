"""Reads the cells that an expression uses as a field's cells are read: with their units and codes for unknown."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import polars as pl

from ...cells import (
    UNKNOWN_WORDS,
    CellEncoder,
    cell_key,
    distinct_cells,
    encode_column,
    field_columns,
    is_never_zero,
    read_heading,
    stated_units,
    suspect_nines,
    with_codes_apart,
)
from ...errors import InputError
from ...schema import Field, embedded_schema
from .table import Table

Kind = Literal["number", "text", "truth", "date"]
"""A date is held as a number of days."""

DATE_START = r"^\d{4}-\d\d-\d\d"
_DATE_FORMS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d-%b-%Y", "%d %b %Y")
"""Those that can be read only one way."""
_EARLIEST_YEAR = 1800
"""Before it, a date is a misreading, such as 01-02-24 for the year 1."""
_MOST_DAYS = 1_000_000
_CODES_FOR_UNKNOWN = ("-9", "-99", "-999", "-9999")
_ANSWERS = {"y": "yes", "true": "yes", "checked": "yes", "n": "no", "false": "no", "unchecked": "no"}
_ANY_NUMBER = Field(
    name="value", kind="number", table_codes={"true": "1", "checked": "1", "false": "0", "unchecked": "0"}
)
_ANY_TRUTH = Field(name="value", kind="boolean")
_ASKED_FOR = {"number": "a number", "truth": "yes or no", "date": "a date such as 2024-03-14"}
_HINTS = {
    "number": "NULLIF(COLUMN, 'WORD') makes a word unknown, and DATE(COLUMN) reads a date",
    "truth": "Compare it with a value",
    "date": "For another form, write DATE(COLUMN, '%d/%m/%Y')",
}


class Operands:
    """One expression's view of a table. A word or code for unknown that it compares with is a value."""

    def __init__(self, table: Table, constants: Iterable[str]) -> None:
        self.errors: dict[int, str] = {}
        self._table = table
        self._named = set(map(cell_key, constants))
        self._columns: dict[tuple[str, Kind, bool], tuple[pl.Series, pl.Series]] = {}
        self._is_ever_same: dict[str, bool] = {}

    @property
    def notes(self) -> list[str]:
        never = [header for header, is_ever in self._is_ever_same.items() if not is_ever]
        return [f"No cell of {header!r} is any word that it is compared with. Check the spelling." for header in never]

    def constant(self, text: str | None, kind: Kind) -> pl.Series:
        value = _typed(pl.Series([text], dtype=pl.String), kind)
        if text is not None and value.has_nulls():
            raise InputError(f"{text[:60]!r} stands where {_ASKED_FOR[kind]} is needed")
        return value.new_from_index(0, len(self._table))

    def column(self, name: str, kind: Kind, rows: pl.Series, *, has_codes: bool = True) -> pl.Series:
        """A column's values. Without `has_codes`, -9 and 999 are only numbers."""
        key = (self._table.find(name), kind, has_codes)
        if key not in self._columns:
            self._columns[key] = self._read_column(*key)
        return self._checked(*self._columns[key], kind, rows)

    def read(self, cells: pl.Series, kind: Kind, rows: pl.Series, date_form: str | None = None) -> pl.Series:
        """Text that the expression itself made, as another kind."""
        return self._checked(cells, _typed(cells, kind, date_form=date_form), kind, rows)

    def are_same(self, sides: list[pl.Series], name: str | None) -> pl.Series:
        """Whether two texts mean the same, as `Y` and `yes` do. `name` is the column that either comes from."""
        header = None if name is None else self._table.find(name)
        encoder = None if header is None else self._category(header)

        def meanings(cells: pl.Series) -> pl.Series:
            distinct, positions = distinct_cells(cells)
            keys = [cell and _ANSWERS.get(cell_key(cell), cell_key(cell)) for cell in distinct]
            if encoder:
                levels = [encoder.field.decode(encoder.encode_or_nan(cell)) for cell in distinct]
                keys = [key if level is None else f" {level}" for key, level in zip(keys, levels, strict=True)]
            return pl.Series(keys, dtype=pl.String).gather(positions)

        is_same = meanings(sides[0]) == meanings(sides[1])
        if header is not None:
            self._is_ever_same[header] = self._is_ever_same.get(header, False) or is_same.any()
        return is_same

    def _category(self, header: str) -> CellEncoder | None:
        """What reads the column as a field's levels, with the codes that its header or the user's coding gives."""
        field = self._field(header)
        if field is None or field.kind != "category":
            return None
        named = self._table.coding.fields.get(field.name, {}) if self._table.coding else {}
        return CellEncoder(field, read_heading(header, field).codes | named)

    def _field(self, header: str) -> Field | None:
        """Always one of the embedded model's, so that `train` and `score` read the column alike."""
        found = field_columns([header], embedded_schema())
        return embedded_schema().field(next(iter(found))) if found else None

    def _read_column(self, header: str, kind: Kind, has_codes: bool) -> tuple[pl.Series, pl.Series]:
        """The cells with the unknown ones null, and their values."""
        cells = self._table.cells[header]
        field = self._field(header)
        codes = [*_CODES_FOR_UNKNOWN, *(field.unknown_codes if field else ["0"] * is_never_zero(header))]
        codes = [float(code) for code in codes if has_codes and code not in self._named]
        words = [word for word in UNKNOWN_WORDS if cell_key(word) not in self._named]
        given = cells.cast(pl.Float64, strict=False)
        is_unknown = given.is_in(codes).fill_null(False) | given.is_nan().fill_null(False)
        if given.null_count() > cells.null_count():
            is_unknown |= cells.str.to_lowercase().is_in(words).fill_null(False)
        cells = cells.set(is_unknown, None)
        if kind != "number":
            return cells, _typed(cells, kind)
        values = _typed(cells, kind, self._as_number(cells.filter(given.is_null()), field))
        is_among_negatives = field is None and (given == -9).any() and (values < 0).any()
        suspect = -9 if is_among_negatives else suspect_nines(values.to_numpy())
        if not suspect and field is None and has_codes:
            apart = with_codes_apart([], *np.unique(values.drop_nulls().to_numpy(), return_counts=True))
            suspect = next((code for code in apart if f"{code:g}" not in self._named), None)
        if has_codes and suspect and f"{suspect:g}" not in self._named:
            raise InputError(
                f"{header!r} holds {suspect:g}, which could be a value or a code for not measured. In place of the "
                f'column, write NULLIF("{header}", {suspect:g}) for a code, or CAST("{header}" AS DOUBLE) for a value'
            )
        return cells, values

    def _as_number(self, words: pl.Series, field: Field | None) -> Field:
        """A field for the column's numbers, in its header's unit, or else its own field's, or else its cells'."""
        header = words.name
        field = field if field and field.is_numeric else _ANY_NUMBER
        stated = read_heading(header, field).unit
        unit, *others = [stated or field.unit] if stated or field.unit else stated_units(words) or [""]
        if others:
            raise InputError(f"{header!r} has cells in {unit} and in {others[0]}. Put the unit to use in its header")
        codes = {label: code for code, label in self._table.value_labels.get(header, {}).items()}
        return Field(
            name="value",
            kind="number",
            label=header,
            unit=unit,
            table_units={} if stated else field.table_units,
            table_codes=_ANY_NUMBER.table_codes | codes,
        )

    def _checked(self, cells: pl.Series, values: pl.Series, kind: Kind, rows: pl.Series) -> pl.Series:
        """The values, once each of these rows whose cell gave none has its error."""
        for row in (rows & cells.is_not_null() & values.is_null()).arg_true():
            error = (
                f"{cells[row][:60]!r} in {cells.name or 'a computed value'} is not {_ASKED_FOR[kind]}. {_HINTS[kind]}."
            )
            self.errors.setdefault(int(self._table.lines[row]), error)
        return values


def as_text(values: pl.Series, kind: Kind) -> pl.Series:
    if kind == "date":
        return as_dates(values).cast(pl.String).alias("")
    texts = values.cast(pl.String).alias("")
    return texts.str.strip_suffix(".0") if kind == "number" else texts


def as_dates(days: pl.Series) -> pl.Series:
    return days.clip(-_MOST_DAYS, _MOST_DAYS).cast(pl.Int32).cast(pl.Date)


def _typed(cells: pl.Series, kind: Kind, number: Field = _ANY_NUMBER, date_form: str | None = None) -> pl.Series:
    """The cells as that kind; null where one is not. Each is read by itself, whatever the others are."""
    if kind == "text":
        return cells
    if kind == "date":
        days = cells if date_form else cells.str.replace(r"[ T]\d\d?:\d\d.*", "")
        readings = [days.str.to_date(form, strict=False) for form in ([date_form] if date_form else _DATE_FORMS)]
        dates = pl.coalesce(readings)
        return pl.select(pl.when(dates.dt.year() > _EARLIEST_YEAR).then(dates.cast(pl.Float64))).to_series()
    values = encode_column(CellEncoder(number if kind == "number" else _ANY_TRUTH), cells)[0]
    return pl.Series(values, nan_to_null=True).cast(pl.Float64 if kind == "number" else pl.Boolean)
