"""Writes a run to its folder, and opens one again with no network and no training library."""

import hashlib
import json
import os
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...models.array_files import pack_arrays, read_arrays
from ...models.errors import InputError
from ...models.files import check_writable, holds_anything, recover, runs_folder, write_private
from ...models.schema import Cohort
from ..folds import Cases, Validation
from ..llm import Exchange
from ..strategies import Judgement
from .folder import CASES, EXCHANGES, JUDGEMENTS, MANIFEST, RESULT_LIST, SUMMARY, users_files, write_folder
from .records import FORMAT, Manifest, Run

_ELSEWHERE = ".path"
"""The suffix of a file in the data folder that holds the path of a run saved elsewhere."""

_PATIENT_ARRAYS = ("rows", "outcomes", "sites", "groups")
_CASE_ARRAYS = (
    "positions",
    "folds",
    "ensemble",
    "served",
    "uncertain",
    "inner",
    "other_setting",
    "reworded_ensemble",
    "ids",
)


def destination(out: Path | None, *, asks_again: bool = False) -> Path:
    """The folder for a new run, checked before any request is paid for.

    It may hold an earlier run, unless that one's answers would be lost. `asks_again` says that the new run asks a
    language model too, as when a prompt is edited and tried again.
    """
    if out is None:
        return runs_folder() / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    recover(out)
    if holds_anything(out):
        if not holds_run(out):
            raise InputError(f"{out} exists and is not a run. Name a new folder.")
        if own := users_files(out):
            raise InputError(f"{out} holds {own[0]}, which you saved or edited there. Name a new folder.")
        _check_answers_can_go(out, asks_again=asks_again)
    check_writable(out)
    return out


def holds_run(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def find_run(name: str | Path) -> Path:
    """The folder of a run that is given by its path, or by its name in the data folder."""
    recover(Path(name))
    by_name = runs_folder(create=False) / name
    if holds_run(by_name) and not holds_run(Path(name)):
        return by_name
    return Path(name)


def stored_runs(parent: Path | None = None) -> dict[str, Path]:
    """The runs in a folder, each by a name that `find_run` takes.

    By default, those in the data folder and those that were saved elsewhere and are still there.
    """
    if parent is not None:
        if not parent.is_dir():
            raise InputError(f"{parent} is not a folder. Name the folder that holds your runs.")
        return {str(folder): folder for folder in [parent, *sorted(parent.glob("[!.]*"))] if holds_run(folder)}
    runs = {folder.name: folder for folder in sorted(runs_folder().glob("[!.]*")) if holds_run(folder)}
    for note in sorted(runs_folder().glob(f"*{_ELSEWHERE}")):
        folder = Path(os.fsdecode(note.read_bytes()))
        if holds_run(folder):
            runs[str(folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder)] = folder
    return runs


def save_run(run: Run, folder: Path, results: Mapping[str, bytes]) -> list[str]:
    """Stores a run's records, and beside them the results, which are given by file name.

    Like the next two, it returns a sentence for each file of the user's that it kept in the place of a result.
    """
    judgements = (f"{judgement.model_dump_json()}\n" for judgement in run.judgements)
    exchanges = (json.dumps({"case": case, **exchange.model_dump()}) + "\n" for case, exchange in run.exchanges)
    records = {CASES: pack_arrays(_as_arrays(run)), JUDGEMENTS: "".join(judgements).encode()}
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in records.items()}
    manifest = run.manifest.model_copy(update={"sha256": checksums})
    records[MANIFEST] = manifest.model_dump_json(indent=1).encode()
    records[EXCHANGES] = "".join(exchanges).encode()
    _leave_path(folder.resolve())
    return write_folder(folder, records, results)


def save_results(folder: Path, results: Mapping[str, bytes]) -> list[str]:
    return write_folder(folder, {}, results)


