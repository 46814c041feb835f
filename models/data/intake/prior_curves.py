"""A prior speaks of cells as the table writes them. This puts its curves in the units and levels of the fields."""

from collections.abc import Mapping
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np
import polars as pl

from ...arrays import Floats
from ...cells import cell_key, is_number, listed, read_numbers
from ...errors import InputError
from ...prior import FieldPrior
from ...schema import Field
from ..audit import plain_outcome

_CODES = {True: "1", False: "0", None: ""}
"""For a word that says yes, no or neither."""
_LEVELS_SHOWN = 6
ROWS_COMPARED = 5_000
"""Enough of a column to see its unit."""


class _Spelling(NamedTuple):
    value: float
    keys: tuple[str, ...]
    """As the table writes the value, then as the field does, and last 1 or 0 if it is a yes or a no."""
    patients: int


class KnownCells(NamedTuple):
    """A field's known values, and the cells that they were read from."""

    field: Field
    cells: pl.Series
    values: Floats

    @property
    def header(self) -> str:
        return self.cells.name

    def shown(self) -> str:
        return listed(self.cells.drop_nulls().unique().sort(), _LEVELS_SHOWN)

    def spellings(self) -> list[_Spelling]:
        """One for each different cell, and one for each of the field's levels that no patient has."""
        counted = pl.DataFrame({"cell": self.cells, "value": self.values}).group_by("cell", "value").len()
        rows = counted.sort("value", "cell").rows()
        if not self.field.is_numeric:
            codes = range(len(self.field.levels) or 2)
            rows += [("", float(code), 0) for code in codes if code not in self.values]
        answers = [plain_outcome(cell or str(self.field.decode(value))) for cell, value, _ in rows]
        is_yes_or_no = set(answers) == {True, False} and len(np.unique(self.values)) <= 2
        spellings: list[_Spelling] = []
        for (cell, value, patients), answer in zip(rows, answers, strict=True):
            words = [cell, str(self.field.decode(value)), _CODES[answer] if is_yes_or_no else ""]
            spellings.append(_Spelling(value, tuple(cell_key(word) for word in words if word), patients))
        return sorted(spellings)

    def unit_factor(self) -> float:
        """What the schema multiplies the column's numbers by."""
        written = read_numbers(self.cells.head(ROWS_COMPARED)).values
        is_comparable = np.isfinite(written) & (written != 0)
        ratios = self.values[:ROWS_COMPARED][is_comparable] / written[is_comparable]
        return float(np.median(ratios)) if len(ratios) else 1.0


def translate_curve(said: FieldPrior, column: KnownCells, notes: list[str]) -> FieldPrior:
    """With points for a number or a yes or no, and levels for a category. Whatever does not fit is added to `notes`."""
    field = column.field
    if said.levels:
        log_odds = _from_levels(said, column, notes)
    elif not said.points:
        return said
    elif field.is_numeric:
        factor = column.unit_factor()
        log_odds = {value * factor: each for value, each in said.points}
    else:
        log_odds = _from_points_at_codes(said, column)
    if said.points and len(set(np.interp(np.unique(column.values), list(log_odds), list(log_odds.values())))) == 1:
        notes.append(
            f"The prior's curve for {column.header!r} is the same for every patient: its points run from "
            f"{said.points[0][0]:g} to {said.points[-1][0]:g}, and the column has {column.shown()}. "
            "If that is another unit or code, correct the points."
        )
    if field.levels:
        levels = {field.levels[int(code)].name: each for code, each in log_odds.items()}
        return said.model_copy(update={"points": (), "levels": levels})
    return said.model_copy(update={"points": tuple(log_odds.items()), "levels": {}})


def _from_levels(said: FieldPrior, column: KnownCells, notes: list[str]) -> dict[float, float]:
    spellings = column.spellings()
    known = {key for spelling in spellings for key in spelling.keys}
    by_key: dict[str, float] = {}
    strangers: list[str] = []
    for level, log_odds in said.levels.items():
        if keys := [key for key in (cell_key(level), _CODES[plain_outcome(level)]) if key in known]:
            by_key[keys[0]] = log_odds
        elif log_odds:
            strangers.append(level)
    if strangers:
        notes.append(f"The prior's {listed(strangers)} is not used: {column.header!r} has only {column.shown()}.")
    if not by_key:
        return {}
    return _by_value({each: next((by_key[key] for key in each.keys if key in by_key), 0) for each in spellings})


def _from_points_at_codes(said: FieldPrior, column: KnownCells) -> dict[float, float]:
    """For a yes or no, and for a category that the table writes as numbers."""
    at, log_odds = zip(*said.points, strict=True)
    found: dict[_Spelling, float] = {}
    for spelling in column.spellings():
        if codes := [float(key) for key in spelling.keys if is_number(key) and "," not in key]:
            found[spelling] = float(np.interp(codes[0], at, log_odds))
        elif spelling.patients:
            raise InputError(
                f"The prior gives {column.header!r} points, but that column holds words: {column.shown()}. "
                'Give it "levels" instead, with the log-odds of each.'
            )
    return _by_value(found)


def _by_value(log_odds: Mapping[_Spelling, float]) -> dict[float, float]:
    """Where a field pools several cells as one value, such as its rare levels, that takes their patients' mean."""
    by_value: dict[float, float] = {}
    for value, group in groupby(log_odds, key=lambda spelling: spelling.value):
        pooled = list(group)
        by_value[value] = fmean([log_odds[each] for each in pooled], [each.patients or 1 for each in pooled])
    return by_value
