import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from heartfuse.models.data import encode_rows, interpret, read_table, take_in
from heartfuse.models.data.tables import repair_copy
from heartfuse.models.errors import InputError
from heartfuse.models.schema import Field, Schema
from heartfuse.models.uci import find_copy, uci_cohort, uci_schema
from heartfuse.models.uci.fills import is_published
from support import shared_file
from support.tables import (
    CLEVELAND,
    CODE_BOOK_WORDS,
    FIELDS,
    KAGGLE_CODES,
    UCI_CODES,
    coded,
    edited,
    invented,
    uci_table,
)

SCHEMA = uci_schema()
UCI = uci_cohort()
KNOWN_CODINGS = pytest.mark.parametrize("codes", [UCI_CODES, KAGGLE_CODES, CODE_BOOK_WORDS, {}])


def encode(source, **options):
    table = repair_copy(read_table(source, **options))
    return encode_rows(table, interpret(table, SCHEMA))


def rows_of(source, **options):
    encoded = encode(source, **options)
    assert not encoded.refusals, encoded.errors.drop_nulls()[0]
    return encoded.rows


def assert_read_as(table, plain, **options):
    np.testing.assert_array_equal(rows_of(table, **options), rows_of(plain, coding="words"))


def filled_as_published():
    """The UCI patients with their gaps in one field filled from the outcome, as the public copies fill them."""
    slope = pl.col("disease").replace({"0": "up", "1": "flat"})
    return uci_table().with_columns(pl.col("st_slope").fill_null(slope))


@pytest.mark.parametrize(
    ("name", "patients"),
    [
        ("as-saved/heart_cleveland_upload.csv", 297),
        ("as-saved/johnsmith_text_labels.csv", 302),
        ("as-saved/ronitf.xlsx", 302),
        ("as-saved/semicolon_lost_decimal_point.csv", 302),
        ("as-saved/statlog_renamed_headers.csv", 270),
        ("published/cleveland_1025.csv", 302),
        ("published/fedesoriano_918.csv", 918),
        ("published/merged_1190.csv", 920),
        ("published/uci_text_920.csv", 920),
        ("uci/hungarian.data", 294),
        ("uci/long-beach-va.data", 200),
        ("uci/switzerland.data", 123),
        ("uci/processed.cleveland.data", 303),
        ("uci/processed.hungarian.data", 294),
        ("uci/processed.switzerland.data", 123),
        ("uci/processed.va.data", 200),
    ],
)
def test_every_public_copy_gives_the_recorded_fields_and_outcomes(name, patients):
    table = read_table(shared_file(f"data/{name}"))
    np.testing.assert_array_equal(rows_of(table), UCI.rows[find_copy(table.cells).patients])
    intake = take_in(table, purpose="test")
    assert (intake.known.is_whole, len(intake.cohort), intake.cohort.groups) == (True, patients, None)
    np.testing.assert_array_equal(intake.cohort.rows, UCI.rows[intake.known.people[intake.rows]])
    np.testing.assert_array_equal(intake.cohort.outcomes, UCI.outcomes[intake.known.people[intake.rows]])


@KNOWN_CODINGS
def test_a_copy_in_any_order_is_decoded(codes):
    random = np.random.default_rng(0)
    chosen = random.permutation(920)[:300]
    table = coded(uci_table(), codes)[chosen].with_row_index("id")
    cohort = take_in(read_table(table.select(random.permutation(table.columns).tolist())), purpose="as_given").cohort
    np.testing.assert_array_equal(cohort.rows, UCI.rows[chosen])
    np.testing.assert_array_equal(cohort.outcomes, UCI.outcomes[chosen])


@KNOWN_CODINGS
@pytest.mark.parametrize("rows", [slice(100, 112), slice(720, 920)])
def test_a_dozen_rows_of_a_copy_are_enough(codes, rows):
    assert_read_as(coded(uci_table()[rows], codes), uci_table()[rows])


@KNOWN_CODINGS
@pytest.mark.parametrize("rows", [3, 9])
def test_a_few_whole_records_are_read_as_in_their_copy(codes, rows):
    assert_read_as(coded(uci_table()[:rows], codes), uci_table()[:rows])


@pytest.mark.parametrize("row", [0, 900], ids=["whole", "sparse"])
def test_one_record_in_the_code_book_s_words_is_asked_about(row):
    record = uci_table()[[row]]
    with pytest.raises(InputError, match="too few rows to show"):
        rows_of(coded(record, CODE_BOOK_WORDS))
    assert_read_as(coded(record, CODE_BOOK_WORDS), record, coding="uci-words")


@pytest.mark.parametrize("rows", [slice(0, 3), slice(0, 30), CLEVELAND])
def test_a_textbook_s_words_and_headers_give_the_recorded_values(rows):
    words = {"none": "typical", "non_anginal": "nontypical", "atypical_angina": "nonanginal"}
    table = coded(uci_table()[rows], UCI_CODES | {"chest_pain": words | {"typical_angina": "asymptomatic"}})
    table.columns = "Age Sex ChestPain RestBP Chol Fbs RestECG MaxHR ExAng Oldpeak Slope AHD".split()  # noqa: SIM905
    assert_read_as(table, uci_table()[rows])


