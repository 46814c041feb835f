"""heartfuse install"""

from pathlib import Path
from typing import Annotated

import typer

from ..options import ModelOption, PromptsOption, RunOption


def command(
    client: Annotated[str, typer.Argument(metavar="CLIENT", help="claude-desktop, claude-code, cursor or vscode.")],
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The file to change, instead of the client's usual one.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="The entry's name: heartfuse, or heartfuse-DIR with --model."),
    ] = None,
    model: ModelOption = None,
    prompts: PromptsOption = None,
    run: RunOption = None,
    print_only: Annotated[bool, typer.Option("--print", help="Print the entry, and change nothing.")] = False,
) -> None:
    """Add the server to a client's configuration, and check that it answers."""
    import json

    from ...server.desktop.clients import find_client
    from ...server.desktop.config import ConfigFile
    from ...server.desktop.install import entry_name, install, make_entry, runs_from_a_cache
    from ..terminal import messages, results

    target, name = find_client(client), entry_name(name, model)
    entry = make_entry(target, {"--model": model, "--prompts": prompts, "--run": run})
    file = ConfigFile((config or target.config()).expanduser().absolute(), target.section)
    if print_only:
        print(json.dumps({target.section: {name: entry}}, indent=2))
        messages.print(f"Merge this into {file.path}")
    else:
        done = install(file, name, entry)
        lines = [f"{done.action} {name} in {file.path}", f"It starts and offers {done.tools} tools. {target.next_step}"]
        results.print(
            *lines, *([f"The old file is kept as {done.backup}"] if done.backup else []), sep="\n", soft_wrap=True
        )
    if runs_from_a_cache():
        messages.print(
            "This heartfuse runs from a cache, so the entry will break when that is cleaned. "
            "In the heartfuse folder, run `uv tool install .`, then run this again without uvx."
        )
