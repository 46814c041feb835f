"""What `evaluate` and `compare` return: results that can be saved, and that a notebook shows as tables."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup
from pydantic import Field

from .analysis import (
    Comparison,
    Minimum,
    NotesSummary,
    ScoredRun,
    Summary,
    summarise,
    summarise_notes,
)
from .report import (
    TextTable,
    faithfulness_table,
    notes_files,
    performance_table,
    predictions_frame,
    run_files,
)
from .runs import (
    Run,
    destination,
    save_run,
)

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


@dataclass(eq=False, repr=False)
class BaseEvaluation(ABC):
    """What both kinds of evaluation can do."""

    run: Run
    folder: Path | None = None
    """Where it is stored, unless it is in memory alone."""
    minimums: Sequence[Minimum] = ()
    kept_files: Sequence[str] = ()
    """A sentence for each file of the user's that the last write kept in the place of a result."""

    @cached_property
    @abstractmethod
    def summary(self) -> Summary | NotesSummary:
        """What `heartfuse eval --json` prints."""

    @abstractmethod
    def files(self) -> dict[str, bytes]:
        """The report and the other files that follow from the run, by name."""

    @property
    def shortfalls(self) -> list[str]:
        """A sentence for each figure that is under its `fail_under`."""
        shortfalls = [minimum.shortfall(self.summary) for minimum in self.minimums]
        return [text for text in shortfalls if text]

    def __repr__(self) -> str:
        return f"<{self.summary.title}, {self.summary.n:,} patients: {self.summary.conclusion}>"

    def save(self, out: str | Path | None = None) -> Path:
        """Writes the run and its report to a folder, and returns that folder.

        Args:
            out: A new folder, or one with an earlier run to replace. By default, a new one in the data folder.
        """
        asked = self.run.manifest.chat is not None
        return self.write(destination(None if out is None else Path(out), asks_again=asked))

    def write(self, folder: Path) -> Path:
        """As `save`, to a folder that has already been checked."""
        self.kept_files = save_run(self.run, folder, self.files())
        self.folder = folder
        return folder


class Evaluation(BaseEvaluation):
    """A run with its figures. A notebook shows it as a table."""

    @cached_property
    def scored(self) -> ScoredRun:
        return ScoredRun(self.run)

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.scored)

    @property
    def predictions(self) -> "pl.DataFrame":
        """Each patient's outcome, and every system's probability."""
        return predictions_frame(self.scored)

    def to_pandas(self) -> "pd.DataFrame":
        """The predictions as a pandas frame. Its index is the column given as `id`, or else `patient`."""
        import pandas as pd

        frame = pd.DataFrame(self.predictions.to_dict(as_series=False))
        id_header = self.run.manifest.design.id
        # An id that is headed like one of our columns has " (id)" added.
        return frame.set_index(next(name for name in (f"{id_header} (id)", id_header, "patient") if name in frame))

    def files(self) -> dict[str, bytes]:
        return run_files(self.scored, self.summary)

    def _repr_html_(self) -> str:
        summary = self.summary
        return _as_html(
            performance_table(summary.systems, summary.titles), [summary.conclusion, *self.shortfalls, *summary.notes]
        )


class NotesEvaluation(BaseEvaluation):
    """A run on notes that have no outcomes, whose only figures are those of faithfulness."""

    @cached_property
    def summary(self) -> NotesSummary:
        return summarise_notes(self.run)

    def files(self) -> dict[str, bytes]:
        return notes_files(self.run, self.summary)

    def _repr_html_(self) -> str:
        summary = self.summary
        paragraphs = [summary.conclusion, *self.shortfalls, *summary.notes]
        return _as_html(faithfulness_table(summary.faithfulness), paragraphs)


class ComparedRuns(Comparison):
    """Runs paired on the patients that they share. A notebook shows it as a table."""

    kept_files: list[str] = Field(default_factory=list[str], exclude=True)
    """A sentence for each file of the user's that was kept in the place of a result."""

    def _repr_html_(self) -> str:
        return _as_html(performance_table(self.figures, self.titles), [self.conclusion, *self.notes])


def _as_html(table: TextTable | None, paragraphs: Sequence[str]) -> str:
    return str(Markup(table or "") + Markup().join(Markup("<p>{}</p>").format(text) for text in paragraphs))
