"""The user's table: its patients, the context that only a language model sees, and the baselines."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ...models.arrays import Floats, Ints
from ...models.cells import field_columns, numbers, unknown_as_null
from ...models.data import Intake, Table, TableSource, find_leak, outcome_header, read_table, take_in
from ...models.errors import InputError
from ...models.schema import Field, Schema
from .folds import Selection

MAX_CONTEXT_CHARACTERS = 15_000
"""For one patient. With the fields, it stays within what the server takes as a note."""
_COMMONEST_WORDS = 300


class UserTable:
    """Read once, and audited and repaired as `heartfuse train` would."""

    def __init__(self, source: TableSource, selection: Selection, schema: Schema, *, is_trained_on: bool) -> None:
        self._schema = schema
        self._whole = read_table(
            source, sheet=selection.sheet, map=selection.map, coding=selection.coding, schema=schema
        )
        free_text = self._free_text(selection.context)
        self.name = self._whole.name
        self.intake: Intake = take_in(
            replace(self._whole, cells=self._whole.cells.drop(free_text)),
            schema,
            target=selection.target,
            positive=selection.positive,
            group=selection.group,
            site=selection.site,
            trust=selection.trust,
            purpose="train" if is_trained_on else "test",
        )
        self.notes = [
            *self.intake.notes,
            *(
                f"{header!r} goes to the language model alone: its cells are not that field's values."
                for header in free_text
            ),
        ]

    def context(self, names: Sequence[str]) -> list[dict[str, str]]:
        """Each patient's cells in these columns."""
        if not names:
            return []
        table = pl.DataFrame([self._column(header) for header in dict.fromkeys(map(self._whole.find, names))])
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

    def check_context(self, names: Sequence[str]) -> None:
        """Refuses a column that is the outcome, gives it away, or feeds the ensemble."""
        learnt = {self.intake.columns.get(name) for name in self._schema.learnt.names}
        for header in map(self._whole.find, names):
            if header == self.intake.outcome_column or outcome_header([header], self._schema):
                raise InputError(
                    f"{header!r} names the outcome, which a model must not see. Leave it out of `context=`."
                )
            if header in learnt:
                raise InputError(f"{header!r} is a field, which the model sees anyway. Leave it out of `context=`.")
            if leak := _leak(self._column(header), self.intake.cohort.outcomes):
                raise InputError(f"{leak} Leave it out of `context=`, or take that out of it.")

    def baseline(self, name: str) -> tuple[str, Floats]:
        """A column's header, and each patient's probability in it."""
        header = self._whole.find(name)
        if header == self.intake.outcome_column:
            raise InputError(f"{header!r} is the outcome. Give `baseline=` a column of predicted probabilities.")
        cells = unknown_as_null(self._column(header))
        if cells.null_count():
            raise InputError(
                f"{self._place(cells.is_null().arg_true()[0])}: the baseline {header!r} is blank, in "
                f"{cells.null_count():,} rows in all. A paired test needs it for everyone: fill it in, or take those "
                "rows out."
            )
        is_percentage = cells.str.ends_with("%").to_numpy()
        digits = cells.str.strip_suffix("%").str.strip_chars().str.replace(",", ".", literal=True)
        probabilities = np.asarray(numbers(digits), float) / np.where(is_percentage, 100, 1)
        is_valid = (probabilities >= 0) & (probabilities <= 1)
        if not is_valid.all():
            row = int(is_valid.argmin())
            raise InputError(
                f"{self._place(row)}: the baseline {header!r} must be a probability such as 0.7 or 70%, not "
                f"{cells[row]!r}. If the column holds percentages, divide it by 100 with `map=`."
            )
        return header, probabilities

    def _column(self, header: str) -> pl.Series:
        return self._whole.cells[header].gather(self.intake.rows)

    def _place(self, row: int) -> str:
        return f"{self.name}, {self.intake.table.place(row)}"

    def _free_text(self, context: Sequence[str]) -> list[str]:
        """The context columns that are named like a guideline's field but hold other words, such as "20 a day"."""
        columns = field_columns([self._whole.find(name) for name in context], self._schema, strict=False)
        return [
            header
            for name, header in columns.items()
            if name not in self._schema.learnt.names and not _can_read(self._schema.field(name), self._whole, header)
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
