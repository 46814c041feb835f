import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartfuse.models.data import encode_rows, interpret, read_table
from heartfuse.models.errors import InputError
from heartfuse.models.schema import Field, Schema
from heartfuse.tools import load_bundle
from support.tables import CODE_BOOK_WORDS, FIELDS, KAGGLE_CODES, UCI_CODES, coded, edited, invented

SCHEMA = load_bundle().schema
TABLE = invented(40)
ROWS = np.array([SCHEMA.encode(row) for row in TABLE.select(FIELDS).to_dicts()])


def encode(frame, schema=SCHEMA, **options):
    table = read_table(frame, **options)
    return encode_rows(table, interpret(table, schema))


def with_column(header, cells):
    """Patients with the required fields, and this column in place of any of those that it stands for."""
    frame = pl.DataFrame({header: cells}, {header: pl.String})
    required = {"age": "60", "sex": "male", "chest_pain": "none"}
    return frame.with_columns(pl.lit(cell).alias(name) for name, cell in required.items() if name not in header.lower())


def values(field, frame, **options):
    encoded = encode(frame, **options)
    assert encoded.errors.drop_nulls().to_list() == []
    return [SCHEMA.decode(row)[field] for row in encoded.rows]


def test_the_usual_headers_are_understood_in_any_case():
    headers = "Age (years),SEX,ChestPainType,trestbps,Chol,FastingBS,rest_ecg,thalach,exang,Oldpeak,ST slope,Target"
    frame = TABLE.rename(dict(zip(TABLE.columns, headers.split(","), strict=True))).with_row_index("id")
    np.testing.assert_array_equal(encode(frame).rows, ROWS)


@pytest.mark.parametrize(
    ("header", "cell", "field", "value"),
    [
        ("Age (yrs)", "63", "age", 63),
        ("Patient age in months", "756", "age", 63),
        ("age", "63 y", "age", 63),
        ("Sex (M/F)", "F", "sex", "female"),
        ("Sex M/F", "F", "sex", "female"),
        ("Sex (1=male, 2=female)", "2", "sex", "female"),
        ("Diabetes [no: 1; yes: 2]", "1", "diabetes", False),
        ("Smoker (Y/N)", "Y", "smoking", "ever"),
        ("Cholesterol (mmol/L)", "6", "cholesterol", 232.02),
        ("chol_mmol_l", "6,0", "cholesterol", 232.02),
        ("Cholesterol, total (g/L)", "2.5", "cholesterol", 250),
        ("Cholesterol (mmol/L)", "250 mg/dL", "cholesterol", 250),
        ("Cholesterol (mmol/L)", "0", "cholesterol", None),
        ("cholesterol", "5,2 mmol/l", "cholesterol", 201.084),
        ("cholesterol", "1,000", "cholesterol", 1000),
        ("BP", "140/90", "resting_bp", 140),
        ("BP (mm Hg)", "140 / 90 mmHg", "resting_bp", 140),
        ("BP, systolic (kPa)", "20", "resting_bp", 150.0124),
        ("Max HR (bpm)", "150", "max_heart_rate", 150),
        ("ST depression (mV)", "0.1", "st_depression", 1),
        ("ST depression (mm)", "1", "st_depression", 1),
        ("oldpeak", "\u22121,5", "st_depression", -1.5),
        ("Agatston score", "1 234", "calcium_score", 1234),
        ("CTCA", "non-obstructive", "ct_angiography", "non_obstructive"),
        *(("cholesterol", cell, "cholesterol", None) for cell in ["?", ".", "NA", "nan", None, "-9", "-9.0", "0"]),
        ("diabetes", ".", "diabetes", None),
        ("diabetes", "Unchecked", "diabetes", False),
        ("Risk factors (choice=Diabetes)", "Checked", "diabetes", True),
        ("smoking", "past smoker", "smoking", "former"),
        ("chest_pain", "nontypical", "chest_pain", "atypical_angina"),
        ("CAD-RADS", "0", "ct_angiography", "normal"),
        ("CAD-RADS", "2/P3", "ct_angiography", "non_obstructive"),
        ("cad_rads", "3.0", "ct_angiography", "moderate"),
        ("CAD-RADS score", "4a", "ct_angiography", "severe"),
        ("CAD-RADS", "N", "ct_angiography", "non_diagnostic"),
        ("CCTA", "CAD-RADS 4B/P4/HRP", "ct_angiography", "high_risk"),
    ],
)
def test_units_and_hints_in_headers_and_cells_are_followed(header, cell, field, value):
    assert values(field, with_column(header, [cell])) == [pytest.approx(value)]


