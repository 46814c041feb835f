"""A prior's keys and levels are the table's own, however the table writes them."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from heartfuse.models.data import encode_rows, interpret, read_table, take_in
from heartfuse.models.errors import InputError
from heartfuse.models.prior import read_prior
from heartfuse.models.schema import Field, Level, Outcome, Schema
from heartfuse.models.training.taught_member import prior_curves
from heartfuse.models.uci import UCI_TABLE
from support.cohorts import clinic_table

TABLE = clinic_table(60).drop("Patient ID")
AGE = {"points": [[30, -1], [80, 1]]}
IS_SMOKER = (TABLE["Smoker"] == "Yes").to_numpy()
YES_OR_NO = {"points": [[0, 0], [1, 0.6]]}


def taken_in(fields, table=TABLE, schema=None, **reading):
    return take_in(read_table(table, **reading), schema, target="event", prior=read_prior({"fields": fields}))


def score(intake):
    """The sum of the prior's curves for each patient."""
    cohort = intake.cohort
    return sum(curve.at(cohort.rows[:, curve.column]) for curve in prior_curves(intake.prior, cohort.schema))


def on_the_prior(intake):
    return " ".join(finding.text for finding in intake.findings if finding.kind == "prior")


@pytest.mark.parametrize(
    ("no", "yes", "said"),
    [
        *((no, yes, YES_OR_NO) for no, yes in [("No", "Yes"), ("0", "1"), ("FALSE", "TRUE"), ("Absent", "Present")]),
        ("0", "1", {"levels": {"yes": 0.6}}),
        ("N", "Y", {"levels": {"1": 0.6, "0": 0}}),
        ("2", "1", {"levels": {"1.0": 0.6}}),
        ("2", "1", {"points": [[1, 0.6], [2, 0]]}),
        ("nein", "ja", YES_OR_NO),
        ("N", "F", {"levels": {"F": 0.6}}),
        ("F", "M", {"levels": {"m": 0.6}}),
        ("never", "Ex smoker", {"levels": {"ex_smoker": 0.6}}),
    ],
)
def test_two_values_get_their_log_odds_however_they_are_written(no, yes, said):
    intake = taken_in({"smoker": said}, TABLE.with_columns(Smoker=np.where(IS_SMOKER, yes, no)))
    assert score(intake) == pytest.approx(0.6 * IS_SMOKER)
    assert not on_the_prior(intake)


@pytest.mark.parametrize(
    ("key", "header", "reading"),
    [("AGE", "Age", {}), ("Alter (Jahre)", "Alter (Jahre)", {}), ("K", "K", {}), ("Yrs", "Yrs", {"map": ["age=Yrs"]})],
)
def test_a_key_finds_its_column_whatever_the_field_is_called(key, header, reading):
    intake = taken_in({key: AGE}, TABLE.select(pl.col("Age").alias(header), "Smoker", "event"), **reading)
    assert score(intake) == pytest.approx((TABLE["Age"].to_numpy() - 55) / 25)


def test_a_schema_s_units_and_codes_carry_the_prior_with_them_and_its_own_words_stand():
    fields = [
        Field(name="age", kind="number", label="Age at entry", unit="years", aliases=["Age (months)"]),
        Field(
            name="smoker",
            kind="category",
            levels=[Level(name="current"), Level(name="never")],
            table_codes={"2": "current", "1": "never"},
        ),
    ]
    schema = Schema(
        name="own", outcome=Outcome(name="event", label="Ill", meaning="ill"), population="-", fields=fields
    )
    table = pl.DataFrame({"Age (months)": TABLE["Age"] * 12, "Smoker": IS_SMOKER + 1, "event": TABLE["event"]})
    months = {"points": [[360, -1], [960, 1]], "label": "Months", "unit": "months", "low": 200}
    intake = taken_in({"Age (months)": months, "Smoker": {"points": [[1, 0], [2, 0.6]]}}, table, schema)
    assert score(intake) == pytest.approx((TABLE["Age"].to_numpy() - 55) / 25 + 0.6 * IS_SMOKER)
    assert intake.cohort.schema == schema


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"Smokr": YES_OR_NO}, ["'Smokr'", "'Smoker'"]),
        ({"Ward": {"levels": {"North": 0.2, "East": 0.4}}}, ["'East'", "'South'"]),
        ({"K": {"points": [[150, 0], [300, 1]]}}, ["'K'", "another unit"]),
    ],
)
def test_what_cannot_be_used_is_told_of(fields, named):
    said = on_the_prior(taken_in({"Age": AGE, **fields}))
    assert [words for words in named if words not in said] == []


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"Height": AGE}, r"no curve.*'Height'.*'Age'"),
        ({"Ward": YES_OR_NO}, r"'Ward' points.*'North'.*levels"),
        ({"Age": AGE, "age": AGE}, r"'Age', 'age'.*Keep one"),
    ],
)
def test_a_prior_that_does_not_fit_is_refused_with_the_fix(fields, message):
    with pytest.raises(InputError, match=message):
        taken_in(fields)


def test_rare_levels_that_are_pooled_take_their_patients_mean():
    table = TABLE.with_columns(Ward=np.repeat(["North", "South", "East", "West"], [27, 27, 4, 2]))
    intake = taken_in({"Ward": {"levels": {"South": 0.2, "East": 0.9}}}, table)
    assert intake.prior.fields["ward"].levels == pytest.approx({"North": 0, "South": 0.2, "other": 0.6})


