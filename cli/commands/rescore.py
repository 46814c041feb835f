"""heartfuse rescore"""

from pathlib import Path
from typing import Annotated

import typer

from ..eval_options import FailUnderOption
from ..options import JsonOption


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", description="A run's folder, or its name in `heartfuse runs`.")],
    fail_under: FailUnderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Recompute a run's figures and report from its stored answers, with no network."""
    from ...eval import rescore
    from ..eval_output import show_evaluation

    show_evaluation(rescore(run, fail_under=fail_under or ()), as_json)
