"""Audits a table and makes it a cohort."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...arrays import Ints
from ...cells import listed
from ...errors import InputError
from ...prior import Prior
from ...schema import Cohort, Outcome, Schema
from ..audit import (
    Audit,
    Column,
    Finding,
    Outcomes,
    Survey,
    examine,
    find_leak,
    read_outcomes,
    survey_columns,
    usual_outcome,
)
from ..tables import Known, Table, repair_copy
from .fields import ColumnChoices, as_own_cohort, infer_schema, naming, narrow_schema
from .infer import LONGEST_LABEL, on_rare_levels
from .prior import apply_prior, on_guessed_units, prior_by_header
from .refusals import check_size, refuse_identifiers, refuse_leaks
from .rows import Flow, LeftOut, choose_rows, people_of, read_fields, sites_of

Purpose = Literal["train", "test", "as_given"]
"""`train` refuses leaks and tiny tables. `test` refuses leaks. `as_given` only tells, and keeps a table's faults."""

_NEARLY_ALL = 0.85
_ABOUT_THE_COHORT = ("repair", "repeats", "people", "unknown_codes", "rare_levels", "leak")


@dataclass(frozen=True, eq=False)
class Intake:
    cohort: Cohort
    table: Table
    """The cohort's rows as they were read, in its order."""
    rows: Ints
    """Their positions in the table that came in."""
    left_out: list[LeftOut]
    """Every other row that was read, in the order of the steps that left them out."""
    columns: dict[str, str]
    """The header of each field that the table has."""
    outcome_column: str
    unused_columns: list[str]
    """The headers that are neither a field nor the outcome."""
    known: Known
    """Of the table that came in."""
    audit: Audit
    findings: list[Finding]
    """What the audit found, and what was done about it."""
    prior: Prior | None
    """The prior in the names and units of the cohort's schema."""

    @property
    def own_cohort(self) -> Cohort:
        """The cohort for a bundle of the user's own."""
        return as_own_cohort(self.cohort, self.known)

    @property
    def notes(self) -> list[str]:
        return [finding.text for finding in self.findings]

    @property
    def cohort_findings(self) -> list[Finding]:
        """Those that a paper's methods should state. They hold no expression or option."""
        return [finding for finding in self.findings if finding.kind in _ABOUT_THE_COHORT]


def take_in(
    table: Table,
    schema: Schema | None = None,
    *,
    target: str | None = None,
    positive: str | None = None,
    group: str | None = None,
    site: str | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    trust: Sequence[str] = (),
    prior: Prior | None = None,
    recognise: bool = True,
    purpose: Purpose = "train",
) -> Intake:
    """Make a cohort of a table's patients.

    Args:
        table: As `read_table` gives it.
        schema: The cohort's fields. Without one, they are inferred from the columns.
        target: The outcome's column. By default it is one with a usual name.
        positive: The outcome's values that mean yes, with commas.
        group: The column that names each row's person.
        site: The column that names each row's hospital.
        include: The only columns that may be fields.
        exclude: Columns to leave out.
        trust: Columns to keep though they look like a leak or an identifier.
        prior: Its identifiers are left out, and its columns that follow the outcome are refused.
        recognise: Whether a public table may be repaired, and an inferred schema may be a built-in one.
        purpose: What the cohort is for, which decides what is refused.
    """
    choices = ColumnChoices.read(table, group, site, include, exclude, trust)
    target = None if target is None else table.find(target)
    as_read = table
    if schema or recognise:
        as_given = table.cells.columns if purpose == "as_given" else choices.trusted
        table = repair_copy(table, schema, target, as_given, needs_records=True)
    outcomes = _read_outcomes(table, usual_outcome(table, schema) if target is None else target, positive)
    target = outcomes.header
    said = prior_by_header(prior, table) if prior else {}
    private = {header for header in said if said[header].role == "identifier"}
    survey = survey_columns(table, target, schema, private)
    later = {header: said[header].reason for header in said if said[header].role == "outcome_or_later"}
    later |= {name: "" for name, sources in table.sources.items() if later.keys() & set(sources)}
    flow = choose_rows(table, survey, outcomes, drop_repeats=purpose != "as_given", is_sorted=purpose == "train")

    if schema:
        chosen = narrow_schema(schema, survey, choices)
        unused = dict.fromkeys(survey.columns.keys() - survey.fields.keys(), "the schema has no such field")
    else:
        chosen, unused = _infer(table, survey, choices, outcomes, flow.rows, later, prior, recognise=recognise)
        for header in unused.keys() & private:
            unused[header] = f"the prior says that it identifies a person. {naming('trust', header)} keeps it"
    values, columns, read_findings = read_fields(table, chosen, survey, target, flow.rows)
    for field, column in zip(chosen.fields, values.T, strict=True):
        if field.required and purpose != "as_given":  # the tools refuse such a patient, so no figure may count one
            flow.leave_out("required", f"{field.name}, which is required, is missing or impossible", np.isnan(column))
    rows = flow.rows
    people = people_of(table, choices.people(survey), rows)
    sites = sites_of(table, choices.site, rows)
    cohort = Cohort(chosen, np.ascontiguousarray(values[rows]), outcomes.values[rows].astype(np.int8), sites, people)

    audit = examine(table, survey, outcomes, list(columns.values()))
    if purpose != "as_given":
        refuse_leaks(table, audit, later, columns, choices, can_exclude=schema is None)
    if purpose == "train":
        refuse_identifiers(survey, set(columns.values()) - choices.trusted)
        check_size(cohort, has_prior=prior is not None)

    findings = [Finding("reading", note) for note in as_read.notes]
    findings += [finding for finding in audit.findings if finding.kind != "people" or choices.group is None]
    findings += [*read_findings, *_on_rows(table, cohort, outcomes, flow, choices)]
    findings += on_rare_levels([columns[name] for name in columns if chosen.field(name).other_level])
    if purpose == "train":
        lists = [header for name, header in columns.items() if chosen.field(name).kind == "list"]
        unused |= dict.fromkeys(lists, "a model cannot learn from a list")
        findings += [
            Finding("unused", f"{header!r} is left out: {unused[header]}.", (header,))
            for header in survey.columns
            if header in unused and header not in choices.set_aside
        ]
        findings += [] if schema else _on_two_codes(cohort, columns)
    kept = as_read if np.array_equal(rows, np.arange(len(table))) else as_read.take(rows)
    if prior:
        cohort, prior, notes = apply_prior(prior, cohort, kept, columns)
        findings += [Finding("prior", note) for note in notes]
        findings += [Finding("reading", note) for note in on_guessed_units(chosen, cohort.schema, columns)]
        if prior.outcome == chosen.outcome.label:
            text = f"The prior's words for {listed(outcomes.positive)} in {target!r} are {prior.outcome!r}."
            findings.append(Finding("reading", f"{text} If that is wrong, give `positive=` or correct the prior."))
    findings.append(Finding("checks", audit.checked))
    return Intake(
        cohort=cohort,
        table=kept,
        rows=rows,
        left_out=flow.left_out,
        columns=columns,
        outcome_column=target,
        unused_columns=[header for header in survey.columns if header not in columns.values()],
        known=table.known,
        audit=audit,
        findings=findings,
        prior=prior,
    )


