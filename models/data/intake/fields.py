"""Chooses which of a table's columns are fields, and so the cohort's schema."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...arrays import Ints
from ...cells import MAYBE_THOUSANDS, field_columns
from ...errors import InputError
from ...schema import Cohort, Field, Outcome, Schema, built_in_schemas, embedded_schema
from ...uci import uci_cohort, uci_schema
from ..audit import Column, Survey, number_people, outcome_header
from ..tables import Known, Table
from .infer import OWN_POPULATION, infer_field, own_schema, why_unusable

_SAMPLE_ROWS = 1000
_REASONS_SHOWN = 5
_WHOLE_COHORT = 0.98
"""The share of the UCI patients that a table needs, for what is said of them all to be true of it."""


@dataclass(frozen=True)
class ColumnChoices:
    """What the user said of single columns, by header."""

    group: str | None
    site: str | None
    set_aside: set[str]
    """Those two, the excluded columns, and any that are not included."""
    asked_for: set[str]
    trusted: set[str]

    @classmethod
    def read(
        cls,
        table: Table,
        group: str | None,
        site: str | None,
        include: Sequence[str],
        exclude: Sequence[str],
        trust: Sequence[str],
    ) -> Self:
        group = None if group is None else table.find(group)
        site = None if site is None else table.find(site)
        trusted = set(table.find_all(trust))
        wanted = {*table.find_all(include), *table.mapping}
        set_aside = {*table.find_all(exclude), *(header for header in (group, site) if header is not None)}
        if include:
            set_aside |= set(table.cells.columns) - wanted
        return cls(group, site, set_aside, wanted | trusted, trusted)

    def people(self, survey: Survey) -> Ints | None:
        """A number for each row's person, if some have several rows."""
        if self.group is None:
            return survey.people.numbers if survey.people else None
        if self.group not in survey.columns:
            raise InputError(f"{self.group!r} is the outcome. Give `group=` the column that names each row's person.")
        return number_people(survey.columns[self.group])


def narrow_schema(given: Schema, survey: Survey, choices: ColumnChoices) -> Schema:
    """Without the fields whose columns are excluded, or not included."""
    dropped = choices.set_aside - {choices.group, choices.site}
    names = {field.name for header, field in survey.fields.items() if header in dropped}
    return _with_fields(given, set(given.names) - names)


def infer_schema(
    table: Table,
    survey: Survey,
    choices: ColumnChoices,
    outcome: Outcome,
    rows: Ints,
    *,
    recognise: bool = True,
    is_known: bool = False,
) -> tuple[Schema, dict[str, str]]:
    """A built-in schema that fits, with any other usable column; and by header, why the rest are left out.

    `rows` are the patients, so that a row of totals cannot change a field's kind. `is_known` says that they are the
    embedded model's own, with its outcome.
    """
    offered = [header for header in survey.columns if header not in choices.set_aside]
    unused = {header: why for header in offered if (why := _why_barred(header, table, survey, choices, outcome))}
    headers = [header for header in offered if header not in unused]
    built_in, columns = _built_in_schema(table, headers, outcome.name) if recognise else (None, {})
    others = [header for header in headers if header not in columns.values()]
    if is_known:  # their other columns are mostly the angiogram's own findings and the hospital
        wanted = {*choices.asked_for, *field_columns(others, embedded_schema(), strict=False).values()}
        for header in set(others) - wanted:
            unused[header] = f"it is not one of UCI's fields. {naming('trust', header)} adds it"
    people = choices.people(survey)
    people = None if people is None else people[rows]
    inferred: list[tuple[Column, Field]] = []
    for header in (header for header in others if header not in unused):
        codes = list(survey.unknown_codes.get(header, ()))
        column = survey.columns[header]
        column = column if len(rows) == len(table) else Column.of(column.cells.gather(rows)).without(codes)
        if why := why_unusable(column, people):
            unused[header] = why
        else:
            inferred.append((column, infer_field(column, table.labels.get(header, header), codes, people)))
    if not inferred and not built_in:
        reasons = "".join(f" {header!r}: {why}." for header, why in list(unused.items())[:_REASONS_SHOWN])
        raise InputError(f"No column but {outcome.name!r} can be a field. Add numbers or categories.{reasons}")
    used = built_in and _with_fields(built_in, columns)
    own = own_schema(inferred, outcome, used)
    if used is None or (used.name == uci_schema().name and not is_known):
        return own, unused  # other patients in the embedded model's fields are another population
    return (_changed(used, fields=own.fields, subgroups=own.subgroups) if inferred else used), unused


