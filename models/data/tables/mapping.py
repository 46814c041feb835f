"""What the user says about a table: its coding, and fields to compute from its columns in Polars' SQL."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from ...cells import UNKNOWN_WORDS, Coding, field_columns, header_key, is_number, listed, load_coding
from ...errors import InputError
from ...schema import Schema, spelling_key
from .layout import FitsHeader, Row
from .table import Condition, Table

FieldMap = Mapping[str, str] | Iterable[str]
"""Expressions by field, or texts of the form FIELD=EXPRESSION."""

MAX_EXPRESSION_CHARACTERS = 4_000
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`""")
_QUERY = re.compile(r"\bselect\b|\(\s*(with|from|values|table)\b|\bread_\w+\s*\(", re.IGNORECASE)
_HIDES_TEXT = re.compile(r"--|/\*|//|[$#\\]|\b(e|q|nq|b|r|u&)'", re.IGNORECASE)
"""Comments and rare ways of quoting, in which a query could pass for text."""
_ESCAPED_QUOTE = re.compile(r"""\\['"`]""")
_QUOTING = "Write text in 'single' and headers in \"double\" quotes"


@dataclass(frozen=True)
class Instructions:
    coding: Coding | None
    mapping: dict[str, str]
    """The expression of each field: the coding file's, unless it was also given by itself."""

    @classmethod
    def read(cls, coding: str | Path | None, mapping: FieldMap | None) -> Self:
        loaded = None if coding is None else load_coding(coding)
        return cls(loaded, (loaded.map if loaded else {}) | _read_map(mapping))

    def for_fields(self, schema: Schema) -> Self:
        """Only what makes a field. A coding file may also map an outcome, for the commands that need one."""
        names = {spelling_key(name): name for name in schema.names}
        mapping: dict[str, str] = {}
        for name, text in self.mapping.items():
            if spelling_key(name) in names:
                mapping[names[spelling_key(name)]] = text
            elif self.coding is None or name not in self.coding.map:
                raise InputError(f"`map=` names {name!r}, but the fields are {', '.join(schema.names)}.")
        return replace(self, mapping=mapping)

    def header_test(self, schema: Schema | None) -> FitsHeader | None:
        """Passes a row that names most of the fields that are required, so that a slip does not rule a sheet out."""
        if schema is None:
            return None
        required = {field.name for field in schema.fields if field.required}

        def fits(row: Row) -> bool:
            found = set(field_columns(row, schema, strict=False))
            found |= {
                name for name, text in self.mapping.items() if any(len(cell) > 1 and cell in text for cell in row)
            }
            if required:
                return 2 * len(found & required) > len(required)
            return len(found) >= min(2, len(schema.fields))

        return fits

    def apply(self, table: Table) -> Table:
        """The table with a column for each mapped field, in place of any that had its name."""
        if not self.mapping:
            return replace(table, coding=self.coding)
        mapped: list[pl.Series] = []
        used: dict[str, list[str]] = {}
        renamed: dict[str, str] = {}
        for name, text in self.mapping.items():
            expression = _parse(name, text, table.cells.columns)
            sources = list(dict.fromkeys(expression.meta.root_names()))
            if expression.meta.is_column():
                renamed[name] = sources[0]
                mapped.append(table.cells[sources[0]].alias(name))
            else:
                used[name] = sources
                mapped.append(_compute(name, text, expression, table.cells, sources))
        keys = {header_key(name) for name in self.mapping}
        kept = [
            cells for cells in table.cells if header_key(cells.name) not in keys and cells.name not in renamed.values()
        ]
        return replace(
            table,
            cells=pl.DataFrame([*kept, *mapped]),
            coding=self.coding,
            mapping=self.mapping,
            renamed=renamed,
            sources={name: tuple(cells.name for cells in kept if cells.name in used[name]) for name in used},
        )


def meeting(table: Table, where: str | Iterable[str] | None) -> Table:
    """The rows that meet every condition."""
    for text in [where] if isinstance(where, str) else where or []:
        expression = _parse("where", text, table.cells.columns)
        answers = _compute("where", text, expression, table.cells, expression.meta.root_names())
        is_met = (answers == "true").fill_null(False).to_numpy()
        condition = Condition(text, table.lines[~is_met], answers.null_count())
        table = replace(table.take(is_met.nonzero()[0]), conditions=(*table.conditions, condition))
    return table