@pytest.mark.parametrize(
    "header",
    [
        "LDL cholesterol",
        "hdl_chol",
        "Cholesterol (LDL)",
        "Cholesterol/HDL",
        "BP diastolic",
        "BP_d",
        "dbp",
        "Resting heart rate",
        "Smoking years",
        "Ex-smoker",
        "calcium",
        "Drugs (choice=Diabetes)",
    ],
)
def test_another_measure_is_left_alone_with_no_advice_to_rename_it(header):
    interpretation = interpret(read_table(with_column(header, ["130"])), SCHEMA)
    assert list(interpretation.columns) == ["age", "sex", "chest_pain"]
    assert interpretation.notes[-1].endswith(f"unknown for every patient. Not read as a field: {header!r}.")


@pytest.mark.parametrize(
    ("header", "cells", "cause"),
    [
        ("cholesterol", ["200", "200 mmHg"], "not '200 mmHg'"),
        ("cholesterol", ["200", "200/50"], "not '200/50'"),
        ("BP", ["120", "90/140"], "not '90/140'"),
        ("cholesterol", ["200", "<100"], "not '<100'"),
        ("Cholesterol (mmol/L)", ["5", "250"], "'250' is read as 9667.5"),
        ("smoking", ["never", "pipe"], "not 'pipe'"),
        ("smoking", ["0", "pipe"], "not 'pipe'"),
    ],
)
def test_a_cell_in_doubt_is_its_row_s_error(header, cells, cause):
    first, second = encode(with_column(header, cells)).errors
    assert first is None
    assert cause in second


@pytest.mark.parametrize(
    ("header", "cells", "field", "cause"),
    [
        ("St Depression", ["0", "1"], "st_depression", "could be a yes/no finding"),
        ("St Depression", ["0"], "st_depression", "could be a yes/no finding"),
        ("st_depression", ["0", "1"] * 5, "st_depression", "could be a yes/no finding"),
        ("St Depression", ["Y", "N"], "st_depression", "holds 'N', 'Y'"),
        ("CAC", ["0", "1"] * 5, "calcium_score", "could be a yes/no finding"),
        ("smoking", ["0", "1", "2"], "smoking", "codes in 'smoking'"),
        ("CAC", ["0", "1", "1"], "calcium_score", "could be a yes/no finding"),
        ("CAC", ["0", "3", "1", "2"], "calcium_score", "could be a grade"),
        ("smoking", ["1", "2"], "smoking", "codes in 'smoking'"),
        ("smoking", ["1"], "smoking", 'If 1 is yes and 0 is no, give `map="smoking=smoking > 0"`'),
        ("Smoker", ["20 a day", "pipe"], "smoking", "must be one of never, former, current"),
        ("diabetes", ["1", "1", "1", "2"], "diabetes", "codes in 'diabetes'"),
        ("family_history", ["father", "mother", "no"] * 5, "family_history", "holds 'father', 'mother'"),
        ("FBS", ["90", "130"], "fasting_glucose_high", "must be true or false"),
        ("Max HR (%)", ["85"], "max_heart_rate", "cannot be converted"),
        ("dyspnoea", ["yes"], "breathless_on_exertion", 'give `map="breathless_on_exertion=dyspnoea"`'),
        ("CCTA", ["0", "1"], "ct_angiography", "codes in 'CCTA'"),
        ("CAD-RADS", ["3/S"], "ct_angiography", "holds '3/S'"),
        ("cholestrol", ["200"], "cholesterol", "did you mean cholesterol"),
    ],
)
def test_a_column_in_doubt_is_refused_with_a_way_forward_that_works(header, cells, field, cause):
    frame = with_column(header, cells)
    with pytest.raises(InputError) as refusal:
        encode(frame)
    assert cause in str(refusal.value)
    assert f'`map="{field}=NULL"`' in str(refusal.value)
    assert set(values(field, frame, map=[f"{field}=NULL"])) == {None}


