import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartfuse.models.data import audit_table, read_table, take_in
from heartfuse.models.errors import InputError
from heartfuse.models.prior import FieldPrior, Prior
from heartfuse.models.schema import RESERVED_NAMES, embedded_schema
from heartfuse.models.uci import uci_schema
from support import shared_file
from support.cohorts import clinic_table, visits_table
from support.intake import ROW, column, take
from support.tables import CLEVELAND, FIELDS, edited, invented, saved, uci_table


def test_fields_are_inferred_and_identifiers_left_out():
    intake = take(clinic_table().with_columns(notes=pl.format("seen on day {}", ROW), country=pl.lit("NZ"), serial=ROW))
    kinds = {field.name: field.kind for field in intake.cohort.schema.fields}
    assert kinds == {"age": "number", "k_value": "number", "smoker": "boolean", "ward": "category"}
    assert [level.name for level in intake.cohort.schema.field("ward").levels] == ["None", "North", "South"]
    assert intake.unused_columns == ["Patient ID", "notes", "country", "serial"]
    assert sum("is left out" in note for note in intake.notes) == 4
    assert any("k_value from 'K'" in note for note in intake.notes)


def test_a_header_that_is_a_reserved_name_gets_another():
    table = clinic_table().select("event", **{name: pl.col("Age").shuffle(0) for name in RESERVED_NAMES})
    assert set(take(table).cohort.schema.names) == {f"{name}_value" for name in RESERVED_NAMES}


@pytest.mark.parametrize(("sex", "values"), [("Sex", ["F", "M"]), ("patient_gender", [1, 2]), ("male", [0, 1])])
def test_sex_and_age_are_subgroups(sex, values):
    table = clinic_table().rename({"Age": "Age (years)"}).with_columns(pl.Series(sex, values * 80))
    assert take(table).cohort.schema.subgroups == {"age_years": (50, 65), sex.lower(): ()}


def test_a_mapped_field_takes_the_place_of_its_sources():
    intake = take(clinic_table(), map={"old": "Age > 60", "marker": "K"})
    assert set(intake.cohort.schema.names) == {"old", "marker", "smoker", "ward"}


@pytest.mark.parametrize(("header", "code"), [("marker", -999), ("marker", 999), ("resting_sbp", 0), ("BMI", 0)])
def test_a_code_for_unknown_is_unknown_in_a_table_and_refused_by_the_tools(header, code):
    table = clinic_table().with_columns(pl.when(ROW % 10 == 0).then(code).otherwise(20 * pl.col("K")).alias(header))
    cohort = take(table).cohort
    assert np.isnan(column(cohort, header.lower())).sum() == 16
    with pytest.raises(InputError, match="Leave it out"):
        cohort.schema.encode({header.lower(): code})


@pytest.mark.parametrize("header", ["cigs_per_day", "days_since_entry", "calcium", "weight_loss", "years_of_high_bp"])
def test_a_zero_is_a_value_in_anything_that_can_be_zero(header):
    values = np.random.default_rng(0).integers(15, 31, 160) * (np.arange(160) % 2)
    np.testing.assert_array_equal(
        column(take(clinic_table().hstack([pl.Series(header, values)])).cohort, header), values
    )


def test_a_stray_word_among_numbers_is_refused_by_its_line(tmp_path):
    path = saved(tmp_path, edited(clinic_table().cast(pl.String), 3, Age="sixty"))
    with pytest.raises(InputError, match=r"line 5.*'sixty'"):
        take_in(read_table(path), target="event")


@pytest.mark.parametrize("age", ["7", None, "NA", "999"])
def test_a_patient_whose_age_is_missing_or_impossible_is_left_out_by_row(age):
    intake = take(edited(invented(100), [4, 8], age=age), embedded_schema(), purpose="test")
    assert len(intake.cohort) == 98
    assert "2 rows are left out, because age, which is required, is missing or impossible: rows 5, 9." in intake.notes


