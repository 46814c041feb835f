"""heartfuse runs"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..options import JsonOption
from ..plain_text import printable

if TYPE_CHECKING:
    from ...eval.listing import ListedRun

_HEADER = ["Run", "Label", "Model", "Strategy", "Prompt", "Patients", "Figures", "Cost"]


def command(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", description="A folder of runs, instead of your data folder.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List the stored runs, oldest first. Every command that takes a run takes its name here."""
    from ...eval.listing import list_runs
    from ..terminal import messages

    runs, unreadable = list_runs(folder)
    if as_json:
        print(json.dumps([run.model_dump(mode="json") for run in runs], indent=1))
    elif runs:
        _print_in_columns([_HEADER, *map(_cells, runs)])
    else:
        messages.print("There is no run here yet. Make one with `heartfuse eval`.")
    for problem in unreadable:
        messages.print(problem)


def _print_in_columns(rows: list[list[str]]) -> None:
    """One line a run however narrow the terminal, so that a name can be copied whole."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(printable("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))).rstrip())


def _cells(run: "ListedRun") -> list[str]:
    figures = [f"{run.system} AUC {run.auc:.4f}"] if run.auc is not None else []
    if run.brier is not None:
        figures.append(f"Brier {run.brier:.4f}")
    if run.faithfulness is not None:
        figures.append(f"{run.faithfulness:.0%} faithful")
    if run.failures:
        figures.append(f"{run.failures:,} failed")
    cost = f"{run.tokens:,} tokens" if run.tokens else ""
    if run.cost is not None:
        cost = f"{run.cost:.4g}"
    models = ", ".join([run.model, *run.llm])
    patients = f"{run.n:,}, {run.split}" if run.subset == "all" else f"{run.n:,} of {run.subset}, {run.split}"
    return [run.name, run.label or "", models, run.strategy or "", run.prompt or "", patients, ", ".join(figures), cost]
