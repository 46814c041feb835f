"""The question that asks for a prior. All that may leave the site is chosen here, and the outcome is never read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ...models.arrays import Floats
from ...models.cells import listed
from ...models.data import DescribedColumn, Table, describe_columns
from ...models.data.audit import FEWEST_IN_A_LEVEL, MOST_CODES
from ...models.errors import InputError
from ...models.prior import Prior
from ...models.schema import MAX_FIELDS, spelling_key
from ...prompts import Templates, check_note
from .dictionary import read_dictionary

_FEWEST_FOR_PERCENTILES = 20
_PERCENTILES = (10, 50, 90)
_STEPS_IN_THE_RANGE = 5


@dataclass(frozen=True)
class Question:
    text: str
    headers: list[str]
    """The columns that it asks about."""

    def checked(self, answer: Prior, name: str) -> Prior:
        """The answer with its columns spelt as the table spells them, so that several answers line up."""
        headers = {spelling_key(header): header for header in self.headers} | {each: each for each in self.headers}
        fields = {headers.get(key, headers.get(spelling_key(key), key)): said for key, said in answer.fields.items()}
        if len(fields) < len(answer.fields):
            raise InputError(f"{name} has two entries for one column, in different spellings. Keep one of them.")
        if not any(said.has_curve for header, said in fields.items() if header in self.headers):
            raise InputError(
                f"{name} gives points or levels to none of this table's columns: {listed(self.headers, 8)}."
            )
        return answer.model_copy(update={"fields": fields})


def write_question(
    table: Table,
    target: str,
    *,
    positive: str | None = None,
    about: str = "",
    dictionary: Path | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    trust: Sequence[str] = (),
    templates: Templates | None = None,
) -> Question:
    target = table.find(target)
    columns = describe_columns(table, target, include=include, exclude=exclude, trust=trust)
    if not columns:
        raise InputError(f"No column but {target!r} is left to ask about. Add columns, or exclude fewer.")
    if len(columns) > MAX_FIELDS:
        raise InputError(
            f"The table has {len(columns):,} columns, and a model can have {MAX_FIELDS}. Choose some with `include=`."
        )
    text = (templates or Templates()).render(
        "elicit",
        columns=[_describe(column, table) for column in columns],
        target=f"{target} ({table.labels[target]})" if target in table.labels else target,
        positive=positive,
        about=check_note(about),
        dictionary=read_dictionary(dictionary, table, columns) if dictionary else "",
    )
    return Question(text, [column.header for column in columns])


def _describe(column: DescribedColumn, table: Table) -> dict[str, object]:
    named: dict[str, object] = {"name": column.header}
    if label := table.labels.get(column.header):
        named["meaning"] = label
    if column.field is None or column.values is None:
        return named | {"kind": "not shown"}
    is_known = ~np.isnan(column.values)
    known, people = column.values[is_known], column.people[is_known]
    # One person's repeat visits must not make a value common.
    each_person_s = pl.DataFrame({"value": known, "person": people}).unique()["value"]
    values, counts = np.unique(each_person_s.to_numpy(), return_counts=True)
    common = [column.field.decode(value) for value in values[counts >= FEWEST_IN_A_LEVEL].tolist()]
    if column.field.kind == "boolean":
        return named | {"kind": "yes or no"}
    if column.field.levels:
        return named | {"kind": "category", "levels": common}
    named["kind"] = "number"
    if column.unit:
        named["unit"] = column.unit
    if len(values) <= MOST_CODES:
        return named | {"values": common}
    if len(np.unique(people)) < _FEWEST_FOR_PERCENTILES:
        return named
    return named | {"percentiles": rounded_percentiles(known)}


def rounded_percentiles(values: Floats) -> list[float]:
    """Rounded to 1, 2 or 5 times a power of ten, so that about five to ten steps span them."""
    percentiles = np.percentile(values, _PERCENTILES)
    largest_step = float(np.ptp(percentiles) or np.ptp(values)) / _STEPS_IN_THE_RANGE
    power = 10.0 ** math.floor(math.log10(largest_step))
    step = max(power * factor for factor in (1, 2, 5) if factor == 1 or power * factor <= largest_step)
    rounded = [float(f"{step * round(value / step):.12g}") for value in percentiles.tolist()]
    return [int(value) if value.is_integer() else value for value in rounded]