def test_the_flow_accounts_for_every_row_in_order():
    table = edited(edited(invented(100), [0, 1], disease=None), [1, 2], sex=None).with_columns(visit=ROW)
    intake = take_in(read_table(table, where=["visit < 90", "visit <> 50"]), embedded_schema(), purpose="test")
    steps = [(step.kind, step.count, step.condition) for step in intake.left_out]
    assert steps == [
        ("where", 10, "visit < 90"),
        ("where", 1, "visit <> 50"),
        ("no_outcome", 2, ""),
        ("required", 1, ""),
    ]
    assert (sum(step.count for step in intake.left_out), len(intake.cohort)) == (14, 86)


def test_a_test_audits_only_its_fields_and_the_methods_hold_no_expression():
    table = invented(200).with_columns(again="disease", unused=pl.when(ROW % 5 == 0).then(-999).otherwise(ROW % 31))
    intake = take(edited(table, [3, 4], cholesterol="0"), embedded_schema(), purpose="test", map={"age": "age + 1"})
    assert not {"again", "unused"} & {header for finding in intake.findings for header in finding.columns}
    assert [finding.text for finding in intake.cohort_findings] == [
        "0 stands for not measured in 'cholesterol' (2 rows)."
    ]


@pytest.mark.parametrize("options", [{"include": ["age,Smoker"]}, {"exclude": ["K, ward"]}])
def test_columns_are_included_or_excluded_by_a_list_with_commas(options):
    assert take(clinic_table(), **options).cohort.schema.names == ("age", "smoker")


def test_an_identifier_that_is_not_included_still_groups_its_rows():
    table = visits_table(45, 8)
    np.testing.assert_array_equal(take(table, include=["age"]).cohort.groups, table["person"])


@pytest.mark.parametrize(("cells", "unit"), [("{}/80", ""), ("{} / 75 mmHg", "mmHg"), ("{} mg/dL", "mg/dL")])
def test_a_pressure_or_a_number_with_its_unit_is_read_as_the_number(cells, unit):
    values = pl.Series(np.random.default_rng(0).integers(100, 190, 160))
    cohort = take(clinic_table().with_columns(x=pl.format(cells, pl.lit(values)))).cohort
    np.testing.assert_array_equal(column(cohort, "x"), values)
    assert cohort.schema.field("x").unit == unit


@pytest.mark.parametrize("schema", [None, embedded_schema()])
@pytest.mark.parametrize("header", ["CAD", "chd", "target"])
def test_the_audit_and_the_intake_find_the_same_outcome(header, schema):
    table = read_table(invented(100).rename({"disease": header}))
    assert take_in(table, schema).outcome_column == audit_table(table).outcome_column == header


def test_two_columns_named_like_an_outcome_are_asked_about():
    with pytest.raises(InputError, match="`target=`"):
        take(invented(100).rename({"disease": "CAD"}).with_columns(CHD=ROW % 2))


def test_a_column_that_the_outcome_is_computed_from_is_kept_unless_it_gives_that_away():
    table = clinic_table(400).rename({"event": "died"}).with_columns(left_main=(ROW % 50 == 0).cast(int))
    intake = take(table, map={"event": "(died = 1 AND Age < 78) OR left_main = 1"}, target="event")
    assert intake.cohort.schema.names == ("age", "k_value", "smoker", "ward")
    assert intake.cohort.schema.outcome.meaning == 'the recorded "event" is yes'


def prior_with(**roles):
    fields = {header: FieldPrior(role=role) for header, role in roles.items()}
    return Prior(fields={"Age": FieldPrior(points=((30, -1), (80, 1))), **fields})


def test_a_prior_s_identifiers_are_left_out_and_its_later_columns_refused():
    prior = prior_with(ward="identifier", K="outcome_or_later")
    with pytest.raises(InputError, match="prior says that 'K'"):
        take(clinic_table(), prior=prior)
    with pytest.raises(InputError, match="prior says that 'high'"):
        take(clinic_table(), prior=prior, map={"high": "K > 5"})
    assert take(clinic_table(), prior=prior, exclude=["K"]).cohort.schema.names == ("age", "smoker")
    assert len(take(clinic_table(), prior=prior, trust=["K,ward"]).cohort.schema.names) == 4


