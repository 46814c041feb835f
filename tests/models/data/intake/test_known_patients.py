"""Tables that hold the UCI patients, or a model's own training patients."""

import numpy as np
import polars as pl
import pytest

from heartfuse.models.data import read_table, shared_patients, take_in
from heartfuse.models.errors import InputError
from heartfuse.models.schema import embedded_schema
from heartfuse.models.uci import UCI_TABLE, uci_cohort, uci_schema
from support import shared_file
from support.cohorts import clinic_table
from support.intake import ROW, column, take
from support.tables import CLEVELAND, CODE_BOOK_WORDS, FIELDS, KAGGLE_CODES, coded, invented, uci_table


def test_the_embedded_table_is_taken_as_it_is():
    cohort = take_in(read_table(UCI_TABLE)).own_cohort
    assert cohort.fingerprint() == uci_cohort().fingerprint()
    assert cohort.schema == uci_schema()


def test_a_part_of_the_uci_patients_is_described_as_that():
    intake = take(coded(pl.concat([uci_table()[CLEVELAND]] * 2), KAGGLE_CODES))
    assert (len(intake.cohort), len(intake.left_out[0].lines)) == (303, 303)
    assert "46% of whom" in intake.own_cohort.schema.population


@pytest.mark.parametrize("schema", [None, embedded_schema()])
@pytest.mark.parametrize("table", [invented(200), uci_table()], ids=["own", "copy"])
def test_a_guideline_s_field_is_learnt_like_any_other_in_the_user_s_bundle(schema, table):
    intake = take(table.with_columns(diabetes=ROW % 3 == 0), schema)
    cohort = intake.own_cohort
    assert (cohort.schema.learnt.names, cohort.schema.has_guideline) == ((*FIELDS, "diabetes"), False)
    np.testing.assert_array_equal(column(cohort, "diabetes"), intake.rows % 3 == 0)
    assert ("1980s" in cohort.schema.population) == intake.known.is_whole


def test_one_uci_patient_among_others_is_just_a_patient():
    intake = take(pl.concat([invented(300), uci_table()[:1]]))
    assert (len(intake.cohort), intake.known.is_whole) == (301, False)
    assert intake.cohort.schema.fields == uci_schema().fields
    assert "1980s" not in intake.cohort.schema.population


def test_a_copy_with_other_patients_added_keeps_them_all():
    intake = take(pl.concat([uci_table()[CLEVELAND], invented(100)]))
    assert (len(intake.cohort), intake.known.is_whole, intake.cohort.sites) == (403, False, None)


def test_the_user_s_options_stand_on_a_copy():
    table = coded(uci_table(), CODE_BOOK_WORDS).with_columns(ward=ROW % 3, marker=ROW % 7)
    cohort = take(table, site="ward", exclude=["cholesterol"], trust=["marker"]).cohort
    assert set(cohort.sites) == {"0", "1", "2"}
    assert cohort.schema.names == (*(name for name in FIELDS if name != "cholesterol"), "marker")
    np.testing.assert_array_equal(column(cohort, "chest_pain"), column(uci_cohort(), "chest_pain"))


@pytest.mark.parametrize(
    ("options", "outcomes"),
    [
        ({"target": "exercise_angina"}, pl.col("exercise_angina") == "true"),
        ({"target": "died"}, ROW % 2),
        ({"positive": "0"}, pl.col("disease") == "0"),
    ],
)
def test_a_copy_with_another_outcome_is_not_about_angiography(options, outcomes):
    table = coded(uci_table()[CLEVELAND], CODE_BOOK_WORDS).with_columns(died=ROW % 2)
    cohort = take(table, **options).cohort
    np.testing.assert_array_equal(cohort.outcomes, table.select(outcomes).to_series())
    np.testing.assert_array_equal(column(cohort, "chest_pain"), column(uci_cohort(), "chest_pain")[CLEVELAND])
    assert "angiograph" not in cohort.schema.outcome.meaning + cohort.schema.population


def test_an_inverted_outcome_under_a_header_of_the_user_s_is_asked_about():
    table = coded(uci_table(), KAGGLE_CODES).rename({"disease": "healthy"})
    with pytest.raises(InputError, match='`positive="0"` to predict disease'):
        take(table, target="healthy")


def test_a_copy_whose_outcome_is_1_and_2_is_read_and_not_called_inverted():
    intake = take(coded(uci_table(), {"disease": {"0": "1", "1": "2"}}))
    assert not intake.audit.outcome_inverted
    np.testing.assert_array_equal(intake.cohort.outcomes, uci_cohort().outcomes)


def test_gaps_that_the_user_filled_stand_unless_they_leak():
    filled = uci_table().with_columns(pl.col("cholesterol").fill_null("240"))
    assert not np.isnan(column(take(filled).cohort, "cholesterol")).any()
    by_outcome = pl.col("disease").replace({"0": "200", "1": "300"})
    with pytest.raises(InputError, match="'cholesterol' gives the outcome away"):
        take(uci_table().with_columns(pl.col("cholesterol").fill_null(by_outcome)))


@pytest.mark.parametrize("coding", [None, "uci-words"])
def test_a_public_copy_s_fills_are_never_trained_on(coding):
    intake = take_in(read_table(shared_file("data/published/fedesoriano_918.csv"), coding=coding))
    np.testing.assert_array_equal(intake.cohort.rows, uci_cohort().rows[intake.known.people[intake.rows]])


def shared_with_uci(table):
    return np.flatnonzero(shared_patients(take(table, uci_schema(), purpose="test"), uci_cohort())).tolist()


@pytest.mark.parametrize("kept", [FIELDS, [*FIELDS[:4], *FIELDS[5:7]], FIELDS[:3]])
@pytest.mark.parametrize("seed", range(3))
def test_a_twin_by_chance_is_no_training_patient(kept, seed):
    table = invented(300, seed).with_columns((pl.col("resting_bp").cast(int) / 10).round().cast(int) * 10)
    assert shared_with_uci(table.select(*kept, "disease")) == []


def test_training_patients_are_found_alone_or_in_numbers():
    assert shared_with_uci(pl.concat([invented(300), uci_table()[:1]])) == [300]
    assert len(shared_with_uci(uci_table()[CLEVELAND].select(*FIELDS[:4], *FIELDS[5:7], "disease"))) == 303
    assert len(shared_with_uci(uci_table().with_columns(pl.col("cholesterol").fill_null("240")))) == 920


def test_a_coarse_table_is_still_known_as_the_training_table():
    intake = take(clinic_table().select("Smoker", "Ward", "event"))
    assert shared_patients(intake, intake.cohort).all()
