"""Learns what a copy's cells stand for from the patients that its rows match."""

import math
from collections import Counter
from collections.abc import Mapping

import polars as pl

from ..arrays import Floats, Ints
from ..cells import CellEncoder, Coding, is_number, named_codings, unknown_as_null
from ..schema import Field
from .embedded import uci_schema
from .matching import FEWEST_PATIENTS

Votes = dict[str, Counter[float]]
"""For each cell, how many of its patients have each recorded value."""
EncodedCells = dict[str, float]
"""Cells, each with the encoded value that it stands for."""

_AGREEING_SHARE = 0.8
_KAGGLE_WORDS = Coding(
    fields={
        "chest_pain": {"atypical_angina": "non_anginal", "non_anginal": "atypical_angina"},
        "resting_ecg": {"normal": "lv_hypertrophy", "st_t_abnormality": "normal", "lv_hypertrophy": "st_t_abnormality"},
        "st_slope": {"up": "down", "down": "up"},
    }
)
"""One public copy put the code book's words on Kaggle's numbers."""


def known_codings() -> list[Coding]:
    """The plain one comes first."""
    return [*named_codings().values(), _KAGGLE_WORDS]


def count_votes(cells: pl.Series, patients: Ints, recorded: Floats | Ints) -> Votes:
    """A repeated patient votes once. The commonest cell comes first."""
    votes: Votes = {}
    for cell, patient in dict.fromkeys(zip(unknown_as_null(cells), patients.tolist(), strict=True)):
        if cell is not None and patient >= 0 and not math.isnan(recorded[patient]):
            votes.setdefault(cell, Counter())[float(recorded[patient])] += 1
    return dict(sorted(votes.items(), key=lambda item: -item[1].total()))


def agreement(codes: EncodedCells, votes: Votes) -> float:
    """The share of the votes that these codes explain."""
    agreeing = sum(values[codes.get(cell, math.nan)] for cell, values in votes.items())
    return agreeing / max(1, sum(values.total() for values in votes.values()))


def majority_codes(votes: Votes) -> EncodedCells:
    """Each cell as the value that most of its patients have."""
    return {cell: values.most_common(1)[0][0] for cell, values in votes.items()}


def read_codes(name: str, cells: pl.Series, coding: Coding) -> EncodedCells:
    """What each cell says in a coding; NaN where that is nothing."""
    encoder = CellEncoder(uci_schema().field(name), coding.fields.get(name))
    return {cell: encoder.encode_or_nan(cell) for cell in cells.unique().drop_nulls()}


def fitting_coding(columns: Mapping[str, pl.Series], votes: Mapping[str, Votes]) -> Coding:
    """The known coding that explains the most, kept for the fields that it does explain.

    A word therefore means what it says, unless a public copy is known to misuse it in just this way.
    """

    def fits(coding: Coding) -> dict[str, float]:
        return {name: agreement(read_codes(name, cells, coding), votes[name]) for name, cells in columns.items()}

    best = max(known_codings(), key=lambda coding: sum(fits(coding).values()))
    return Coding(
        fields={name: best.fields.get(name, {}) for name, fit in fits(best).items() if fit >= _AGREEING_SHARE}
    )


def learn_codes(name: str, cells: pl.Series, coding: Coding, votes: Votes) -> EncodedCells:
    """What every cell of a field means: as the coding has it, or else as the matched patients show."""
    field = uci_schema().field(name)
    codes = read_codes(name, cells, coding)
    return codes | _own_codes(field, codes, votes) | _typed_words(field, read_codes(name, cells, Coding()))


def _own_codes(field: Field, codes: EncodedCells, votes: Votes) -> EncodedCells:
    """Meanings for the cells that `codes` leaves unexplained, where the patients agree on them one to one."""
    if len(votes) < 2 or sum(values.total() for values in votes.values()) < FEWEST_PATIENTS:
        return {}
    majority = majority_codes(votes)
    # A yes/no column of 1 and 2 has a 1 that no longer means yes.
    is_renumbered = any(is_number(cell) and math.isnan(codes[cell]) for cell in list(votes)[:2])
    learnt: EncodedCells = {}
    for cell, values in votes.items():
        if not math.isnan(codes[cell]) and not (is_renumbered and is_number(cell)):
            learnt[cell] = codes[cell]
        elif values[majority[cell]] >= _AGREEING_SHARE * values.total() and majority[cell] not in learnt.values():
            learnt[cell] = majority[cell]
    # Two values whose usual 0 and 1 are swapped may as well be the user's edit, so the user is asked.
    is_swapped = len(field.levels) == 2 and learnt == {"0": 1, "1": 0}
    return {} if is_swapped else learnt


def _typed_words(field: Field, plain: EncodedCells) -> EncodedCells:
    """A level's own name means what it says in a copy that spells that word otherwise: the user typed it."""
    spellings = Counter(plain.values())
    return {level.name: code for code, level in enumerate(field.levels) if level.name in plain and spellings[code] > 1}
