"""The audit of a table. Every finding comes from its headers and cells, and none from the file's name."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Ints
from ...errors import InputError
from ...uci import Copy
from ...wording import in_rows
from ..tables import Table, repair_copy
from .column import Column, distinct_rows
from .leaks import check_leaks
from .outcome import Outcomes, read_outcomes, usual_outcome
from .result import Audit
from .survey import Survey, survey_columns
from .values import check_values


def audit_table(
    table: Table, target: str | None = None, positive: str | None = None, include: Sequence[str] = ()
) -> Audit:
    """Audit a table as `read_table` gives it, or the columns in `include`. By default the outcome has a usual name."""
    named = None if target is None else table.find(target)
    table = replace(table, known=repair_copy(table, target=named).known)  # the cells are described as they were saved
    header = usual_outcome(table, None) if named is None else named
    outcomes = None
    try:
        if header is not None:
            outcomes = read_outcomes(table.cells[header], positive, known=table.known.outcome_cells, either_way=True)
    except InputError:
        if named is not None:
            raise
        header = None
    survey = survey_columns(table, header, None)
    wanted = {*table.find_all(include), *table.mapping} if include else survey.columns
    audit = examine(table, survey, outcomes, [header for header in survey.columns if header in wanted])
    for condition in table.conditions:
        audit.add("left_out", f"The condition ({condition.text}) leaves out {in_rows(len(condition.lines))}.")
    if outcomes and audit.rows_without_outcome:
        first = table.place(int(np.isnan(outcomes.values).argmax()))
        audit.add("outcome", f"In {in_rows(audit.rows_without_outcome)}, first on {first}, {outcomes.why_missing}.")
    return audit


def examine(table: Table, survey: Survey, outcomes: Outcomes | None, headers: Sequence[str]) -> Audit:
    """The faults of the table's rows, and of these columns."""
    audit = Audit(
        rows=len(table),
        outcome_column=outcomes.header if outcomes else None,
        rows_without_outcome=int(np.isnan(outcomes.values).sum()) if outcomes else 0,
        fields={field.name: header for header, field in survey.fields.items()},
        identifiers=survey.identifiers,
        possible_names=survey.possible_names,
    )
    if table.known.copy:
        _note_copy(audit, table, table.known.copy)
    distinct = _check_repeats(audit, table, survey)
    _note_people(audit, survey)
    columns = [survey.columns[header] for header in headers if header not in survey.identifiers]
    check_values(audit, table, columns, survey.fields, survey.unknown_codes)
    if outcomes:
        check_leaks(audit, columns, outcomes.values, distinct, survey.people.numbers if survey.people else None)
    return audit


def _note_copy(audit: Audit, table: Table, copy: Copy) -> None:
    audit.is_uci_copy = True
    audit.uci_patients = len(np.unique(copy.patients[copy.patients >= 0]))
    audit.coding = copy.meanings
    audit.outcome_inverted = copy.outcome_inverted and copy.outcome_column == audit.outcome_column
    audit.filled_from_outcome = list(copy.filled_from_outcome)
    audit.leaking_columns = [copy.columns[name] for name in copy.filled_from_outcome]
    audit.mangled_columns = list(copy.mangled_columns)
    for text in copy.findings(table.place):
        audit.add("copy", text)


def _check_repeats(audit: Audit, table: Table, survey: Survey) -> Ints:
    """The rows that are not repeats."""
    compared = [column for header, column in survey.columns.items() if header not in survey.identifiers]
    if audit.outcome_column is not None:
        compared.append(Column.of(table.cells[audit.outcome_column]))
    distinct = distinct_rows([column.codes for column in compared or survey.columns.values()])
    audit.duplicates = audit.rows - len(distinct)
    is_coarse = sum(np.log2(column.size + 1) for column in compared) < 2 * np.log2(audit.rows)
    if audit.duplicates:
        repeat = f"{in_rows(audit.duplicates)} {'repeats' if audit.duplicates == 1 else 'repeat'} an earlier one"
        aside = ", apart from identifiers" if audit.identifiers else ""
        meaning = "Identical rows are never split between training and testing."
        audit.add("repeats", f"{repeat}{aside}. {'With so few values, that can be chance.' if is_coarse else meaning}")
    return np.arange(audit.rows) if is_coarse else distinct


def _note_people(audit: Audit, survey: Survey) -> None:
    if survey.people is None:
        return
    audit.person_column = survey.people.header
    audit.people = len(np.unique(survey.people.numbers))
    sign = "how alike their measurements are" if audit.person_column is None else repr(audit.person_column)
    audit.add(
        "people",
        f"By {sign}, the {in_rows(audit.rows)} seem to be of {audit.people:,} people. A person belongs in one fold.",
    )
