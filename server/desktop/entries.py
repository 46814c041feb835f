"""Makes the entry that starts the server, and adds it to a client's configuration once it has been seen to answer."""

import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import anyio
from filelock import FileLock
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from platformdirs import user_cache_path

from ...models.errors import HeartfuseError, InputError
from ..stdio import serve_command
from .clients import DesktopClient
from .config import ConfigFile, Settings

_START_TIMEOUT_SECONDS = 60
_REFUSED_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


@dataclass(frozen=True)
class Installed:
    action: Literal["Added", "Updated", "Found"]
    tool_count: int
    backup: Path | None = None


def entry_name(name: str | None, model: Path | None) -> str:
    """The user's name for the entry. By default another bundle gets its own, so as not to displace the embedded one."""
    if name is not None:
        if not name or _REFUSED_IN_A_NAME.search(name):
            raise InputError(f"Clients accept only letters, digits, - and _ in a name, not {name!r}. Change `name=`.")
        return name
    if model is None:
        return "heartfuse"
    return "heartfuse-" + _REFUSED_IN_A_NAME.sub("-", model.resolve().name)


def make_entry(client: DesktopClient, serve_options: Sequence[str]) -> Settings:
    """The entry that runs `heartfuse serve`. Paths in the options must be absolute: clients start it elsewhere."""
    command = serve_command(*serve_options)
    return {"command": command.command, "args": command.args, **client.own_settings}


def install(config: ConfigFile, name: str, entry: Settings) -> Installed:
    config.entry(name)  # refuses a broken file before the wait
    tool_count = anyio.run(_count_tools, entry)
    with FileLock(user_cache_path("heartfuse", appauthor=False) / "install.lock"):  # or one of two installs is lost
        old_entry = config.entry(name)
        if isinstance(old_entry, dict) and "command" in old_entry:
            # What the user set in a local entry, such as its environment, stays. A remote one shares nothing.
            entry = entry | old_entry | {"command": entry["command"], "args": entry["args"]}
        if entry == old_entry:
            return Installed("Found", tool_count)
        backup = config.save_entry(name, entry)
    return Installed("Added" if old_entry is None else "Updated", tool_count, backup)


def runs_from_a_cache() -> bool:
    """Whether this environment lasts only until a cache is cleaned, as under uvx."""
    return any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents)


async def _count_tools(entry: Settings) -> int:
    """Start the entry as the least helpful client would: from the root folder, with an empty PATH."""
    root = Path(entry["command"]).anchor
    command = StdioServerParameters(command=entry["command"], args=entry["args"], env={"PATH": ""}, cwd=root)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            transport = stdio_client(command, log)
            async with Client(transport, mode="legacy", read_timeout_seconds=_START_TIMEOUT_SECONDS) as client:
                listing = await client.list_tools()
        except* MCPError:
            log.seek(0)
            last_line = log.read().strip().rpartition("\n")[2]
            cause = last_line.removeprefix("Error: ") or "Run `heartfuse serve` to see why."
            raise HeartfuseError(f"Nothing was changed, because the server did not answer. {cause}") from None
    return len(listing.tools)
