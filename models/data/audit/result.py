"""What an audit found."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from ...cells import listed
from ...wording import in_rows

FindingKind = Literal[
    "reading",
    "outcome",
    "unused",
    "left_out",
    "copy",
    "repair",
    "repeats",
    "people",
    "unknown_codes",
    "values",
    "rare_levels",
    "leak",
    "checks",
    "prior",
]
_LOOKED_FOR = (
    "Each column was checked alone for an AUC near 1, a value or a gap that goes with one outcome, and the spread of a "
    "follow-up time. No check can tell when a value was recorded."
)


@dataclass(frozen=True)
class Finding:
    """Code chooses among findings by their kind and columns, and never by their text."""

    kind: FindingKind
    text: str
    columns: tuple[str, ...] = ()


class Audit(BaseModel):
    """Columns are named by their headers. docs/audit.md describes each attribute."""

    rows: int
    outcome_column: str | None = None
    rows_without_outcome: int = 0
    fields: dict[str, str] = {}
    identifiers: list[str] = []
    possible_names: list[str] = []
    person_column: str | None = None
    people: int | None = None
    duplicates: int = 0
    is_uci_copy: bool = False
    uci_patients: int = 0
    coding: dict[str, dict[str, str]] = {}
    outcome_inverted: bool = False
    filled_from_outcome: list[str] = []
    leaks_tested: bool = False
    leaking_columns: list[str] = []
    strongest: dict[str, float] = {}
    named_as_later: list[str] = []
    mangled_columns: list[str] = []
    unknown_codes: dict[str, dict[str, int]] = {}
    impossible_values: dict[str, int] = {}
    outliers: dict[str, int] = {}
    findings: list[Finding] = []

    def add(self, kind: FindingKind, text: str, *columns: str) -> None:
        self.findings.append(Finding(kind, text, columns))

    @property
    def summary(self) -> str:
        if self.outcome_column is None:
            return f"{in_rows(self.rows)}."
        leaks = f" It leaks through {listed(self.leaking_columns)}." if self.leaking_columns else ""
        return f"{in_rows(self.rows)}, with the outcome in {self.outcome_column!r}.{leaks}"

    @property
    def checked(self) -> str:
        """What was looked for, and the question that only the user can answer."""
        if self.outcome_column is None:
            return "With no outcome, no column was checked for leaks. Name one with `target=`."
        sentences = [_LOOKED_FOR if self.leaks_tested else "There are too few of each outcome to test for leaks."]
        if self.strongest:
            shown = ", ".join(f"{header!r} {auc:.2f}" for header, auc in self.strongest.items())
            sentences.append(f"By their AUC alone, the strongest are {shown}.")
        if self.named_as_later:
            sentences.append(f"The header suggests a later date for {listed(self.named_as_later)}.")
        sentences.append("Was each field known before the outcome, when the model would be used? If not, leave it out.")
        return " ".join(sentences)
