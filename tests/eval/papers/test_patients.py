import numpy as np
import polars as pl
import pytest

from heartfuse.models.data import read_table
from heartfuse.models.errors import InputError
from heartfuse.models.uci import uci_cohort
from support import need_module, shared_file
from support.cohorts import clinic_table

need_module("sklearn", "train")
from heartfuse.eval.papers.patients import file_rows, take_patients


def read(table, folder, **options):
    table.write_csv(folder / "table.csv")
    return take_patients(read_table(folder / "table.csv"), "event", **options)


def test_a_sound_table_is_the_same_under_both_protocols(tmp_path):
    patients = read(clinic_table(), tmp_path)
    assert [field.title for field in patients.coded["sound"].schema.fields] == ["Age", "K", "Smoker", "Ward"]
    assert patients.coded["sound"].rows.tolist() == patients.coded["as_published"].rows.tolist()
    assert patients.coded["sound"].rows[:, 2].tolist() == (clinic_table()["Smoker"] == "Yes").to_list()


def test_the_sound_protocol_leaves_out_a_column_that_gives_the_outcome_away(tmp_path):
    patients = read(clinic_table().with_columns(stent=pl.col("event")), tmp_path)
    assert not np.isnan(patients.coded["as_published"].rows).any()
    assert np.isnan(patients.coded["sound"].rows[:, -1]).all()
    assert np.isnan(patients.in_words["sound"].rows[:, -1]).all()
    assert "leaves out 'stent'" in patients.notes[-1]


@pytest.mark.parametrize(("header", "group"), [("Patient ID", None), ("Badge", "badge")])
def test_the_sound_protocol_keeps_each_person_s_first_visit(tmp_path, header, group):
    visits = pl.concat([clinic_table(), clinic_table().with_columns(pl.col("Age") + 1)]).rename({"Patient ID": header})
    patients = read(visits, tmp_path, group=group)
    assert patients.coded["as_published"].rows.shape == (320, 4)
    assert file_rows(patients.coded["sound"]).tolist() == list(range(160))


def test_a_word_among_numbers_is_refused_by_its_line(tmp_path):
    table = clinic_table().cast(pl.String)
    table[4, "K"] = "high"
    with pytest.raises(InputError, match="line 6"):
        read(table, tmp_path)


def test_the_merged_table_gets_its_real_gaps_back():
    patients = take_patients(read_table(shared_file("data/published/merged_1190.csv")))
    assert patients.coded["as_published"].rows.shape == (1190, 11)
    assert not np.isnan(patients.coded["as_published"].rows).any()
    gaps = np.isnan(patients.coded["sound"].rows).sum(axis=0)
    assert gaps.tolist() == np.isnan(uci_cohort().rows).sum(axis=0).tolist()
    assert {protocol: np.isnan(told.rows[:, -1]).sum() for protocol, told in patients.in_words.items()} == {
        "as_published": 1,
        "sound": 309,
    }


def test_the_cleveland_table_is_302_patients_the_right_way_round():
    sound = take_patients(read_table(shared_file("data/published/cleveland_1025.csv"))).coded["sound"]
    assert (sound.rows.shape, sound.outcomes.sum()) == ((302, 13), 138)


def test_full_width_digits_do_not_turn_a_column_of_numbers_into_words(tmp_path):
    wide = clinic_table().with_columns(pl.col("Age").cast(pl.String).str.replace("5", "\N{FULLWIDTH DIGIT FIVE}"))
    assert read(wide, tmp_path).coded["sound"].rows[:, 0].tolist() == clinic_table()["Age"].to_list()
