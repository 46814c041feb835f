"""Where caches and runs are kept, and writes that leave the old file or the whole new one, and nothing in between."""

import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path

_CURRENT_FOLDER = -100
_EXCHANGE = 2
"""The flag of both Linux's renameat2 and macOS's renamex_np."""
_PREVIOUS = "previous"


@contextmanager
def replacing(target: Path) -> Generator[Path]:
    """Yield a path at which to write a file or make a folder; it becomes `target` if the block succeeds."""
    target = target.resolve()  # through a link, replace what it points to
    with drafting(target) as draft:
        yield draft
        flush(draft)
        if target.exists():
            shutil.copymode(target, draft)
        put_in_place(draft, target)


@contextmanager
def drafting(target: Path) -> Generator[Path]:
    """Yield a free path in a hidden folder beside `target`. That folder is deleted afterwards."""
    target.parent.mkdir(parents=True, exist_ok=True)
    workshop = Path(tempfile.mkdtemp(prefix=f".{target.name}.", suffix=".partial", dir=target.parent))
    try:
        yield workshop / "new"
    finally:
        if (workshop / _PREVIOUS).exists():
            recover(target)
        shutil.rmtree(workshop, ignore_errors=True)


def put_in_place(draft: Path, target: Path) -> None:
    """Makes a draft from `drafting` the target, in one step wherever the system allows that."""
    if draft.is_dir() and target.is_dir():  # a folder cannot be renamed over a full one
        if _exchange(draft, target):
            return
        target.rename(draft.with_name(_PREVIOUS))
    draft.replace(target)


def recover(folder: Path) -> None:
    """Puts a folder back, if a kill came between the two renames that replace it where none can be exchanged."""
    if not folder.exists():
        for workshop in _workshops(folder):
            with suppress(OSError):
                (workshop / _PREVIOUS).rename(folder)


def holds_anything(path: Path) -> bool:
    """Whether it is a file, or a folder that is not empty."""
    return path.exists() and (not path.is_dir() or any(path.iterdir()))


def check_writable(target: Path) -> None:
    """Raises OSError now, before any long work, if nothing can be written beside `target`."""
    parent = target.resolve().parent
    parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=parent).close()


def clear_abandoned(target: Path) -> None:
    """Delete the drafts of `target` that killed runs left behind."""
    for workshop in _workshops(target):
        if not (workshop / _PREVIOUS).exists():  # that would be the only copy of the old folder
            shutil.rmtree(workshop, ignore_errors=True)


def flush(path: Path) -> None:
    """Waits until a file, or every file in a folder, is on the disk."""
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file.is_file():
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())


def cache_folder(name: str) -> Path:
    import platformdirs  # serving does without it

    return _private(Path(os.environ.get("HEARTFUSE_CACHE") or platformdirs.user_cache_dir("heartfuse")) / name)


def runs_folder(*, create: bool = True) -> Path:
    import platformdirs

    folder = platformdirs.user_data_path("heartfuse") / "runs"
    return _private(folder) if create else folder


def replace_private(path: Path, content: bytes) -> None:
    """As `write_private`, but whole or not at all."""
    with replacing(path) as draft:
        write_private(draft, content)


def write_private(path: Path, content: bytes) -> None:
    """A new file can be read by its owner alone."""
    path.touch(0o600)
    path.write_bytes(content)


def _workshops(target: Path) -> list[Path]:
    target = target.resolve()
    return list(target.parent.glob(f".{glob.escape(target.name)}.????????.partial"))


def _exchange(one: Path, other: Path) -> bool:
    """Swaps two folders in one step. Windows cannot, and nor can some network drives."""
    if sys.platform == "win32":
        return False
    import ctypes  # the standard library has no call of its own for this

    system = ctypes.CDLL(None)
    if hasattr(system, "renameat2"):
        return system.renameat2(_CURRENT_FOLDER, bytes(one), _CURRENT_FOLDER, bytes(other), _EXCHANGE) == 0
    return hasattr(system, "renamex_np") and system.renamex_np(bytes(one), bytes(other), _EXCHANGE) == 0


def _private(folder: Path) -> Path:
    """Caches and runs hold patients, so only their owner may enter."""
    if not folder.parent.exists():
        _private(folder.parent)
    folder.mkdir(0o700, exist_ok=True)
    return folder
