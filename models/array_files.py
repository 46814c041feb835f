"""Named arrays in one file, with no pickle."""

import io
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

DAMAGE = (FileNotFoundError, BadZipFile, EOFError, ValueError, zlib.error)


def pack_arrays(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(
        buffer, allow_pickle=False, **{name: array for name, array in arrays.items() if array is not None}
    )
    return buffer.getvalue()


def unpack_arrays(content: bytes) -> dict[str, Any]:
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return dict(arrays)


def read_arrays(path: Path) -> dict[str, Any]:
    return unpack_arrays(path.read_bytes())
