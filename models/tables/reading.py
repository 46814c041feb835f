"""Decides how to read a table as a schema's patients: which columns, and what their cells mean."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ..arrays import Ints
from ..cohort.field import Field
from ..cohort.schema import Schema
from ..cohort.uci import uci_schema
from ..errors import InputError
from .cells import distinct_cells, is_number, numbers
from .coding import CellEncoder, Coding, coding_choices, load_coding, named_codings
from .copies.copy import Copy, find_copy
from .headers import field_columns, listed, lookalikes


@dataclass(frozen=True, eq=False)
class Reading:
    schema: Schema
    columns: dict[str, str]
    """The header of each field that the table has."""
    coding: Coding
    is_named: bool
    """Whether the user named the coding."""
    factors: dict[str, float]
    """What to multiply a field by, where the table has it in another unit."""
    pointless: list[str]
    """The fields whose numbers have lost their decimal points."""
    copy: Copy | None
    """The UCI patients in the table, if it has any."""
    notes: list[str]


def decide_reading(
    table: pl.DataFrame,
    schema: Schema,
    coding: str | None = None,
    *,
    target: str | None = None,
    lines: Ints | None = None,
) -> Reading:
    """Refuses a table that could be read in two ways."""
    named = None if coding is None else load_coding(coding, schema)
    headers = [header for header in table.columns if header != target]
    columns = field_columns(headers, schema)
    copy = find_copy(table, target) if has_uci_fields(schema) else None
    notes: list[str] = []
    if copy:
        if named is None:
            refuse_mixture(table, copy, lines)
        by_value = {name: header for name, header in copy.columns.items() if header not in columns.values()}
        columns = by_value | columns
        notes += _copy_notes(table, copy, named, by_value)
    chosen = named or (copy.coding if copy else Coding())
    _check_columns(headers, schema, columns)
    _refuse_bare_codes(table, schema, columns, chosen)
    factors: dict[str, float] = {}
    for name, header in columns.items():
        if unit := _table_unit(schema.field(name), table[header]):
            factors[name] = schema.field(name).table_units[unit]
            notes.append(f"The column {header!r} is in {unit}, and is read as {schema.field(name).unit}.")
    if absent := [name for name in schema.names if name not in columns]:
        unused = listed(header for header in headers if header not in columns.values())
        notes.append(
            f"There is no column for {', '.join(absent)}: unknown for every patient."
            + (f" If one of {unused} holds such a field, give it that name." if unused else "")
        )
    pointless = [name for name, header in columns.items() if _has_lost_points(schema.field(name), table[header])]
    return Reading(schema, columns, chosen, named is not None, factors, pointless, copy, notes)


def read_on(first: Reading, table: pl.DataFrame, lines: Ints) -> Reading:
    """The reading of a table's first rows, for later ones. It is refused if their patients would need another."""
    copy = find_copy(table) if has_uci_fields(first.schema) else None
    if not first.is_named:
        if copy:
            refuse_mixture(table, copy, lines)
        if recoded(table, copy, first.coding) if copy else any(first.coding.fields.values()):
            raise InputError(
                f"The table mixes UCI patients with others, or with another coding, by line {lines[-1]}. "
                f"Split it, or name one coding for all of it. {coding_choices()}"
            )
    return replace(first, copy=copy, notes=[_trained_on(copy)] if copy else [])


def has_uci_fields(schema: Schema) -> bool:
    """Whether the schema starts with the embedded one's fields, so that a copy's rows line up with its own."""

    def shapes(fields: tuple[Field, ...]) -> list[tuple[str, bool, list[str]]]:
        return [(field.name, field.is_numeric, [level.name for level in field.levels]) for field in fields]

    return shapes(schema.fields[: len(uci_schema().fields)]) == shapes(uci_schema().fields)


def refuse_mixture(table: pl.DataFrame, copy: Copy, lines: Ints | None) -> None:
    """The UCI patients' coding tells nothing of other patients, unless it is just what the words say."""
    if not len(copy.strangers) or not recoded(table, copy, Coding()):
        return
    first = copy.strangers[0]
    raise InputError(
        f"The table mixes UCI patients ({(copy.patients >= 0).sum():,} rows) with others, the first of them "
        f"{f'in data row {first + 1}' if lines is None else f'on line {lines[first]}'}, and the same cell may mean "
        f"different things in the two. The UCI rows are coded {_coding_name(table, copy)}. Split the table, or name "
        f"one coding for all of it. {coding_choices()}"
    )


