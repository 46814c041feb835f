"""Records the patients that prompts were tuned on, so that no evaluation counts them as held out.

The record is one more template, which holds only a comment. So it stays with the others however they are passed on.
"""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ..models.arrays import Bools, Ints
from ..models.bundle.tally import Tally, row_hashes
from ..models.errors import InputError
from ..models.record import Record
from ..models.schema import Cohort
from ..prompts import Templates
from .folds import HeldOutCohort, TablePatients, in_subset
from .strategies import Judges

TUNED_ON = "_tuned_on.j2"
TUNED_REASON = "had been used to tune the prompt"
_OPENING = "{# Hashes of the patients that these templates were tuned on, which eval leaves out. Keep this file.\n"
_CLOSING = "\n#}\n"
_RARE_TWINS = 0.01


class Tuning(Record):
    """One search for better templates. It holds no finding and no outcome."""

    model: str
    hashes: tuple[int, ...]
    """Of each patient's fields, or of each note."""
    fields: tuple[str, ...] = ()
    """Those that were hashed. Notes have none."""
    table: Tally | None = None
    """Of the whole table, if its fields are so coarse that a stranger may have the same hash as one of its patients."""
    row_numbers: tuple[int, ...] = ()
    """The patients' places in their table, by which a model with other fields finds them."""
    checksum: int | None = None
    """Of their outcomes. Its 16 bits tell that table from another, and are too few to give the outcomes back."""

    def covers_by_place(self, patients: TablePatients) -> Bools | None:
        """Which of these patients it was tuned on, or None if their table is another."""
        is_tuned = np.isin(patients.row_numbers, self.row_numbers)
        if is_tuned.sum() == len(self.row_numbers) and _checksum(patients.cohort.outcomes[is_tuned]) == self.checksum:
            return is_tuned
        return None

    def covers_by_fields(self, cohort: Cohort) -> Bools | None:
        """Which of these patients it was tuned on, or None if their model lacks the fields to tell."""
        if not self.fields or not set(self.fields) <= set(cohort.schema.names):
            return None
        rows = cohort.rows[:, [cohort.schema.names.index(name) for name in self.fields]]
        if self.table and not self.table.recognises(rows):
            return np.zeros(len(cohort), bool)
        return np.isin(row_hashes(rows), self.hashes)


def with_tuning(
    templates: Mapping[str, str], judges: Judges, tuned_on: HeldOutCohort | Sequence[str]
) -> dict[str, str]:
    """The templates, with a record that they were tuned on this cohort's dev subset, or on these notes."""
    model = ", ".join(each.label for each in judges.models)
    if isinstance(tuned_on, HeldOutCohort):
        tuning = _of_cohort(model, tuned_on)
    else:
        tuning = Tuning(model=model, hashes=tuple(_note_hashes(tuned_on).tolist()))
    record = TypeAdapter(list[Tuning]).dump_json([*read_tunings(templates), tuning]).decode()
    return {**templates, TUNED_ON: _OPENING + record + _CLOSING}


def read_tunings(templates: Mapping[str, str]) -> list[Tuning]:
    if TUNED_ON not in templates:
        return []
    text = templates[TUNED_ON]
    try:
        return TypeAdapter(list[Tuning]).validate_json(text[text.find("[") : text.rfind("]") + 1])
    except ValidationError:
        raise InputError(
            f"{TUNED_ON} among the templates is damaged, so the patients that they were tuned on cannot be left out. "
            "Copy it again."
        ) from None


def count_tuned_on(templates: Templates) -> int:
    """How many patients the templates were tuned on, in every search that led to them."""
    tunings = read_tunings(templates.texts())
    by_search = {(tuning.fields, tuning.hashes): len(tuning.hashes) for tuning in tunings}
    return sum(by_search.values())


def tuned_patients(templates: Templates, patients: TablePatients) -> tuple[Bools, list[str]]:
    """Which of these patients the templates were tuned on, and a caveat if that cannot be told."""
    is_tuned = np.zeros(len(patients.cohort), bool)
    caveats: list[str] = []
    for tuning in read_tunings(templates.texts()):
        ways = (tuning.covers_by_fields(patients.cohort), tuning.covers_by_place(patients))
        if found := [covered for covered in ways if covered is not None]:
            is_tuned |= np.any(found, axis=0)
        elif tuning.fields:
            caveats = [
                "The prompts were tuned with a model that has other fields, on a table whose rows were not these. "
                "Any patient who is in both tables could not be recognised, and was not left out."
            ]
    return is_tuned, caveats


def tuned_notes(templates: Templates, texts: Sequence[str]) -> Bools:
    """Which of these notes the templates were tuned on."""
    known = [each for tuning in read_tunings(templates.texts()) if not tuning.fields for each in tuning.hashes]
    return np.isin(_note_hashes(texts), known)


def _of_cohort(model: str, held_out: HeldOutCohort) -> Tuning:
    cohort = held_out.patients.cohort
    rows = cohort.schema.narrow(cohort.rows)
    hashes = row_hashes(rows)
    dev = in_subset(np.arange(len(cohort)), cohort.outcomes, held_out.folds.scores.units, "dev")
    share_of_twins = 1 - len(np.unique(hashes)) / len(hashes)
    return Tuning(
        model=model,
        hashes=tuple(np.sort(hashes[dev]).tolist()),
        fields=tuple(cohort.schema.learnt.names),
        table=Tally.of(rows) if share_of_twins > _RARE_TWINS else None,
        row_numbers=tuple(held_out.patients.row_numbers[dev].tolist()),
        checksum=_checksum(cohort.outcomes[dev]),
    )


def _checksum(outcomes: Ints) -> int:
    return zlib.crc32(outcomes.astype(np.uint8).tobytes()) % 2**16


def _note_hashes(texts: Sequence[str]) -> Ints:
    return np.array([zlib.crc32(" ".join(text.split()).encode()) for text in texts], np.int64)
