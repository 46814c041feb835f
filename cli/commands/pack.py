"""heartfuse pack"""

from pathlib import Path
from typing import Annotated

import typer

_USUAL_FILE = Path("heartfuse.mcpb")


def command(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", description="Where to write it.")
    ] = _USUAL_FILE,
) -> None:
    """Build a .mcpb file, which Claude Desktop installs without a Python of your own."""
    import hashlib

    from ...server.desktop import pack

    pack(output)
    content = output.read_bytes()
    print(f"Wrote {output} ({len(content) / 1000:,.0f} kB). Open it with Claude Desktop to install it.")
    print(f"SHA-256: {hashlib.sha256(content).hexdigest()}")
