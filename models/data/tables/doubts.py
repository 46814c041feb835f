"""Signs that a whole column does not hold what its header suggests."""

import math
from collections import Counter

import numpy as np
import polars as pl

from ...arrays import Floats
from ...cells import (
    MAYBE_THOUSANDS,
    CellEncoder,
    Refusals,
    cell_key,
    coding_choices,
    decimal_marks,
    distinct_cells,
    header_key,
    is_number,
    listed,
    named_codings,
    numbers,
    read_heading,
    suspect_nines,
)
from ...schema import Field
from .layout import is_unnamed
from .table import Table

ENOUGH_CELLS = 10
"""So many alike are a habit of the column, and no slip or chance."""
_SLIP_SHARE = 0.02
_WIDE_SCALE = 1000
_HIGHEST_GRADE = 4
_BY_CODING = "A JSON file for `coding=` can also say what each cell means."


def table_unit(field: Field, column: pl.Series) -> str | None:
    """Which of the field's other units the column is in, where its numbers are far too large for the field's own."""
    values = numbers(column) if field.table_units else np.empty(0)
    low, high = field.limits
    if not (values > high).any():
        return None
    median = np.median(values[~np.isnan(values)])
    return next((unit for unit, factor in field.table_units.items() if low <= median * factor <= high < median), None)


def has_lost_points(field: Field, column: pl.Series) -> bool:
    """All whole numbers, many of them ten times too large, in a field where the smaller ones would pass unnoticed."""
    low, high = field.limits
    if field.kind != "number" or 10 * low > high:
        return False
    values = numbers(column)
    values = values[(np.abs(values) > 0) & ~np.isin(values, CellEncoder(field).coded_numbers)]
    too_large = ((values > high) & (values <= 10 * high)).sum()
    return bool(too_large >= max(2, len(values) / 5) and not (values % 1).any())


def ways_forward(field: Field) -> str:
    """What to do about a column that its field cannot read."""
    ways = f'Compute {field.name} with `map="{field.name}=EXPRESSION"`'
    return f"{ways}." if field.required else f'{ways}, or leave it out with `map="{field.name}=NULL"`.'


def is_loosely_named(field: Field, header: str) -> bool:
    return header != field.name and header_key(header) not in map(header_key, field.aliases)


def yes_or_no_doubt(field: Field, column: pl.Series, *, is_out_of_place: bool) -> str | None:
    """A measure whose column holds only 0 and 1, or a few grades of a wide scale, may be a finding of the same name."""
    low, high = field.limits
    if not (field.unit and low <= 0 and high > 1):
        return None
    values = numbers(column)
    if (values > _HIGHEST_GRADE).any() or read_heading(column.name, field).unit:
        return None
    found = set(np.unique(values[~np.isnan(values)]).tolist())
    is_telling = len(found) == 2 and column.count() >= ENOUGH_CELLS
    is_graded = high > _WIDE_SCALE and found <= set(range(_HIGHEST_GRADE + 1)) and (values > 0).sum() > 1
    if found and found <= {0, 1} and (is_telling or is_out_of_place or is_graded):
        doubt = "it holds only 0 or 1, so it could be a yes/no finding"
    elif is_graded:
        doubt = f"it holds only whole numbers up to {max(found):g}, so it could be a grade"
    else:
        return None
    return (
        f"The column {column.name!r} is ambiguous: {doubt}, or "
        f'{field.name} ({field.title}) in {field.unit}. If it is the measure, say so with `map="{field.name}='
        f'{column.name}"`. If not, leave it out with `map="{field.name}=NULL"`.'
    )


def nines_doubt(field: Field, values: Floats, header: str) -> str | None:
    """A number such as 999 that the field can reach, but that may be a code for not measured."""
    top = suspect_nines(values)
    if top is None:
        return None
    column = as_sql(header)
    return (
        f"The column {header!r} holds {top:g}, which could be {field.name} or a code for not measured. Give "
        f'`map="{field.name}=NULLIF({column}, {top:g})"` if it is a code, or `map="{field.name}={column}"` if not.'
    )


def refused_cells_doubt(encoder: CellEncoder, column: pl.Series, refused: Refusals) -> str | None:
    """Refused cells that cast doubt on the column's others, or that other rows could have settled."""
    field = encoder.field
    if not field.is_numeric:
        codes = bare_codes(encoder, word_counts(field, column)) if len(refused.rows) >= ENOUGH_CELLS else []
        return describe_bare_codes({column.name: codes}, [field]) if codes else None
    computed = f'`map="{field.name}={{}}"`'.format
    source = as_sql(column.name)
    if refused.out_of_limits.any() and has_lost_points(field, column):
        return (
            f"The column {column.name!r} has lost its decimal points (2.3 became 23), so a 6 there may be 0.6. "
            f"Export it again or, if every number is ten times too large, give {computed(f'{source} / 10')}."
        )
    cells = column.gather(refused.rows)
    for message in refused.messages.filter(cells.str.contains(MAYBE_THOUSANDS) & ~pl.Series(refused.out_of_limits)):
        thousands, decimal = (computed(f"REPLACE({source}, ',', '{mark}')") for mark in ("", "."))
        return f"In {column.name!r}, {message} Or give {thousands} if commas mark thousands, and {decimal} if not."
    return None


def as_sql(header: str) -> str:
    return header if header.isidentifier() else f'"{header}"'


