"""heartfuse cases"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .. import eval_options
from ..options import JsonOption, PromptsOption

if TYPE_CHECKING:
    from ...eval.folds import HeldOutCohort

NameOption = Annotated[
    str, typer.Option("--name", metavar="NAME", description="Who answered, as the report should call them.")
]

command = typer.Typer(description="Evaluate without an API key, on blind cases.", no_args_is_help=True)


@command.command(cls=eval_options.SelectingCommand)
def export(
    ctx: typer.Context,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", description="The CSV file to write.")],
) -> None:
    """Write the held-out patients as CSV, shuffled and without outcomes, for anyone to answer."""
    from ...eval.blind import export_cases
    from ..terminal import messages

    held_out = _hold_out(eval_options.options_given(ctx))
    count = export_cases(held_out, out)
    fill_in = f"Fill in, from 0 to 1, the probability that {held_out.cohort.schema.outcome.meaning}."
    fill_in += f" The setting: {held_out.model.population}"
    if held_out.patients.context:
        fill_in += " Under probability_from_fields, you may give the same from the model's fields alone."
    messages.print(
        f"Wrote {count:,} cases to {out}. {fill_in} Then run `heartfuse cases import` with the same options."
    )


@command.command("import", cls=eval_options.SelectingCommand)
def import_(
    ctx: typer.Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", description="A table with case, probability and any reasoning.")
    ],
    name: NameOption = "imported answers",
    out: eval_options.OutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score the answers to exported cases as an ordinary run. Give the options that the export had."""
    from ...eval import Evaluation
    from ...eval.blind import import_answers
    from ...eval.runs import destination
    from ..eval_output import show_evaluation

    folder = destination(out)
    evaluation = Evaluation(import_answers(_hold_out(eval_options.options_given(ctx)), file, name))
    evaluation.write(folder)
    show_evaluation(evaluation, as_json)


@command.command(cls=eval_options.SelectingCommand)
def serve(
    ctx: typer.Context,
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="DIR", description="The run's folder. A restart goes on with it.")
    ],
    name: NameOption = "a desktop client",
    prompts: PromptsOption = None,
) -> None:
    """Serve blind cases to an MCP client over stdio, and record its answers as a run. 50 cases without --limit."""
    from ...eval.blind.case_server import USUAL_CASES, CaseServer
    from ...prompts import Templates
    from ...server import build_server, log_without_values, serve_stdio

    templates = Templates(prompts)
    options = eval_options.options_given(ctx)
    tools = CaseServer(_hold_out(options | {"limit": options["limit"] or USUAL_CASES}), templates, out, name)
    log_without_values()
    serve_stdio(build_server(tools, templates))


def _hold_out(options: dict[str, Any]) -> "HeldOutCohort":
    from ...eval.answering import without_tuned_patients
    from ...eval.folds import Workers
    from ...eval.options import held_out_for, read_options
    from ..terminal import progress_bars

    selection, judges = read_options(options)
    with progress_bars() as progress:
        return without_tuned_patients(held_out_for(selection, judges, Workers(progress=progress)), judges)
