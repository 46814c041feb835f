"""Columns that could pass for something else."""

import numpy as np
import polars as pl
import pytest

from heartfuse.models.data import read_table, take_in
from heartfuse.models.errors import InputError
from heartfuse.models.schema import embedded_schema
from support.tables import invented

ROWS = 300
RANDOM = np.random.default_rng(3)
AGES = RANDOM.integers(35, 85, ROWS)
PATIENTS = {
    "age": AGES,
    "sex": RANDOM.choice(["m", "f"], ROWS),
    "sbp": RANDOM.normal(135, 18, ROWS).round(),
    "bmi": RANDOM.normal(27, 4, ROWS).round(1),
    "event": (RANDOM.normal(62, 15, ROWS) < AGES).astype(int),
}
SURNAMES = [first + last for first in ("Kov", "Nov", "Hor", "Var", "Mol", "Bal") for last in "abcdefghij"]
BY_RANK = 1 / np.arange(1, 61) ** 1.4


def intake_with(columns, target="event", **options):
    return take_in(read_table(pl.DataFrame(PATIENTS | columns), **options), target=target)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Фамилия", RANDOM.choice(SURNAMES[:8], ROWS)),
        ("Wohnort", RANDOM.choice(["Au", "Berg", "Dorf"], ROWS)),
        ("consultant", RANDOM.choice(["Dr Meier", "Dr Kurz"], ROWS)),
        ("x", RANDOM.choice(SURNAMES, ROWS, p=BY_RANK / BY_RANK.sum())),
        ("x", RANDOM.choice(np.arange(1000, 9999), ROWS, replace=False)),
        ("x", RANDOM.choice(np.arange(2000, 3500), ROWS, replace=False)),
        ("lat", RANDOM.uniform(51, 52, ROWS)),
    ],
)
def test_what_points_to_a_person_is_no_field(header, cells):
    assert intake_with({header: cells}).unused_columns == [header]


def test_a_town_s_figures_do_not_make_its_patients_one_person():
    towns = np.random.default_rng(0).integers(0, 25, ROWS)
    assert intake_with({"area": towns, "height": towns * 37 % 400, "size": towns * 991 % 7000}).cohort.groups is None


def test_results_at_a_test_s_limit_are_asked_about_however_many_they_are():
    columns = {"crp": ["<5" if row % 2 else str(5 + row % 13) for row in range(ROWS)]}
    with pytest.raises(InputError, match=r"crp=REPLACE\(crp, '<', ''\)"):
        intake_with(columns)
    cohort = intake_with(columns, map="crp=REPLACE(crp, '<', '')").cohort
    assert cohort.rows[:3, cohort.schema.names.index("crp")].tolist() == [5, 5, 7]


def test_a_column_whose_no_settles_a_computed_outcome_is_left_out():
    intake = intake_with({}, "early", map="early=event = 1 AND age < 75 AND sex = 'm'")
    assert intake.unused_columns == ["event"]


def test_a_list_that_a_model_cannot_learn_from_is_named():
    table = invented(ROWS).with_columns(cautions=pl.Series(["none", "pregnancy"] * (ROWS // 2)))
    findings = take_in(read_table(table), embedded_schema()).findings
    assert ("cautions",) in [finding.columns for finding in findings if finding.kind == "unused"]
