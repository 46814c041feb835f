"""Adds the server to a client's configuration, once it has been seen to answer."""

import re
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import anyio
from filelock import FileLock
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from platformdirs import user_cache_path

from ...models.errors import HeartfuseError, InputError
from ..stdio import serve_command
from .clients import DesktopClient
from .config import ConfigFile, JsonObject

_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Installed:
    tools: int
    action: str
    backup: Path | None = None


def entry_name(name: str | None, model: Path | None) -> str:
    """Another bundle goes under its folder's name, so that it does not displace the embedded one."""
    if name is None:
        return "heartfuse" if model is None else re.sub(r"[^\w-]", "-", f"heartfuse-{model.resolve().name}", flags=re.A)
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise InputError(f"Clients accept only letters, digits, - and _ in a name, not {name!r}. Change --name.")
    return name


def make_entry(client: DesktopClient, folders: Mapping[str, Path | None]) -> JsonObject:
    """Given `serve`'s options. Every path is absolute: clients start servers elsewhere, without the shell's PATH."""
    options = [part for option, folder in folders.items() if folder for part in (option, str(folder.resolve()))]
    command = serve_command(*options)
    return ({"type": "stdio"} if client.names_transport else {}) | {"command": command.command, "args": command.args}


def install(config: ConfigFile, name: str, entry: JsonObject) -> Installed:
    config.read()  # refuse a broken file before the wait
    tools = anyio.run(_count_tools, entry)
    with FileLock(user_cache_path("heartfuse", appauthor=False) / "install.lock"):  # or one of two installs is lost
        settings = config.read()
        servers = settings[config.section]
        old = servers.get(name)
        # What the user added to a local entry, such as its environment, stays. A remote one has nothing in common.
        servers[name] = old | entry if isinstance(old, dict) and "command" in old else entry
        if servers[name] == old:
            return Installed(tools, "Found")
        return Installed(tools, "Added" if old is None else "Updated", config.write(settings))


def runs_from_a_cache() -> bool:
    """As under uvx, whose environments last only until the cache is cleaned."""
    return any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents)


async def _count_tools(entry: JsonObject) -> int:
    """Start the entry as the least helpful client would: from the root folder, with an empty PATH."""
    command = StdioServerParameters(
        command=entry["command"], args=entry["args"], env={"PATH": ""}, cwd=Path(entry["command"]).anchor
    )
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            async with Client(
                stdio_client(command, log), mode="legacy", read_timeout_seconds=_PATIENCE_SECONDS
            ) as client:
                count = len((await client.list_tools()).tools)
        except* MCPError:
            log.seek(0)
            cause = (
                log.read().strip().rpartition("\n")[2].removeprefix("Error: ") or "Run `heartfuse serve` to see why."
            )
            raise HeartfuseError(f"Nothing was changed, because the server did not answer. {cause}") from None
    return count
