"""Tables for tests: copies of the UCI patients in any coding, and invented patients."""

import io

import numpy as np
import polars as pl

from heartfuse.models.data import read_table
from heartfuse.models.data.tables import encode_rows, interpret, repair_copy
from heartfuse.models.uci.embedded import UCI_TABLE, uci_cohort, uci_schema
from heartfuse.tools.score_file import score_file

FIELDS = list(uci_schema().names)
RESULTS = ["probability", "verdict", "warnings", "error", "category", "ensemble_probability", "next_test", "rank"]
CLEVELAND = slice(0, 303)
FLAGS = {"false": "0", "true": "1"}
UCI_CODES = {
    "sex": {"female": "0", "male": "1"},
    "chest_pain": {"none": "1", "non_anginal": "2", "atypical_angina": "3", "typical_angina": "4"},
    "fasting_glucose_high": FLAGS,
    "resting_ecg": {"normal": "0", "st_t_abnormality": "1", "lv_hypertrophy": "2"},
    "exercise_angina": FLAGS,
    "st_slope": {"up": "1", "flat": "2", "down": "3"},
}
KAGGLE_CODES = UCI_CODES | {
    "chest_pain": {"none": "3", "non_anginal": "1", "atypical_angina": "2", "typical_angina": "0"},
    "resting_ecg": {"normal": "1", "st_t_abnormality": "2", "lv_hypertrophy": "0"},
    "st_slope": {"up": "2", "flat": "1", "down": "0"},
    "disease": {"0": "1", "1": "0"},
}
CODE_BOOK_WORDS = {
    "chest_pain": {"none": "TA", "non_anginal": "ATA", "atypical_angina": "NAP", "typical_angina": "ASY"}
}


def uci_table():
    return pl.read_csv(UCI_TABLE, infer_schema=False).drop("site", "row")


def coded(table, codes):
    return table.with_columns(pl.col(name).replace(cells) for name, cells in codes.items() if name in table.columns)


def invented(count, seed=0):
    """Complete patients who are like UCI's in each field, and are none of them."""
    random, real, columns = np.random.default_rng(seed), uci_table(), {}
    for field, known in zip(uci_schema().fields, uci_cohort().columns, strict=True):
        cells = real[field.name].gather(random.choice(np.flatnonzero(~np.isnan(known)), count))
        is_whole = field.is_numeric and not field.floor
        columns[field.name] = (
            (cells.cast(int) + pl.Series(random.integers(-2, 3, count))).cast(str) if is_whole else cells
        )
    risk = (columns["age"].cast(float).to_numpy() - 54) / 12 + (columns["exercise_angina"] == "true").to_numpy() - 0.4
    return pl.DataFrame(columns | {"disease": (random.logistic(risk) > 0).astype(int).astype(str)})


def edited(table, row, **cells):
    return table.with_columns(table[name].clone().scatter(row, cell) for name, cell in cells.items())


def saved(folder, table, name="table.csv", **options):
    table.write_csv(folder / name, **options)
    return folder / name


def scored(bundle, path, **options):
    """The output as a table of text, and the summary."""
    stream = io.BytesIO()
    summary = score_file(bundle, path, stream, **options)
    return pl.read_csv(stream.getvalue(), infer_schema=False), summary


def probabilities(table):
    return table["probability"].cast(float).to_numpy()


def encode_table(table, schema, coding=None):
    table = repair_copy(read_table(table, coding=coding))
    return encode_rows(table, interpret(table, schema))
