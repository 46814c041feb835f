"""Serving on standard input and output, and starting such a server."""

import signal
import sys
from typing import Any

import anyio
from mcp import StdioServerParameters, types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from ..models.errors import InputError


def serve_stdio(server: Server[Any]) -> None:
    """Serve until the client closes standard input, and every request before that has its reply."""
    if not (sys.stdin and sys.stdout):
        raise InputError("Standard input or output is closed. Let a client start the server, or add `http=True`.")
    # Unwinding would wait for the thread that reads the next line, and there is nothing to clean up.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        anyio.run(_serve, server)
    except* BrokenPipeError:
        pass  # the client has gone


async def _serve(server: Server[Any]) -> None:
    """The SDK cancels the calls under way when its input ends, so that end is held back until they are answered."""
    unanswered: set[str] = set()
    to_server, requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
    replies, from_server = anyio.create_memory_object_stream[SessionMessage]()

    async with stdio_server() as (reader, writer), anyio.create_task_group() as tasks:

        async def pass_replies() -> None:
            async with writer, from_server:
                async for reply in from_server:
                    await writer.send(reply)
                    unanswered.discard(str(getattr(reply.message, "id", None)))

        tasks.start_soon(server.run, requests, replies, server.create_initialization_options())
        tasks.start_soon(pass_replies)
        async with reader, to_server:
            async for received in reader:
                match received:
                    case SessionMessage(message=types.JSONRPCRequest() as request):
                        unanswered.add(str(request.id))
                    case SessionMessage(
                        message=types.JSONRPCNotification(
                            method="notifications/cancelled", params={"requestId": given_up}
                        )
                    ):
                        unanswered.discard(str(given_up))
                    case _:
                        pass
                await to_server.send(received)
            while unanswered:
                await anyio.sleep(0.005)


def serve_command(*options: str) -> StdioServerParameters:
    """Starts `heartfuse serve` from this installation, whatever the PATH and the current folder hold."""
    return StdioServerParameters(command=sys.executable, args=["-P", "-m", "heartfuse.cli", "serve", *options])
