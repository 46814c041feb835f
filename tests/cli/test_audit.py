import json

import polars as pl

from support import run_heartfuse
from support.tables import CLEVELAND, KAGGLE_CODES, coded, invented, saved, uci_table


def test_json_has_the_promised_keys(tmp_path):
    table = coded(uci_table()[CLEVELAND], KAGGLE_CODES)
    done = run_heartfuse("audit", saved(tmp_path, pl.concat([table, table[:10]])), "--json")
    found = json.loads(done.stdout)
    assert [found[key] for key in ("rows", "duplicates", "filled_from_outcome", "outcome_inverted")] == [
        313,
        10,
        [],
        True,
    ]


def test_a_leak_is_told_and_the_job_is_still_done(tmp_path):
    table = invented(200).rename({"disease": "Died"}).with_columns(pl.col("Died").alias("[bold]autopsy"))
    done = run_heartfuse("audit", saved(tmp_path, table), "--target", "died")
    assert done.returncode == 0
    assert done.stdout.startswith("200 rows, with the outcome in 'Died'. It leaks through '[bold]autopsy'.")


def test_the_fields_are_told_with_their_columns_and_expressions(tmp_path):
    table = invented(50).rename({"resting_bp": "SBP", "cholesterol": "lipids"})
    done = run_heartfuse("audit", saved(tmp_path, table), "--map", "cholesterol=lipids + 1")
    assert "resting_bp from 'SBP', cholesterol from (lipids + 1)" in done.stdout


def test_rows_and_columns_can_be_chosen_and_no_table_is_called_free_of_leaks(tmp_path):
    table = invented(200).with_columns(again="disease", MRN=pl.int_range(200))
    done = run_heartfuse("audit", saved(tmp_path, table), "--where", "MRN < 150", "--include", "age,sex")
    assert done.stdout.startswith("150 rows, with the outcome in 'disease'.\n")
    assert all(words in done.stdout for words in ("leaves out 50 rows", "use: 'MRN'", "known before the outcome"))


def test_a_header_that_the_terminal_cannot_show_is_no_error(tmp_path):
    path = saved(tmp_path, invented(50).rename({"disease": "décès"}))
    done = run_heartfuse("audit", path, "--target", "décès", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "with the outcome in" in done.stdout) == (0, True)
