"""heartfuse eval"""

import gc
from typing import Annotated

import typer

from .. import eval_options
from ..options import JsonOption, JudgementsOption, PromptsOption, SchedulerOption

COMMAND_CLASS = eval_options.SelectingCommand


def command(
    ctx: typer.Context,
    judgements: JudgementsOption = None,
    llm: eval_options.LlmOption = None,
    base_url: eval_options.BaseUrlOption = None,
    header: eval_options.HeaderOption = None,
    strategy: eval_options.StrategyOption = None,
    notes: eval_options.NotesOption = None,
    shots: eval_options.ShotsOption = 6,
    examples: eval_options.ExamplesOption = "nearest",
    gate: Annotated[bool, typer.Option("--gate", description="Ask only where the model is uncertain.")] = False,
    repeats: Annotated[
        int, typer.Option(ge=1, le=100, metavar="N", description="Ask this often about each patient.")
    ] = 1,
    memorisation: Annotated[
        bool,
        typer.Option("--memorisation", description="Ask again, reworded and slightly perturbed, and report the drop."),
    ] = False,
    prompts: PromptsOption = None,
    concurrency: eval_options.ConcurrencyOption = None,
    max_requests: eval_options.MaxRequestsOption = None,
    temperature: eval_options.TemperatureOption = None,
    max_tokens: eval_options.MaxTokensOption = None,
    param: eval_options.ParamOption = None,
    timeout: eval_options.TimeoutOption = 600,
    price: eval_options.PriceOption = None,
    cache: eval_options.CacheOption = True,
    learning_curve: Annotated[
        bool,
        typer.Option("--learning-curve", description="Also draw the figures against the number of training patients."),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", description="Count the requests and tokens, and send nothing.")
    ] = False,
    scheduler: SchedulerOption = None,
    label: Annotated[
        str | None, typer.Option(metavar="NAME", description="The run's name in reports and figures.")
    ] = None,
    out: eval_options.OutOption = None,
    fail_under: eval_options.FailUnderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test the model on held-out patients, beside the guideline, and whether fusion does better.

    Give a language model's probabilities with --judgements, or ask one with --llm. With neither, the UCI and Tehran
    patients are fused with recorded, model-labelled judgements, which need no key.
    """
    from ...eval import evaluate
    from ...eval.llm import DryRun
    from ...eval.runs import destination
    from ..eval_output import show_evaluation
    from ..terminal import progress_bars

    options = eval_options.options_given(ctx)
    if out is None and not dry_run:
        options["out"] = destination(None)
    with progress_bars() as progress:
        evaluation = evaluate(**options, progress=progress)
    if isinstance(evaluation, DryRun):
        print(evaluation.model_dump_json(indent=1) if as_json else evaluation)
        return
    gc.freeze()  # collecting every reply and library at exit would take longer than the report did
    show_evaluation(evaluation, as_json)
