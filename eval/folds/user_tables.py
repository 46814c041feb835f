"""The user's table: its patients, their ids and judgements, the context that a language model sees, and baselines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from ...models.arrays import Floats, Ints
from ...models.cells import field_columns, unknown_as_null
from ...models.data import (
    Intake,
    Table,
    TableSource,
    find_leak,
    outcome_header,
    shareable_context,
    take_in,
)
from ...models.data.judgements import Judgements, find_id, read_probabilities
from ...models.errors import InputError
from ...models.prior import Prior
from ...models.schema import Field, Schema
from .embedded import Recording
from .held_out import Exclusion, TablePatients
from .selection import Selection

MAX_CONTEXT_CHARACTERS = 15_000
"""For one patient. With the fields, it stays within what the server takes as a note."""
_COMMONEST_WORDS = 300
_EXCLUDED_FOR = {
    "where": "did not meet the study's conditions",
    "no_outcome": "had no recorded outcome",
    "repeat": "repeated another record",
    "required": "lacked a required finding",
}


class UserTable:
    """Read once, and audited and repaired as `heartfuse train` would. With no schema, its columns are the fields."""

    def __init__(
        self,
        source: TableSource,
        selection: Selection,
        schema: Schema | None,
        *,
        purpose: Literal["train", "test"],
        prior: Prior | None = None,
    ) -> None:
        self._selection = selection
        self._whole = whole = selection.read(source, schema)
        self.name = whole.name
        self._context = whole.find_all(selection.context)
        self._id = None if selection.id is None else find_id(whole, selection.id)
        self._judgements = None if selection.judgements is None else Judgements(selection.judgements, selection.id)
        self._no_findings = dict.fromkeys(self._judgements.headers(whole) if self._judgements else (), "judgements")
        if self._id is not None:
            self._no_findings[self._id] = "id"
        self._free_text = [] if schema is None else _free_text(whole, self._context, schema)
        set_aside = [*self._no_findings, *self._context, *selection.baseline] if schema is None else []
        self.intake: Intake = take_in(
            replace(whole, cells=whole.cells.drop(self._free_text)),
            schema,
            target=selection.target,
            positive=selection.positive,
            group=selection.group,
            site=selection.site,
            trust=selection.trust,
            include=selection.include,
            prior=prior,
            exclude=[*selection.exclude, *set_aside],
            purpose=purpose,
        )
        self.cohort = self.intake.own_cohort if schema is None else self.intake.cohort
        self._check_no_findings()

    def patients(self) -> TablePatients:
        self._check_context()
        shared, withheld = self._whole.cells.select(), []
        if self._context:
            shared, withheld = shareable_context(self._whole, self._context, self._selection.trust)
        caveats = [*self.intake.cohort_findings, *withheld]
        others = [each for each in self.intake.findings if each not in caveats and each.kind != "left_out"]
        reading_notes = [each.text for each in others if self._id not in each.columns]  # they may quote a cell
        reading_notes += [
            str(step) for step in self.intake.left_out if not self._selection.names_the_id(step.condition)
        ]
        reading_notes += [
            f"{header!r} goes to the language model alone: its cells are not that field's values."
            for header in self._free_text
        ]
        counts = Counter[str]()
        for step in self.intake.left_out:
            counts[_EXCLUDED_FOR[step.kind]] += step.count
        return TablePatients(
            self.cohort,
            self._whole.positions_before_conditions()[self.intake.rows],
            [Exclusion(reason=reason, count=count) for reason, count in counts.items() if count],
            id_header=self._id,
            ids=None if self._id is None else self._column(self._id).fill_null("").to_numpy().astype(str),
            context=self._as_context(shared),
            baselines=dict(map(self._baseline, self._whole.find_all(self._selection.baseline))),
            notes=[finding.text for finding in caveats],
            reading_notes=reading_notes,
        )

    def other_findings(self) -> list[dict[str, str]]:
        """Each patient's cells in the columns that the model has no field for. It is for a public table alone."""
        headers = [header for header in self.intake.unused_columns if header not in self._no_findings]
        return self._as_context(self._whole.cells.select(headers))

    def recording(self) -> Recording | None:
        """The user's own judgements of these patients, if they named any."""
        if self._judgements is None:
            return None
        said = self._judgements.of(self._whole).take(self.intake.rows)
        if np.isnan(said.probabilities).all():
            raise InputError(
                f"`judgements=` has no probability for any patient in {self.name}. Check that it holds some, and that "
                "`id=` names a column with the same ids in both."
            )
        return Recording(*said, reading_notes=self._judgements.notes(), model=self._judgements.name, source="file")

    def _as_context(self, columns: pl.DataFrame) -> list[dict[str, str]]:
        if not columns.width:
            return []
        table = columns[self.intake.rows]
        context = [
            {name: cell for name, cell in row.items() if cell is not None} for row in table.iter_rows(named=True)
        ]
        sizes = [len(str(cells)) for cells in context]
        if max(sizes) > MAX_CONTEXT_CHARACTERS:
            raise InputError(
                f"{self._place(int(np.argmax(sizes)))} has {max(sizes):,} characters of context, and the limit is "
                f"{MAX_CONTEXT_CHARACTERS:,}. Shorten it, or choose fewer columns."
            )
        return context

    def _check_no_findings(self) -> None:
        """An id or a judgement must reach neither the model, nor a prompt, nor the report's list of hospitals."""
        uses = dict.fromkeys(self.intake.columns.values(), "a field of the model")
        uses |= dict.fromkeys(self._context, "shown to the language model")
        uses[self.intake.outcome_column] = "the outcome"
        if self._selection.site is not None:
            uses[self._whole.find(self._selection.site)] = "the hospital"
        for header, option in self._no_findings.items():
            if header in uses:
                raise InputError(f"{header!r} is {uses[header]}, so it cannot also be used for `{option}=`.")

    def _check_context(self) -> None:
        """Refuses a column that is the outcome, gives it away, or feeds the ensemble."""
        schema = self.cohort.schema
        learnt = {self.intake.columns.get(name) for name in schema.learnt.names}
        fix = f"Leave it out of `{'notes' if self._selection.notes else 'context'}=`"
        for header in self._context:
            if header == self.intake.outcome_column or outcome_header([header], schema):
                raise InputError(f"{header!r} names the outcome, which a model must not see. {fix}.")
            if header in learnt:
                raise InputError(f"{header!r} is a field, which the model sees anyway. {fix}.")
            if leak := _leak(self._column(header), self.cohort.outcomes):
                raise InputError(f"{leak} {fix}, or take that out of it.")

    def _baseline(self, header: str) -> tuple[str, Floats]:
        """A column's header, and each patient's probability in it."""
        if header == self.intake.outcome_column:
            raise InputError(f"{header!r} is the outcome. Give `baseline=` a column of predicted probabilities.")
        probabilities = read_probabilities(self._whole.take(self.intake.rows), header)
        is_blank = np.isnan(probabilities)
        if is_blank.any():
            raise InputError(
                f"{self._place(int(is_blank.argmax()))}: the baseline {header!r} is blank, in {is_blank.sum():,} rows "
                "in all. A paired test needs it for everyone: fill it in, or leave those rows out with `where=`."
            )
        return header, probabilities

    def _column(self, header: str) -> pl.Series:
        return self._whole.cells[header].gather(self.intake.rows)

    def _place(self, row: int) -> str:
        return f"{self.name}, {self.intake.table.place(row)}"