def naming(argument: str, header: str) -> str:
    """An argument with a column as its value, as messages write it."""
    return f'`{argument}="{header}"`'


def as_own_cohort(cohort: Cohort, known: Known) -> Cohort:
    """The cohort for a user's own bundle: every field learnt, no setting, and no claim that is true of UCI alone."""
    schema = cohort.schema
    changes: dict[str, object] = {}
    if schema.has_guideline:
        is_kept = ~np.isnan(cohort.rows).all(axis=0) | np.isin(schema.names, schema.learnt.names)
        is_kept &= [field.kind != "list" for field in schema.fields]  # no learner takes a list
        fields = [field.model_copy(update={"role": None, "learnt": True}) for field in schema.fields]
        changes["fields"] = [field for field, keep in zip(fields, is_kept, strict=True) if keep]
        cohort = replace(cohort, rows=np.ascontiguousarray(cohort.rows[:, is_kept]))
        schema = schema.learnt
    if schema.source == uci_schema().source and not known.is_whole:
        changes |= {"name": "own_cohort", "source": "", "limits": ()}
        if schema.population == uci_schema().population:
            changes["population"] = OWN_POPULATION
    elif schema.source == uci_schema().source and len(cohort) < _WHOLE_COHORT * len(uci_cohort()):
        population = schema.population.replace(f"{uci_cohort().prevalence:.0%}", f"{cohort.prevalence:.0%}")
        changes |= {"population": population, "source": f"{len(cohort)} patients of {schema.source}", "limits": ()}
    return replace(cohort, schema=_changed(schema, **changes))


def _why_barred(header: str, table: Table, survey: Survey, choices: ColumnChoices, outcome: Outcome) -> str | None:
    replaced_by = [name for name, sources in table.sources.items() if header in sources and name != outcome.name]
    if replaced_by and header not in choices.asked_for:
        return f"{replaced_by[0]!r} is computed from it. {naming('trust', header)} keeps both"
    column = survey.columns[header]
    sample = column.cells.drop_nulls().head(_SAMPLE_ROWS)
    if column.numbers is None and 2 * sample.str.contains(MAYBE_THOUSANDS).sum() > len(sample):
        raise InputError(
            f"In {header!r}, the comma of a number such as 1,234 could mark thousands or decimals. Save the column "
            f"without marks between thousands and with decimal points, or give {naming('exclude', header)}."
        )
    if header in survey.identifiers and header not in choices.trusted:
        return f"it is an identifier. If it is a measurement, keep it with {naming('trust', header)}"
    if header in survey.possible_names and header not in choices.trusted:
        return f"it may hold names or places. If it does not, keep it with {naming('trust', header)}"
    return None


def _built_in_schema(table: Table, headers: list[str], target: str) -> tuple[Schema | None, dict[str, str]]:
    """One that has a column for every field, with those columns. A public table's is only for its own outcome."""
    if columns := {name: header for name, header in table.known.columns.items() if header in headers}:
        return table.known.schema, columns
    for schema in built_in_schemas():
        has_all = len(field_columns(headers, schema, strict=False)) == len(schema.fields)
        if has_all and (schema.name == uci_schema().name or outcome_header([target], schema)):
            return schema, field_columns(headers, schema)
    return None, {}


def _with_fields(schema: Schema, names: Collection[str]) -> Schema:
    if set(schema.names) <= set(names):
        return schema
    fields = [field for field in schema.fields if field.name in names]
    if not fields:
        raise InputError("No field is left. Name fewer columns in `exclude=`, or more in `include=`.")
    subgroups = {name: edges for name, edges in schema.subgroups.items() if name in names}
    return _changed(schema, fields=fields, subgroups=subgroups, example=None)


def _changed(schema: Schema, **changes: object) -> Schema:
    """Unlike `model_copy`, this checks the result and carries over nothing that the schema has cached."""
    return Schema.model_validate({name: getattr(schema, name) for name in Schema.model_fields} | changes)
