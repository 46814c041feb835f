"""Decides how a table stands for a schema's patients: which column is which field, and what its cells mean."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...cells import (
    CellEncoder,
    Coding,
    check_coding,
    encode_column,
    field_columns,
    header_key,
    listed,
    lookalikes,
    read_heading,
    unit_factor,
)
from ...errors import InputError
from ...schema import Field, Schema
from . import doubts
from .table import Table


@dataclass(frozen=True, eq=False)
class Interpretation:
    schema: Schema
    columns: dict[str, str]
    """The header of each field that the table has."""
    encoders: dict[str, CellEncoder]
    """What reads each of those fields' cells."""
    notes: list[str]
    """Which column fed which field, and what else was decided."""


def interpret(table: Table, schema: Schema, target: str | None = None) -> Interpretation:
    """Refuses a table that could be read in two ways. `target` is the outcome's header, which is no field."""
    if table.doubt:
        raise InputError(table.doubt)
    check_coding(table.coding or Coding(), schema)
    headers = [header for header in table.cells.columns if header != target]
    columns = field_columns(headers, schema)
    columns = _found_by_label(table, headers, schema, columns) | columns
    _check_headers(table, headers, schema, columns)
    notes: list[str] = []
    encoders = {name: _encoder(table, schema.field(name), header, notes) for name, header in columns.items()}
    for name in _doubtful_fields(table, schema, columns, encoders):
        del columns[name], encoders[name]
    return Interpretation(schema, columns, encoders, notes + _describe_columns(table, headers, schema, columns))


def _found_by_label(table: Table, headers: list[str], schema: Schema, columns: Mapping[str, str]) -> dict[str, str]:
    """The columns whose variable label names a field that no header does. Two for one field are left alone."""
    labels = {header: table.labels[header] for header in headers if header in table.labels}
    fields = {header: field_columns([labels[header]], schema) for header in labels if header not in columns.values()}
    candidates = {name: [header for header in fields if name in fields[header]] for name in schema.names}
    return {name: found[0] for name, found in candidates.items() if len(found) == 1}


def _check_headers(table: Table, headers: list[str], schema: Schema, columns: Mapping[str, str]) -> None:
    used = table.mapped_from
    problems: list[str] = []
    for header, name in lookalikes([header for header in headers if header not in used], schema, columns).items():
        if_not = "" if schema.field(name).required else f' If not, leave the field out with `map="{name}=NULL"`.'
        problems.append(
            f"The column {header!r} is no field: did you mean {name} ({schema.field(name).title})? "
            f'If so, give `map="{name}={header}"`.{if_not}'
        )
    there_are = f'The columns are {listed(headers)}. To name one for a field, give `map="FIELD=COLUMN"`.'
    if missing := [field.name for field in schema.fields if field.required and field.name not in columns]:
        problems.append(f"The table needs a column for {', '.join(missing)}. {there_are}")
    elif not columns:
        problems.append(f"No column is a field ({', '.join(schema.names)}). {there_are}")
    if problems:
        raise InputError(" ".join(problems))


def _encoder(table: Table, field: Field, header: str, notes: list[str]) -> CellEncoder:
    """Follows the unit and the codes that the header or its label states. A coding that the user named comes first."""
    own_header = table.renamed.get(header, header)
    heading = read_heading(own_header, field)
    labelled = read_heading(table.labels[header], field) if header in table.labels and field.unit else heading
    unit = heading.unit or labelled.unit or doubts.table_unit(field, table.cells[header])
    factor = unit_factor(field, unit) if unit else 1
    if factor is None and header not in (field.name, *field.aliases):
        raise InputError(
            f"The column {header!r} is in {unit}, which cannot be converted to the unit of {field.name}"
            f"{f', {field.unit}' if field.unit else ''}. {doubts.ways_forward(field)}"
        )
    if factor not in (1, None):
        notes.append(f"The column {own_header!r} is in {unit}, and is converted to {field.unit}.")
    named = table.coding.fields.get(field.name, {}) if table.coding else {}
    labels = table.value_labels.get(header, {})
    named = named | {label: named[code] for code, label in labels.items() if code in named}
    return CellEncoder(field, heading.codes | named, factor or 1)


def _doubtful_fields(
    table: Table, schema: Schema, columns: Mapping[str, str], encoders: Mapping[str, CellEncoder]
) -> list[str]:
    """Refuses columns that may not be their fields. Those that the user has mapped to another use are only returned."""
    put_to_other_use: list[str] = []
    problems: list[str] = []
    coded: dict[str, list[str]] = {}
    for name, header in columns.items():
        field = schema.field(name)
        column = table.cells[header]
        has_rest = any(other != name and schema.field(other).panel == field.panel for other in columns)
        is_out_of_place = doubts.is_loosely_named(field, header) and bool(field.panel) and not has_rest
        is_spare = header in table.mapped_from and not field.required
        if is_spare and (is_out_of_place or np.isnan(encode_column(encoders[name], column)[0]).all()):
            put_to_other_use.append(name)
            continue
        counts = doubts.word_counts(field, column)
        if codes := doubts.bare_codes(encoders[name], counts):
            coded[header] = codes
            continue
        doubt = doubts.unreadable_doubt(encoders[name], column, counts)
        if header not in table.mapping and field.is_numeric:
            doubt = doubt or doubts.merged_header_doubt(field, table.cells, header)
            doubt = doubt or doubts.thousands_doubt(field, table, header)
            doubt = doubt or doubts.yes_or_no_doubt(field, column, is_out_of_place=is_out_of_place)
        if doubt:
            problems.append(doubt)
    if coded:
        fields = [schema.field(name) for name, header in columns.items() if header in coded]
        problems.append(doubts.describe_bare_codes(coded, fields))
    if problems:
        raise InputError("\n".join(problems))
    return put_to_other_use


def _describe_columns(table: Table, headers: list[str], schema: Schema, columns: Mapping[str, str]) -> list[str]:
    fed: list[str] = []
    for name, header in columns.items():
        if header in table.computed:
            fed.append(f"{name} from ({table.mapping[header]})")
        elif header_key(own_header := table.renamed.get(header, header)) != header_key(name):
            fed.append(f"{name} from {own_header!r}")
    if same := len(columns) - len(fed):
        fed.insert(0, f"{same} under {'its own name' if same == 1 else 'their own names'}")
    notes = [f"Fields: {', '.join(fed)}."]
    if absent := [name for name in schema.names if name not in columns]:
        note = f"There is no column for {', '.join(absent)}: unknown for every patient."
        used = {*columns.values(), *table.mapped_from}
        unused = [header for header in headers if header not in used]
        notes.append(f"{note} Not read as a field: {listed(unused)}." if unused else note)
    return notes