def merged_header_doubt(field: Field, cells: pl.DataFrame, header: str) -> str | None:
    """A header merged over two columns of numbers is saved above the first, which need not be the field."""
    after = cells.columns.index(header) + 1
    if after == cells.width or not is_unnamed(cells.columns[after]):
        return None
    if 2 * cells.to_series(after).cast(pl.Float64, strict=False).count() <= len(cells):
        return None
    return (
        f"The column after {header!r} has numbers and no header, so either could be {field.name}. "
        f'Give each a header of its own, or choose with `map="{field.name}={header}"`.'
    )


def thousands_doubt(field: Field, table: Table, header: str) -> str | None:
    """Numbers such as 1.234, in a table whose semicolons or decimal commas suggest that they are over a thousand."""
    if field.limits[1] <= _WIDE_SCALE or header not in table.original:
        return None
    column = table.cells[header]
    is_doubtful = column.str.contains(r"^[1-9]\d{0,2}\.\d{3}$") & (column == table.original[header])
    if not is_doubtful.any():
        return None
    marks = decimal_marks([table.original[header]]) or decimal_marks(table.original)
    if marks == {"."} or not (marks or table.has_semicolons):
        return None
    source = as_sql(header)
    return (
        f"In {header!r}, the point of {column.filter(is_doubtful)[0]} could be a decimal one or mark thousands. Give "
        f"""`map="{field.name}={source}"` for a decimal, or `map="{field.name}=REPLACE({source}, '.', '')"` if not."""
    )


def bare_codes(encoder: CellEncoder, counts: Counter[str]) -> list[str]:
    """Codes that nothing explains. A stray one among words, or a slip among known codes, is only its row's error."""
    if encoder.field.is_numeric or not any(len(cell) == 1 or is_number(cell) for cell in counts):
        return []
    unexplained = [cell for cell in counts if is_number(cell) and encoder.refuses(cell)]
    known = [cell for cell in counts if not math.isnan(encoder.encode_or_nan(cell))]
    # An initial is a code too. M is male beside F, but beside H it is Spanish for woman.
    initials = [cell for cell in counts if len(cell) == 1 and cell.isalpha()]
    strange = [cell for cell in initials if encoder.refuses(cell)]
    is_lone_initial = len(set(map(cell_key, known))) == 1 and known[0] in initials
    if is_lone_initial and sum(counts[cell] for cell in strange) > 1 + _SLIP_SHARE * counts.total():
        return sorted(initials)
    known_rows = sum(counts[cell] for cell in known)
    known_codes = {cell_key(cell) for cell in known if is_number(cell)}
    # 1 is yes beside 0. Beside 2, or in a field of several levels, it could be anything.
    is_one_assumed = "1" in known_codes and 1 not in encoder.coded_numbers
    if is_one_assumed and encoder.field.levels and "0" not in known_codes and not encoder.field.learnt:
        return sorted(filter(is_number, counts))
    if not known_codes:
        slips = known_rows
    elif is_one_assumed and (encoder.field.levels or "0" not in known_codes):
        slips = _SLIP_SHARE * known_rows
    else:
        slips = _SLIP_SHARE * known_rows + 1
    return sorted(unexplained) if sum(counts[cell] for cell in unexplained) > slips else []


def describe_bare_codes(codes: dict[str, list[str]], fields: list[Field]) -> str:
    """Why columns with these codes, by header, are refused."""
    columns = ", ".join(f"{header!r} ({', '.join(cells[:6])})" for header, cells in codes.items())
    built_in = {name for coding in named_codings().values() for name in coding.fields}
    advice = [coding_choices()] if any(field.name in built_in for field in fields) else []
    for field, (header, cells) in zip(fields, codes.items(), strict=True):
        if field.name not in built_in:
            advice.append(f"{field.name} must be {field.allowed}. {ways_forward(field)} {_BY_CODING}")
            if set(map(cell_key, cells)) <= {"0", "1"} and not CellEncoder(field).refuses("yes"):
                advice.append(f'If 1 is yes and 0 is no, give `map="{field.name}={as_sql(header)} > 0"`.')
    return "\n".join([f"Tables disagree on what the codes in {columns} mean.", *advice])


def unreadable_doubt(encoder: CellEncoder, column: pl.Series, counts: Counter[str]) -> str | None:
    """Words that the field cannot read, in most of a column that the table could be scored without."""
    field = encoder.field
    if field.required:
        return None
    refused = [cell for cell in counts if not cell.startswith("#") and encoder.refuses(cell)]  # as in #VALUE!
    refused = [cell for cell in refused if not encoder.is_past_limits(cell)]
    rows = sum(counts[cell] for cell in refused)
    is_unreadable = rows == column.count() or (rows >= ENOUGH_CELLS and 2 * rows > column.count())
    if not rows or not is_unreadable:
        return None
    return (
        f"The column {column.name!r} holds {listed(refused, 4)}, but {field.name} must be {field.allowed}. "
        f"{ways_forward(field)} {_BY_CODING}"
    )


def word_counts(field: Field, column: pl.Series) -> Counter[str]:
    """How often each cell occurs, the commonest first. A measurement's plain numbers are left out."""
    if field.is_numeric:
        is_word = np.isnan(numbers(column))
        if np.count_nonzero(is_word) == column.null_count():
            return Counter()
        column = column.filter(is_word)
    cells, positions = distinct_cells(column)
    counts = zip(map(str, cells[:-1]), np.bincount(positions, minlength=len(cells)).tolist(), strict=False)
    return Counter(dict(sorted(counts, key=lambda pair: -pair[1])))
