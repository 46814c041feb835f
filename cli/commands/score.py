"""heartfuse score"""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from ...models.progress import Progress, silent
from ..options import (
    CodingOption,
    GuidelineOption,
    IdOption,
    JudgementsOption,
    MapOption,
    ModelOption,
    SettingOption,
    SheetOption,
    TableArgument,
    WhereOption,
)
from ..plain_text import as_flags, printable


def command(
    file: TableArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT", description="The CSV file to write, instead of stdout."),
    ] = None,
    model: ModelOption = None,
    setting: SettingOption = None,
    prevalence: Annotated[
        float | None,
        typer.Option(
            "--prevalence",
            metavar="SHARE",
            description="The share with disease where the patients are seen, such as 0.2, in place of a setting.",
        ),
    ] = None,
    guideline: GuidelineOption = None,
    sheet: SheetOption = None,
    mapping: MapOption = None,
    coding: CodingOption = None,
    where: WhereOption = None,
    judgements: JudgementsOption = None,
    id: IdOption = None,
) -> None:
    """Score every row of a table.

    Writes the table back as CSV, with the columns probability, verdict, warnings, error and rank added, and for
    the embedded model category, ensemble_probability and next_test. A bad row gets its error, and the rest are scored.
    """
    from ...models.bundle import load_bundle
    from ...tools import score_file

    target = sys.stdout.buffer if output is None or output == Path("-") else output
    with _progress(is_to_stdout=target is sys.stdout.buffer) as progress:
        scored = score_file(
            load_bundle(model),
            file,
            target,
            setting=setting,
            prevalence=prevalence,
            guideline=guideline,
            sheet=sheet,
            map=mapping,
            coding=coding,
            where=where,
            judgements=judgements,
            id=id,
            progress=progress,
        )
    lines = [*map(as_flags, scored.warnings), scored.population]
    lines.append(f"Scored {scored.rows - scored.refused:,} of {scored.rows:,} rows.")
    if scored.first_error:
        lines.append(f"The error column says what is wrong with the rest. {scored.first_error}")
    print(printable("\n".join(lines)), file=sys.stderr)


def _progress(*, is_to_stdout: bool) -> AbstractContextManager[Progress]:
    """A bar only where someone sees it, since Rich takes as long to load as 50,000 rows take to score."""
    if not sys.stderr.isatty() or (is_to_stdout and sys.stdout.isatty()):  # there it would be drawn over the rows
        return nullcontext(silent)
    from ..terminal import progress_bars

    return progress_bars()
