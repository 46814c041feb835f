"""A language model's recorded probabilities, joined to a table's patients by an id or taken from its columns."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from ..arrays import Floats, Ints
from ..cells import listed, numbers, unknown_as_null
from ..errors import InputError
from ..schema import spelling_key
from ..wording import in_rows, name_lines
from .tables import Table, TableSource, read_table

_PROBABILITY = ("probability", "llm_probability", "llm")
_FROM_FIELDS = ("probability_from_fields", "llm_probability_from_fields", "llm_from_fields")
_REASONING = ("reasoning",)


class Said(NamedTuple):
    """What was said of each row of a table. NaN is no judgement."""

    probabilities: Floats
    from_fields: Floats | None
    """The same judgements without the findings that have no field, if the source has them."""
    reasoning: list[str | None] | None

    @classmethod
    def read(cls, table: Table, header: str) -> "Said":
        """From the column of probabilities, and any columns that go with it."""
        from_fields = _find(table, _FROM_FIELDS)
        reasoning = _find(table, _REASONING)
        return cls(
            read_probabilities(table, header),
            None if from_fields is None else read_probabilities(table, from_fields),
            None if reasoning is None else table.cells[reasoning].to_list(),
        )

    def take(self, rows: Ints) -> "Said":
        """Those of these rows, and none where a row is -1."""
        return Said(
            np.append(self.probabilities, np.nan)[rows],
            None if self.from_fields is None else np.append(self.from_fields, np.nan)[rows],
            None if self.reasoning is None else [self.reasoning[row] if row >= 0 else None for row in rows.tolist()],
        )


class Judgements:
    """Gives the judgements of a table, or of each block of one in turn, and counts the rows that have no partner.

    `source` is a file or a frame to join by the column `id`, or the name of one of the table's own columns.
    """

    def __init__(self, source: TableSource, id: str | None) -> None:
        self._column = None
        self._file = None
        if isinstance(source, str | PathLike) and not Path(source).exists():
            self._column = self.name = str(source)
        elif id is None:
            raise InputError("`judgements=` is joined to the patients by a column that both have. Name it with `id=`.")
        else:
            self._file = _JudgementFile(read_table(with_index(source, id)), id)
            self.name = Path(source).stem if isinstance(source, str | PathLike) else "recorded judgements"
        self._id = id
        self._unjudged: list[int] = []
        self._counted_in = "line"

    def headers(self, table: Table) -> list[str]:
        """The table's own columns that hold the ids or the judgements, and so are no findings."""
        headers = [] if self._id is None else [find_id(table, self._id)]
        if self._file is None:
            headers += [self._find_column(table), *filter(None, [_find(table, _FROM_FIELDS), _find(table, _REASONING)])]
        return headers

    def of(self, table: Table) -> Said:
        said = self._file.join(table) if self._file else Said.read(table, self._find_column(table))
        self._unjudged += table.lines[np.isnan(said.probabilities)].tolist()
        self._counted_in = table.counted_in
        return said

    def notes(self) -> list[str]:
        """The rows of each side that did not join. They are named by their lines, since an id may not be shown."""
        notes: list[str] = []
        if self._unjudged:
            lines = name_lines(self._unjudged, self._counted_in)
            notes.append(f"There is no judgement for {in_rows(len(self._unjudged))} of the table: {lines}.")
        if self._file and not self._file.is_used.all():
            table = self._file.table
            unused = table.lines[~self._file.is_used].tolist()
            lines = name_lines(unused, table.counted_in)
            notes.append(f"No patient has the id in {in_rows(len(unused))} of {Path(table.name).name}: {lines}.")
        return notes

    def _find_column(self, table: Table) -> str:
        try:
            return table.find(str(self._column))
        except InputError:
            raise InputError(
                f"`judgements=` takes a file or a column, and {self._column!r} is neither. The table's columns are "
                f"{listed(table.cells.columns)}."
            ) from None


