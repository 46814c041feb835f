"""Decides how a table stands for a schema's patients: which column is which field, and what its cells mean."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import EllipsisType
from typing import Self

from ...cells import (
    CellEncoder,
    Coding,
    check_coding,
    field_columns,
    listed,
    lookalikes,
    read_heading,
    unit_factor,
)
from ...errors import InputError
from ...schema import Field, Schema
from ...uci import Copy, find_copy, has_uci_fields
from . import doubts
from .table import Table


@dataclass(frozen=True, eq=False)
class Interpretation:
    schema: Schema
    columns: dict[str, str]
    """The header of each field that the table has."""
    encoders: dict[str, CellEncoder]
    """What reads each of those fields' cells."""
    coding: Coding
    """The one that the user named, or else the plain one."""
    copy: Copy | None
    """The UCI patients in the table, if it is beyond doubt a copy of them."""
    notes: list[str]
    """Which column fed which field, and what else was decided."""

    def continued(self, table: Table) -> Self:
        """The same interpretation, for the later rows of a large table."""
        copy = find_copy(table.cells, stated=table.computed, earlier=self.copy) if has_uci_fields(self.schema) else None
        if copy and copy.meanings and not self.copy and table.coding is None:
            raise InputError(copy.describe_mixture("the first row"))
        return replace(self, copy=copy, notes=_copy_notes(table, copy))


def interpret(
    table: Table, schema: Schema, target: str | None = None, *, copy: Copy | EllipsisType | None = ...
) -> Interpretation:
    """Refuses a table that could be read in two ways. Pass `copy` if the table is matched to UCI's patients already."""
    coding = table.coding or Coding()
    check_coding(coding, schema)
    headers = [header for header in table.cells.columns if header != target]
    columns = field_columns(headers, schema)
    if isinstance(copy, EllipsisType):
        copy = find_copy(table.cells, target, stated=table.computed) if has_uci_fields(schema) else None
    notes = _copy_notes(table, copy)
    if copy:
        columns = _found_by_value(copy, schema, columns) | columns
    _check_headers(table, headers, schema, columns)
    table = mended(table, copy)
    encoders: dict[str, CellEncoder] = {}
    for name, header in columns.items():
        encoders[name] = _encoder(table, schema.field(name), header, notes)
    for name in _doubtful_fields(table, schema, columns, encoders, is_copy=copy is not None):
        del columns[name], encoders[name]
    notes += _describe_columns(table, headers, schema, columns)
    return Interpretation(schema, columns, encoders, coding, copy, notes)


def mended(table: Table, copy: Copy | None) -> Table:
    """The table with a copy's own codes and faults undone."""
    return replace(table, cells=copy.mended(table.cells, as_coded=table.coding is not None)) if copy else table


def _copy_notes(table: Table, copy: Copy | None) -> list[str]:
    if copy is None:
        return []
    if copy.is_ambiguous and table.coding is None:
        raise InputError(copy.describe_mixture(table.place(copy.strangers[len(copy.strangers) // 2])))
    return copy.notes(table.coding is not None)


def _found_by_value(copy: Copy, schema: Schema, columns: Mapping[str, str]) -> dict[str, str]:
    free = {name: header for name, header in copy.columns.items() if header not in columns.values()}
    return {name: header for name, header in free.items() if name in schema.names}


def _check_headers(table: Table, headers: list[str], schema: Schema, columns: Mapping[str, str]) -> None:
    unmapped = [header for header in headers if header not in table.mapped_from]
    problems = [
        f"The column {header!r} is no field: did you mean {name}? If so, correct the header. If not, leave the field "
        f'out with `map="{name}=NULL"`.'
        for header, name in lookalikes(unmapped, schema, columns).items()
    ]
    there_are = f'The columns are {listed(headers)}. To name one for a field, give `map="FIELD=COLUMN"`.'
    if missing := [field.name for field in schema.fields if field.required and field.name not in columns]:
        problems.append(f"The table needs a column for {', '.join(missing)}. {there_are}")
    elif not columns:
        problems.append(f"No column is a field ({', '.join(schema.names)}). {there_are}")
    if problems:
        raise InputError(" ".join(problems))


def _encoder(table: Table, field: Field, header: str, notes: list[str]) -> CellEncoder:
    """Follows the unit and the codes that the header states. A coding that the user named comes first."""
    own_header = table.renamed.get(header, header)
    heading = read_heading(own_header, field)
    unit = heading.unit or doubts.table_unit(field, table.cells[header])
    factor = unit_factor(field, unit) if unit else 1
    if factor is None and header not in (field.name, *field.aliases):
        raise InputError(
            f"The column {header!r} is in {unit}, which cannot be converted to the unit of {field.name}"
            f"{f', {field.unit}' if field.unit else ''}. {doubts.ways_forward(field)}"
        )
    if factor not in (1, None):
        notes.append(f"The column {own_header!r} is in {unit}, and is converted to {field.unit}.")
    named = table.coding.fields.get(field.name, {}) if table.coding else {}
    return CellEncoder(field, heading.codes | named, factor or 1)


def _doubtful_fields(
    table: Table, schema: Schema, columns: Mapping[str, str], encoders: Mapping[str, CellEncoder], *, is_copy: bool
) -> list[str]:
    """Refuses columns that may not be their fields. Those that the user has mapped to another use are only returned."""
    put_to_other_use: list[str] = []
    problems: list[str] = []
    coded: dict[str, list[str]] = {}
    for name, header in columns.items():
        field = schema.field(name)
        column = table.cells[header]
        codes = doubts.bare_codes(encoders[name], column)
        doubt = None if codes else doubts.unreadable_doubt(encoders[name], column)
        if header not in table.mapping and not is_copy:
            doubt = doubt or doubts.merged_header_doubt(field, table.cells, header)
            doubt = doubt or doubts.thousands_doubt(field, table, header)
            if not read_heading(header, field).unit:
                has_rest = any(other != name and schema.field(other).panel == field.panel for other in columns)
                doubt = doubt or doubts.yes_or_no_doubt(field, column, has_rest_of_test=has_rest)
        if (codes or doubt) and header in table.mapped_from and not field.required:
            put_to_other_use.append(name)
        elif codes:
            coded[header] = codes
        elif doubt:
            problems.append(doubt)
    if coded:
        fields = [schema.field(name) for name, header in columns.items() if header in coded]
        problems.append(doubts.describe_bare_codes(coded, fields))
    if problems:
        raise InputError("\n".join(problems))
    return put_to_other_use


def _describe_columns(table: Table, headers: list[str], schema: Schema, columns: Mapping[str, str]) -> list[str]:
    def source(header: str) -> str:
        if header in table.computed:
            return f"({table.mapping[header]})"
        return repr(table.renamed.get(header, header))

    fed = ", ".join(f"{name} from {source(columns[name])}" for name in schema.names if name in columns)
    notes = [f"Fields: {fed}."]
    if absent := [name for name in schema.names if name not in columns]:
        note = f"There is no column for {', '.join(absent)}: unknown for every patient."
        unused = [header for header in headers if header not in (*columns.values(), *table.mapped_from)]
        notes.append(f"{note} Not read as a field: {listed(unused)}." if unused else note)
    return notes
