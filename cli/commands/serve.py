"""heartfuse serve"""

import signal
from typing import Annotated

import typer

from ...models.errors import InputError
from ..options import GuidelineOption, ModelOption, PromptsOption, RunOption, SettingOption

_HOST = "127.0.0.1"
_PORT = 8000


def command(
    model: ModelOption = None,
    prompts: PromptsOption = None,
    run: RunOption = None,
    setting: SettingOption = None,
    guideline: GuidelineOption = None,
    http: Annotated[bool, typer.Option("--http", description="Serve HTTP, with the token in HEARTFUSE_TOKEN.")] = False,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", description="Where to listen. Beyond loopback needs a token.")
    ] = _HOST,
    port: Annotated[int, typer.Option(ge=0, le=65535, description="0 takes any free port.")] = _PORT,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", description="A name that clients call the server by. May be repeated."),
    ] = None,
) -> None:
    """Serve the tools over MCP, on standard input and output or over HTTP."""
    if not http and (allow_host or host != _HOST or port != _PORT):
        raise InputError("--host, --port and --allow-host are for HTTP. Add --http.")

    from ...models.bundle import load_bundle
    from ...prompts import Templates
    from ...server import Toolbox, build_server, log_without_values, serve_http, serve_stdio
    from ...tools import FusionRule

    bundle = load_bundle(model).answering_for(setting, guideline=guideline)
    rule = FusionRule()
    if run is not None:
        from ...eval.fitted_fusion import read_fitted_fusion

        bundle, rule = read_fitted_fusion(run, bundle, setting)
    server = build_server(Toolbox(bundle, rule), Templates(prompts))
    log_without_values()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a server has nothing to clean up, and must not wait for its input
    if http:
        from ..terminal import messages

        serve_http(server, host, port, allow_host or [], messages.print)
    else:
        serve_stdio(server)