def save_comparison(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    """Writes a comparison's files to a new folder, or over those of an earlier comparison."""
    if holds_anything(folder) and (holds_run(folder) or not (folder / RESULT_LIST).is_file()):
        raise InputError(f"{folder} exists and holds something other than a comparison. Name a new folder.")
    return write_folder(folder, {}, files)


def load_run(folder: Path) -> Run:
    manifest = read_manifest(folder)
    for name in (CASES, JUDGEMENTS):
        path = folder / name
        if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != manifest.sha256.get(name):
            raise _damaged(folder, name)
    arrays = read_arrays(folder / CASES)
    if manifest.heartfuse_run_format == 1:  # the tools then served the ensemble's own probability
        arrays["served"] = arrays["ensemble"]
    cases = Cases(
        Cohort(manifest.cohort_schema, **{name: arrays[name] for name in _PATIENT_ARRAYS if name in arrays}),
        rivals=_named(arrays, "rivals"),
        baselines=_named(arrays, "baselines"),
        **{name: arrays[name] for name in _CASE_ARRAYS if name in arrays},
    )
    judgements = [Judgement.model_validate_json(line) for line in (folder / JUDGEMENTS).read_bytes().splitlines()]
    return Run(manifest, cases, judgements, combined=_named(arrays, "combined"))


def load_exchanges(folder: Path) -> list[tuple[int, Exchange]]:
    """No figure depends on them, so the user may have deleted them."""
    if not (folder / EXCHANGES).exists():
        return []
    try:
        lines = map(json.loads, (folder / EXCHANGES).read_bytes().splitlines())
        return [(line.pop("case"), Exchange.model_validate(line)) for line in lines]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{folder / EXCHANGES} is damaged. Copy it again, or delete it: no figure needs it.") from None


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate(_stored_manifest(folder))
    except ValidationError:
        raise _damaged(folder, MANIFEST) from None


def read_summary(folder: Path) -> Any:
    """The stored summary as plain JSON, for a caller that wants a few figures and no analysis."""
    try:
        return json.loads((folder / SUMMARY).read_bytes())
    except (FileNotFoundError, ValueError):
        raise damaged_summary(folder) from None


def damaged_summary(folder: Path) -> InputError:
    return InputError(f"{folder / SUMMARY} is damaged. Write it again with `heartfuse rescore {folder}`.")


def _stored_manifest(folder: Path) -> dict[str, Any]:
    if not holds_run(folder):
        raise InputError(f"{folder} is not a run: it has no {MANIFEST}. `heartfuse runs` lists the stored ones.")
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        version = int(stored["heartfuse_run_format"])
    except (KeyError, TypeError, ValueError):
        raise _damaged(folder, MANIFEST) from None
    if version > FORMAT:
        raise InputError(f"{folder} has run format {version}, newer than {FORMAT}. Upgrade heartfuse.")
    return {"validation": _validation_before_format_3(str(stored.get("split")))} | stored


def _validation_before_format_3(split: str) -> Validation:
    """Those formats stored it only in these words, which are fixed here for good."""
    if split.startswith("outside test"):
        return "outside"
    return "site_folds" if split.startswith("10-fold calibration on ") else "split"


def _check_answers_can_go(folder: Path, *, asks_again: bool) -> None:
    stored = _stored_manifest(folder)
    chat: dict[str, Any] | None = stored.get("chat")
    if stored.get("source") == "desktop" or (chat and not chat.get("cache", True)):
        raise InputError(f"{folder} holds a language model's answers, which are kept nowhere else. Name a new folder.")
    if chat and not asks_again:
        raise InputError(
            f"{folder} holds a language model's answers, and this run asks none, so they would be lost. Name a new "
            f"folder or, to write that run's report again, use `heartfuse rescore {folder}`."
        )


def _leave_path(folder: Path) -> None:
    """Leaves the path of a run that is saved elsewhere in the data folder, so that it is listed too."""
    with suppress(OSError):  # a run is not to be lost for want of a data folder
        if folder.parent != runs_folder().resolve():
            path = os.fsencode(folder)
            write_private(runs_folder() / f"{hashlib.sha256(path).hexdigest()[:16]}{_ELSEWHERE}", path)


def _as_arrays(run: Run) -> dict[str, Any]:
    arrays = {name: getattr(run.cases.patients, name) for name in _PATIENT_ARRAYS}
    arrays |= {name: getattr(run.cases, name) for name in _CASE_ARRAYS}
    named = {"rivals": run.cases.rivals, "baselines": run.cases.baselines, "combined": run.combined}
    for kind, systems in named.items():
        if systems:
            arrays[f"{kind}_names"] = list(systems)
            arrays[kind] = list(systems.values())
    return arrays


def _named(arrays: Mapping[str, Any], kind: str) -> dict[str, Any]:
    if kind not in arrays:
        return {}
    return dict(zip(arrays[f"{kind}_names"].tolist(), arrays[kind], strict=True))


def _damaged(folder: Path, name: str) -> InputError:
    return InputError(
        f"The run {folder} is damaged: {name} is missing, cut or changed. Copy it again, or evaluate again."
    )