def test_zeros_and_ones_are_a_measure_once_the_user_says_so_or_beside_the_rest_of_the_test():
    frame = with_column("St Depression", ["0", "1"])
    assert values("st_depression", frame, map=["st_depression=St Depression"]) == [0, 1]
    assert values("st_depression", frame.with_columns(thalach=150)) == [0, 1]


def test_smoking_in_0_and_1_is_no_and_yes():
    assert values("smoking", with_column("Smoker", ["0", "1.0", "."])) == ["never", "ever", None]
    with_total = encode(with_column("Smoker", ["0", "1"] * 30 + ["30"]))
    assert with_total.errors.is_not_null().arg_true().to_list() == [60]


@pytest.mark.parametrize("cell", [".a", "#NULL!", "Not done"])
def test_a_gap_as_stata_spss_or_a_clerk_writes_it_is_unknown(cell):
    assert values("calcium_score", with_column("cac", ["120", cell])) == [120, None]


@pytest.mark.parametrize(("field", "code"), [("cholesterol", 999), ("calcium_score", 9999)])
def test_nines_at_the_top_of_a_column_are_asked_about(field, code):
    frame = with_column(field, ["200", str(code)])
    with pytest.raises(InputError, match=rf"{field}=NULLIF\({field}, {code}\)"):
        encode(frame)
    assert values(field, frame, map={field: f"NULLIF({field}, {code})"}) == [200, None]
    assert values(field, frame, map={field: field}) == [200, code]


def test_a_cell_may_list_cautions():
    frame = with_column("cautions", ["Kidney failure; pregnancy", "none", None])
    assert values("cautions", frame) == [["kidney_failure", "pregnancy"], [], None]


def test_the_advice_for_a_misspelt_required_field_is_to_use_it():
    with pytest.raises(InputError, match='give `map="chest_pain=chest_pian"`') as refusal:
        encode(TABLE.rename({"chest_pain": "chest_pian"}))
    assert "NULL" not in str(refusal.value)


def test_nines_among_larger_numbers_are_a_value():
    assert values("calcium_score", with_column("cac", ["999", "999", "1400"])) == [999, 999, 1400]


def test_an_initial_beside_another_language_s_is_not_guessed():
    with pytest.raises(InputError, match=r"codes in 'sex' \(H, M\)"):
        encode(with_column("sex", ["H", "M", "H", "M"]))
    assert encode(with_column("sex", ["F", "M", "U", "U"])).errors.null_count() == 2


def test_a_doubtful_column_that_the_mapping_puts_to_another_use_feeds_only_that():
    mapping = {"resting_ecg": "CASE WHEN \"St Depression\" = 1 THEN 'st' ELSE 'normal' END"}
    assert values("st_depression", with_column("St Depression", ["0", "1"]), map=mapping) == [None, None]


def test_a_header_over_two_columns_of_numbers_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("age,sex,chest_pain,BP,,chol\n63,M,typical,90,170,250\n")
    with pytest.raises(InputError, match="The column after 'BP' has numbers and no header"):
        encode(tmp_path / "a.csv")


def test_a_point_that_may_mark_thousands_is_refused_unless_another_cell_settles_it(tmp_path):
    def calcium(shift):
        (tmp_path / "a.csv").write_text(f"age;sex;chest_pain;cac;oldpeak\n63;M;typical;1.234;{shift}\n")
        return values("calcium_score", tmp_path / "a.csv")

    assert (calcium("1,5"), calcium("1.5")) == ([1234], [1.234])
    with pytest.raises(InputError, match="could be a decimal one or mark thousands"):
        calcium("2")


def test_words_mean_what_they_say_for_other_patients():
    assert values("chest_pain", edited(edited(TABLE, 0, chest_pain="ASY"), 1, chest_pain="None"))[:2] == ["none"] * 2


@pytest.mark.parametrize(
    ("codes", "name"), [(UCI_CODES, "uci"), (KAGGLE_CODES, "Kaggle"), (CODE_BOOK_WORDS, "uci-words")]
)
def test_a_named_coding_is_followed(codes, name):
    np.testing.assert_array_equal(encode(coded(TABLE, codes), coding=name).rows, ROWS)


