"""A run's summary, or a comparison of runs, on the terminal."""

from pathlib import Path

import typer
from rich.console import Console
from rich.table import Table

from ..eval import Evaluation, NotesEvaluation
from ..eval.analysis import Comparison, NotesSummary, Summary, alarms, findings, in_full
from ..eval.report import (
    AT_THRESHOLD,
    Cell,
    FlowChart,
    TextTable,
    category_table,
    changes_table,
    comparison_findings,
    comparison_subtitle,
    complete_cases_table,
    describe_learning_curve,
    faithfulness_table,
    flips_in_words,
    flips_table,
    llm_findings,
    paired_table,
    performance_table,
    subtitle,
    usage_in_words,
)
from ..eval.results import ComparedRuns
from ..eval.runs import REPORT
from ..models.errors import HeartfuseError
from ..models.measures import METRICS
from .plain_text import as_flags, printable
from .terminal import messages, results

UNDER_MINIMUM = 3
"""The exit status when a figure is under its minimum."""

_PIPED_WIDTH = 200
_COLUMN_GAP = 2
_FIT_80_COLUMNS = ("auc", "brier", "observed_over_expected", "calibration_slope")


def show_evaluation(evaluation: Evaluation | NotesEvaluation, as_json: bool) -> None:
    """For a run that is stored. It ends the command with an error if no patient got an answer, or under a minimum."""
    summary = evaluation.summary
    folder = evaluation.folder
    assert folder
    if as_json:
        print(summary.model_dump_json(indent=1))
    elif isinstance(summary, NotesSummary):
        _show_notes_as_text(summary)
    else:
        _show_as_text(summary)
    for sentence in evaluation.kept_files:
        messages.print(printable(sentence))
    messages.print(f"The run is in {folder}. Open {folder / REPORT} in a browser.")
    if _has_no_answer(summary):
        raise HeartfuseError(printable(f"No patient got an answer. {next(iter(summary.failure_causes))}"))
    if evaluation.shortfalls:
        messages.print(*map(printable, evaluation.shortfalls), sep="\n")
        raise typer.Exit(UNDER_MINIMUM)


def show_comparison(comparison: ComparedRuns, folder: Path | None, as_json: bool) -> None:
    if as_json:
        print(comparison.model_dump_json(indent=1))
    else:
        _show_comparison_as_text(comparison)
    for sentence in comparison.kept_files:
        messages.print(printable(sentence))
    if folder:
        messages.print(f"The figures are in {folder}. Open {folder / REPORT} in a browser.")
    elif not as_json:
        messages.print("Add --out DIR for a page, and the figures as files.")


def show(table: TextTable) -> None:
    """A figure's interval goes beside it where there is room, and otherwise under it."""
    console = (
        results if results.is_terminal else Console(width=_PIPED_WIDTH, markup=False, emoji=False, highlight=False)
    )
    rows = [[_as_text(cell, "{} ({})") for cell in row] for row in table.rows]
    if sum(max(map(len, column)) + _COLUMN_GAP for column in zip(table.header, *rows, strict=True)) > console.width:
        rows = [[_as_text(cell, "{}\n{}") for cell in row] for row in table.rows]
    grid = Table(box=None, pad_edge=False)
    for name in table.header:
        grid.add_column(printable(name), overflow="fold")
    for row in rows:
        grid.add_row(*map(printable, row))
    say(table.title, "bold")
    console.print(grid, "", sep="\n")


def say(text: str, style: str | None = None) -> None:
    results.print(printable(text), style=style, soft_wrap=not results.is_terminal)


def _show_as_text(summary: Summary) -> None:
    for alarm in alarms(summary):
        say(f"{alarm}\n", "bold red")
    say(f"{summary.title}: {subtitle(summary)}\n", "bold")
    for finding in findings(summary):
        say(f"{finding}\n")
    show(performance_table(summary.systems, summary.titles, _FIT_80_COLUMNS))
    show(_calls(summary))
    if summary.complete_cases.systems:
        show(complete_cases_table(summary, ["auc", "brier"]))
    roles = summary.roles
    show(category_table(summary, roles.headline if roles.headline in summary.categories else roles.served))
    if summary.flow and summary.flow.exclusions:
        show(FlowChart(summary.flow).table())
    if summary.learning_curve:
        say(f"{describe_learning_curve(summary.learning_curve)}\n")
    if faults := faithfulness_table(summary.faithfulness):
        show(faults)
    for topic, text in llm_findings(summary).items():
        say(f"{topic}. {as_flags(text)}\n")
    for note in [*summary.notes, *summary.reading_notes]:
        say(f"{as_flags(note)}\n", "dim")


def _show_notes_as_text(summary: NotesSummary) -> None:
    say(f"{as_flags(summary.conclusion)}\n", "bold red" if summary.faithfulness.is_unfaithful else None)
    say(f"{summary.title}: {summary.n:,} from {summary.split}\n", "bold")
    if faults := faithfulness_table(summary.faithfulness):
        show(faults)
    for note in filter(None, [usage_in_words(summary.usage), *summary.notes]):
        say(f"{as_flags(note)}\n", "dim")


def _show_comparison_as_text(comparison: Comparison) -> None:
    say(f"{comparison_subtitle(comparison)}\n", "bold")
    for finding in comparison_findings(comparison):
        say(f"{as_flags(finding)}\n")
    show(performance_table(comparison.figures, comparison.titles, _FIT_80_COLUMNS))
    show(paired_table(comparison.pairs, comparison.titles, ["auc", "brier", "accuracy"]))
    changes = changes_table(comparison)
    if len(comparison.systems) > 1:
        show(changes)
    if len(comparison.runs) > 1:
        say(changes.note)
    say(f"{flips_in_words(comparison)}\n")
    if comparison.flipped:
        show(flips_table(comparison))
    for note in comparison.notes:
        say(f"{as_flags(note)}\n", "dim")


def _has_no_answer(summary: Summary | NotesSummary) -> bool:
    if isinstance(summary, NotesSummary):
        return summary.failures == summary.n
    return bool(summary.failures) and summary.weight is None


def _calls(summary: Summary) -> TextTable:
    """The page's table for the threshold is too wide here, so this one has the chief systems as its columns."""
    roles = summary.roles
    systems = [name for name in dict.fromkeys((roles.served, roles.headline, "guideline")) if name in summary.systems]
    rows = [
        [METRICS[metric].title, *(in_full(summary.systems[name][metric], metric) for name in systems)]
        for metric in (*AT_THRESHOLD, "accuracy", "net_benefit")
    ]
    return TextTable(
        f"At a threshold of {summary.threshold:g}", ["", *(summary.titles[name] for name in systems)], rows
    )


def _as_text(cell: Cell, layout: str) -> str:
    if isinstance(cell, str):
        return cell
    return layout.format(*cell) if cell[1] else cell[0]
