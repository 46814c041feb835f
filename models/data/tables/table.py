"""A table as it was read, with where each row stood."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from ...arrays import Bools, Ints
from ...cells import Coding, listed, with_plain_numbers
from ...errors import InputError
from ...schema import spelling_key
from .known import Known


@dataclass(frozen=True, eq=False)
class Condition:
    """What one `where` did to the rows that the conditions before it had kept."""

    text: str
    lines: Ints
    """The lines of the rows that it left out."""
    unknown: int
    """How many of those were left out only because a cell that it needs is unknown."""
    sources: tuple[str, ...] = ()
    """The columns that it used."""

    def joined(self, later: "Condition") -> "Condition":
        """With what it did to the next rows of a large table."""
        return replace(self, lines=np.concatenate([self.lines, later.lines]), unknown=self.unknown + later.unknown)

    def __str__(self) -> str:
        unknown = f", {self.unknown:,} of them because a value is unknown" if self.unknown else ""
        return f"Rows left out by the condition {self.text}: {len(self.lines):,}{unknown}."


@dataclass(frozen=True, eq=False)
class Table:
    """A whole table, or the next rows of a large one."""

    cells: pl.DataFrame
    """Every column as text: stripped, blanks null, numbers with decimal points. A mapped field is a column too."""
    lines: Ints
    """Each row's line in the file, or its row in the sheet or frame, counted from 1."""
    original: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The user's columns as they came."""
    name: str = "the table"
    counted_in: str = "line"
    """What `lines` counts, as the user would call it."""
    notes: tuple[str, ...] = ()
    """What the user should know about how the file was read."""
    coding: Coding | None = None
    """The coding that the user named."""
    mapping: dict[str, str] = field(default_factory=dict[str, str])
    """The expression behind each mapped column."""
    renamed: dict[str, str] = field(default_factory=dict[str, str])
    """The user's header for each mapped column that is only another one renamed."""
    sources: dict[str, tuple[str, ...]] = field(default_factory=dict[str, tuple[str, ...]])
    """For each computed column, the other columns that its expression used."""
    conditions: tuple[Condition, ...] = ()
    """What each `where` left out, in order."""
    labels: dict[str, str] = field(default_factory=dict[str, str])
    """By header, the variable label that an SPSS, Stata or SAS file gives the column."""
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict[str, dict[str, str]])
    """By header, such a file's codes, each with its label. The cells hold the labels, unless they are measurements."""
    has_semicolons: bool = False
    """Whether they separate its cells, as in countries where 1.234 is over a thousand."""
    share_read: float = 1
    """How much of the file has been read, up to the end of these rows; 0 if its size is not known."""
    encoding: str = "utf-8"
    """That of the file's text."""
    errors: dict[int, str] = field(default_factory=dict[int, str])
    """By line, why a row cannot be used: it has more cells than the header, or an expression cannot read one."""
    too_short: list[int] = field(default_factory=list[int])
    """The lines of the rows that have fewer cells than the header. Their last cells are blank."""

    known: Known = field(default_factory=Known)
    """It holds for these very rows, so `take` drops it."""
    warnings: tuple[tuple[str, Bools], ...] = ()
    """What to say of single rows: each sentence, with the rows that it is true of."""
    doubt: str | None = None
    """Why the table must not be read as fields until the user settles it."""

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def computed(self) -> list[str]:
        """The mapped columns that are more than another one renamed."""
        return [name for name in self.mapping if name not in self.renamed]

    @property
    def mapped_from(self) -> set[str]:
        """The columns that any other was computed from."""
        return set[str]().union(*self.sources.values())

    def positions_before_conditions(self) -> Ints:
        """Each row's position among all the rows that were read, from 0."""
        every_line = np.sort(np.concatenate([self.lines, *(condition.lines for condition in self.conditions)]))
        return every_line.searchsorted(self.lines)

    def place(self, row: int) -> str:
        """Where the user finds a row, such as "line 7"."""
        return f"{self.counted_in} {self.lines[row]}"

    def find(self, name: str) -> str:
        """The header that is `name` in any letter case, or else the only one that adds a hint in brackets to it."""
        if name in self.cells:
            return name
        for header in self.cells.columns:
            if spelling_key(header) == spelling_key(name):
                return header
        hinted = [
            each for each in self.cells.columns if spelling_key(re.split(r"[(\[]", each)[0]) == spelling_key(name)
        ]
        if len(hinted) == 1:
            return hinted[0]
        raise InputError(f"There is no column {name!r}. The columns are {listed(self.cells.columns)}.")

    def find_all(self, names: Iterable[str]) -> list[str]:
        """The headers with these names. A name that is no header itself may list several, with commas."""
        keys = set(map(spelling_key, self.cells.columns))
        parts = (part for name in names for part in ([name] if spelling_key(name) in keys else name.split(",")))
        return list(dict.fromkeys(self.find(part.strip()) for part in parts))

    def take(self, rows: Ints) -> Self:
        """The table with only the rows at these positions."""
        original = self.original[rows] if self.original.width else self.original
        lines = self.lines[rows]
        errors = {line: self.errors[line] for line in lines.tolist() if line in self.errors} if self.errors else {}
        return replace(
            self, cells=self.cells[rows], lines=lines, original=original, errors=errors, known=Known(), warnings=()
        )


def tidied(original: pl.DataFrame, separator: str = ",") -> pl.DataFrame:
    """Columns of text as a Table's `cells` holds them."""
    stripped = original.select(pl.all().str.strip_chars().replace("", None))
    return with_plain_numbers(stripped, separator)
