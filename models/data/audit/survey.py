"""What a table's columns are, found without a look at the outcome."""

from collections.abc import Collection
from dataclasses import dataclass

from ...cells import field_columns
from ...schema import Field, Schema, built_in_schemas
from ..tables import Table
from .column import Column
from .identifiers import is_identifier, may_be_names
from .people import People, find_people
from .values import find_unknown_codes


@dataclass(frozen=True, eq=False)
class Survey:
    """Each of these is by header."""

    columns: dict[str, Column]
    """All but the outcome, with their codes for unknown as gaps."""
    fields: dict[str, Field]
    """What a schema says of each column that it knows."""
    identifiers: list[str]
    possible_names: list[str]
    unknown_codes: dict[str, dict[float, int]]
    people: People | None


def survey_columns(
    table: Table, outcome: str | None, schema: Schema | None, identifiers: Collection[str] = ()
) -> Survey:
    """The columns are read against `schema`, or else a built-in one that fits. `identifiers` are known already."""
    columns = {cells.name: Column.of(cells) for cells in table.cells if cells.name != outcome}
    fields = _recognise_fields(list(columns), schema or table.known.schema)
    measured = {header for header, field in fields.items() if field.unit or field.risk}
    marked = {header for header in columns.keys() - measured if header in identifiers or is_identifier(columns[header])}
    unknown_codes: dict[str, dict[float, int]] = {}
    for header, column in columns.items():
        if header not in marked and (counts := find_unknown_codes(column, fields.get(header))):
            unknown_codes[header] = counts
            columns[header] = column.without(list(counts))
    people = None if table.known.is_whole else find_people(list(columns.values()), marked)
    marked |= set(people.labels if people else ()) - measured
    return Survey(
        columns=columns,
        fields=fields,
        identifiers=[header for header in columns if header in marked],
        possible_names=[header for header in columns if header not in marked and may_be_names(columns[header])],
        unknown_codes=unknown_codes,
        people=people,
    )


def _recognise_fields(headers: list[str], schema: Schema | None) -> dict[str, Field]:
    fits = [(each, field_columns(headers, each, strict=False)) for each in ([schema] if schema else built_in_schemas())]
    best, columns = max(fits, key=lambda fit: len(fit[1]))
    if schema is None and 2 * len(columns) <= len(best.fields):  # another cohort's `age` has other limits
        columns = {}
    return {header: best.field(name) for name, header in columns.items()}