def recoded(table: pl.DataFrame, copy: Copy, other: Coding) -> dict[str, dict[str, str]]:
    """By field, the cells of the matched rows that mean something else than `other` says, and what they mean."""
    found: dict[str, dict[str, str]] = {}
    for name, codes in copy.coding.fields.items():
        field = uci_schema().field(name)
        ours, theirs = CellEncoder(field, codes), CellEncoder(field, other.fields.get(name))
        for cell in table[copy.columns[name]].filter(copy.patients >= 0).unique().drop_nulls().sort():
            meaning = field.decode(ours.encode_or_nan(cell))
            if meaning is not None and meaning != field.decode(theirs.encode_or_nan(cell)):
                found.setdefault(name, {})[cell] = str(meaning).lower()
    return found


def describe_codes(codes: Mapping[str, Mapping[str, str]]) -> str:
    return "; ".join(
        f"{name} " + ", ".join(f"{cell} = {meaning}" for cell, meaning in meanings.items())
        for name, meanings in codes.items()
    )


def _coding_name(table: pl.DataFrame, copy: Copy) -> str:
    names = [name for name, coding in named_codings().items() if not recoded(table, copy, coding)]
    return f"as {names[0]}" if names else f"in their own way ({describe_codes(recoded(table, copy, Coding()))})"


def _trained_on(copy: Copy) -> str:
    which = "Some of these are" if len(copy.strangers) else "These are"
    return (
        f"{which} the UCI patients that the embedded model was trained on, so its results for them are no test of it."
    )


def _copy_notes(table: pl.DataFrame, copy: Copy, named: Coding | None, by_value: Mapping[str, str]) -> list[str]:
    notes = [_trained_on(copy)]
    if by_value:
        found = ", ".join(f"{header!r} is {name}" for name, header in by_value.items())
        notes.append(f"By their values, {found}.")
    if codes := recoded(table, copy, named or Coding()):
        outcome = "The coding that you named says otherwise, and is used." if named else "The table is read that way."
        notes.append(f"Matching them shows what the cells mean: {describe_codes(codes)}. {outcome}")
    return notes


def _check_columns(headers: list[str], schema: Schema, columns: Mapping[str, str]) -> None:
    problems = [
        f"The column {header!r} is no field: did you mean {name}? Correct the header, or name it less like a field."
        for header, name in lookalikes(headers, schema, columns).items()
    ]
    if missing := [field.name for field in schema.fields if field.required and field.name not in columns]:
        problems.append(f"The table needs a column for {', '.join(missing)}. Its columns are {listed(headers)}.")
    elif not columns:
        problems.append(f"No column is a field ({', '.join(schema.names)}). The columns are {listed(headers)}.")
    if problems:
        raise InputError(" ".join(problems))


def _refuse_bare_codes(table: pl.DataFrame, schema: Schema, columns: Mapping[str, str], coding: Coding) -> None:
    """A column of codes that nothing explains. A stray code among words is only its own row's error."""
    bare: list[str] = []
    for name, header in columns.items():
        field = schema.field(name)
        if field.levels:
            encoder, (cells, positions) = CellEncoder(field, coding.fields.get(name)), distinct_cells(table[header])
            is_bare = np.array([bool(cell and is_number(cell) and encoder.refuses(cell)) for cell in cells])
            is_known = np.array([not np.isnan(encoder.encode_or_nan(cell)) for cell in cells])
            is_coded = any(known and is_number(cell or "") for cell, known in zip(cells, is_known, strict=True))
            if is_bare[positions].sum() > is_known[positions].sum() / (10 if is_coded else 1) + is_coded:
                bare.append(f"{header!r} ({', '.join(np.array(cells)[is_bare][:6])})")
    if bare:
        raise InputError(f"Tables disagree on what the codes in {', '.join(bare)} mean. {coding_choices()}")


def _table_unit(field: Field, column: pl.Series) -> str | None:
    values = numbers(column) if field.table_units else np.empty(0)
    if np.isnan(values).all():
        return None
    median, (low, high) = np.nanmedian(values), field.limits
    return next((unit for unit, by in field.table_units.items() if low <= median * by <= high < median), None)


def _has_lost_points(field: Field, column: pl.Series) -> bool:
    """All whole numbers, many of them ten times too large, in a field where the smaller ones would pass unnoticed."""
    low, high = field.limits
    if field.kind != "number" or 10 * low > high:
        return False
    values = numbers(column)
    values = values[np.abs(values) > 0]
    too_large = ((values > high) & (values <= 10 * high)).sum()
    return too_large >= max(2, len(values) / 5) and not (values % 1).any()
