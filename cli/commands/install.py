"""heartfuse install"""

from pathlib import Path
from typing import Annotated

import typer

from ..options import GuidelineOption, ModelOption, PromptsOption, RunOption, SettingOption


def command(
    client: Annotated[
        str,
        typer.Argument(
            metavar="CLIENT", description="claude-desktop, claude-code, codex, cursor, gemini-cli or vscode."
        ),
    ],
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", description="The file to change, instead of the client's usual one.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", description="The entry's name: heartfuse, or heartfuse-DIR with --model."
        ),
    ] = None,
    model: ModelOption = None,
    prompts: PromptsOption = None,
    run: RunOption = None,
    setting: SettingOption = None,
    guideline: GuidelineOption = None,
    print_only: Annotated[bool, typer.Option("--print", description="Print the entry, and change nothing.")] = False,
) -> None:
    """Add the server to a client's configuration, and check that it answers."""
    from ...server.desktop import entry_name, find_client, install, make_entry, runs_from_a_cache
    from ..terminal import messages, results

    desktop_client = find_client(client)
    file = desktop_client.config(config)
    name = entry_name(name, model)
    entry = make_entry(desktop_client, _serve_options(model, prompts, run, setting=setting, guideline=guideline))
    if print_only:
        print(file.snippet(name, entry), end="")
        messages.print(f"Merge this into {file.path}", soft_wrap=True)
    else:
        installed = install(file, name, entry)
        results.print(f"{installed.action} {name} in {file.path}", soft_wrap=True)
        results.print(f"It starts and offers {installed.tool_count} tools. {desktop_client.next_step}", soft_wrap=True)
        if installed.backup:
            results.print(f"The old file is kept as {installed.backup}", soft_wrap=True)
    if runs_from_a_cache():
        messages.print(
            "This heartfuse runs from a cache, so the entry will break when that is cleaned. "
            "In the heartfuse folder, run `uv tool install .`, then run this again without uvx."
        )


def _serve_options(model: Path | None, prompts: Path | None, run: Path | None, **choices: str | None) -> list[str]:
    """The options of `heartfuse serve`, with paths that hold in whatever folder the client starts it."""
    if run is not None:
        from ...eval.runs import find_run

        run = find_run(run)
    options: list[str] = []
    for flag, folder in [("--model", model), ("--prompts", prompts), ("--run", run)]:
        if folder is not None:
            options += [flag, str(folder.resolve())]
    for name, choice in choices.items():
        if choice is not None:
            options += [f"--{name}", choice]
    return options
