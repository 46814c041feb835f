"""A column as the audit sees it: its different values, and which of them each row has."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ...arrays import Bools, Floats, Ints
from ...cells import CellEncoder, cell_key, distinct_cells, read_numbers, unknown_as_null
from ...schema import Field

MOST_CODES = 10
"""A column with no more different numbers than this holds codes or counts, and not a measurement."""
MAX_LEVELS = 40
FEWEST_IN_A_LEVEL = 5
"""A word that fewer people share may point to one of them, so it is never written or sent."""
_MOST_SPELLINGS_OF_YES_AND_NO = 10
_YES_OR_NO = CellEncoder(Field(name="answer", kind="boolean"))
_BOUND = r"^[<>≤≥]=? ?\d"
"""A result past the limit of a test, such as <5. However many there are, they make no measurement a category."""
_MOST_STRAYS = 0.2
"""The share of words that a column of numbers may hold. Each is then a fault of its row, and not a category."""
_MOST_SPELLINGS = 1000
_EXACT_IN_A_FLOAT = 1e15
_SEX = re.compile(r"(.*_)?(sex[eo]?|gender|geschlecht|(fe)?male|woman)(_.*)?")
_AGE = re.compile(r"((patient|pt|baseline)_)?(age|alter|edad)(_?(years?|yrs?|y|group|band|cat(egory)?)|_(at|in)_.*)?")


@dataclass(frozen=True, eq=False)
class Column:
    cells: pl.Series
    codes: Ints
    """Each row's position among the different values, which are in order. A gap comes after them all."""
    size: int
    """How many different values there are."""
    numbers: Floats | None
    """Those values, if the column is one of numbers."""
    strays: Ints
    """The rows that hold a word in a column of numbers. Their code is that of a gap."""
    unit: str = ""
    """The one that the cells state, as `5.2 mmol/L` does."""

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        sample = unknown_as_null(cells.gather_every(1 + len(cells) // _MOST_SPELLINGS)).drop_nulls()
        if len(sample) > _MOST_SPELLINGS / 2 and not sample.str.contains(r"\d").any():  # plainly a column of words
            return cls(cells, *_text_codes(unknown_as_null(cells)), None, np.empty(0, int))
        read = read_numbers(cells)
        values = read.values
        is_number = ~np.isnan(values)
        words = unknown_as_null(cells.filter(~is_number))
        strays = np.flatnonzero(~is_number)[words.is_not_null().to_numpy()]
        distinct = np.unique(values[is_number])
        bounds = words.str.contains(_BOUND).sum() if len(distinct) > MOST_CODES else 0
        has_few_words = len(strays) - bounds <= _MOST_STRAYS * (len(strays) + is_number.sum())
        if len(distinct) and has_few_words and np.abs(distinct).max() < _EXACT_IN_A_FLOAT:
            return cls(
                cells, distinct.searchsorted(values).astype(np.int32), len(distinct), distinct, strays, read.unit
            )
        return cls(cells, *_text_codes(unknown_as_null(cells)), None, np.empty(0, int))

    @property
    def header(self) -> str:
        return self.cells.name

    @cached_property
    def name(self) -> str:
        """The header as lower-case words with underscores between them."""
        plain = unicodedata.normalize("NFKD", self.header).encode("ascii", "ignore").decode()
        return re.sub(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z])", "_", plain).strip("_").lower()

    @cached_property
    def counts(self) -> Ints:
        """How many rows have each value."""
        return np.bincount(self.codes, minlength=self.size + 1)[:-1]

    @property
    def is_gap(self) -> Bools:
        return self.codes == self.size

    @property
    def is_measurement(self) -> bool:
        return self.numbers is not None and self.size > MOST_CODES

    @property
    def is_age(self) -> bool:
        return _AGE.fullmatch(self.name) is not None

    @property
    def is_sex(self) -> bool:
        return _SEX.fullmatch(self.name) is not None

    def cell(self, code: int) -> str:
        """A value as the table first spells it."""
        return self.cells[int((self.codes == code).argmax())]

    def without(self, unknown: list[float]) -> Self:
        """The column with these numbers as gaps."""
        if self.numbers is None or not unknown:
            return self
        is_kept = ~np.isin(self.numbers, unknown)
        size = int(is_kept.sum())
        recoded = np.append(np.where(is_kept, is_kept.cumsum() - 1, size), size).astype(np.int32)
        return replace(self, codes=recoded[self.codes], size=size, numbers=self.numbers[is_kept])


def is_yes_or_no(column: Column) -> bool:
    if column.size > _MOST_SPELLINGS_OF_YES_AND_NO:
        return False
    return {_YES_OR_NO.encode_or_nan(column.cell(code)) for code in range(column.size)} == {0, 1}


def distinct_rows(codes: Sequence[Ints]) -> Ints:
    """The first of each set of rows that are equal in these columns' codes."""
    return pl.DataFrame(list(codes)).hash_rows().arg_unique().to_numpy()


def _text_codes(cells: pl.Series) -> tuple[Ints, int]:
    """The codes of a column of words, in which `Yes` and `yes` are one value; and how many values there are."""
    if cells.head(2 * _MOST_SPELLINGS).n_unique() > _MOST_SPELLINGS:
        ranks = cells.str.to_lowercase().rank("dense").cast(pl.Int32) - 1
        size = int(ranks.drop_nulls().to_numpy().max()) + 1
        return ranks.fill_null(size).to_numpy(), size
    spellings, positions = distinct_cells(cells)
    keys = [cell if cell.isdecimal() else cell_key(cell) for cell in spellings if cell is not None]
    codes = {key: code for code, key in enumerate(sorted(set(keys)))}
    return np.array([*(codes[key] for key in keys), len(codes)], np.int32)[positions], len(codes)
