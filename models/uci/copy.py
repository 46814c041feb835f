"""A table that is a copy of the UCI patients: what it did to them, and how to undo what is not the user's doing."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from ..arrays import Bools, Floats, Ints
from ..cells import CellEncoder, coding_choices, listed
from ..schema import Field
from ..wording import in_rows
from . import fills
from .codes import EncodedCells
from .embedded import uci_schema
from .matching import differs, recorded_rows

_MOST_STRANGERS = 0.05
_FEWEST_TO_SHOW_A_CODING = 3
"""In fewer patients, a word that differs from the record may be the user's edit."""
_YES_OR_NO = CellEncoder(Field(name="outcome", kind="boolean"))


@dataclass(frozen=True, eq=False)
class Copy:
    columns: dict[str, str]
    """The header of each field."""
    codes: dict[str, EncodedCells]
    """What each cell of the coded fields means."""
    patients: Ints
    """Each row's position in `uci_cohort()`, or -1."""
    rows: Floats
    """The table's values in UCI's fields, decoded but not checked."""
    keeps_fills: Bools
    """The fields whose filled gaps the user wants as they stand."""
    outcome_column: str | None = None
    """The column that holds UCI's outcome, whichever way round."""
    outcome_cells: dict[str, bool] = field(default_factory=dict[str, bool])
    """Whether each of its cells means disease."""

    @cached_property
    def recorded(self) -> Floats:
        return recorded_rows(self.patients)

    @cached_property
    def strangers(self) -> Ints:
        """The rows of other patients. A row with no value in a coded field is nobody, such as a row of totals."""
        coded = self.rows[:, np.isin(uci_schema().names, list(self.codes or self.columns))]
        return np.flatnonzero((self.patients < 0) & ~np.isnan(coded).all(axis=1))

    @cached_property
    def gaps(self) -> Bools:
        """The cells for which UCI has no value."""
        return np.isnan(self.recorded) & (self.patients >= 0)[:, None]

    @cached_property
    def filled(self) -> Bools:
        return self.gaps & ~np.isnan(self.rows)

    @cached_property
    def made_up(self) -> Bools:
        """The filled cells that are the public copies' own, and are undone. Any other may be the user's."""
        published = fills.is_published(self.rows, self.patients, self.filled)
        is_users = fills.is_filled_otherwise(self.filled & ~published, self.filled, self.patients)
        return published & ~is_users & ~self.keeps_fills

    @property
    def blanked(self) -> int:
        return int(self.made_up.sum())

    @cached_property
    def filled_from_outcome(self) -> dict[str, str]:
        """Each such field, with what the healthy and the diseased were given."""
        return fills.filled_from_outcome(self.rows, self.patients, self.filled)

    @property
    def leaking_columns(self) -> list[str]:
        """The headers whose filled gaps give the outcome away even after the repair."""
        leaks = fills.filled_from_outcome(self.rows, self.patients, self.filled & ~self.made_up)
        return [self.columns[name] for name in leaks]

    @cached_property
    def lost_points(self) -> Bools:
        """The cells that hold UCI's digits without their point, 23 for 2.3, in a field where most fractions do."""
        is_lost = differs(self.rows, self.recorded) & ~differs(self.rows, 10 * self.recorded)
        fractions = (self.recorded % 1 > 0).sum(axis=0)
        return is_lost & (fractions > 0) & (2 * is_lost.sum(axis=0) > fractions)

    @cached_property
    def edited(self) -> Bools:
        return differs(self.rows, self.recorded) & ~self.lost_points

    @cached_property
    def meanings(self) -> dict[str, dict[str, str]]:
        """By field, the cells that do not mean what they say, each with what it does mean."""
        found: dict[str, dict[str, str]] = {}
        for name, codes in self.codes.items():
            plain = CellEncoder(uci_schema().field(name))
            for cell, code in sorted(codes.items()):
                if not math.isnan(code) and code != plain.encode_or_nan(cell):
                    found.setdefault(name, {})[cell] = str(plain.field.decode(code)).lower()
        return found

    @property
    def is_whole(self) -> bool:
        """Whether hardly a row is another patient's."""
        return len(self.strangers) <= _MOST_STRANGERS * len(self.patients)

    @property
    def outcome_inverted(self) -> bool:
        """Whether the outcome says no for the diseased. Its 1 alone says nothing: beside a 2, it may mean absent."""
        return any(is_ill and _YES_OR_NO.encode_or_nan(cell) == 0 for cell, is_ill in self.outcome_cells.items())

    @property
    def mangled_columns(self) -> list[str]:
        is_numeric = [field.is_numeric for field in uci_schema().fields]
        is_mangled = self.lost_points.any(axis=0) | (is_numeric & (self.edited.mean(axis=0) > 0.5))
        return [self.columns[uci_schema().names[at]] for at in np.flatnonzero(is_mangled)]

    def repaired(self, cells: pl.DataFrame, *, keeps_codes: bool) -> pl.DataFrame:
        """The table in plain words, with the public copies' faults undone."""
        repaired: list[pl.Series] = []
        for name, header in self.columns.items():
            at = uci_schema().names.index(name)
            column = cells[header]
            if self.lost_points[:, at].any():
                column = self._with_points(column, at)
            if name in self.meanings and not keeps_codes:
                column = column.replace(self.meanings[name])
            is_gap_code = (column == "0") & pl.Series(self.gaps[:, at] & np.isnan(self.rows[:, at]))
            repaired.append(column.set(pl.Series(self.made_up[:, at]) | is_gap_code.fill_null(False), None))
        return cells.with_columns(repaired)

    def doubt(self, place: Callable[[int], str]) -> str | None:
        """The UCI patients' coding tells nothing of other patients, unless it is just what the words say."""
        if not self.meanings or (len(set(self.patients)) >= _FEWEST_TO_SHOW_A_CODING and not len(self.strangers)):
            return None
        cause = "The table has too few rows to show whether it is a copy of UCI patients or an edit of them"
        if len(self.strangers):
            stranger = place(self.strangers[len(self.strangers) // 2])
            cause = f"The table mixes UCI patients with others, such as the one on {stranger}"
        return f"{cause}, so it is ambiguous. In the UCI rows, {self._describe_meanings()}. {coding_choices()}"

    def notes(self, *, keeps_codes: bool) -> list[str]:
        """What to say of the table as a whole."""
        which = "Some of these are" if len(self.strangers) else "These are"
        notes = [
            f"{which} UCI patients that the embedded model was trained on, so its results for them are no test. "
            'They had been chosen for angiography, which is `setting="angiography"`.'
        ]
        if self.meanings:
            used = "The coding that you named is used all the same." if keeps_codes else "They are read that way."
            notes.append(f"Matching them shows what the cells mean: {self._describe_meanings()}. {used}")
        for text, cells in self._changes().items():
            if cells.any():
                notes.append(text.format("Some of " + ", ".join(np.array(uci_schema().names)[cells.any(axis=0)])))
        return notes

    def row_warnings(self) -> list[tuple[str, Bools]]:
        """What to say of single rows: each sentence, with the rows that it is true of."""
        warnings = [
            (text.format(name), is_so)
            for text, cells in self._changes().items()
            for name, is_so in zip(uci_schema().names, cells.T, strict=True)
        ]
        if len(self.strangers):
            warnings.append(("This is a UCI patient, whom the embedded model was trained on.", self.patients >= 0))
        return [(text, is_so) for text, is_so in warnings if is_so.any()]

    def findings(self, place: Callable[[int], str]) -> list[str]:
        """For an audit: all that the copy did to the patients."""
        count = len(np.unique(self.patients[self.patients >= 0]))
        findings = [f"It has {count} of the UCI patients, whom the embedded model was trained on."]
        if len(self.strangers):
            findings.append(
                f"It has other patients in {in_rows(len(self.strangers))}, first on {place(self.strangers[0])}."
            )
        if self.meanings:
            findings.append(f"Matching rows shows the coding: {self._describe_meanings()}.")
        if self.outcome_inverted:
            ill = listed(cell for cell, is_ill in self.outcome_cells.items() if is_ill)
            findings.append(f"The outcome is inverted: in {self.outcome_column!r}, {ill} means disease.")
        for name, header in self.columns.items():
            at = uci_schema().names.index(name)
            decode = uci_schema().field(name).decode
            if given := self.filled_from_outcome.get(name):
                findings.append(f"{header!r} was filled from the outcome where UCI has none: {given}.")
            elif filled := int(self.filled[:, at].sum()):
                findings.append(f"{header!r} is filled in {in_rows(filled)} where UCI has none; no leak shows there.")
            for change, cells in {"lost its decimal point": self.lost_points, "differs from UCI": self.edited}.items():
                if len(rows := np.flatnonzero(cells[:, at])):
                    example = f"{decode(self.recorded[rows[0], at])} became {decode(self.rows[rows[0], at])}"
                    findings.append(f"{header!r} {change} in {in_rows(len(rows))}: {example} on {place(rows[0])}.")
        return findings

    def _describe_meanings(self) -> str:
        pairs = {name: (f"{cell} = {word}" for cell, word in cells.items()) for name, cells in self.meanings.items()}
        return "; ".join(f"{name} {', '.join(cells)}" for name, cells in pairs.items())

    def _changes(self) -> dict[str, Bools]:
        kept = self.filled & ~self.made_up
        return {
            "{} was not recorded at UCI and was filled by this copy: it is scored as unknown.": self.made_up,
            "{} was not recorded at UCI and is filled in this table: it is scored as given.": kept,
            "{} differs from the UCI record: it is scored as given.": self.edited,
            "{} had lost its decimal point: it is restored from the UCI record.": self.lost_points,
        }

    def _with_points(self, column: pl.Series, at: int) -> pl.Series:
        """An edited 7 among such numbers could be 7 or 0.7, so it becomes text that its field refuses."""
        is_doubtful = (self.rows[:, at] % 1 == 0) & (self.rows[:, at] != 0) & (self.rows[:, at] != self.recorded[:, at])
        doubts = (column + " (decimal point lost?)").zip_with(pl.Series(is_doubtful), column)
        recorded = pl.Series(column.name, self.recorded[:, at]).cast(pl.String)
        return recorded.zip_with(pl.Series(self.lost_points[:, at]), doubts)
