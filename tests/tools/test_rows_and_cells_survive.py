"""However a table is saved, `score` loses no row and changes no cell that it does not use."""

import csv
import io
import json

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from heartfuse.models.data.tables import reader
from heartfuse.tools import InputError, load_bundle, score_file

BUNDLE = load_bundle()
HEADERS = ["id", "first", "age", "sex", "chest_pain", "last"]
AWKWARD = ["1,2", "250,000", "1.234,5", "007", "1e-11", "-1,5", "-", ".", "NA", " a ", "5'7\"", '"', "age", "true", "é"]
UNUSED = st.sampled_from(AWKWARD) | st.text('ab1,;|\t." \n', max_size=6).map(lambda text: f"x{text}y") | st.just("")
PATIENTS = st.lists(
    st.tuples(UNUSED, st.sampled_from(["63", "41", "7", "", "old"]), st.sampled_from(["m", "f", ""]), UNUSED),
    max_size=12,
).map(
    lambda rows: [
        [f"P{number}", first, age, sex, "typical", last]
        for number, (first, age, sex, last) in enumerate([("a", "50", "m", "b"), *rows])
    ]
)


def as_text(separator, encoding="utf-8", **dialect):
    def save(rows, path):
        with path.open("w", encoding=encoding, newline="") as stream:
            csv.writer(stream, delimiter=separator, **dialect).writerows([HEADERS, *rows])

    return save


def as_workbook(rows, path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([HEADERS, *rows]):
            sheet.write_row(at, 0, row)


SAVERS = {
    "commas": as_text(","),
    "all quoted": as_text(",", quoting=csv.QUOTE_ALL),
    "semicolons in windows-1252": as_text(";", "cp1252"),
    "tabs in utf-16": as_text("\t", "utf-16"),
    "xlsx": as_workbook,
    "parquet": lambda rows, path: pl.DataFrame(rows, HEADERS, orient="row").write_parquet(path),
    "json": lambda rows, path: path.write_text(json.dumps([dict(zip(HEADERS, row, strict=True)) for row in rows])),
}


ENCODINGS = {"semicolons in windows-1252": "cp1252", "tabs in utf-16": "utf-16"}


def score(path, encoding="utf-8"):
    stream = io.BytesIO()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "BLOCK_BYTES", 256)
        summary = score_file(BUNDLE, path, stream)
    header, *rows = csv.reader(io.StringIO(stream.getvalue().decode(encoding), newline=""))
    assert summary.rows == len(rows)
    assert all(bool(row[header.index("probability")]) != bool(row[header.index("error")]) for row in rows)
    return rows


@pytest.mark.parametrize("form", SAVERS)
@settings(max_examples=15)
@given(rows=PATIENTS)
def test_every_row_comes_back_with_its_cells_and_a_score_or_an_error(tmp_path_factory, form, rows):
    path = tmp_path_factory.getbasetemp() / "saved"
    SAVERS[form](rows, path)
    assert [row[: len(HEADERS)] for row in score(path, ENCODINGS.get(form, "utf-8"))] == rows


@given(notes=st.lists(st.tuples(*[st.sampled_from(['"', '"a', 'a"', "a", "", "5'7\"", "a,b"])] * 2), max_size=8))
def test_stray_quotes_and_commas_never_make_a_patient_vanish(tmp_path_factory, notes):
    lines = [f"P{n},{first},5{n},m,typical,{last}" for n, (first, last) in enumerate([("a", "b"), *notes])]
    path = tmp_path_factory.getbasetemp() / "typed.csv"
    path.write_text("\n".join([",".join(HEADERS), *lines]))
    try:
        outcome = [row[0] for row in score(path)] == [f"P{n}" for n in range(len(lines))]
    except InputError as error:
        outcome = "line " in str(error)
    assert outcome
