"""Where the rest of a patient's record gives an agent good cause to depart from the table's fields."""

import re
from collections.abc import Iterable, Mapping

from ...models.schema import UNKNOWN_WORDS, Schema
from .session import Fault

_BLOCK_OR_PACING = re.compile(r"bundle.?branch|\b[lr]?bbb\b|\bpac(ed|ing|emaker)\b")
_SUBMAXIMAL_TEST = re.compile(r"sub.?maximal")
_NORMAL_EXERCISE_FINDINGS = (("exercise_angina", False), ("st_depression", 0), ("st_slope", "up"))
_SAYS_NOTHING = {*UNKNOWN_WORDS, "no", "n", "false", "0", "none", "absent"}
_DENIAL = re.compile(r"\b(no|not|without)\b[^.,;\n]*")


def without_allowed(faults: Iterable[Fault], record: Mapping[str, str], schema: Schema) -> tuple[Fault, ...]:
    """The faults that remain once the record is counted. It maps each column's header to this patient's cell."""
    from ...models.cells import field_columns

    # A column of a field's name, such as smoking with "20 a day", is a source for that field. Any may hold a caution.
    has_a_source = {*field_columns(list(record), schema, strict=False), "cautions"}
    findings = _findings_in(record)

    def is_allowed(fault: Fault) -> bool:
        if fault.kind == "omitted":
            return _is_told_to_leave_out(fault, findings)
        if (fault.field, fault.true) == ("smoking", "ever"):
            return fault.given in ("former", "current")
        return fault.kind == "invented" and fault.field in has_a_source

    return tuple(fault for fault in faults if not is_allowed(fault))


def _is_told_to_leave_out(omission: Fault, findings: str) -> bool:
    """As the descriptions of the embedded model's fields say."""
    if omission.field == "resting_ecg":
        return bool(_BLOCK_OR_PACING.search(findings))
    is_normal = (omission.field, omission.true) in _NORMAL_EXERCISE_FINDINGS
    if is_normal or omission.field in ("max_heart_rate", "exercise_minutes"):
        return bool(_SUBMAXIMAL_TEST.search(findings))
    return False


def _findings_in(record: Mapping[str, str]) -> str:
    """The record as plain words, less what it denies."""
    lines = [f"{header}, {cell}" for header, cell in record.items() if cell.strip().lower() not in _SAYS_NOTHING]
    return _DENIAL.sub("", "\n".join(lines).lower().replace("_", " "))
