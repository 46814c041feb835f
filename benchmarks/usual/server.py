"""The usual model behind the SDK. Usage: server.py MODEL [PORT]"""

import inspect
import sys
from collections.abc import Callable

from mcp.server import MCPServer
from model import UsualModel

model, server = UsualModel(sys.argv[1]), MCPServer("usual", log_level="ERROR")


def add_tool(name: str, work: Callable[[dict[str, object]], dict[str, float]]) -> None:
    def tool(**patient: object) -> dict[str, float]:
        return work(patient)

    parameters = [
        inspect.Parameter(
            field, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=(str if codes else float) | None
        )
        for field, codes in model.codes.items()
    ]
    tool.__signature__ = inspect.Signature(parameters, return_annotation=dict[str, float])
    server.add_tool(tool, name)


add_tool("score_patient", model.score)
add_tool("explain_features", model.explain)
server.add_tool(model.score_many, "score_patients")

if len(sys.argv) > 2:
    server.run("streamable-http", port=int(sys.argv[2]), stateless_http=True, json_response=True)
else:
    server.run()
