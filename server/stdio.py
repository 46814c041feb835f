"""Serving on standard input and output, and starting such a server."""

import signal
import sys
from dataclasses import dataclass
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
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
    unanswered: set[str] = set()
    async with stdio_server() as (reader, writer):
        requests = _Requests(reader, unanswered)
        replies = _Replies(writer, unanswered)
        await server.run(requests, replies, server.create_initialization_options())


@dataclass(eq=False)
class _Requests(ObjectReceiveStream[SessionMessage | Exception]):
    """The SDK cancels the calls under way when its input ends, so that end is held back until they are answered."""

    reader: Any
    unanswered: set[str]

    async def receive(self) -> SessionMessage | Exception:
        try:
            received = await self.reader.receive()
        except anyio.EndOfStream:
            while self.unanswered:
                await anyio.sleep(0.005)
            raise
        match getattr(received, "message", None):
            case types.JSONRPCRequest() as request:
                self.unanswered.add(str(request.id))
            case types.JSONRPCNotification(method="notifications/cancelled", params={"requestId": given_up}):
                self.unanswered.discard(str(given_up))
            case _:
                pass
        return received

    async def aclose(self) -> None:
        await self.reader.aclose()


@dataclass(eq=False)
class _Replies(ObjectSendStream[SessionMessage]):
    writer: Any
    unanswered: set[str]

    async def send(self, item: SessionMessage) -> None:
        await self.writer.send(item)
        self.unanswered.discard(str(getattr(item.message, "id", None)))

    async def aclose(self) -> None:
        await self.writer.aclose()


def serve_command(*options: str) -> StdioServerParameters:
    """Starts `heartfuse serve` from this installation, whatever the PATH and the current folder hold."""
    return StdioServerParameters(command=sys.executable, args=["-P", "-m", "heartfuse.cli", "serve", *options])
