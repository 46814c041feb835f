"""Which of a table's rows are patients. Every row is either one of them or left out with its reason."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ...arrays import Bools, Floats, Ints
from ...errors import InputError
from ...schema import Schema
from ...wording import in_rows, name_lines
from ..audit import FEWEST_IN_A_LEVEL, Finding, Outcomes, Survey, distinct_rows
from ..tables import Table, as_sql, encode_rows, interpret
from .infer import OTHER

_MOST_IMPOSSIBLE = 0.2
"""If a larger share of a column is past its field's limits, that is another unit and not some slips."""

LeftOutKind = Literal["where", "no_outcome", "repeat", "required"]


@dataclass(frozen=True, eq=False)
class LeftOut:
    """One step in the flow of patients."""

    kind: LeftOutKind
    reason: str
    """Completes "left out, because ...", with no expression and no cell in it."""
    lines: Ints
    counted_in: str
    """What `lines` counts: lines of a file, or rows of a sheet or frame."""
    condition: str = ""
    """The expression of a `where`."""

    @property
    def count(self) -> int:
        return len(self.lines)

    def __str__(self) -> str:
        if self.kind == "where":
            return f"The condition ({self.condition}) leaves out {in_rows(self.count)}."
        lines = name_lines(self.lines.tolist(), self.counted_in)
        return f"{in_rows(self.count)} {'is' if self.count == 1 else 'are'} left out, because {self.reason}: {lines}."


class Flow:
    """The rows that are still in, as positions in the table, and those that have gone."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.rows: Ints = np.arange(len(table))
        self.left_out = [
            LeftOut("where", "they do not meet a condition", condition.lines, table.counted_in, condition.text)
            for condition in table.conditions
        ]

    def leave_out(self, kind: LeftOutKind, reason: str, is_out: Bools) -> None:
        """`is_out` is for each of the table's rows."""
        is_out = is_out[self.rows]
        if is_out.any():
            self.left_out.append(LeftOut(kind, reason, self._table.lines[self.rows[is_out]], self._table.counted_in))
            self.rows = self.rows[~is_out]
        if not len(self.rows):
            raise InputError(f"No patient is left. {self.left_out[-1]}")


def choose_rows(table: Table, survey: Survey, outcomes: Outcomes, *, drop_repeats: bool, is_sorted: bool) -> Flow:
    """The rows that have an outcome. The options are for known people: sorted, they always fall in the same folds."""
    flow = Flow(table)
    fault = "missing, or neither yes nor no" if outcomes.unclear else "missing"
    flow.leave_out("no_outcome", f"the outcome {outcomes.header!r} is {fault}", np.isnan(outcomes.values))
    people = table.known.people
    if people is not None and drop_repeats:
        described = [column.codes for header, column in survey.columns.items() if header not in survey.identifiers]
        firsts = distinct_rows([people, np.nan_to_num(outcomes.values, nan=-1).astype(int), *described])
        flow.leave_out("repeat", "each repeats a known patient", ~np.isin(np.arange(len(table)), firsts))
        if is_sorted and table.known.is_whole:
            flow.rows = flow.rows[people[flow.rows].argsort(kind="stable")]
    return flow


def people_of(table: Table, found: Ints | None, rows: Ints) -> Ints | None:
    """A number for each of these rows' people, if some have several. `found` is for all the table's rows."""
    if found is not None:
        return found[rows]
    known = table.known.people
    return known[rows] if known is not None and len(np.unique(known[rows])) < len(rows) else None


def sites_of(table: Table, header: str | None, rows: Ints) -> NDArray[np.str_] | None:
    if header is not None:
        cells = table.cells[header].gather(rows).fill_null("not given").to_numpy().astype(str)
        _, positions, counts = np.unique(cells, return_inverse=True, return_counts=True)
        return np.where(counts[positions] < FEWEST_IN_A_LEVEL, OTHER, cells)
    recorded, records = table.known.records_of(rows)
    return records.sites if records and len(recorded) == len(rows) else None


def read_fields(
    table: Table, schema: Schema, survey: Survey, target: str | None, rows: Ints
) -> tuple[Floats, dict[str, str], list[Finding]]:
    """Every row as numbers, the header of each field, and what was done. Only a cell in `rows` can be an error.

    A few numbers past a field's limits are unknown, as is a gap in a required field. Any other bad cell is an error.
    """
    interpretation = interpret(table, schema, target)
    encoded = encode_rows(table, interpretation)
    findings = [Finding("reading", note) for note in [*interpretation.notes, *encoded.notes]]
    for refusals in encoded.refusals:
        header = refusals.header
        column = survey.columns[header]
        is_gap = column.is_gap[refusals.rows] & ~np.isin(refusals.rows, column.strays)
        counted = np.flatnonzero(np.isin(refusals.rows, rows) & ~is_gap)
        are_slips = len(counted) <= max(1, _MOST_IMPOSSIBLE * column.cells.count())
        fatal = counted[~(refusals.out_of_limits[counted] & are_slips)]
        if len(fatal):
            place = f"{table.name}, {table.place(int(refusals.rows[fatal[0]]))}, column {header!r}"
            more = f" The column has {len(fatal) - 1:,} more such cells." if len(fatal) > 1 else ""
            if (sign := column.cells[int(refusals.rows[fatal[0]])] or " ")[0] in "<>≤≥":
                without = f"""{refusals.field}=REPLACE({as_sql(header)}, '{sign[0]}', '')"""
                more += f' To take each limit as the value, give `map="{without}"`.'
            raise InputError(f"{place}: {refusals.messages[int(fatal[0])]}{more}")
        if len(counted):
            text = f"{header!r} is read as unknown in {in_rows(len(counted))}, where it is not "
            findings.append(Finding("repair", f"{text}{schema.field(refusals.field).allowed}.", (header,)))
    return encoded.rows, interpretation.columns, findings
