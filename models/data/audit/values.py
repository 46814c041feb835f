"""Finds codes that stand for unknown, values that cannot be right, and outliers."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from ...arrays import Floats, Ints
from ...cells import is_never_zero, numbers, with_codes_apart
from ...schema import Field
from ...wording import in_rows
from ..tables import Table, has_lost_points, table_unit
from .column import MOST_CODES, Column
from .result import Audit

_NARROW_BAND = 2.5
"""The 95th percentile over the 5th."""
_OUTLIER_FACTOR = 4


def find_unknown_codes(column: Column, field: Field | None) -> dict[float, int]:
    """The numbers that stand for a gap, with their counts. `field` is what the column holds, if that is known.

    They are the field's own codes; -9, 999 and the like, far from all other values; and 0 where it is impossible.
    """
    values = column.numbers
    if values is None:
        return {}
    field = field if field and field.is_numeric else None
    own_codes = numbers(pl.Series(field.unknown_codes if field else (), dtype=pl.String))
    codes: list[float] = np.intersect1d(values, own_codes).tolist()
    codes = with_codes_apart(codes, values, column.counts)
    rest = values[~np.isin(values, [0, *codes])]
    if field is None and 0 in values and len(rest) > MOST_CODES and rest[0] > 0 and is_never_zero(column.name):
        codes.append(0)
    return {code: int(column.counts[values == code].sum()) for code in sorted(codes)}


def check_values(
    audit: Audit,
    table: Table,
    columns: Sequence[Column],
    fields: Mapping[str, Field],
    unknown_codes: Mapping[str, Mapping[float, int]],
) -> None:
    """Adds the faults of the columns of numbers, whose `unknown_codes` have been taken out."""
    by_code: dict[str, dict[str, int]] = {}
    for column in columns:
        for code, count in unknown_codes.get(column.header, {}).items():
            audit.unknown_codes.setdefault(column.header, {})[f"{code:g}"] = count
            by_code.setdefault(f"{code:g}", {})[column.header] = count
        field = fields.get(column.header)
        _check_numbers(audit, table, column, field if field and field.is_numeric else None)
    for code, counts in by_code.items():
        where = ", ".join(f"{header!r} ({in_rows(count)})" for header, count in counts.items())
        audit.add("unknown_codes", f"{code} stands for not measured in {where}.", *counts)


def _check_numbers(audit: Audit, table: Table, column: Column, field: Field | None) -> None:
    header = column.header
    values = column.numbers
    if values is None or not len(values) or header in audit.mangled_columns:
        return
    if field and has_lost_points(field, column.cells):
        audit.mangled_columns.append(header)
        audit.add("values", f"{header!r} has lost its decimal points: many numbers are ten times too large.", header)
        return
    if field and (unit := table_unit(field, column.cells)):
        values = values * field.table_units[unit]
    low, high = field.limits if field else _usual_range(values, column.counts)
    outside = np.flatnonzero(np.append((values < low) | (values > high), False)[column.codes])

    def where(rows: Ints) -> str:
        first = int(rows[0])
        example = "first" if first in column.strays else f"such as {column.cells[first]!r}"  # a word may be a name
        return f"in {in_rows(len(rows))}, {example} on {table.place(first)}"

    impossible = np.union1d(outside, column.strays) if field else column.strays
    if len(impossible):
        audit.impossible_values[header] = len(impossible)
        audit.add("values", f"{header!r} is not {field.allowed if field else 'a number'} {where(impossible)}.", header)
    if len(outside) and not field:
        audit.outliers[header] = len(outside)
        audit.add("values", f"{header!r} has an outlier {where(outside)}. It is used as it stands.", header)


def _usual_range(values: Floats, counts: Ints) -> tuple[float, float]:
    """Only a measurement that keeps to a narrow band, as a pressure does, has outliers that are worth a word."""
    low, high = values[(counts.cumsum() / counts.sum()).searchsorted([0.05, 0.95])]
    if len(values) > MOST_CODES and 0 < high < _NARROW_BAND * low:
        return low / _OUTLIER_FACTOR, high * _OUTLIER_FACTOR
    return -np.inf, np.inf