def test_a_prior_allows_a_smaller_cohort():
    assert len(take(clinic_table(20), prior=prior_with()).cohort) == 20


def test_a_few_impossible_numbers_are_unknown_but_a_column_of_them_is_refused():
    intake = take(edited(invented(100), [4, 5], resting_bp="16020"))
    assert np.isnan(intake.cohort.rows).sum() == 2
    assert any("'resting_bp' is read as unknown in 2 rows" in note for note in intake.notes)
    with pytest.raises(InputError, match="mmol/L"):
        take(invented(100).with_columns(pl.col("cholesterol").cast(int) / 38.67))


@pytest.mark.parametrize("header", ["person", "x"])
def test_an_identifier_groups_its_rows_unasked_and_is_nowhere_in_the_cohort(header):
    table = visits_table(45, 8)
    cohort = take(table.rename({"person": header})).cohort
    assert cohort.schema.names == ("age", "height", "sbp")
    np.testing.assert_array_equal(cohort.groups, table["person"])


def test_an_identifier_in_the_user_s_schema_is_refused_until_dropped_or_trusted():
    schema = take(clinic_table(), trust=["patient id"]).cohort.schema
    with pytest.raises(InputError, match="'Patient ID', which is an identifier"):
        take(clinic_table(), schema)
    assert take(clinic_table(), schema, exclude=["Patient ID"]).cohort.schema.names == schema.names[1:]


def test_the_group_and_site_columns_are_no_fields():
    cohort = take(clinic_table().with_columns(family=ROW // 4), group="FAMILY", site="ward").cohort
    assert cohort.schema.names == ("age", "k_value", "smoker")
    assert (len(set(cohort.groups)), len(set(cohort.sites))) == (40, 3)


def test_rows_without_a_clear_outcome_are_left_out_with_their_lines(tmp_path):
    table = edited(edited(clinic_table().cast(pl.String), [0, 7], event="pending"), 9, event="-9", Age="none")
    intake = take_in(read_table(saved(tmp_path, table)), target="event", positive="1")
    assert len(intake.cohort) == 157
    assert "3 rows are left out, because the outcome 'event' is missing, or neither yes nor no" in str(
        intake.left_out[0]
    )
    assert intake.left_out[0].lines.tolist() == [2, 9, 11]


def test_a_row_of_totals_is_left_out_and_changes_no_field():
    table = clinic_table().cast(pl.String)
    totals = edited(table[:1], 0, Age="8000", Smoker="64", Ward="Total", event="71")
    cohort = take(pl.concat([table, totals])).cohort
    assert cohort.schema == take(table).cohort.schema
    np.testing.assert_array_equal(cohort.rows, take(table).cohort.rows)


def test_several_values_can_mean_yes():
    grade = pl.when(pl.col("event") == 0).then(pl.lit("none")).when(ROW % 2 == 0).then(pl.lit("mild"))
    table = clinic_table().with_columns(event=grade.otherwise(pl.lit("severe")))
    np.testing.assert_array_equal(take(table, positive="mild,severe").cohort.outcomes, clinic_table()["event"])


def test_a_column_that_gives_the_outcome_away_is_refused_until_dropped_or_trusted():
    table = clinic_table().with_columns(stent=pl.col("event"))
    with pytest.raises(InputError, match="'stent' gives the outcome away"):
        take(table)
    assert "stent" not in take(table, exclude=["stent"]).cohort.schema.names
    assert "stent" in take(table, trust=["stent"]).cohort.schema.names


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        (clinic_table().with_columns(event=1), {}, "holds '1'"),
        (clinic_table().with_columns(pl.col("event") + 1), {}, "`positive=`"),
        (clinic_table().with_columns(cells=pl.format("{},000", ROW + 150)), {}, "thousands or decimals"),
        (clinic_table(20), {}, "Too few rows"),
        (clinic_table(), {"target": "death"}, "no column 'death'"),
        (clinic_table(), {"target": None}, "`target=`"),
        (clinic_table().select("Patient ID", "event"), {}, "No column but 'event'"),
    ],
)
def test_a_table_that_cannot_be_trained_on_says_why(table, options, expected):
    with pytest.raises(InputError, match=expected):
        take(table, **options)


