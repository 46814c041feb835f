"""The least that a server on the SDK can cost."""

from mcp.server import MCPServer

server = MCPServer("empty", log_level="ERROR")


@server.tool()
def score_patient() -> dict[str, float]:
    return {"probability": 0.5}


server.run()
