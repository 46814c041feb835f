"""Blind cases as a CSV file, and anyone's answers read back from it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ...models.data import Table, csv_bytes, read_table
from ...models.data.judgements import Said
from ...models.errors import InputError
from ...models.files import replace_private
from ...models.schema import Value
from ..answering import as_judgements
from ..folds import HeldOutCohort, Recording, make_cases
from ..runs import Run, describe_run
from .names import blind_order

_CASE = "case"
_PROBABILITY = "probability"
_FROM_FIELDS = "probability_from_fields"
_REASONING = "reasoning"


def export_cases(held_out: HeldOutCohort, path: Path) -> int:
    """Writes the cases with no outcome, hospital or score, and with empty columns for the answers."""
    if path.exists():
        raise InputError(f"{path} exists, and may hold answers. Delete it, or name another file.")
    names, positions = blind_order(held_out)
    cohort = held_out.cohort
    rows: list[dict[str, str | None]] = []
    for name, position in zip(names, positions.tolist(), strict=True):
        findings = cohort.schema.decode(cohort.rows[position]) | held_out.context_of(position)
        rows.append({_CASE: name, **{_header(key): _cell(value) for key, value in findings.items()}})
    table = pl.DataFrame(rows, schema=dict.fromkeys((key for row in rows for key in row), pl.String))
    not_learnt = set(cohort.schema.names) - set(cohort.schema.learnt.names)
    table = table.drop(cells.name for cells in table if cells.name in not_learnt and not cells.count())
    answers = [_FROM_FIELDS, _PROBABILITY, _REASONING] if held_out.patients.context else [_PROBABILITY, _REASONING]
    replace_private(path, csv_bytes(table.with_columns(pl.lit(None, pl.String).alias(name) for name in answers)))
    return len(rows)


def import_answers(held_out: HeldOutCohort, path: Path, answerer: str) -> Run:
    """A case with no answer in the file is a failure. An answer that cannot be read is an error."""
    table = read_table(path)
    names, positions = blind_order(held_out)
    rows = np.full(len(names), -1)
    rows[_case_numbers(table, names)] = np.arange(len(table))
    said = Said.read(table, table.find(_PROBABILITY)).take(rows)
    judgements = as_judgements(Recording(*said, model=answerer))
    if all(judgement.error for judgement in judgements):
        raise InputError(f"{path} holds no answer. Fill its probability column, from 0 to 1.")
    manifest = describe_run(held_out, "imported", models={answerer: None})
    return Run(manifest, make_cases(held_out, positions), judgements)


def _case_numbers(table: Table, names: Sequence[str]) -> list[int]:
    case_of = {name: case for case, name in enumerate(names)}
    cases: dict[str, int] = {}
    for row, label in enumerate(table.cells[table.find(_CASE)].fill_null("").str.to_lowercase()):
        if label not in case_of:
            raise InputError(
                f"{table.name}, {table.place(row)}: {label!r} is not one of the cases {names[0]} to {names[-1]}. "
                "Give the options that the export had, such as `subset=` and `limit=`."
            )
        if label in cases:
            raise InputError(f"{table.name}, {table.place(row)}: {label} is answered twice. Keep one answer.")
        cases[label] = case_of[label]
    return list(cases.values())


def _header(finding: str) -> str:
    return f"{finding}_given" if finding.lower() in (_CASE, _PROBABILITY, _FROM_FIELDS, _REASONING) else finding


def _cell(value: Value | None) -> str | None:
    if value is None:
        return None
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return str(value).lower() if isinstance(value, bool) else str(value)