def test_the_outcome_takes_the_prior_s_words_unless_the_user_s_schema_has_its_own():
    prior = read_prior({"outcome": "death within a year", "fields": {"Age": AGE}})
    inferred = take_in(read_table(TABLE), target="event", prior=prior).cohort.schema
    assert "death within a year" in inferred.outcome.meaning
    assert 'the recorded "event" is yes' in inferred.outcome.meaning
    inverted = take_in(read_table(TABLE), target="event", positive="0", prior=prior)
    assert "'0' in 'event' are 'death within a year'" in " ".join(inverted.notes)
    own = inferred.model_copy(update={"outcome": Outcome(name="event", label="event", meaning="they die")})
    assert take_in(read_table(TABLE), own, prior=prior).cohort.schema.outcome == own.outcome


def test_labels_units_and_limits_reach_the_schema():
    age = taken_in(
        {"Age": AGE | {"label": "Age at entry", "unit": "years", "low": 18, "high": 110}}
    ).cohort.schema.fields[0]
    assert (age.label, age.unit, age.limits) == ("Age at entry", "years", (18, 110))


@pytest.mark.parametrize(
    ("header", "said", "shown"),
    [
        ("K (mmol/L)", {"label": "Potassium", "unit": "mmol/L"}, ("Potassium", "mmol/L")),
        ("K (mmol/L)", {"label": "Potassium", "unit": "mg/dL"}, ("Potassium (mmol/L)", "")),
        ("K [mmol/L]", {"label": "Potassium"}, ("Potassium (mmol/L)", "")),
        ("K (at entry)", {"label": "Potassium (latest)"}, ("Potassium (at entry)", "")),
    ],
)
def test_what_a_header_says_in_brackets_outlasts_the_prior_s_label(header, said, shown):
    field = taken_in({"Age": AGE, header: said}, TABLE.rename({"K": header})).cohort.schema.fields[1]
    assert (field.label, field.unit) == shown


def test_the_unit_in_a_file_s_own_label_comes_before_the_prior_s():
    table = replace(read_table(TABLE), labels={"K": "Potassium (mmol/L)"})
    intake = taken_in({"Age": AGE, "K": {"unit": "mg/dL"}}, table)
    assert not intake.cohort.schema.fields[1].unit
    assert "is not used" in on_the_prior(intake)


def test_two_codes_that_the_tools_cannot_explain_are_told_of():
    notes = " ".join(taken_in({"Age": AGE}, TABLE.with_columns(Smoker=IS_SMOKER + 1)).notes)
    assert "'Smoker' as bare numbers" in notes
    assert "bare numbers" not in " ".join(taken_in({"Age": AGE}, TABLE.with_columns(Smoker=IS_SMOKER + 0)).notes)


def test_a_unit_that_only_the_prior_states_is_told_of():
    assert "'Age' in years" in " ".join(taken_in({"Age": AGE | {"unit": "years"}}).notes)
    stated = TABLE.rename({"Age": "Age (years)"})
    assert "no unit" not in " ".join(taken_in({"Age (years)": AGE | {"unit": "years"}}, stated).notes)


def test_the_cells_unit_comes_before_the_prior_s_and_the_difference_is_told_of():
    table = TABLE.with_columns(pl.format("{} mmol/L", "K").alias("K"))
    intake = taken_in({"K": {"points": [[3, 0], [6, 1]], "unit": "mg/dL", "high": 40}}, table)
    assert (intake.cohort.schema.fields[1].unit, intake.cohort.schema.fields[1].high) == ("mmol/L", None)
    assert "in mg/dL, but it is in mmol/L" in on_the_prior(intake)


@pytest.mark.parametrize("guess", [{"low": 35}, {"high": 75}, {"high": 5}, {"unit": "months"}, {"unit": "kg"}])
def test_a_wrong_guess_changes_no_value_now_or_when_the_table_is_scored(guess):
    frame = TABLE.rename({"Age": "Age (years)"})
    intake = taken_in({"Age (years)": AGE | guess}, frame)
    table = read_table(frame)
    scored = encode_rows(table, interpret(table, intake.cohort.schema))
    assert scored.rows[:, 0].tolist() == intake.cohort.rows[:, 0].tolist() == TABLE["Age"].to_list()
    assert "is not used" in on_the_prior(intake)
    assert not intake.cohort.schema.fields[0].unit


@pytest.mark.parametrize(("header", "unit", "most"), [("cigsPerDay", "cigarettes a day", 40), ("Vessels", "count", 3)])
def test_a_unit_that_heartfuse_does_not_know_is_kept(header, unit, most):
    table = TABLE.with_columns((pl.col("Age") % (most + 1)).alias(header))
    intake = taken_in({header: {"points": [[0, 0], [most, 1]], "unit": unit, "low": 0, "high": 2 * most}}, table)
    assert intake.cohort.schema.fields[-1].unit == unit


@pytest.mark.parametrize("said", [YES_OR_NO, {"levels": {"1": 0.6}}, {"levels": {"male": 0.6}}])
def test_a_prior_for_a_copy_of_the_uci_patients_may_use_its_codes_or_our_words(said):
    coded = pl.read_csv(UCI_TABLE).with_columns(sex=(pl.col("sex") == "male").cast(pl.Int8)).head(100)
    intake = take_in(read_table(coded), prior=read_prior({"fields": {"sex": said}}))
    assert intake.prior.fields["sex"].levels == {"female": 0, "male": 0.6}
