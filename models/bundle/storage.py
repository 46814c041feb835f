"""A bundle as a folder of data. Nothing in it is code, and the manifest holds a checksum of every file."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..errors import BundleError
from ..files import recover, replacing
from ..record import Record
from ..schema import Cohort, Schema
from ..scoring import Calibration, Committee, Ensemble, GapFiller
from .bundle import Bundle, Reference
from .card import Card
from .stored_form import FORMAT, KINDS, kind_of, pack, unpack

EMBEDDED_BUNDLE = Path(__file__).parent / "embedded"
SCHEMA_FILE = "schema.json"
_MANIFEST = "manifest.json"


class _BundleManifest(Record):
    heartfuse_bundle_format: int
    members: dict[str, str]
    """Each member's kind, in the order of the files member_0.npz, member_1.npz and so on."""
    combiner: str
    sha256: dict[str, str]


def load_bundle(folder: str | os.PathLike[str] | None = None) -> Bundle:
    """Open the bundle in a folder, or the embedded one.

    Args:
        folder: A folder that `heartfuse train` or `heartfuse calibrate` wrote. None opens the embedded model.
    """
    path = EMBEDDED_BUNDLE if folder is None else Path(folder)
    recover(path)
    manifest = _read_manifest(path)
    files = {name: _read_checked(path / name, checksum) for name, checksum in manifest.sha256.items()}
    try:
        return _assemble(manifest, files)
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise _damaged(path, "its files do not fit together") from error


def save_bundle(bundle: Bundle, folder: Path, schema_used: Path | None = None) -> None:
    """Write a bundle whole or not at all."""
    check_replaceable(folder, schema_used)
    ensemble = bundle.ensemble
    members = ensemble.committee.members
    files = {
        SCHEMA_FILE: bundle.schema.model_dump_json(indent=1).encode(),
        "card.json": bundle.card.model_dump_json(indent=1).encode(),
        "filler.npz": pack(ensemble.committee.filler),
        "combiner.npz": pack(ensemble.combiner),
        "calibration.npz": pack(ensemble.calibration),
        "reference.npz": pack(bundle.reference),
        **{f"member_{index}.npz": pack(member) for index, member in enumerate(members.values())},
    }
    if bundle.cases is not None:
        files["cases.npz"] = pack(bundle.cases)
    manifest = _BundleManifest(
        heartfuse_bundle_format=FORMAT,
        members={name: kind_of(member) for name, member in members.items()},
        combiner=kind_of(ensemble.combiner),
        sha256={name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    )
    with replacing(folder) as draft:
        draft.mkdir(mode=0o777 if bundle.cases is None else 0o700)  # patient rows are for the owner alone
        for name, content in {**files, _MANIFEST: manifest.model_dump_json(indent=1).encode()}.items():
            (draft / name).write_bytes(content)


def check_replaceable(folder: Path, schema_used: Path | None = None) -> None:
    """Refuse a destination that holds anything but a bundle, or edits to its schema that the new one lacks."""
    recover(folder)
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        checksums = _read_manifest(folder).sha256
    except BundleError:
        raise BundleError(f"{folder} exists and is not a bundle that this version wrote. Name a new folder.") from None
    schema = folder / SCHEMA_FILE
    if schema.is_file() and not (schema_used and schema_used.read_bytes() == schema.read_bytes()):
        _read_checked(schema, checksums.get(SCHEMA_FILE, ""))
    if others := sorted({entry.name for entry in folder.iterdir()} - {_MANIFEST, ".DS_Store", *checksums}):
        raise BundleError(
            f"{folder} holds {others[0]}, which is not part of its bundle. Move it, or name a new folder."
        )


def _read_manifest(folder: Path) -> _BundleManifest:
    if not (folder / _MANIFEST).is_file():
        raise BundleError(f"{folder} is not a bundle: it has no {_MANIFEST}. Make one with `heartfuse train`.")
    try:
        stored = json.loads((folder / _MANIFEST).read_bytes())
        version = stored["heartfuse_bundle_format"]
        if version > FORMAT:
            raise BundleError(f"{folder} has bundle format {version}, newer than {FORMAT}. Upgrade heartfuse.")
        manifest = _BundleManifest.model_validate(stored)
    except (KeyError, TypeError, ValueError, ValidationError):
        raise _damaged(folder, f"{_MANIFEST} cannot be read") from None
    if any(Path(name).name != name for name in manifest.sha256):
        raise _damaged(folder, f"{_MANIFEST} names a file outside the folder")
    return manifest


def _read_checked(path: Path, checksum: str) -> bytes:
    if not path.is_file():
        raise _damaged(path.parent, f"{path.name} is missing")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() == checksum:
        return content
    if path.name == SCHEMA_FILE:
        raise BundleError(
            f"{path} was changed after training. To use your edits, run `heartfuse train FILE --schema {path} "
            f"-o {path.parent}`; otherwise copy the bundle again."
        )
    raise _damaged(path.parent, f"{path.name} was cut or changed")


def _damaged(folder: Path, cause: str) -> BundleError:
    return BundleError(f"The bundle {folder} is damaged: {cause}. Copy it again, or rebuild it with `heartfuse train`.")


def _assemble(manifest: _BundleManifest, files: Mapping[str, bytes]) -> Bundle:
    def read(name: str, kind: type, **others: object) -> Any:
        return unpack(files[f"{name}.npz"], kind, manifest.heartfuse_bundle_format, **others)

    schema = Schema.model_validate_json(files[SCHEMA_FILE]).refreshed()
    members = {name: read(f"member_{at}", KINDS[kind]) for at, (name, kind) in enumerate(manifest.members.items())}
    ensemble = Ensemble(
        Committee(read("filler", GapFiller), members),
        read("combiner", KINDS[manifest.combiner]),
        read("calibration", Calibration),
    )
    card = Card.model_validate_json(files["card.json"])
    cases = read("cases", Cohort, schema=schema.learnt) if "cases.npz" in files else None
    return Bundle(schema, ensemble, read("reference", Reference), card, cases)
