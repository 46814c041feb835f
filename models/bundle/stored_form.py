"""The names under which a bundle's arrays are stored, and the way up from each older format.

The names on the left are part of the format; the attributes on the right may be renamed freely. To change a stored
name or its meaning, raise FORMAT and add a migration.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..array_files import pack_arrays, unpack_arrays
from ..schema import Cohort
from ..scoring import Calibration, GapFiller, Logistic, Onnx, Stack, Trees, Vote
from .bundle import Reference

FORMAT = 3
KINDS: dict[str, type] = {"trees": Trees, "logistic": Logistic, "onnx": Onnx, "vote": Vote, "stack": Stack}
"""Members and combiners, by their names in the manifest."""

_GRAPH = "onnx_graph"
_ATTRIBUTES: dict[type, dict[str, str]] = {
    Trees: {
        "root_nodes": "roots",
        "split_field": "column",
        "split_threshold": "threshold",
        "left_child": "left",
        "right_child": "right",
        "leaf_value": "value",
        "bias": "bias",
        "sums_to_log_odds": "log_odds",
    },
    Logistic: {"ramp_field": "column", "ramp_start": "start", "ramp_stop": "stop", "slope": "slope", "bias": "bias"},
    Onnx: {_GRAPH: "graph"},
    Stack: {_GRAPH: "graph"},
    Vote: {"weights": "weights", "is_hard": "hard"},
    Calibration: {"slope": "slope", "intercept": "intercept", "taught_weight": "taught_weight"},
    GapFiller: {"order": "order", "intercepts": "intercepts", "slopes": "slopes", "lowest": "low", "highest": "high"},
    Reference: {"background": "background", "quantiles": "typical", "spans": "spans", "importance": "importance"},
    Cohort: {"rows": "rows", "outcomes": "outcomes", "sites": "sites", "people": "groups"},
}

Arrays = dict[str, Any]


def kind_of(part: object) -> str:
    return next(name for name, kind in KINDS.items() if type(part) is kind)


def pack(part: object) -> bytes:
    """One part of a bundle as an .npz file."""
    arrays = {name: getattr(part, attribute) for name, attribute in _ATTRIBUTES[type(part)].items()}
    if _GRAPH in arrays:
        arrays[_GRAPH] = np.frombuffer(arrays[_GRAPH], np.uint8)
    return pack_arrays(arrays)


def unpack(content: bytes, kind: type, stored_format: int, **others: object) -> Any:
    """One part of a bundle, from a file in any released format."""
    arrays = unpack_arrays(content)
    for older in range(stored_format, FORMAT):
        arrays = _MIGRATIONS[older](arrays, kind)
    values = {name: array if array.ndim else array.item() for name, array in arrays.items()}
    if _GRAPH in values:
        values[_GRAPH] = values[_GRAPH].tobytes()
    return kind(**{_ATTRIBUTES[kind][name]: value for name, value in values.items()}, **others)


def _from_format_1(arrays: Arrays, kind: type) -> Arrays:
    """Format 1 stored the same arrays under other names. Its JSON files lack only keys that have defaults."""
    renamed = {
        "roots": "root_nodes",
        "column": "split_field" if kind is Trees else "ramp_field",
        "threshold": "split_threshold",
        "left": "left_child",
        "right": "right_child",
        "value": "leaf_value",
        "log_odds": "sums_to_log_odds",
        "start": "ramp_start",
        "stop": "ramp_stop",
        "graph": _GRAPH,
        "hard": "is_hard",
        "low": "lowest",
        "high": "highest",
        "typical": "quantiles",
        "groups": "people",
    }
    return {renamed.get(name, name): array for name, array in arrays.items()}


def _from_format_2(arrays: Arrays, kind: type) -> Arrays:
    """No prior could teach a member of format 2. Its JSON files lack only keys that have defaults."""
    return arrays | {"taught_weight": np.array(0.0)} if kind is Calibration else arrays


_MIGRATIONS: dict[int, Callable[[Arrays, type], Arrays]] = {1: _from_format_1, 2: _from_format_2}
"""Each takes a part's arrays from that format to the next."""
