"""What a run's folder holds, and where one may be written."""

import json
import secrets
import tempfile
import time
from pathlib import Path
from typing import Any

from ...models.errors import InputError
from ..places import runs_folder

FORMAT = 1
MANIFEST, CASES, JUDGEMENTS, EXCHANGES = "run.json", "cases.npz", "judgements.jsonl", "exchanges.jsonl"
SUMMARY, PREDICTIONS, REPORT = "summary.json", "predictions.csv", "report.html"
"""These three follow from the first three, and rescoring writes them again."""
_OWN_FILES = {MANIFEST, CASES, JUDGEMENTS, EXCHANGES, SUMMARY, PREDICTIONS, REPORT, ".DS_Store"}


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a run: it has no {MANIFEST}. Make one with `heartfuse eval --out`.")
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        is_newer = stored["heartfuse_run_format"] > FORMAT
    except (KeyError, TypeError, ValueError):
        raise damaged(folder, MANIFEST) from None
    if is_newer:
        raise InputError(
            f"{folder} has run format {stored['heartfuse_run_format']}, newer than {FORMAT}. Upgrade heartfuse."
        )
    return stored


def damaged(folder: Path, name: str) -> InputError:
    return InputError(
        f"The run {folder} is damaged: {name} is missing, cut or changed. Copy it again, or evaluate again."
    )


def destination(out: Path | None) -> Path:
    """Checked before any request is paid for. It may hold an earlier run, unless that one cannot be made again."""
    if out is None:
        return runs_folder() / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    if out.exists() and (names := {entry.name for entry in out.iterdir()} if out.is_dir() else {""}):
        if MANIFEST not in names or names - _OWN_FILES:
            raise InputError(f"{out} exists and holds more than a run. Name a new folder.")
        if read_manifest(out).get("source") == "desktop":
            raise InputError(f"{out} holds a desktop client's answers, which are kept nowhere else. Name a new folder.")
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out.resolve().parent).close()
    return out
