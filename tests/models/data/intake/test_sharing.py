"""Nothing that identifies a person goes into a schema, or to a language model."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartfuse.models.data import describe_columns, read_table, shareable_context, take_in
from heartfuse.models.errors import InputError
from support.cohorts import clinic_table, visits_table
from support.tables import edited

ROW = pl.int_range(pl.len())
SURNAMES = pl.Series(np.random.default_rng(0).choice([f"{letter}ova" for letter in "ABCDEFGHIJKLMNOPQRST"], 160))
TABLE = edited(clinic_table(), [3, 4], Ward="Royal suite").with_columns(
    pl.Series("фамилия", SURNAMES), MRN=7_100_003 + 7 * ROW, note=pl.format("Pain on the stairs for {} days", ROW)
)


def test_names_are_left_out_and_a_rare_level_is_pooled():
    intake = take_in(read_table(TABLE), target="event")
    schema = intake.cohort.schema
    assert schema.names == ("age", "k_value", "smoker", "ward")
    assert [schema.decode(row)["ward"] for row in intake.cohort.rows[3:5]] == ["other", "other"]
    assert not any(word in schema.model_dump_json() + " ".join(intake.notes) for word in ("Royal", "ova", "stairs"))


def test_the_table_can_be_read_again_by_its_own_schema():
    cohort = take_in(read_table(TABLE), target="event").cohort
    again = take_in(read_table(TABLE), cohort.schema, target="event").cohort
    np.testing.assert_array_equal(again.rows, cohort.rows)


def test_a_level_is_rare_by_its_people_and_not_by_their_visits():
    jobs = pl.when(pl.col("person") == 0).then(pl.lit("mayor")).otherwise(pl.format("trade {}", pl.col("person") % 2))
    schema = take_in(read_table(visits_table(45, 8).with_columns(job=jobs)), target="event").cohort.schema
    assert [level.name for level in schema.field("job").levels] == ["other", "trade 0", "trade 1"]


def test_a_site_of_few_patients_is_not_named():
    assert set(take_in(read_table(TABLE), target="event", site="ward").cohort.sites) == {
        "None",
        "North",
        "South",
        "other",
    }


def test_columns_are_described_as_training_reads_them():
    described = {column.header: column for column in describe_columns(read_table(TABLE), "event")}
    intake = take_in(read_table(TABLE), target="event")
    used = [described[header] for header in intake.columns.values()]
    assert [column.field for column in used] == list(intake.cohort.schema.fields)
    np.testing.assert_array_equal([column.values for column in used], intake.cohort.columns)
    withheld = [header for header, column in described.items() if column.is_identifier and column.values is None]
    assert withheld == ["Patient ID", "фамилия", "MRN", "note"]


@settings(max_examples=10, derandomize=True)
@given(seed=st.integers(0, 1000), has_visits=st.booleans())
def test_the_outcome_changes_no_description(seed, has_visits):
    def described(table):
        columns = describe_columns(read_table(table), "event")
        return [
            (each.header, each.field, each.is_identifier, np.array(each.values, float).tobytes()) for each in columns
        ]

    table = visits_table(40, 4).rename({"person": "x"}) if has_visits else TABLE
    table = edited(table, list(range(30)), event=None)
    assert described(table.with_columns(pl.col("event").shuffle(seed))) == described(table)


@pytest.mark.parametrize("header", ["MRN", "Patient ID", "фамилия"])
def test_context_that_identifies_a_person_is_refused_until_trusted(header):
    with pytest.raises(InputError, match=f'identify a person.*`trust="{header}"`'):
        shareable_context(read_table(TABLE), ["note", header])
    cells, _ = shareable_context(read_table(TABLE), [header], trust=[header])
    assert cells[header].to_list() == TABLE[header].cast(str).to_list()


def test_a_note_is_sent_unless_it_quotes_its_patient_s_identifier():
    cells, findings = shareable_context(read_table(TABLE), ["note", "Ward"])
    assert cells["note"].equals(TABLE["note"])
    assert (cells["Ward"][3], [finding.columns for finding in findings]) == ("other", [("Ward",)])
    with pytest.raises(InputError, match="quotes the patient's 'MRN' on row 2"):
        shareable_context(read_table(edited(TABLE, 1, note="Seen in the clinic as 7100010")), ["note"])
