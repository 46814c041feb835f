"""Where each client keeps its list of servers, and in what form."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ...models.errors import InputError
from ...models.schema import spelling_key
from .config import ConfigFile, JsonConfig, Settings, TomlConfig


@dataclass(frozen=True)
class DesktopClient:
    names: tuple[str, ...]
    """The name that the manual uses, then others that people use."""
    usual_path: Callable[[], Path]
    """Finds the user's own configuration, which holds for every project."""
    next_step: str
    """What the user must do before the client sees a new entry."""
    config_type: type[ConfigFile] = JsonConfig
    section: str = "mcpServers"
    own_settings: Settings = field(default_factory=Settings)
    """What an entry needs in this client, besides its command."""

    def config(self, path: Path | None = None) -> ConfigFile:
        """The client's usual file, or another of the same form."""
        path = path or self.usual_path()
        return self.config_type(path.expanduser().absolute(), self.section)


def find_client(name: str) -> DesktopClient:
    for client in _CLIENTS:
        if spelling_key(name) in map(spelling_key, client.names):
            return client
    choices = ", ".join(client.names[0] for client in _CLIENTS)
    raise InputError(f"There is no client {name!r}. Choose one of {choices}.")


def _folder(variable: str, *under_home: str) -> Path:
    """The folder that an environment variable names, or else one under the home folder."""
    return Path(os.environ.get(variable) or Path.home().joinpath(*under_home))


def _application_folder() -> Path:
    """Where Electron applications keep their settings. Unlike platformdirs, they ignore XDG variables on macOS."""
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    if sys.platform == "win32":
        return _folder("APPDATA", "AppData", "Roaming")
    return _folder("XDG_CONFIG_HOME", ".config")


def _claude_desktop_path() -> Path:
    folder = _application_folder() / "Claude"
    if sys.platform == "win32":  # the Store's build has a private copy, which hides the usual one
        packages = _folder("LOCALAPPDATA", "AppData", "Local") / "Packages"
        folder = min(packages.glob("Claude_*/LocalCache/Roaming/Claude"), default=folder)
    return folder / "claude_desktop_config.json"


_CLIENTS = [
    DesktopClient(
        names=("claude-desktop",),
        usual_path=_claude_desktop_path,
        next_step="Quit Claude Desktop, not only its window, and open it again.",
    ),
    DesktopClient(
        names=("claude-code",),
        usual_path=lambda: _folder("CLAUDE_CONFIG_DIR") / ".claude.json",
        next_step="Start Claude Code again; /mcp lists the server.",
        own_settings={"type": "stdio"},
    ),
    DesktopClient(
        names=("codex", "codex-cli"),
        usual_path=lambda: _folder("CODEX_HOME", ".codex") / "config.toml",
        next_step="Start Codex again; /mcp lists the server. Codex now needs it, so delete the entry if you uninstall.",
        config_type=TomlConfig,
        section="mcp_servers",
        # Codex gives any other server one second to start, and then leaves its tools out in silence.
        own_settings={"required": True, "startup_timeout_sec": 60},
    ),
    DesktopClient(
        names=("cursor",),
        usual_path=lambda: Path.home() / ".cursor" / "mcp.json",
        next_step="Restart Cursor.",
        own_settings={"type": "stdio"},
    ),
    DesktopClient(
        names=("gemini-cli", "gemini"),
        usual_path=lambda: _folder("GEMINI_CLI_HOME") / ".gemini" / "settings.json",
        next_step="Start Gemini CLI again, in a folder that you trust; /mcp lists the server.",
    ),
    DesktopClient(
        names=("vscode",),
        usual_path=lambda: _application_folder() / "Code" / "User" / "mcp.json",
        next_step='In VS Code, run "MCP: List Servers" and start it.',
        section="servers",
        own_settings={"type": "stdio"},
    ),
]
