"""SPSS, Stata and SAS files, and REDCap's exports."""

import datetime
import json

import polars as pl
import pyreadstat
import pytest

from heartfuse.models.data import read_table, take_in
from heartfuse.models.errors import InputError
from heartfuse.tools import score_patient, score_table
from support.tables import invented, probabilities, scored

CODED = pl.DataFrame(
    {
        "id": [17.0, 18, 19],
        "v1": [58.0, 61, 70],
        "sex": [1.0, 2, 1],
        "cp": [1.0, 2, 1],
        "chol": [6.0, 5, 99],
        "seen": [datetime.date(2024, month, 1) for month in (1, 2, 3)],
    }
)
LABELS = {
    "column_labels": {"v1": "Age (years)", "chol": "Total cholesterol (mmol/L)"},
    "variable_value_labels": {"sex": {1: "Male", 2: "Female"}, "cp": {1: "Typical", 2: "Atypical"}},
}
PATIENTS = [
    {"age": 58, "sex": "male", "chest_pain": "typical", "cholesterol": 6 * 38.67},
    {"age": 61, "sex": "female", "chest_pain": "atypical", "cholesterol": 5 * 38.67},
    {"age": 70, "sex": "male", "chest_pain": "typical"},
]


@pytest.fixture(params=["sav", "zsav", "dta"])
def labelled(request, tmp_path):
    path = tmp_path / "study.any"
    if request.param == "dta":
        pyreadstat.write_dta(CODED.with_columns(pl.col("chol").replace(99, None)), path, **LABELS)
    else:
        pyreadstat.write_sav(CODED, path, missing_ranges={"chol": [99]}, compress=request.param == "zsav", **LABELS)
    return path


def test_labels_and_declared_missing_values_are_followed(bundle, labelled):
    output, _ = scored(bundle, labelled)
    assert probabilities(output).tolist() == [score_patient(bundle, patient).probability for patient in PATIENTS]
    assert output.row(0)[:6] == ("17", "58", "Male", "Typical", "6", "2024-01-01")


def test_the_code_book_follows_a_column_under_its_new_name(labelled):
    table = read_table(labelled, map=["age=v1", "pain=cp"])
    assert table.labels == {"chol": "Total cholesterol (mmol/L)", "age": "Age (years)"}
    assert table.value_labels["pain"] == {"1": "Typical", "2": "Atypical"}


@pytest.mark.parametrize("where", ["sex = 1", "sex = 'male'", "seen <> '2024-02-01'"])
def test_a_condition_takes_a_code_or_its_label(labelled, where):
    assert read_table(labelled, where=where).cells["id"].to_list() == ["17", "19"]


def test_a_sas_transport_file_is_read_with_its_labels(bundle, tmp_path):
    frame = pl.DataFrame({"V1": [58.0], "SEX": ["M"], "CP": ["typical"], "CHOL": [6.0]})
    pyreadstat.write_xport(frame, tmp_path / "a.xpt", column_labels={"V1": "Age", "CHOL": "Cholesterol (mmol/L)"})
    assert probabilities(scored(bundle, tmp_path / "a.xpt")[0]) == [score_patient(bundle, PATIENTS[0]).probability]


def test_a_scale_with_labelled_ends_stays_a_number_and_a_labelled_outcome_is_read(tmp_path):
    patients = invented(80)
    frame = pl.DataFrame({"pain": [float(row % 11) for row in range(80)], "event": 2 - patients["disease"].cast(float)})
    labels = {"pain": {0: "None", 10: "Worst"}, "event": {1: "Yes", 2: "No"}}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    cohort = take_in(read_table(tmp_path / "a.sav"), target="event").cohort
    assert cohort.rows[:, 0].tolist() == frame["pain"].to_list()
    assert cohort.outcomes.tolist() == patients["disease"].cast(int).to_list()


def test_a_file_that_is_cut_short_is_refused(labelled):
    labelled.write_bytes(labelled.read_bytes()[:300])
    with pytest.raises(InputError, match="it is damaged"):
        read_table(labelled)


def test_a_sas_transport_file_that_lost_its_last_rows_is_refused(tmp_path):
    path = tmp_path / "a.xpt"
    pyreadstat.write_xport(pl.DataFrame({"AGE": [58.0] * 100}), path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="it is damaged"):
        read_table(path)


def assert_scored_as(bundle, columns, findings, **options):
    patient = PATIENTS[2]
    results = score_table(bundle, pl.DataFrame(patient | columns), **options)
    expected = [score_patient(bundle, patient | each) for each in findings]
    assert results.select("probability", "next_test").rows() == [
        (score.probability, score.next_tests[0].test) for score in expected
    ]


@pytest.mark.parametrize(
    ("columns", "findings"),
    [
        ({"Smoking (choice=Never)": [1, 0]}, [{"smoking": "never"}, {"smoking": "ever"}]),
        ({"Smoking (choice=Current)": [1, 0]}, [{"smoking": "current"}, {}]),
        ({"diabetes___1": [1, 0, None]}, [{"diabetes": True}, {"diabetes": False}, {}]),
        (
            {"Smoker (choice=Never)": ["Checked", "Unchecked"], "Smoker (choice=Former)": ["Unchecked", "Checked"]},
            [{"smoking": "never"}, {"smoking": "former"}],
        ),
        (
            {"Cautions (choice=Kidney failure)": [1, 0], "Cautions (choice=Bronchospasm)": [1, 0]},
            [{"cautions": ["kidney_failure", "bronchospasm"]}, {}],
        ),
    ],
)
def test_a_question_s_checkboxes_are_its_field(bundle, columns, findings):
    assert_scored_as(bundle, columns, findings)


def test_a_raw_export_s_checkboxes_need_their_codes_explained(bundle, tmp_path):
    columns = {"smoking___1": [1, 0], "smoking___2": [0, 0], "smoking___3": [0, 1]}
    findings = [{"smoking": "never"}, {"smoking": "current"}]
    with pytest.raises(InputError, match=r"codes in 'smoking' \(1, 3\)"):
        assert_scored_as(bundle, columns, findings)
    (tmp_path / "coding.json").write_text(json.dumps({"fields": {"smoking": {"1": "never", "3": "current"}}}))
    assert_scored_as(bundle, columns, findings, coding=tmp_path / "coding.json")
    assert_scored_as(
        bundle, columns, findings, map="smoking=CASE smoking WHEN 1 THEN 'never' WHEN 3 THEN 'current' END"
    )


@pytest.mark.parametrize("header", ["SMOKING (CHOICE=NEVER)", "Smoking\uff08choice = Never\uff09"])
def test_a_checkbox_is_known_however_its_header_is_typed(bundle, header):
    patient = {"age": 60, "sex": "m", "chest_pain": "typical"}
    frame = pl.DataFrame([patient | {header: "Unchecked"}])
    assert (
        score_table(bundle, frame)["probability"][0] == score_patient(bundle, patient | {"smoking": "ever"}).probability
    )
