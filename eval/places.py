"""Where caches and runs are kept. They hold patients, so only their owner may enter."""

import os
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    return _private(Path(os.environ.get("HEARTFUSE_CACHE") or platformdirs.user_cache_dir("heartfuse")) / name)


def runs_folder() -> Path:
    return _private(platformdirs.user_data_path("heartfuse") / "runs")


def write_private(path: Path, content: bytes) -> None:
    path.touch(0o600)
    path.write_bytes(content)


def _private(folder: Path) -> Path:
    if not folder.parent.exists():
        _private(folder.parent)
    folder.mkdir(0o700, exist_ok=True)
    return folder