class _JudgementFile:
    def __init__(self, table: Table, id: str) -> None:
        self.table = table
        self.is_used = np.zeros(len(table), bool)
        self._id = id
        id_header = find_id(table, id)
        self._said = Said.read(table, _probability_header(table, id_header))
        self._keys = _keys(table.cells[id_header])
        answers = [self._said.probabilities, self._said.from_fields]
        _refuse_repeats(
            table,
            self._keys,
            pl.DataFrame([values for values in answers if values is not None], orient="col"),
            "Keep one judgement for each patient.",
        )
        rows = pl.DataFrame({"key": self._keys}).with_row_index("row")
        self._rows = rows.drop_nulls().unique("key", keep="first")

    def join(self, table: Table) -> Said:
        keys = _keys(table.cells[find_id(table, self._id)])
        _refuse_repeats(table, keys, table.cells, "Give `id=` a column that differs for each row, or keep one row.")
        rows = keys.replace_strict(self._rows["key"], self._rows["row"], default=-1, return_dtype=pl.Int64)
        self.is_used |= self._keys.is_in(keys.implode()).fill_null(False).to_numpy()
        return self._said.take(rows.to_numpy())


def read_probabilities(table: Table, header: str) -> Floats:
    """A column of cells such as 0.7 or 70%, with NaN for a blank. Any other cell is refused, with its line."""
    cells = unknown_as_null(table.cells[header])
    is_percentage = cells.str.ends_with("%").fill_null(False).to_numpy()
    digits = cells.str.normalize("NFKC").str.strip_suffix("%").str.strip_chars().str.replace(",", ".", literal=True)
    probabilities = numbers(digits) / np.where(is_percentage, 100, 1)
    is_bad = cells.is_not_null().to_numpy() & ~((probabilities >= 0) & (probabilities <= 1))
    if is_bad.any():
        row = int(is_bad.argmax())
        raise InputError(
            f"{table.name}, {table.place(row)}: {header!r} must be a probability such as 0.7 or 70%, not "
            f"{cells[row]!r}. If the column holds percentages, divide it by 100 or add the % signs."
        )
    return probabilities


def find_id(table: Table, id: str) -> str:
    try:
        return table.find(id)
    except InputError:
        raise InputError(
            f"{table.name} has no column {id!r} for `id=`. Its columns are {listed(table.cells.columns)}."
        ) from None


def with_index(source: TableSource, id: str | None) -> TableSource:
    """A pandas frame or series whose index is the id, with that as a column. Anything else stays as it is."""
    index_names = getattr(getattr(source, "index", None), "names", ())
    if id is None or id not in index_names or id in getattr(source, "columns", ()):
        return source
    return getattr(source, "reset_index")()  # noqa: B009, as pandas may not be installed


def _find(table: Table, names: tuple[str, ...]) -> str | None:
    """The first of these that is a header, in any spelling."""
    headers = {spelling_key(header): header for header in table.cells.columns}
    return next((headers[key] for key in map(spelling_key, names) if key in headers), None)


def _probability_header(table: Table, id_header: str) -> str:
    if header := _find(table, _PROBABILITY):
        return header
    known = (id_header, _find(table, _FROM_FIELDS), _find(table, _REASONING))
    others = [header for header in table.cells.columns if header not in known]
    if len(others) != 1:
        raise InputError(
            f"{table.name} needs a column headed 'probability'. Its columns are {listed(table.cells.columns)}."
        )
    return others[0]


def _keys(ids: pl.Series) -> pl.Series:
    """The same for each way that programs write one id: A1 and a1, or 007, 7 and 7.0, with or without spaces."""
    return ids.str.to_lowercase().str.replace_all(r"\s", "").str.replace(r"^0*(\d+)(\.0+)?$", "${1}")


def _refuse_repeats(table: Table, keys: pl.Series, rows: pl.DataFrame, fix: str) -> None:
    """An id may stand in several rows only if those are alike."""
    if keys.drop_nulls().is_unique().all():
        return
    is_new_row = pl.DataFrame({"key": keys, "row": rows.hash_rows()}).select(pl.struct(pl.all()).is_first_distinct())
    differing = (is_new_row.to_series() & ~keys.is_first_distinct() & keys.is_not_null()).arg_true()
    if len(differing):
        first = (keys == keys[differing[0]]).arg_true()[0]
        raise InputError(
            f"{table.name}: {table.place(first)} and {table.place(differing[0])} have the same id, but differ. {fix}"
        )
