"""What the user says about a table: its coding, fields to compute from its columns, and which rows to use."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self, TypeVar

import numpy as np

from ...cells import Coding, field_columns, header_key, load_coding
from ...errors import InputError
from ...schema import Schema, spelling_key
from .checkboxes import with_checkboxes_joined
from .expression import Computed, compute
from .layout import FitsHeader, Row
from .table import Condition, Table

FieldMap = Mapping[str, str] | Iterable[str]
"""Expressions by field, or texts of the form FIELD=EXPRESSION."""
Conditions = str | Iterable[str]
"""One condition that a row must meet, or several."""
_Label = TypeVar("_Label")


@dataclass(frozen=True)
class Instructions:
    coding: Coding | None
    mapping: dict[str, str]
    """The expression of each field: the coding file's, unless it was also given by itself."""
    conditions: tuple[str, ...]

    @classmethod
    def read(cls, coding: str | Path | None, mapping: FieldMap | None, where: Conditions | None) -> Self:
        loaded = None if coding is None else load_coding(coding)
        conditions = (where,) if isinstance(where, str) else tuple(where or ())
        if not all(isinstance(text, str) for text in conditions):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise InputError("`where=` takes conditions as text, such as 'age >= 40'.")
        return cls(loaded, (loaded.map if loaded else {}) | _read_map(mapping), conditions)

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

    def apply(self, table: Table, schema: Schema | None) -> Table:
        """The rows that meet the conditions, with a column for each mapped field in place of any that had its name."""
        table = replace(with_checkboxes_joined(table, schema) if schema else table, coding=self.coding)
        mapped = {name: _computed(f"The `map=` of {name}", text, table, "text") for name, text in self.mapping.items()}
        for name, computed in mapped.items():
            values = computed.values.str.strip_chars().replace("", None)
            table = _with_findings(replace(table, cells=table.cells.with_columns(values.alias(name))), computed)
        for text in self.conditions:
            table = _meeting(table, text.strip())
        return self._without_replaced_columns(table, mapped) if mapped else table

    def _without_replaced_columns(self, table: Table, mapped: dict[str, Computed]) -> Table:
        renamed = {name: computed.sources[0] for name, computed in mapped.items() if computed.is_column}
        keys = set(map(header_key, mapped))
        kept = [name for name in table.cells.columns if header_key(name) not in keys and name not in renamed.values()]
        sources = {
            name: tuple(filter(kept.__contains__, mapped[name].sources)) for name in mapped if name not in renamed
        }
        return replace(
            table,
            cells=table.cells.select(*kept, *mapped),
            mapping=self.mapping,
            renamed=renamed,
            sources=table.sources | sources,
            labels=_following(table.labels, kept, renamed),
            value_labels=_following(table.value_labels, kept, renamed),
        )


def _following(by_header: dict[str, _Label], kept: list[str], renamed: dict[str, str]) -> dict[str, _Label]:
    """Labels stay with their columns, under any new name."""
    headers = {header: header for header in kept} | renamed
    return {name: by_header[header] for name, header in headers.items() if header in by_header}


def _computed(called: str, text: str, table: Table, wanted: Literal["text", "truth"]) -> Computed:
    try:
        return compute(text, table, wanted)
    except InputError as error:
        raise InputError(f"{called} cannot be used: {str(error).removesuffix('.')}.") from None


def _with_findings(table: Table, computed: Computed) -> Table:
    return replace(table, errors=computed.errors | table.errors, notes=(*table.notes, *computed.notes))


def _meeting(table: Table, text: str) -> Table:
    """A row for which the condition cannot be worked out stays, with its error, so that it is not lost in silence."""
    computed = _computed(f"The `where=` {text[:60]!r}", text, table, "truth")
    has_error = np.isin(table.lines, [*computed.errors, *table.errors])
    is_unknown = computed.values.is_null().to_numpy()
    is_kept = computed.values.fill_null(False).to_numpy() | (has_error & is_unknown)
    condition = Condition(text, table.lines[~is_kept], int((is_unknown & ~is_kept).sum()), tuple(computed.sources))
    table = _with_findings(table, computed).take(np.flatnonzero(is_kept))
    return replace(table, conditions=(*table.conditions, condition))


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