def _read_map(given: FieldMap | None) -> dict[str, str]:
    if isinstance(given, Mapping):
        pairs = [(str(name), str(text)) for name, text in given.items()]
    else:
        entries = [given] if isinstance(given, str) else given or []
        pairs = [(name, text) for name, _, text in (entry.partition("=") for entry in entries)]
    mapping: dict[str, str] = {}
    for name, text in pairs:
        if not header_key(name) or not text.strip():
            raise InputError(f"`map=` takes FIELD=EXPRESSION, such as resting_bp=BP, and {name[:60]!r} lacks one side.")
        if header_key(name) in map(header_key, mapping):
            raise InputError(f"`map=` gives {name} twice. Keep one.")
        mapping[name.strip()] = text.strip()
    return mapping


def _parse(name: str, text: str, headers: list[str]) -> pl.Expr:
    """The expression, if it does nothing but compute a row's value from that row's cells."""
    if text in headers and not is_number(text):
        return pl.col(text)
    if len(text) > MAX_EXPRESSION_CHARACTERS:
        raise _refusal(name, f"it is over {MAX_EXPRESSION_CHARACTERS:,} characters long")
    # Polars opens the files that a subquery names while it parses, so these checks come first.
    unquoted = _QUOTED.sub("''", text)
    if _QUERY.search(unquoted):
        raise _refusal(name, "it holds a query, and may only compute on the table's columns")
    if _HIDES_TEXT.search(unquoted) or _ESCAPED_QUOTE.search(text):
        raise _refusal(name, f"it may hold no comment or escape. {_QUOTING}")
    try:
        expression = pl.sql_expr(text).meta.undo_aliases()
    except pl.exceptions.PolarsError as error:
        raise _refusal(name, f"{_first_line(error)}. {_QUOTING}") from None
    for source in expression.meta.root_names():
        if source not in headers:
            raise _refusal(name, f"there is no column {source!r}. {_QUOTING}. The columns are {listed(headers, 60)}")
    if expression.meta.has_multiple_outputs():
        raise _refusal(name, "it must name each column that it uses")
    return expression


def _compute(name: str, text: str, expression: pl.Expr, cells: pl.DataFrame, sources: list[str]) -> pl.Series:
    """The expression's value as text. A column counts as numbers or truths where it can, and otherwise as text."""
    unknown = [word for word in UNKNOWN_WORDS if f"'{word}'" not in text.lower()]
    texts = {source: cells[source].set(cells[source].str.to_lowercase().is_in(unknown), None) for source in sources}
    typed = {source: _typed(column) for source, column in texts.items()}
    mostly = [source for source in sources if 2 * typed[source].count() >= texts[source].count()]
    wholly = [source for source in sources if 0 < typed[source].count() == texts[source].count()]
    causes: list[str] = []
    for chosen in (mostly, wholly, []):
        frame = cells.with_columns(typed[source] if source in chosen else texts[source] for source in sources)
        try:
            if not expression.meta.is_row_separable(schema=frame.schema):
                raise _refusal(name, "a patient's value may only depend on that patient's row")
            values = _as_text(frame.with_columns(expression.alias(name))[name])
        except pl.exceptions.PolarsError as error:
            causes.append(_first_line(error))
            continue
        for source in chosen:  # a cell that is no number spoils its row, rather than count as unknown
            is_stray = texts[source].is_not_null() & typed[source].is_null()
            values = (texts[source] + f" in {source}").zip_with(is_stray, values)
        return values.alias(name)
    raise _refusal(name, causes[0])


def _typed(column: pl.Series) -> pl.Series:
    """The cells as truths if any says true or false, or else as numbers; null where they are not."""
    truths = column.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    return truths if truths.count() else column.cast(pl.Float64, strict=False)


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        return values.cast(pl.Float64).round(10).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String).str.strip_chars().replace("", None)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].removesuffix(".")


def _refusal(name: str, cause: str) -> InputError:
    return InputError(f"The `map=` of {name} cannot be used: {cause}.")
