import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from heartfuse.models.arrays import logit, sigmoid
from heartfuse.models.uci import UCI_TABLE
from heartfuse.tools import load_bundle, score_patient
from support import ROOT, need_module, run_heartfuse
from support.cohorts import clinic_table

WITHOUT_TRAINING = (
    "import sys; sys.modules.update(dict.fromkeys(['scipy', 'sklearn', 'joblib', 'pandas', 'onnxruntime'])); "
    "from heartfuse.cli.main import main; main()"
)


@pytest.fixture
def table(bundle, tmp_path):
    """Invented patients who have more disease than the angiography setting expects."""
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "Age": random.integers(35, 78, 500),
            "Sex": random.choice(["F", "M"], 500),
            "Chest pain": random.choice(["non-anginal", "atypical", "typical"], 500),
            "SBP": random.integers(100, 190, 500),
            "DM": random.choice(["yes", "no"], 500),
        }
    )
    names = ["age", "sex", "chest_pain", "resting_bp", "diabetes"]
    rows = np.array([bundle.schema.encode(dict(zip(names, row, strict=True))) for row in frame.rows()])
    chances = sigmoid(logit(bundle.answering_for("angiography").predict(rows)) + 1.2)
    frame.with_columns(disease=(random.random(500) < chances).astype(int)).write_csv(tmp_path / "ours.csv")
    return tmp_path / "ours.csv"


def test_the_plain_install_writes_a_bundle_that_scores_and_holds_no_patient(table, tmp_path):
    options = ["calibrate", table, "-o", tmp_path / "model", "--setting", "angiography", "--json"]
    done = subprocess.run([sys.executable, "-c", WITHOUT_TRAINING, *options], capture_output=True, text=True)
    result = json.loads(done.stdout)
    assert result["after"]["brier"] < result["before"]["brier"] - 0.02
    assert result["intercept"] == pytest.approx(1.2, abs=0.3)
    assert not (tmp_path / "model" / "cases.npz").exists()

    first = pl.read_csv(run_heartfuse("score", table, "--model", tmp_path / "model").stdout.encode()).row(0, named=True)
    patient = {"age": first["Age"], "sex": first["Sex"], "chest_pain": first["Chest pain"]}
    score = score_patient(
        load_bundle(tmp_path / "model"), patient | {"resting_bp": first["SBP"], "diabetes": first["DM"]}
    )
    assert (first["probability"], first["verdict"]) == (score.probability, score.verdict)


def test_it_says_when_the_other_setting_fits_better(table, tmp_path):
    done = run_heartfuse("calibrate", table, "-o", tmp_path / "model")
    assert "in the clinic setting" in done.stdout
    assert "After, held out" in done.stdout
    assert "--setting angiography" in done.stderr


def test_a_field_that_gives_the_outcome_away_is_refused_until_trusted(table, tmp_path):
    pl.read_csv(table).with_columns(htn="disease").write_csv(table)
    assert "--trust htn" in run_heartfuse("calibrate", table, "-o", tmp_path / "model").stderr
    assert not (tmp_path / "model").exists()
    assert run_heartfuse("calibrate", table, "-o", tmp_path / "model", "--trust", "htn").returncode == 0


def test_the_models_own_training_patients_are_refused(tmp_path):
    done = run_heartfuse("calibrate", UCI_TABLE, "-o", tmp_path / "model")
    assert done.returncode == 1
    assert "920 of the 920 patients" in done.stderr
    assert not (tmp_path / "model").exists()


def test_a_users_own_bundle_is_calibrated_too_but_never_in_place(tmp_path):
    need_module("onnxruntime", "onnx")
    own = ROOT / "tests" / "fixtures" / "bundle_format_1" / "vote"
    clinic_table(300, seed=5).write_csv(tmp_path / "new.csv")
    assert "never replaced" in run_heartfuse("calibrate", tmp_path / "new.csv", "--model", own, "-o", own).stderr
    done = run_heartfuse("calibrate", tmp_path / "new.csv", "--model", own, "-o", tmp_path / "model")
    assert done.returncode == 0, done.stderr
    updated, background = load_bundle(tmp_path / "model"), load_bundle(own).reference.background
    assert (updated.setting, updated.site.patients, updated.cases) == (None, 300, None)
    assert not np.array_equal(updated.reference.background, background)