def _free_text(table: Table, context: Sequence[str], schema: Schema) -> list[str]:
    """The context columns that are named like a guideline's field but hold other words, such as "20 a day"."""
    return [
        header
        for name, header in field_columns(context, schema, strict=False).items()
        if name not in schema.learnt.names and not _can_read(schema.field(name), table, header)
    ]


def _can_read(field: Field, table: Table, header: str) -> bool:
    if table.coding:
        return True  # the user has said what the codes mean
    try:
        for cell in unknown_as_null(table.cells[header]).unique():
            field.encode(cell)
    except InputError:
        return False
    return True


def _leak(cells: pl.Series, outcomes: Ints) -> str | None:
    if leak := find_leak(cells, outcomes):
        return leak
    # No two notes are alike, so in free text it is a word or a pair of words that tells.
    words = cells.fill_null("").str.to_lowercase().str.extract_all(r"\w+")
    if not (words.list.len() > 1).any():
        return None
    pairs = words.list.eval(pl.element() + " " + pl.element().shift(-1)).list.drop_nulls()
    terms = words.list.concat(pairs).list.unique()
    counts = terms.explode(empty_as_null=False).alias("term").value_counts().sort("count", "term", descending=True)
    for term in counts["term"].head(_COMMONEST_WORDS):
        if find_leak(terms.list.contains(term).cast(pl.String).alias("term"), outcomes):
            return f"{cells.name!r} is refused, because {term!r} in it gives the outcome away."
    return None
