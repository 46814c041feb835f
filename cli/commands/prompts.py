"""heartfuse prompts"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from .. import eval_options
from ..options import JsonOption, PromptsOption
from ..plain_text import as_flags, printable

if TYPE_CHECKING:
    from ...eval.optimiser import Optimisation

command = typer.Typer(
    description="Copy out the prompt templates, see what they send, and improve them.", no_args_is_help=True
)


@command.command()
def copy(folder: Annotated[Path, typer.Argument(metavar="DIR", description="Where to put them.")]) -> None:
    """Copy the templates into a folder, to edit and pass as --prompts. Files already there are kept."""
    from ...prompts import copy_templates
    from ..terminal import messages

    copied = copy_templates(folder)
    messages.print(f"Copied {len(copied)} templates to {folder}. Edit them, then pass --prompts {folder}.")


@command.command(cls=eval_options.SelectingCommand)
def preview(
    ctx: typer.Context,
    prompts: PromptsOption = None,
    strategy: eval_options.StrategyOption = None,
    notes: eval_options.NotesOption = None,
    patient: Annotated[
        int | None,
        typer.Option(ge=1, metavar="N", description="As numbered in a run; by default the first of the subset."),
    ] = None,
    shots: eval_options.ShotsOption = 6,
    examples: eval_options.ExamplesOption = "nearest",
    reworded: Annotated[bool, typer.Option("--reworded", description="As the memorisation check words it.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print the exact messages that eval would send about one patient. Nothing is sent."""
    from ...eval.preview import preview
    from ..terminal import progress_bars

    with progress_bars() as progress:
        requests = preview(eval_options.options_given(ctx), patient, reworded=reworded, progress=progress)
    if as_json:
        print(json.dumps(requests, indent=1))
        return
    for role, request in requests.items():
        for message in request["messages"]:
            print(f"--- {role}: {message['role']} ---\n{printable(message['content'])}\n")
        if "tools" in request:
            print(f"--- {role}: tools ---\n{', '.join(tool['function']['name'] for tool in request['tools'])}")


@command.command(cls=eval_options.SelectingCommand)
def optimise(
    ctx: typer.Context,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", description="A new folder for the templates.")],
    llm: eval_options.LlmOption = None,
    base_url: eval_options.BaseUrlOption = None,
    header: eval_options.HeaderOption = None,
    writer: Annotated[
        str | None,
        typer.Option(metavar="MODEL", description="The model that rewrites, at the same endpoint; else --llm."),
    ] = None,
    max_requests: Annotated[
        int,
        typer.Option(ge=1, metavar="N", description="The budget: for the search, the rewriting and the final test."),
    ] = 2000,
    strategy: Annotated[
        Literal["zero-shot", "few-shot", "agent"] | None,
        typer.Option(description="Whose templates to rewrite; zero-shot by default. The server's are the agent's."),
    ] = None,
    notes: eval_options.NotesOption = None,
    prompts: PromptsOption = None,
    shots: eval_options.ShotsOption = 6,
    examples: eval_options.ExamplesOption = "nearest",
    concurrency: eval_options.ConcurrencyOption = None,
    temperature: eval_options.TemperatureOption = None,
    max_tokens: eval_options.MaxTokensOption = None,
    param: eval_options.ParamOption = None,
    timeout: eval_options.TimeoutOption = 600,
    price: eval_options.PriceOption = None,
    cache: eval_options.CacheOption = True,
    as_json: JsonOption = False,
) -> None:
    """Search for better templates on the dev patients, and test the best once on the final ones."""
    from ...eval import optimise
    from ..terminal import messages, progress_bars

    with progress_bars() as progress:
        optimisation = optimise(**eval_options.options_given(ctx), progress=progress)
    if as_json:
        print(optimisation.model_dump_json(indent=1, exclude={"templates"}))
    else:
        _print_optimisation(optimisation)
    messages.print(f"The templates are in {out}. Pass --prompts {out} to eval, assess or serve.")


def _print_optimisation(optimisation: "Optimisation") -> None:
    print(f"{as_flags(optimisation.conclusion)}\n")
    if final := optimisation.final:
        for name, figures in {"Before": final.before, "After": final.after}.items():
            brier = "" if figures.brier is None else f"Brier score {figures.brier:.4f}, "
            print(f"{name}: {brier}{figures.faults:,} faults, {figures.failures:,} failures.")
        print(f"Rewritten: {', '.join(optimisation.changed)}. Read the changes before you serve them.")
    print(
        f"The search tried {optimisation.rewrites:,} rewrites. On {optimisation.dev_patients:,} dev patients the loss "
        f"went from {optimisation.dev_loss_before:.3f} to {optimisation.dev_loss_after:.3f}.\n{optimisation.usage}"
    )
    for reason, count in optimisation.refused.items():
        print(f"Thrown away, because {reason}: {count:,}.")
    for note in optimisation.notes:
        print(printable(note))
