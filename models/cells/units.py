"""Numbers that come with a unit, in a cell or under a header that states one."""

import re
import unicodedata
from typing import NamedTuple

from ..errors import InputError
from ..schema import Field


class _Unit(NamedTuple):
    measure: str
    size: float


_DAYS_IN_A_YEAR = 365.25
_SIZES: dict[str, dict[str, float]] = {
    "time": {
        "years year yrs yr y yo yearsold": 1,
        "months month mo mths": 1 / 12,
        "weeks week wks wk": 7 / _DAYS_IN_A_YEAR,
        "days day d": 1 / _DAYS_IN_A_YEAR,
    },
    "length": {"mm millimetres millimeters": 1, "cm": 10, "m metres meters": 1000, "in inch inches": 25.4},
    "mass": {"kg kgs kilograms": 1, "g grams": 0.001, "lb lbs pounds": 0.45359237},
    "pressure": {"mmhg torr": 1, "kpa": 7.50062},
    "rate": {"beatsaminute beatsperminute beatsmin beatspermin bpm permin": 1},
    "mass in a volume": {"mgdl mg% mgperdl mg100ml": 1, "mgl": 0.1, "gl": 100, "gdl": 1000},
    "amount in a volume": {"mmoll mmol mmolperl": 1, "μmoll umoll": 0.001},
    "glycated haemoglobin": {"mmolmol": 1},
    "voltage": {"mv": 1, "μv uv": 0.001},
    "share": {"% percent": 1},
    "calcium": {"agatston agatstonunits au": 1},
}
"""By what they measure, the spellings of each unit with its size."""
_UNITS = {
    spelling: _Unit(measure, size)
    for measure, sizes in _SIZES.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
}
_LONGEST_QUANTITY = 60
_QUANTITY = re.compile(
    r"(?P<first>[+-]?(\d{1,3}([ ']\d{3})+|\d+)([.,]\d+)?|[+-]?[.,]\d+) ?(/ ?(?P<second>\d+))? ?(?P<unit>[^\d.,].*)?",
    re.ASCII,
)
_UNIT_PER_UNIT = re.compile(r"[^\W\d]+(/[\w.]+)+")
MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"
PRESSURES = r"^([5-9]\d|[12]\d\d) ?/ ?([2-9]\d|1\d\d)(\D|$)"
"""A systolic and a diastolic pressure, as in 140/90."""
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u00a0\u2009\u202f\u2019\uff0e", "--   '.") | {
    ord("\uff10") + digit: ord("0") + digit for digit in range(10)
}
"""Dashes for minus, narrow spaces and apostrophes between thousands, and full-width digits."""


def is_unit(text: str) -> bool:
    return _unit_key(text) in _UNITS


def is_unit_of_a_cell(text: str) -> bool:
    """After a number, anything like `mmol/mol` is a unit too. In a header it could be `M/F`."""
    return is_unit(text) or _UNIT_PER_UNIT.fullmatch(text) is not None


def unit_factor(field: Field, unit: str) -> float | None:
    """What turns a number in `unit` into one in the field's own; None if nothing is known to."""
    key = _unit_key(unit)
    factors = {_unit_key(name): factor for name, factor in {field.unit: 1.0, **field.table_units}.items() if name}
    if key in factors:
        return factors[key]
    for other, factor in factors.items():
        if key in _UNITS and other in _UNITS and _UNITS[key].measure == _UNITS[other].measure:
            return _UNITS[key].size / _UNITS[other].size * factor
    return None


def read_quantity(cell: str, field: Field, column_factor: float = 1) -> float | None:
    """The number in a cell such as `5,2 mmol/L` or `140/90`, in the field's unit. None if it is no such cell."""
    parts = _QUANTITY.fullmatch(cell.translate(_TYPOGRAPHY)) if len(cell) <= _LONGEST_QUANTITY else None
    if parts is None:
        return None
    factor = unit_factor(field, parts["unit"]) if parts["unit"] else column_factor
    if factor is None:
        return None
    digits = re.sub("[ ']", "", parts["first"])
    number = float(digits.replace(",", "."))
    if parts["second"]:
        pressure = _pressure(field, number, float(parts["second"])) if re.match(PRESSURES, cell) else None
        return None if pressure is None else pressure * factor
    if not re.match(MAYBE_THOUSANDS, digits):
        return number * factor
    low, high = field.limits
    readings = [number, float(digits.replace(",", ""))]
    possible = [reading for reading in readings if low <= reading * factor <= high]
    if len(possible) > 1:
        raise InputError(
            f"{field.name} {cell!r} could be {possible[0]:g} or {possible[1]:g}: write it as one of those."
        )
    return possible[0] * factor if possible else None


def _pressure(field: Field, upper: float, lower: float) -> float | None:
    """The half of a reading such as 140/90 that the field holds."""
    if upper <= lower or (field.unit and unit_factor(field, "mmHg") is None):
        return None
    return lower if re.search(r"diastol|\bdbp\b", f"{field.name} {field.label}".lower()) else upper


def _unit_key(unit: str) -> str:
    return re.sub(r"[\s_./()-]+", "", unicodedata.normalize("NFKC", unit).casefold())