@KNOWN_CODINGS
@pytest.mark.parametrize("chosen", [pl.col("chest_pain") == "typical_angina", pl.col("sex") == "female"])
def test_a_subset_with_one_value_in_a_field_is_decoded(codes, chosen):
    assert_read_as(coded(uci_table().filter(chosen), codes), uci_table().filter(chosen))


@KNOWN_CODINGS
@pytest.mark.parametrize("kept", [FIELDS[:5], [*FIELDS[:3], *FIELDS[7:]], [*FIELDS[:3], "cholesterol"]])
def test_a_copy_with_fewer_columns_is_decoded(codes, kept):
    assert_read_as(coded(uci_table()[CLEVELAND].select(kept), codes), uci_table()[CLEVELAND].select(kept))


@KNOWN_CODINGS
@pytest.mark.parametrize("rows", [15, 303, 920])
def test_an_edit_is_never_overwritten(codes, rows):
    table = edited(uci_table()[:rows], 0, chest_pain="typical_angina")
    table = edited(edited(table, 1, cholesterol="301", st_slope="up"), 2, age="35", sex="female")
    assert_read_as(coded(table, codes), table)


@pytest.mark.parametrize("codes", [CODE_BOOK_WORDS, {}])
@pytest.mark.parametrize(
    "change",
    [
        pl.col("sex").replace({"male": "female", "female": "male"}),
        pl.col("exercise_angina").replace({"true": "false", "false": "true"}),
        pl.col("st_slope").replace({"up": "down", "down": "up"}),
        pl.col("resting_ecg").replace({"normal": "lv_hypertrophy", "lv_hypertrophy": "normal"}),
        (pl.col("age").cast(int) + 10).cast(str),
        pl.col("cholesterol").fill_null("230"),
        pl.col("resting_bp").fill_null("130"),
        pl.col("st_slope").fill_null("flat"),
        pl.lit("200").alias("cholesterol"),
        pl.lit("true").alias("fasting_glucose_high"),
    ],
    ids=str,
)
def test_a_whole_column_that_the_user_changed_stands(codes, change):
    table = uci_table().with_columns(change)
    assert_read_as(coded(table, codes), table)


@pytest.mark.parametrize(
    "own", [{"sex": {"female": "1", "male": "0"}}, {"exercise_angina": {"false": "1", "true": "2"}}]
)
def test_codes_that_no_public_copy_uses_are_asked_about(own):
    with pytest.raises(InputError, match="`coding="):
        rows_of(coded(uci_table(), UCI_CODES | own))


@pytest.mark.parametrize("codes", [UCI_CODES, CODE_BOOK_WORDS])
@pytest.mark.parametrize("word", UCI_CODES["chest_pain"])
def test_one_of_our_words_typed_into_a_copy_means_what_it_says(codes, word):
    table = uci_table()[CLEVELAND]
    rows = [0, 1, 3, 4]  # one patient with each kind of pain
    assert_read_as(edited(coded(table, codes), rows, chest_pain=word), edited(table, rows, chest_pain=word))


def test_a_slip_in_a_copy_is_its_row_s_error():
    table = edited(edited(coded(uci_table(), CODE_BOOK_WORDS), 0, chest_pain="ASU"), 1, exercise_angina="7")
    assert encode(table).errors.is_not_null().arg_true().to_list() == [0, 1]


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_row_with_several_edits_is_still_the_copy_s(repeats):
    table = edited(pl.concat([uci_table()[CLEVELAND]] * repeats), 0, age="45", cholesterol="333")
    assert_read_as(coded(table, KAGGLE_CODES), table)


def test_the_public_copies_fills_are_undone_and_the_user_s_are_not():
    gap = np.flatnonzero(np.isnan(UCI.rows[:, 10]))[5]
    expected = UCI.rows.copy()
    expected[gap, 10] = SCHEMA.field("st_slope").encode("down")
    np.testing.assert_array_equal(rows_of(edited(filled_as_published(), gap, st_slope="down")), expected)
    assert not np.isnan(rows_of(filled_as_published(), map="st_slope=LOWER(st_slope)")[:, 10]).any()


@pytest.mark.parametrize(("header", "at", "step"), [("RestingBP", 3, 1), ("MaxHR", 7, 1), ("Oldpeak", 9, 0.1)])
def test_most_values_typed_over_a_public_copy_s_fill_are_used_and_the_row_s_other_fills_are_not(header, at, step):
    table = pl.read_csv(shared_file("data/published/fedesoriano_918.csv"), infer_schema=False)
    before = rows_of(table)
    gaps = np.flatnonzero(np.isnan(before[:, at]) & (table[header] != "0").to_numpy())
    used = []
    for rows in np.array_split(gaps, 9):  # few at a time, or the whole field would count as the user's
        typed = (table[header][rows].cast(float) + step).round(1)
        after = rows_of(table.with_columns(table[header].clone().scatter(rows, typed.cast(str))))
        used += list(after[rows, at] == typed.to_numpy())
        assert np.isnan(after[:, [8, 10]]).sum() == np.isnan(before[:, [8, 10]]).sum()
    assert np.mean(used) > 0.75


