"""A patient's result depends on their row and the options alone, unless the table is refused."""

import io

import numpy as np
import polars as pl
import pytest

from heartfuse.tools import InputError, score_file, score_table
from support import shared_file
from support.tables import CODE_BOOK_WORDS, coded, invented, uci_table

ANSWER = ["probability", "verdict", "category", "next_test"]
CELLS = {
    "age": ["55", "63 y", "71", "48"],
    "sex": ["m", "F", "male", "female"],
    "chest_pain": ["typical", "ASY", "none", "nontypical"],
    "BP": ["140/90", "128", "0", "-9", ""],
    "chol": ["250", "5,2 mmol/L", "210,5", "0", "?", "999"],
    "oldpeak": ["0", "1", "1,5", "2.3", "23", ""],
    "smoking": ["0", "1", "never", "past smoker", ""],
    "cac": ["0", "120", "1.200", "1,200", "12,5", "12.5", "999", ""],
    "HbA1c": ["10.2", "5.1", "6.8%", "not tested", "clotted", "-9", "9", ""],
    "Typical": ["1", "0", "", "Y"],
}
MAPS = [{}, {"diabetes": "HbA1c >= 6.5"}, {"diabetes": "CASE WHEN Typical = 1 THEN 'yes' ELSE HbA1c > '7' END"}]


def answers(score, table):
    """Those of each row, or None if the table is refused."""
    try:
        return score(table).select(ANSWER).rows()
    except InputError:
        return None


def compare(score, table, rows):
    """How many of these rows have an answer both alone and in the table."""
    together = answers(score, table)
    alone = {row: answers(score, table[[row]]) for row in rows} if together else {}
    assert all(answer == [together[row]] for row, answer in alone.items() if answer), table
    return sum(map(bool, alone.values()))


@pytest.mark.parametrize("separator", [",", ";"])
def test_whatever_the_other_rows_hold(bundle, tmp_path, separator):
    random = np.random.default_rng(ord(separator))
    compared = 0
    for _ in range(30):
        mapping = MAPS[random.integers(len(MAPS))]
        headers = [*list(CELLS)[:3], *random.choice(list(CELLS)[3:8], 2, replace=False), *list(CELLS)[8:]]
        size = random.choice([2, 4, 15])
        table = pl.DataFrame({header: random.choice(random.choice(CELLS[header], 3), size) for header in headers})

        def score(table, mapping=mapping):
            table.write_csv(tmp_path / "table.csv", separator=separator)
            score_file(bundle, tmp_path / "table.csv", output := io.BytesIO(), map=mapping)
            return pl.read_csv(output.getvalue(), infer_schema=False)

        compared += compare(score, table, [0, 1])
    assert compared > 15


def test_beside_uci_patients(bundle):
    table = pl.concat([invented(100), uci_table()[:150]])
    assert compare(lambda rows: score_table(bundle, rows), table, range(0, 250, 25)) == 10


@pytest.mark.parametrize("name", [None, "fedesoriano_918.csv", "uci_text_920.csv"])
@pytest.mark.parametrize("coding", [None, "uci-words"])
def test_out_of_a_copy(bundle, name, coding):
    path = name and shared_file(f"data/published/{name}")
    table = pl.read_csv(path, infer_schema=False) if path else coded(uci_table(), CODE_BOOK_WORDS)
    rows = np.random.default_rng(0).choice(len(table), 10).tolist()
    compared = compare(lambda rows: score_table(bundle, rows, coding=coding), table, rows)
    assert compared == (10 if coding else 0)
