"""heartfuse compare"""

from pathlib import Path
from typing import Annotated

import typer

from ..options import JsonOption


def command(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", description="The runs. Each is tested against those before it.")
    ],
    system: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            description="A system to show, or LABEL:NAME for one run's. May be repeated. By default, each run's "
            "own answer.",
        ),
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", description="A name for each run in the figures, in their order."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", description="A folder for the comparison's page and figures."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Compare runs, or their systems, on the patients that they share."""
    from ...eval import compare
    from ..eval_output import show_comparison

    show_comparison(compare(*runs, system=system, label=label or (), out=out), out, as_json)