def test_a_coding_can_be_a_file(tmp_path):
    path = tmp_path / "coding.json"
    path.write_text(json.dumps({"fields": {"sex": {"1": "male", "2": "female"}, "cholesterol": {"999": None}}}))
    frame = edited(coded(TABLE, {"sex": {"male": "1", "female": "2"}}), 0, cholesterol="999")
    np.testing.assert_array_equal(encode(frame, coding=path).rows[1:], ROWS[1:])
    assert values("cholesterol", frame, coding=path)[0] is None
    path.write_text(json.dumps({"fields": {"sex": {"1": "mail"}}}))
    with pytest.raises(InputError, match="not 'mail'"):
        encode(frame, coding=path)


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (coded(TABLE, UCI_CODES), {}, r"(?s)'chest_pain' \(1, 2, 3, 4\).*`coding=`"),
        (coded(TABLE, KAGGLE_CODES), {"coding": "uci"}, r"'chest_pain' \(0\)"),
        (TABLE.rename({"resting_bp": "sbp"}).with_columns(trestbps=1), {}, "all stand for resting_bp"),
        (TABLE.drop("sex"), {}, "needs a column for sex"),
        (TABLE, {"coding": "ucj"}, "no coding 'ucj'"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(frame, options, cause):
    with pytest.raises(InputError, match=cause):
        encode(frame, **options)


def test_the_notes_say_which_column_fed_which_field():
    frame = pl.DataFrame({"Age": [60], "Gender": ["m"], "Pain": ["none"], "HbA1c": [50]})
    table = read_table(frame, map=["chest_pain=Pain", "diabetes=HbA1c >= 48"])
    assert interpret(table, SCHEMA).notes[0] == (
        "Fields: 1 under its own name, sex from 'Gender', chest_pain from 'Pain', diabetes from (HbA1c >= 48)."
    )


def test_a_column_without_its_decimal_points_is_never_taken_at_face_value():
    frame = TABLE.with_columns(pl.col("st_depression").cast(float).mul(10).round().cast(int))
    with pytest.raises(InputError, match=r"lost its decimal points.*st_depression=st_depression / 10"):
        encode(frame)
    np.testing.assert_array_equal(encode(frame, map="st_depression=st_depression / 10").rows, ROWS)


def test_a_comma_that_may_mark_thousands_is_asked_about():
    frame = with_column("cac", ["0", "1,234", "2,5"])
    with pytest.raises(InputError, match=r"could be 1.234 or 1234.*REPLACE\(cac, ',', '\.'\)"):
        encode(frame)
    assert values("calcium_score", frame, map="calcium_score=REPLACE(cac, ',', '.')") == [0, 1.234, 2.5]


CELLS = st.one_of(
    st.sampled_from(["?", "true", "No", "a", "B", "inf", "1e1", "+5", "5.", ".5", "1_0", "0x1", "٣"]),
    st.integers(-20, 20).map(str),
    st.floats(-20, 20).filter(lambda number: number % 1).map(str),
    st.none(),
)
KINDS = [
    {"kind": "number", "low": 2, "high": 10},
    {"kind": "number"},
    {"kind": "integer", "low": -3, "high": 10, "required": True},
    {"kind": "boolean"},
]


@given(st.lists(CELLS, min_size=1, max_size=9), st.sampled_from(KINDS))
def test_a_cell_gets_the_number_or_the_error_that_the_tools_give(cells, kind):
    field = Field(name="x", **kind)
    schema = Schema(name="one", outcome=SCHEMA.outcome, population="", fields=(field,))
    cells = cells + (["0", "1"] * 250 if field.kind == "boolean" else ["5"])
    encoded = encode(pl.DataFrame({"x": cells}, {"x": pl.String}), schema)
    for cell, (number,), error in zip(cells[:9], encoded.rows, encoded.errors, strict=False):
        try:
            expected = field.encode(cell), None
        except InputError as refusal:
            expected = np.nan, str(refusal)
        np.testing.assert_equal((number, error), expected)
