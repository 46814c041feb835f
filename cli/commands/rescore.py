"""heartfuse rescore"""

from pathlib import Path
from typing import Annotated

import typer

from ..eval_options import FailUnderOption
from ..options import JsonOption


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    fail_under: FailUnderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Recompute a run's figures and report from its stored answers, with no network."""
    from ...eval.runs.storage import rescore
    from ...eval.runs.threshold import Threshold
    from ..eval_output import show_summary

    thresholds = [Threshold.parse(text) for text in fail_under or []]
    show_summary(rescore(run), run, as_json, thresholds)
