"""The MCP project's own Node tools, which .ci/node-tools installs."""

import os
import subprocess
import tempfile
from pathlib import Path

from . import skip_unless


def node_tools():
    folder = os.environ.get("HEARTFUSE_NODE_TOOLS")
    skip_unless(folder, "needs HEARTFUSE_NODE_TOOLS, a folder that .ci/node-tools has filled")
    return Path(folder).absolute()


def run_node_tool(name, *arguments, **options):
    """Run a tool in a scratch folder that is also its home, since some write reports and settings."""
    modules = node_tools() / "node_modules"
    with tempfile.TemporaryDirectory() as home:
        paths = {"HOME": home, "NODE_PATH": str(modules), "PATH": f"{modules / '.bin'}{os.pathsep}{os.environ['PATH']}"}
        command = [modules / ".bin" / name, *map(str, arguments)]
        return subprocess.run(
            command, capture_output=True, text=True, env=os.environ | paths, cwd=home, timeout=120, **options
        )