@settings(max_examples=20, derandomize=True)
@given(seed=st.integers(0, 10_000), is_copy=st.booleans(), purpose=st.sampled_from(["train", "test", "as_given"]))
def test_every_row_is_in_the_cohort_as_it_was_or_is_left_out_with_a_reason(seed, is_copy, purpose):
    random = np.random.default_rng(seed)
    table = (uci_table()[CLEVELAND] if is_copy else invented(303, seed))[random.integers(0, 303, 200)]
    for cell in (None, "pending", "-9"):
        table = edited(table, random.integers(0, 200, random.integers(1, 9)), disease=cell)
    table = edited(table, random.integers(0, 200, 3), cholesterol="333")
    intake = take(table, purpose=purpose)
    lines = np.concatenate([intake.table.lines, *(each.lines for each in intake.left_out)])
    assert sorted(lines.tolist()) == read_table(table).lines.tolist()
    kept = table[intake.rows]
    np.testing.assert_array_equal(intake.cohort.rows, [uci_schema().encode(row) for row in kept[FIELDS].to_dicts()])
    np.testing.assert_array_equal(intake.cohort.outcomes, kept["disease"].cast(int))
    assert set(kept.rows()) == set(table.filter(pl.col("disease").is_in(["0", "1"])).rows())


@pytest.mark.parametrize(
    ("name", "fields", "ages"), [("cardio_train.csv", 11, 65), ("heart_2020_cleaned.csv.zip", 17, 82)]
)
def test_the_large_tables_have_built_in_schemas_with_age_in_years(name, fields, ages):
    cohort = take_in(read_table(shared_file(f"data/published/{name}"))).cohort
    assert len(cohort.schema.fields) == fields
    assert column(cohort, "age").max() == pytest.approx(ages, abs=0.2)
    assert cohort.prevalence == pytest.approx(cohort.schema.prevalence, abs=1e-4)


def test_a_column_added_to_a_built_in_table_becomes_one_more_field():
    table = pl.read_csv(shared_file("data/published/cardio_train.csv"), separator=";", n_rows=300)
    schema = take(table.with_columns(waist=pl.col("weight").shuffle(0) + 10)).cohort.schema
    assert (schema.name, schema.names[-1]) == ("cardio", "waist")
    assert schema.decode(schema.encode({"age": 50, "sex": "male", "waist": 90}))["waist"] == 90


def test_a_column_is_named_without_the_hint_in_its_header():
    table = clinic_table().rename({"event": "event (-)", "Age": "Age [years]"})
    intake = take(table, target="event", exclude=["age"])
    assert intake.outcome_column == "event (-)"
    assert "Age [years]" in intake.unused_columns


def test_a_count_with_a_common_code_for_unknown_has_not_lost_its_decimal_points():
    table = clinic_table().with_columns(children=pl.when(ROW % 4 == 0).then(99).otherwise(ROW % 3))
    assert np.isnan(column(take(table).cohort, "children")).mean() == 0.25


def test_a_field_that_gives_the_outcome_away_stops_a_test_until_it_is_dropped_or_trusted():
    table = invented(200).with_columns(ccta=pl.col("disease").replace({"0": "normal", "1": "obstructive"}))
    with pytest.raises(InputError, match=r'`map="ct_angiography=NULL"`.*`trust="ccta"`'):
        take(table, embedded_schema(), purpose="test")
    dropped = take(table, embedded_schema(), purpose="test", map=["ct_angiography=NULL"])
    assert np.isnan(column(dropped.cohort, "ct_angiography")).all()
    trusted = take(table, embedded_schema(), purpose="test", trust=["ccta"])
    assert "'ccta' gives the outcome away" in " ".join(trusted.notes)


def test_the_outcome_at_the_end_of_a_wide_table_is_among_the_columns_offered():
    table = clinic_table().with_columns(**{f"note {number}": pl.lit("a") for number in range(40)}, cath=pl.lit("no"))
    with pytest.raises(InputError, match="the columns are 'cath'"):
        take_in(read_table(table))
