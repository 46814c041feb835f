"""A whole column's cells as numbers. Fields, expressions and the audit all read them here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..arrays import Bools, Floats, Ints
from ..errors import InputError
from ..schema import Field
from .coding import CellEncoder
from .units import PRESSURES, is_unit_of_a_cell, unit_factor
from .values import distinct_cells, numbers

_NINES = (999, 9999, 99999)
_USUAL_CODES = (99999, 9999, -9999, 999.9, 999, -999, 99.9, 99, -99, -9, -1)
_FEWEST_OF_A_MEASUREMENT = 11
_UNIT_AFTER_NUMBER = r"^[+\u2212\u2013-]?[\d\s.,'/\u2019\uff0e]*\d\s?(\D.{0,20})?$"
_NEVER_ZERO = re.compile(
    r"((rest(ing)?|serum|plasma|blood|total|tot|fasting|sys(tolic)?|dia(stolic)?|mean|max|peak|body|baseline)_?)*"
    r"(pressure|[sd]?bp|systolic|diastolic|trestbps|chol(esterol)?|[lh]dl(_?c(hol(esterol)?)?)?|triglycerides?|tg"
    r"|glucose|(blood|fasting)_?sugar|hba1c|bmi|height|weight|waist|heart_?rate|hr|pulse|creatinine|sodium|potassium"
    r"|ha?emoglobin|albumin|platelets|ejection(_fraction)?|(lv)?ef|skin_?thickness|temperature"
    r"|blutdruck|(tension|pres+ion)_arteri(al|elle)|cholesterin|colesterol)"
    r"(_(s|sys(tolic)?|dia(stolic)?|level|mm_?hg|mg_?dl|mmol(_?l)?|[uµ]mol_?l|g_?d?l|kg(_?m2)?|lbs?|c?m|bpm|pct|\d))*"
)


@dataclass(frozen=True, eq=False)
class Refusals:
    """The cells of one column that its field does not take."""

    field: str
    header: str
    rows: Ints
    messages: pl.Series
    out_of_limits: Bools
    """Which of them are numbers past the field's limits, as against text that is no value at all."""


@dataclass(frozen=True, eq=False)
class Numbers:
    values: Floats
    """NaN where a cell holds no number."""
    unit: str
    """The commonest unit that the cells state, in which the values are."""
    is_pressure: bool
    """Whether some cells are readings such as 140/90."""


def encode_column(encoder: CellEncoder, column: pl.Series) -> tuple[Floats, Refusals | None]:
    """The field's number for each cell, or NaN. Its own validation sees each different cell once."""
    values, rows = _plain_numbers(encoder, column)
    if not len(rows):
        return values, None
    is_whole_column = len(rows) == len(column)
    distinct, positions = distinct_cells(column if is_whole_column else column.gather(rows))
    encoded = np.full(len(distinct), np.nan)
    messages: list[str | None] = [None] * len(distinct)
    is_outside = np.zeros(len(distinct), bool)
    for at, cell in enumerate(distinct):
        try:
            encoded[at] = encoder.encode(cell)
        except InputError as error:
            messages[at] = str(error)
            is_outside[at] = cell is not None and encoder.is_past_limits(cell)
    values[slice(None) if is_whole_column else rows] = encoded.take(positions)
    if not any(messages):
        return values, None
    is_refused = np.array([message is not None for message in messages]).take(positions)
    if not is_refused.any():
        return values, None
    refused = positions[is_refused]
    texts = pl.Series(messages, dtype=pl.String).gather(refused)
    return values, Refusals(encoder.field.name, column.name, rows[is_refused], texts, is_outside[refused])


def read_numbers(column: pl.Series) -> Numbers:
    """The numbers of a column that is no field yet, read as a field's are: `5.2 mmol/L` is 5.2, and `140/90` is 140."""
    values = numbers(column)
    rows = np.flatnonzero(np.isnan(values))
    rows = rows[column.gather(rows).str.contains(_UNIT_AFTER_NUMBER).fill_null(False).to_numpy()]
    if not len(rows):
        return Numbers(values, "", is_pressure=False)
    cells = column.gather(rows)
    unit = next(iter(stated_units(cells)), "")
    is_pressure = cells.str.contains(PRESSURES).any()
    if unit or is_pressure or cells.str.contains(r"^[\d '.,]+$|[^ -~]").any():  # spares a column of dates or codes
        field = Field(name="number", kind="number", label=column.name, unit=unit)
        values[rows] = encode_column(CellEncoder(field), cells)[0]
    return Numbers(values, unit, is_pressure)


def stated_units(column: pl.Series) -> list[str]:
    """The units that the cells state, the commonest first, without any that converts to an earlier one."""
    endings = column.str.extract(_UNIT_AFTER_NUMBER).drop_nulls().alias("unit")
    units: list[Field] = []
    for ending in endings.value_counts().sort("count", "unit", descending=True)["unit"].head(100):
        if is_unit_of_a_cell(ending) and not any(unit_factor(known, ending) for known in units):
            units.append(Field(name="number", kind="number", unit=ending))
    return [known.unit for known in units]


def suspect_nines(values: Floats) -> float | None:
    """A number such as 999 that tops the column as a code for not measured does: repeated, or far above the rest."""
    top = float(np.fmax.reduce(values, initial=0))
    if top not in _NINES:
        return None
    is_near_the_rest = 2 * values[values < top].max(initial=0) > top
    return None if (values == top).sum() == 1 and is_near_the_rest else top


def with_codes_apart(codes: Sequence[float], values: Floats, counts: Ints) -> list[float]:
    """These codes, and any of -9, 99 and the like that lies too far from a column's other values to be one of them.

    `values` are the column's different numbers in order, and `counts` how often each occurs.
    """
    found = list(codes)
    for code in np.compress(np.isin(_USUAL_CODES, values), _USUAL_CODES).tolist():
        rest = values[~np.isin(values, [code, *found])]
        if not len(rest):
            is_apart = code < -1
        elif code == -1:  # one step from 0, so it must lie below measurements and not among codes or changes
            is_apart = rest[0] > 1 and len(rest) >= _FEWEST_OF_A_MEASUREMENT
        else:
            times = 2 if counts[values == code].sum() >= 3 else 5  # a single case must lie further
            is_apart = code < times * min(rest[0], 0) or code > times * rest[-1] > 0
        if is_apart and code not in found:
            found.append(code)
    return found


def is_never_zero(header: str) -> bool:
    """Whether the header names a measurement that no living person has at 0."""
    return _NEVER_ZERO.fullmatch(re.sub(r"[\W_]+", "_", header).strip("_").lower()) is not None


def _plain_numbers(encoder: CellEncoder, column: pl.Series) -> tuple[Floats, Ints]:
    """The numbers that the field plainly takes, and the rows that it must judge itself."""
    field = encoder.field
    if not field.is_numeric:
        return np.empty(len(column)), np.arange(len(column))
    given = numbers(column)
    converted = given if encoder.factor == 1 else given * encoder.factor
    low, high = field.limits
    is_plain = (low <= converted) & (converted <= high)
    for code in encoder.coded_numbers:
        is_plain &= given != code
    if field.kind == "integer":
        converted = converted if encoder.factor == 1 else np.floor(converted)
        is_plain &= converted % 1 == 0
    rows = np.flatnonzero(~is_plain)
    converted[rows] = np.nan
    if len(rows) and not field.required and column.has_nulls():
        rows = rows[column.is_not_null().to_numpy()[rows]]
    return converted, rows