def test_a_fill_s_fingerprint_does_not_give_its_value_back():
    patients = np.flatnonzero(np.isnan(UCI.rows[:, 7]))
    rates = np.arange(90.0, 171)
    for patient in patients:
        rows = np.full((len(rates), 11), np.nan)
        rows[:, 7] = rates
        assert is_published(rows, np.full(len(rates), patient), ~np.isnan(rows)).sum() >= 3


@pytest.mark.parametrize("factor", [lambda cell: cell.replace(".", ""), lambda cell: f"{10 * float(cell):.0f}"])
def test_lost_decimal_points_are_restored_and_an_edit_among_them_is_refused(factor):
    table = uci_table()[CLEVELAND]
    mangled = table.with_columns(pl.Series("st_depression", [factor(cell) for cell in table["st_depression"]]))
    assert_read_as(mangled, table)
    errors = encode(edited(mangled, 0, st_depression="7")).errors
    assert errors.is_not_null().arg_true().to_list() == [0]
    assert "decimal point" in errors[0]


@pytest.mark.parametrize("codes", [UCI_CODES, CODE_BOOK_WORDS])
@pytest.mark.parametrize(("known", "new"), [(303, 1), (920, 3), (100, 100), (300, 3000)])
def test_a_mixture_is_refused_until_its_coding_is_named(codes, known, new):
    table = pl.concat([uci_table()[:known], invented(new)])
    with pytest.raises(InputError, match="mixes UCI patients"):
        rows_of(coded(table, codes))
    assert_read_as(coded(table, codes), table, coding="uci" if codes is UCI_CODES else "uci-words")


def test_most_edited_rows_that_stand_alone_in_a_copy_s_words_are_asked_about():
    table = coded(uci_table()[:40], CODE_BOOK_WORDS).with_columns(cholesterol=pl.lit("301"))
    copies = [find_copy(table[[row]]) for row in range(40)]
    assert sum(bool(copy and copy.doubt(str)) for copy in copies) >= 30


def test_a_copy_s_words_are_asked_about_in_a_large_table_too():
    assert "mixes UCI" in find_copy(coded(pl.concat([invented(6000), uci_table()[:100]]), CODE_BOOK_WORDS)).doubt(str)


def test_a_mixture_in_words_that_mean_what_they_say_is_not_ambiguous():
    copy = find_copy(pl.concat([uci_table()[CLEVELAND], invented(50)]))
    assert (copy.patients.tolist(), copy.doubt(str)) == ([*range(303), *[-1] * 50], None)


@pytest.mark.parametrize("count", [1, 12, 30, 1000, 20_000])
@pytest.mark.parametrize("kept", [FIELDS, FIELDS[:5], FIELDS[:4]])
def test_other_patients_are_not_taken_for_a_copy(count, kept):
    for seed in range(5 if count < 1000 else 1):
        assert find_copy(coded(invented(count, seed).select(kept), CODE_BOOK_WORDS)) is None


def test_the_user_s_coding_and_expressions_win_over_matching():
    table = coded(uci_table(), UCI_CODES)
    by_the_book = "CASE chest_pain WHEN 1 THEN 'typical' WHEN 2 THEN 'atypical' WHEN 3 THEN 'nap' ELSE 'none' END"
    for options in ({"coding": "code-book"}, {"map": {"chest_pain": by_the_book}}):
        assert SCHEMA.decode(rows_of(table, **options)[0])["chest_pain"] == "typical_angina"


def test_a_schema_that_reads_the_columns_in_its_own_way_gets_them_unchanged():
    table = read_table(coded(filled_as_published(), UCI_CODES))
    own = Schema(name="own", outcome=SCHEMA.outcome, population="", fields=(Field(name="chest_pain", kind="number"),))
    assert repair_copy(table, own) is table
    repaired = repair_copy(table, own, needs_records=True)
    assert repaired.cells.equals(table.cells)
    assert len(repaired.known.records_of(np.arange(920))[0]) == 920


def test_the_patients_alone_do_not_load_polars():
    code = "import sys; from heartfuse.models.uci import uci_cohort; uci_cohort(); print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "False\n"


def test_the_recorded_angina_criteria_run_opposite_to_the_code_book():
    files = [shared_file(f"data/uci/{name}.data") for name in ("hungarian", "switzerland", "long-beach-va")]
    table = pl.concat(read_table(file).cells for file in files)
    table = table.select(pl.col("cp", "painloc", "painexer", "relrest").cast(int))
    counts = np.zeros((4, 4), int)
    for code, *criteria in table.filter(pl.min_horizontal(pl.all()) >= 0).rows():
        counts[code - 1, sum(criteria)] += 1
    assert counts.tolist() == [[22, 0, 0, 1], [13, 105, 6, 0], [4, 35, 72, 3], [1, 3, 13, 335]]
