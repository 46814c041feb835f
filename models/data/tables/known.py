"""What is known of a table's rows beyond what their cells say. For most tables, that is nothing."""

from dataclasses import dataclass, field

import numpy as np

from ...arrays import Ints
from ...schema import Cohort, Schema, Setting
from ...uci import Copy


@dataclass(frozen=True, eq=False)
class Known:
    records: Cohort | None = None
    """Patients as they were first recorded."""
    record_of_row: Ints | None = None
    """Each row's position among those, or -1."""
    is_whole: bool = False
    """Whether hardly a row lacks a record."""
    people: Ints | None = None
    """A number for each row's person, in the order of the records."""
    setting: Setting | None = None
    """Where the patients were seen."""
    schema: Schema | None = None
    columns: dict[str, str] = field(default_factory=dict[str, str])
    """The header of each of that schema's fields."""
    outcome_column: str | None = None
    outcome_cells: dict[str, bool] = field(default_factory=dict[str, bool])
    """Whether each cell of that column means yes."""
    outcome_doubt: str | None = None
    """Why that column must not be read until the user says what means yes."""
    leaks: dict[str, str] = field(default_factory=dict[str, str])
    """By header, how a column gives the outcome away."""
    repairs: tuple[str, ...] = ()
    copy: Copy | None = None
    """For the audit, which describes the public copies. Nothing else reads it."""

    def records_of(self, rows: Ints) -> tuple[Ints, Cohort | None]:
        """The positions among these rows of those that have a record, and their records."""
        if self.records is None or self.record_of_row is None:
            return rows[:0], None
        positions = self.record_of_row[rows]
        return np.flatnonzero(positions >= 0), self.records.take(positions[positions >= 0])