def _read_outcomes(table: Table, target: str | None, positive: str | None) -> Outcomes:
    """The user's word on the outcome comes before what is known of it."""
    if target is None:
        headers = listed(reversed(table.cells.columns))  # an outcome is usually last, and a long list is cut short
        raise InputError(f"Name the outcome's column with `target=`. From the last, the columns are {headers}.")
    if table.known.outcome_doubt and positive is None:
        raise InputError(table.known.outcome_doubt)
    negative = table.coding.negative if table.coding else None
    return read_outcomes(table.cells[target], positive, negative=negative, known=table.known.outcome_cells)


def _infer(
    table: Table,
    survey: Survey,
    choices: ColumnChoices,
    outcomes: Outcomes,
    rows: Ints,
    later: Collection[str],
    prior: Prior | None,
    *,
    recognise: bool,
) -> tuple[Schema, dict[str, str]]:
    """As `infer_schema`, less the columns that the outcome is computed from and that give it away."""
    parts: dict[str, str] = {}
    is_ill = outcomes.values[rows].astype(int)
    for header in set(table.sources.get(outcomes.header, ())) - choices.trusted:
        column = Column.of(table.cells[header].gather(rows))
        has_sure_value = len(np.setxor1d(column.codes[is_ill == 1], column.codes[is_ill == 0])) > 0
        is_part = has_sure_value and not (column.is_measurement or column.is_age or column.is_sex)
        if is_part or header in later or find_leak(column.cells, is_ill):
            parts[header] = f"it gives away the outcome, which is computed from it. {naming('trust', header)} keeps it"
    label = outcomes.header[:LONGEST_LABEL]
    values = "yes" if outcomes.positive in (["1"], ["true"]) else " or ".join(outcomes.positive)
    meaning = f'the recorded "{label}" is {values}'
    if prior and prior.outcome:  # the prior's words are a guess, so what was recorded stays beside them
        label, meaning = prior.outcome, f"the outcome is {prior.outcome} ({meaning})"
    outcome = Outcome(name=outcomes.header, label=label, meaning=meaning)
    offered = replace(choices, set_aside=choices.set_aside | parts.keys())
    is_known = _is_as_recorded(table.known, outcomes)
    schema, unused = infer_schema(table, survey, offered, outcome, rows, recognise=recognise, is_known=is_known)
    return schema, unused | parts


def _is_as_recorded(known: Known, outcomes: Outcomes) -> bool:
    """Whether the table is the known patients, with the outcome that was recorded for them."""
    if not known.is_whole or known.outcome_column != outcomes.header:
        return False
    rows = np.flatnonzero(~np.isnan(outcomes.values))
    recorded, records = known.records_of(rows)
    return bool(records and (outcomes.values[rows[recorded]] == records.outcomes).mean() >= _NEARLY_ALL)


def _on_rows(table: Table, cohort: Cohort, outcomes: Outcomes, flow: Flow, choices: ColumnChoices) -> list[Finding]:
    findings = [Finding("left_out", str(step)) for step in flow.left_out]
    if outcomes.unclear:
        findings.append(Finding("outcome", f"Neither yes nor no: {listed(outcomes.unclear, 8)}."))
    findings += [Finding("repair", text) for text in table.known.repairs]
    if choices.group is not None:
        findings.append(Finding("people", f"Rows with the same {choices.group!r} are one person's, and share a fold."))
    count = f"{cohort.outcomes.sum():,} of the {len(cohort):,} patients"
    return [*findings, Finding("outcome", f"The outcome is {outcomes.header!r}, which {count} have.")]


def _on_two_codes(cohort: Cohort, columns: dict[str, str]) -> list[Finding]:
    """Such as 1 and 2 for yes and no. The model learns them well, but whoever calls its tools would have to guess."""
    coded = [
        columns[field.name]
        for field, values in zip(cohort.schema.fields, cohort.columns, strict=True)
        if field.is_numeric and field.name in columns and len(np.unique(values[~np.isnan(values)])) == 2
    ]
    text = (
        f"The tools will take {listed(coded)} as bare numbers, of which the table has only two. If they are codes, "
        "say what each means in the field's label, in the prior or the schema, or make words of them with `map=`."
    )
    return [Finding("reading", text, tuple(coded))] if coded else []
