"""Finds and reads a yes/no outcome. A cell that is not plainly one or the other is never guessed."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...arrays import Floats
from ...cells import cell_key, distinct_cells, headers_for, is_number, listed, read_heading, unknown_as_null
from ...errors import InputError
from ...schema import Field, Schema, built_in_schemas, embedded_schema
from ..tables import Table

_NO = {"0", "no", "n", "false", "f", "nein", "non", "nee", "nej"}.union(
    ("absence", "absent", "negative", "neg", "healthy", "nodisease", "none", "normal", "unchecked")
)
_YES = {"1", "yes", "y", "true", "t", "ja", "oui", "si", "sí"}.union(
    ("presence", "present", "positive", "pos", "disease", "diseased", "abnormal", "checked")
)
_YES_OR_NO = Field(name="outcome", kind="boolean")
_UNDECIDED = re.compile(
    r"pending|await|tb[acd]$|lost|withdr|refused|declined|equivocal|inconclusive|indeterm|un(certain|clear|sure|k)"
    r"|not(done|known|tested|recorded|available|assessed)|^\W+$"
)
_USUAL_HEADERS = ("class", "y", "chd", "cad")
_MOST_GRADES = 5
_MOST_VALUES = 50
_HIGHEST_GRADE = 6


@dataclass(frozen=True, eq=False)
class Outcomes:
    header: str
    values: Floats
    """1, 0, or NaN for a row that has no outcome."""
    positive: list[str]
    """The cells that mean yes."""
    unclear: list[str]
    """The cells, gaps aside, that are neither yes nor no."""

    @property
    def why_missing(self) -> str:
        if self.unclear:
            return f"the outcome {self.header!r} is neither yes nor no ({listed(self.unclear, 8)})"
        return f"the outcome {self.header!r} is missing"


def outcome_header(headers: list[str], schema: Schema) -> str | None:
    """The column that the schema calls the outcome, if there is just one."""
    found = headers_for(headers, schema.outcome.name, schema.outcome.aliases)
    return found[0] if len(found) == 1 else None


def usual_outcome(table: Table, schema: Schema | None) -> str | None:
    """The column that is the outcome where the user names none."""
    headers = table.cells.columns
    if schema and (own := outcome_header(headers, schema)):
        return own
    found = [table.known.outcome_column]
    found += [outcome_header(headers, each) for each in ([embedded_schema()] if schema else built_in_schemas())]
    if schema is None or schema.outcome == embedded_schema().outcome:
        usual = headers_for(headers, "label", _USUAL_HEADERS)
        found += usual if len(usual) == 1 else []
    return next(filter(None, found), None)


def plain_outcome(cell: str) -> bool | None:
    """What a cell says on its face, if anything."""
    key = cell_key(cell)
    if key in _YES:
        return True
    return False if key in _NO else None


def read_outcomes(
    cells: pl.Series,
    positive: str | None = None,
    *,
    negative: str | None = None,
    known: Mapping[str, bool] | None = None,
    either_way: bool = False,
) -> Outcomes:
    """Each row's outcome, by the first of these that is given, or else by what the cells say.

    `positive` lists what means yes, with commas. `negative` is the one cell that means no. `known` says of each cell
    whether it means yes. `either_way` is for a caller that needs two sides, and does not mind which is which.
    """
    spellings, positions = distinct_cells(unknown_as_null(cells))
    shown = [cell for cell in spellings if cell is not None]
    holds = f"{cells.name!r} holds {listed(shown, 8) or 'nothing'}"
    if len(shown) > _MOST_VALUES:
        raise InputError(f"The column {holds}, so it is no yes/no outcome. Name another with `target=`.")
    keys = {cell_key(cell) for cell in shown}
    named = _named_keys(positive, keys, holds)
    unclear = _unclear_keys(keys) - named
    if named == {cell_key("+")}:
        unclear -= {cell_key("-")}
    clear = keys - unclear
    if len(clear) < 2:
        raise InputError(f"The outcome {holds}, which is not two outcomes. Give patients of both kinds.")
    stated = read_heading(cells.name, _YES_OR_NO).codes  # as in `Disease (1=yes, 2=no)`
    said = {cell_key(cell): is_ill for cell, is_ill in (stated or known or {}).items() if is_ill is not None}
    if positive is not None:
        _check_the_rest_mean_no(clear - named, named, holds)
        yes = named
    elif negative is not None and cell_key(negative) in clear and len(clear) <= _MOST_GRADES:
        yes = clear - {cell_key(negative)}
    elif clear <= set(said):
        yes = {key for key in clear if said[key]}
    elif clear <= _YES | _NO and clear & _YES and clear & _NO:
        yes = clear & _YES
    elif either_way and clear & _NO and clear - _NO and len(clear) <= _MOST_GRADES:
        yes = clear - _NO
    elif either_way and len(clear) == 2:
        yes = {max(clear)}
    else:
        raise InputError(f"The outcome {holds}. Name what means yes with `positive=`, or another with `target=`.")
    meanings = [np.nan if key in unclear else key in yes for key in map(cell_key, shown)]
    values = np.array([*meanings, np.nan], float)[positions]
    means_yes = list({cell_key(cell): cell for cell in shown if cell_key(cell) in yes}.values())
    return Outcomes(cells.name, values, means_yes, [cell for cell in shown if cell_key(cell) in unclear])


def _named_keys(positive: str | None, keys: set[str], holds: str) -> set[str]:
    if positive is None:
        return set()
    named = {cell_key(positive)} & keys or {cell_key(part.strip()) for part in positive.split(",")}
    # A grade that no patient happens to have is no slip, but a word may be one.
    if not named & keys or not all(map(is_number, named - keys)):
        raise InputError(f"The outcome {holds}, and not all of {positive!r}. Correct `positive=`.")
    return named & keys


def _unclear_keys(keys: set[str]) -> set[str]:
    """Words such as `pending`, any other word among yes and no, and numbers such as -9 that stand apart from grades."""
    words = {key for key in keys if not is_number(key) or "," in key}
    unclear = {word for word in words if _UNDECIDED.search(word)}
    unclear |= {key for key in keys - words if float(key) < -1}
    if keys & _YES and keys & _NO:
        unclear |= words - _YES - _NO
    if len(keys & _NO) > 1:
        unclear |= keys & {"none"}  # beside another word for no, it is how Python writes a gap
    grades = {key for key in keys - words if 0 <= float(key) <= _HIGHEST_GRADE}
    if grades - {"0.5"} == {"0", "1"}:
        unclear |= keys & {"0.5"}
    if len(grades | (words - unclear)) >= 2:
        highest = max(map(float, grades), default=0)
        unclear |= {key for key in keys - words - grades if not 0 <= float(key) < highest + 3}
    return unclear


def _check_the_rest_mean_no(rest: Collection[str], named: set[str], holds: str) -> None:
    """One other value does, as do words for no, and grades below all that mean yes."""
    if not rest:
        raise InputError(f"The outcome {holds}, so `positive=` does not split it in two.")
    lowest = min(map(float, named)) if all(_is_grade(key) for key in named) else 0
    doubtful = sorted(key for key in rest if key not in _NO and not (_is_grade(key) and float(key) < lowest))
    if len(rest) > 1 and doubtful:
        raise InputError(
            f"The outcome {holds}, and nothing tells whether {listed(doubtful)} means no. If it means yes, add it to "
            "`positive=`. Otherwise compute the outcome with `map=`, as in \"event=CASE WHEN grade = 'severe' THEN 1 "
            "WHEN grade IN ('none', 'mild') THEN 0 END\". Rows that get no value are left out."
        )


def _is_grade(key: str) -> bool:
    return key.replace(".", "", 1).isdecimal()
