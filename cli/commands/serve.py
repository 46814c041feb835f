"""heartfuse serve"""

from ..options import ModelOption, PromptsOption


def command(model: ModelOption = None, prompts: PromptsOption = None) -> None:
    """Serve the tools over MCP."""
    from ...models.bundle.storage import load_bundle
    from ...prompts.rendering import Templates
    from ...server.app import build_server
    from ...server.stdio import serve_stdio
    from ...server.toolbox import Toolbox

    serve_stdio(build_server(Toolbox(load_bundle(model)), Templates(prompts)))
