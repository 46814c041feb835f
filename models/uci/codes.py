"""Learns what a copy's cells stand for from the patients that its rows match."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache
from itertools import product

import polars as pl

from ..arrays import Floats, Ints
from ..cells import CellEncoder, Coding, named_codings, unknown_as_null
from .embedded import uci_cohort, uci_schema

Votes = dict[str, Counter[float]]
"""For each cell, how many of its patients have each recorded value."""
EncodedCells = dict[str, float]
"""Cells, each with the encoded value that it stands for."""

_AGREEING_SHARE = 0.8
_KAGGLE_WORDS = Coding(
    fields={
        "chest_pain": {"atypical_angina": "non_anginal", "non_anginal": "atypical_angina"},
        "fasting_glucose_high": {"Lower than 120 mg/ml": False, "Greater than 120 mg/ml": True},
        "resting_ecg": {"normal": "lv_hypertrophy", "st_t_abnormality": "normal", "lv_hypertrophy": "st_t_abnormality"},
        "st_slope": {"up": "down", "down": "up"},
    }
)
"""One public copy put the code book's words on Kaggle's numbers."""


def readings(columns: Mapping[str, pl.Series]) -> list[dict[str, EncodedCells]]:
    """What each field's cells say in each known coding, the plain one first. NaN is nothing."""
    distinct = {name: column.unique().drop_nulls().to_list() for name, column in columns.items()}
    return [
        {name: {cell: encoders[name].encode_or_nan(cell) for cell in cells} for name, cells in distinct.items()}
        for encoders in _known_codings()
    ]


@cache
def _known_codings() -> list[dict[str, CellEncoder]]:
    """Each known way to use words with each known set of numbers, since a copy may mix them."""
    numbers = dict(named_codings())
    pairs = product([Coding(), numbers.pop("uci-words"), _KAGGLE_WORDS], numbers.values())
    return [
        {
            field.name: CellEncoder(field, codes.fields.get(field.name, {}) | words.fields.get(field.name, {}))
            for field in uci_schema().fields
        }
        for words, codes in pairs
    ]


def count_votes(cells: pl.Series, patients: Ints, recorded: Floats | Ints) -> Votes:
    """A repeated patient votes once."""
    votes: Votes = {}
    for cell, patient in dict.fromkeys(zip(unknown_as_null(cells), patients.tolist(), strict=True)):
        if cell is not None and patient >= 0 and not math.isnan(recorded[patient]):
            votes.setdefault(cell, Counter())[float(recorded[patient])] += 1
    return votes


def agreement(codes: EncodedCells, votes: Votes) -> float:
    """The share of the votes that these codes explain."""
    agreeing = sum(values[codes.get(cell, math.nan)] for cell, values in votes.items())
    return agreeing / max(1, sum(values.total() for values in votes.values()))


def learn_codes(columns: Mapping[str, pl.Series], patients: Ints, stated: Collection[str]) -> dict[str, EncodedCells]:
    """What the cells of each coded field mean: as in the known coding that best explains these patients' records.

    A field that it does not explain means what it says, as does a column in `stated`. So a word is never reread unless
    a public copy is known to misuse it in just this way.
    """
    recorded = dict(zip(uci_schema().names, uci_cohort().columns, strict=True))
    votes = {name: count_votes(column, patients, recorded[name]) for name, column in columns.items()}
    plain, *others = readings(columns)
    best = max([plain, *others], key=lambda codes: sum(agreement(codes[name], votes[name]) for name in columns))
    return {
        name: best[name] | _typed_words(name, plain[name])
        if column.name not in stated and agreement(best[name], votes[name]) >= _AGREEING_SHARE
        else plain[name]
        for name, column in columns.items()
    }


def _typed_words(name: str, plain: EncodedCells) -> EncodedCells:
    """A level's own name means what it says in a copy that spells that word otherwise: the user typed it."""
    spellings = Counter(plain.values())
    levels = enumerate(uci_schema().field(name).levels)
    return {level.name: code for code, level in levels if level.name in plain and spellings[code] > 1}
