"""Results go to stdout; progress and messages go to stderr."""

import time
from collections.abc import Generator, Iterable
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from ..models.progress import Progress
from .plain_text import as_flags, printable

_SECONDS_BETWEEN_LINES = 2

# Without markup or emoji codes, so that users' and models' text stays text.
results = Console(markup=False, emoji=False, highlight=False)
messages = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def show_notes(notes: Iterable[str]) -> None:
    """The library's notes on a table, with the arguments that they name as flags."""
    for note in notes:
        messages.print(printable(as_flags(note)))


@contextmanager
def progress_bars() -> Generator[Progress]:
    """A bar for each stage on a terminal, and a line for each stage in a log, and more while it lasts."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    stages: dict[str, TaskID] = {}
    last_line = 0.0
    with Bars(
        *columns, console=messages, transient=True, redirect_stdout=False, disable=not messages.is_terminal
    ) as bars:

        def show(stage: str, done: int, total: int) -> None:
            nonlocal last_line
            is_new = stage not in stages
            if is_new:
                stages[stage] = bars.add_task(stage)
            bars.update(stages[stage], completed=done, total=total)
            if not messages.is_terminal and (is_new or time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES):
                messages.print(f"{stage}..." if is_new else f"{stage}: {done:,} of {total:,}")
                last_line = time.monotonic()

        yield show
