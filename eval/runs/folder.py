"""Writes a run's or a comparison's folder whole, and never over a file that the user made or edited."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ...models.errors import HeartfuseError
from ...models.files import clear_abandoned, drafting, flush, put_in_place, write_private

MANIFEST = "run.json"
CASES = "cases.npz"
JUDGEMENTS = "judgements.jsonl"
EXCHANGES = "exchanges.jsonl"
# The results follow from the four records above, and rescoring writes them again.
SUMMARY = "summary.json"
PREDICTIONS = "predictions.csv"
REPORT = "report.html"
RESULT_LIST = ".results.json"
"""Each result's name and checksum. Any other file in the folder is the user's, and so is a result that they edit."""
EARLIER = "earlier"
"""The folder for results from before there were checksums, which may have been edited."""
_NEVER_THE_USERS = {MANIFEST, CASES, JUDGEMENTS, EXCHANGES, SUMMARY, RESULT_LIST, ".DS_Store"}


def users_files(folder: Path) -> list[str]:
    """The names of those that the user saved or edited there."""
    if not folder.is_dir():
        return []
    ours = _NEVER_THE_USERS | _unedited_results(folder).keys()
    return sorted(entry.name for entry in folder.iterdir() if entry.name not in ours)


def write_folder(folder: Path, records: Mapping[str, bytes], results: Mapping[str, bytes]) -> list[str]:
    """Drafts every file before it replaces any, so that a full disk leaves the earlier run whole.

    It returns a sentence for each result that had to take another name.
    """
    folder = folder.resolve()
    earlier = _unedited_results(folder)
    taken = set(users_files(folder))
    names = {name: _free_name(name, taken) for name in results}
    results = {names[name]: content for name, content in results.items()}
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in results.items()}
    told = [f"Your {name} is kept, and the new one is {free}." for name, free in names.items() if free != name]
    if unchecked := [name for name, checksum in earlier.items() if checksum is None]:
        told.append(_keep_copies(folder, unchecked))
        taken.add(EARLIER)

    clear_abandoned(folder)
    with drafting(folder) as draft:
        draft.mkdir(0o700)
        for name, content in {**records, **results, RESULT_LIST: json.dumps(checksums).encode()}.items():
            write_private(draft / name, content)
            if name in records:
                flush(draft / name)
        # A shell that stands in the folder would be left in a deleted one.
        if records and not taken and not Path.cwd().is_relative_to(folder):
            with suppress(OSError):  # the folder is a mount point, or Windows has a file in it open
                put_in_place(draft, folder)
                return told
        _move_in(draft, folder, list(records), list(results), list(earlier))
    return told


def _move_in(draft: Path, folder: Path, records: list[str], results: list[str], earlier: list[str]) -> None:
    """One file at a time, records first, so that a result that another program holds open costs no answer."""
    folder.mkdir(0o700, exist_ok=True)
    if records:
        folder.chmod(0o700)
    # New records must never stand beside old figures, even after a kill.
    for name in [*earlier, SUMMARY] if records else set(earlier) - set(results):
        with suppress(PermissionError):
            (folder / name).unlink(missing_ok=True)
    for name in records:
        (draft / name).replace(folder / name)
    checksums = json.loads((draft / RESULT_LIST).read_bytes())
    held_open: list[str] = []
    for name in results:
        try:
            (draft / name).replace(folder / name)
        except PermissionError:
            held_open.append(name)
            checksums[name] = _read_result_list(folder).get(name, "")
    write_private(draft / RESULT_LIST, json.dumps(checksums).encode())
    (draft / RESULT_LIST).replace(folder / RESULT_LIST)
    if held_open:
        is_run = (folder / MANIFEST).exists()
        again = f"run `heartfuse rescore {folder}`: the answers are kept" if is_run else "run it again"
        problems = "; ".join(f"{name} is open in another program" for name in held_open)
        raise HeartfuseError(f"{folder} is not up to date: {problems}. Close it, then {again}.")


def _free_name(name: str, taken: set[str]) -> str:
    """A result gives way to a file of the user's: beside their metrics.csv, it is heartfuse-metrics.csv."""
    while name in taken:
        name = f"heartfuse-{name}"
    return name


def _keep_copies(folder: Path, names: list[str]) -> str:
    (folder / EARLIER).mkdir(0o700, exist_ok=True)
    for name in names:
        if not (folder / EARLIER / name).exists():
            shutil.copy2(folder / name, folder / EARLIER)
    return f"The files that an earlier version wrote, with any edits of yours, are kept in {folder / EARLIER}."


def _unedited_results(folder: Path) -> dict[str, str | None]:
    """Those that are there, each with its checksum. One that was listed with none cannot be shown to be edited."""
    return {
        name: checksum
        for name, checksum in _read_result_list(folder).items()
        if name not in _NEVER_THE_USERS
        and (folder / name).is_file()
        and checksum in (None, hashlib.sha256((folder / name).read_bytes()).hexdigest())
    }


def _read_result_list(folder: Path) -> dict[str, str | None]:
    """Run format 1 had no list and always the same results, and format 2 listed only their names."""
    try:
        listed = json.loads((folder / RESULT_LIST).read_bytes())
        checksums: dict[str, str | None] = dict.fromkeys(listed) if isinstance(listed, list) else dict(listed)  # pyright: ignore[reportUnknownArgumentType]
    except (OSError, TypeError, ValueError):
        return dict.fromkeys([PREDICTIONS, REPORT]) if (folder / MANIFEST).is_file() else {}
    return {name: checksum for name, checksum in checksums.items() if Path(name).name == name}
