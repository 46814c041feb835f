"""What of a table may be shown to a language model: nothing that identifies a person."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...arrays import Floats, Ints
from ...errors import InputError
from ...schema import Field, Outcome
from ..audit import Column, Finding, survey_columns, usual_outcome
from ..tables import Table, repair_copy
from .fields import ColumnChoices, infer_schema, naming
from .infer import OTHER, common_values, is_yes_or_no, on_rare_levels
from .rows import read_fields

_NAMES_A_NOTE = re.compile(r"(^|_)(notes?|comments?|history|report|letter|summary|text|findings?)(_|$)")
_TWO_PLAIN_WORDS = r"\s\p{Ll}\S*\s(.*\s)?\p{Ll}"
_LONGER_THAN_A_NAME = 60
_SHORTEST_QUOTED = 5
"""A shorter identifier, such as 17, is in many a note by chance."""


@dataclass(frozen=True, eq=False)
class DescribedColumn:
    header: str
    field: Field | None
    """None, as `values` is, for a column that is no field, or that shares its source with the outcome."""
    values: Floats | None
    """Each row's, encoded, except that a number is in the table's own unit. NaN is unknown."""
    is_identifier: bool
    unit: str
    """The one that the cells state."""
    people: Ints
    """A number for each row's person."""


def describe_columns(
    table: Table,
    target: str | None = None,
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    trust: Sequence[str] = (),
    group: str | None = None,
    site: str | None = None,
) -> list[DescribedColumn]:
    """Each column as `take_in` reads it with these arguments, less the outcome, whose cells are never looked at."""
    choices = ColumnChoices.read(table, group, site, include, exclude, trust)
    target = None if target is None else table.find(target)
    table = repair_copy(table, target=target, as_given=choices.trusted)
    target = usual_outcome(table, None) if target is None else target
    tied = _tied_to_outcome(table, target) if target else set[str]()
    for condition in table.conditions:
        if tied.intersection(condition.sources):
            raise InputError(
                f"The condition {condition.text} chooses patients by their outcome, so a description of their columns "
                "would give it away. Leave that condition out until you train."
            )
    survey = survey_columns(table, target, None)
    rows = np.arange(len(table))
    outcome = Outcome(name=target or "outcome", label="", meaning="")
    schema, _ = infer_schema(table, survey, choices, outcome, rows)
    values, columns, _ = read_fields(table, schema, survey, target, rows[:0])
    read: dict[str, tuple[Field, Floats]] = {}
    for field, encoded in zip(schema.fields, values.T, strict=True):
        column = survey.columns[columns[field.name]]
        if field.is_numeric and column.numbers is not None:  # a built-in schema may have converted them
            encoded = np.where(np.isnan(encoded), np.nan, np.append(column.numbers, np.nan)[column.codes])
        if column.header not in tied - choices.trusted:
            read[column.header] = field, encoded
    private = {*survey.identifiers, *survey.possible_names} - choices.trusted
    people = choices.people(survey)
    people = rows if people is None else people
    return [
        DescribedColumn(header, *read.get(header, (None, None)), header in private, column.unit, people)
        for header, column in survey.columns.items()
        if header not in choices.set_aside
    ]


def _tied_to_outcome(table: Table, target: str) -> set[str]:
    """The outcome's column, those that `map=` computes it from, and those that it computes from any of these."""
    origins = {target, *table.sources.get(target, ()), table.renamed.get(target, target)}
    return origins | {name for name, sources in table.sources.items() if origins.intersection(sources)}


def shareable_context(
    table: Table, headers: Sequence[str], trust: Sequence[str] = ()
) -> tuple[pl.DataFrame, list[Finding]]:
    """These columns' cells, with a category's rare values withheld. One that identifies a person is refused."""
    survey = survey_columns(table, None, None)
    trusted = table.find_all(trust)
    private = [survey.columns[header] for header in [*survey.identifiers, *survey.possible_names]]
    private = [column for column in private if not _is_prose(column)]
    cells = table.cells.select(headers)
    pooled: list[str] = []
    for column in (survey.columns[header] for header in headers if header not in trusted):
        header = column.header
        if column in private:
            raise _refusal(header, "may identify a person")
        if _is_prose(column):
            for label in (each for each in private if each.header in survey.identifiers):
                is_long = label.cells.str.len_chars() >= _SHORTEST_QUOTED
                is_quoted = (
                    column.cells.str.to_lowercase().str.count_matches(label.cells.str.to_lowercase(), literal=True) > 0
                )
                for row in (is_long & is_quoted).arg_true().head(1):
                    raise _refusal(header, f"quotes the patient's {label.header!r} on {table.place(row)}")
        elif column.numbers is None and not is_yes_or_no(column):
            common = common_values(column, survey.people.numbers if survey.people else None)
            if len(rare := np.flatnonzero(~np.isin(column.codes, common) & ~column.is_gap)):
                cells = cells.with_columns(column.cells.clone().scatter(rare, OTHER))
                pooled.append(header)
    return cells, on_rare_levels(pooled)


def _is_prose(column: Column) -> bool:
    """Whether the cells are notes, which differ from row to row as names do."""
    cells = column.cells.drop_nulls()
    is_sentence = cells.str.contains(_TWO_PLAIN_WORDS) | (cells.str.len_chars() > _LONGER_THAN_A_NAME)
    return column.numbers is None and (2 * is_sentence.sum() > len(cells) or bool(_NAMES_A_NOTE.search(column.name)))


def _refusal(header: str, why: str) -> InputError:
    return InputError(
        f"{header!r} {why}, so it is not shown to a language model. Leave it out or, if it may be sent, give "
        f"{naming('trust', header)}."
    )
