import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from mcp import Client

from heartfuse.models.bundle import EMBEDDED_BUNDLE
from heartfuse.models.errors import InputError
from heartfuse.server.stdio import serve_command
from heartfuse.tools import load_bundle
from support import heartfuse_command, need_module, run_heartfuse
from support.cohorts import clinic_table, visits_table
from support.evaluating import heartfuse
from support.tables import FIELDS, invented, saved

need_module("sklearn", "train")
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture
def in_one_process(monkeypatch):
    """Starting workers takes longer than these folds."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("clinic") / "clinic.csv"
    clinic_table().write_csv(path)
    return path


@pytest.fixture(scope="module")
def trained(table):
    done = run_heartfuse("train", table, "--target", "event", "-o", table.parent / "model")
    assert done.returncode == 0, done.stderr
    assert "holds the patients' rows" in done.stderr
    assert "k_value from 'K'" in done.stderr
    assert "too small for 4 fields" in done.stderr
    assert done.stdout.count("95% CI") == 2
    return table.parent / "model"


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "model")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def libraries(bundle):
    return {name: version for name, version in bundle.card.provenance.versions.items() if name != "heartfuse"}


def test_the_documented_command_rebuilds_the_embedded_bundle(bundle, tmp_path, in_one_process):
    subprocess.run([sys.executable, "-P", "-m", "heartfuse.models.training.rebuild", tmp_path / "model"], check=True)
    rebuilt = load_bundle(tmp_path / "model")
    assert (rebuilt.schema.model_dump(), rebuilt.card.cuts) == (bundle.schema.model_dump(), bundle.card.cuts)
    # Exact with the library versions in the card; others may sample rows differently.
    is_same_build = libraries(rebuilt) == libraries(bundle)
    gaps = np.abs(rebuilt.ensemble.predict(bundle.cases.rows) - bundle.ensemble.predict(bundle.cases.rows))
    assert gaps.mean() < (0.002 if is_same_build else 0.02)
    for ours, shipped in zip(rebuilt.card.held_out, bundle.card.held_out, strict=True):
        assert (ours.method, ours.auc) == (shipped.method, pytest.approx(shipped.auc, abs=0.003))
    assert {figures.method: figures.auc for figures in rebuilt.card.held_out}["leave-one-hospital-out"] >= 0.855


@pytest.mark.anyio
async def test_a_users_bundle_is_served_with_its_own_fields(trained):
    async with Client(serve_command("--model", str(trained))) as client:
        takes = (await client.list_tools()).tools[0].input_schema["properties"]
        assert list(takes) == ["age", "k_value", "smoker", "ward", "prevalence"]
        old, young = {"age": 75, "k_value": 6.5, "smoker": "yes"}, {"age": 32, "k_value": 3.5, "ward": "none"}
        scores = [(await client.call_tool("score_patient", each)).structured_content for each in (old, young, {})]
        assert scores[0]["probability"] > scores[2]["probability"] > scores[1]["probability"]
        for tool, options in [
            ("explain_features", {}),
            ("find_similar_cases", {}),
            ("fuse_judgement", {"llm_probability": 0.5}),
        ]:
            assert not (await client.call_tool(tool, old | options)).is_error
            nothing_known = await client.call_tool(tool, options)
            assert "report it" not in nothing_known.content[0].text


def test_repeat_visits_with_random_outcomes_score_as_chance_and_leave_no_identifier(tmp_path, in_one_process):
    visits = visits_table(60, 6).with_columns(ref=9_876_543_000 + 7 * pl.col("person")).drop("person")
    arguments = "--target", "event", "--ensemble", "logistic_regression", "--json"
    done = heartfuse("train", saved(tmp_path, visits), *arguments, "-o", tmp_path / "model")
    assert json.loads(done.stdout)["held_out"][0]["auc"] < 0.65
    assert load_bundle(tmp_path / "model").schema.names == ("age", "height", "sbp")
    for path in (tmp_path / "model").glob("*.npz"):
        with np.load(path) as arrays:
            numbers = [array for array in arrays.values() if array.dtype.kind in "if"]
        assert not any(((array > 9e9) & (array < 1e10)).any() for array in numbers)


def test_a_prior_teaches_a_few_chosen_patients_and_the_output_shows_what_it_did(tmp_path, in_one_process):
    fields = {
        "age": {"label": "[red]Age", "unit": "years", "low": 18, "high": 110, "points": [[30, -2], [80, 2]]},
        "Smoker": {"points": [[0, 0], [1, 1]]},
        "K": {"role": "outcome_or_later", "reason": "Measured at discharge."},
        "Ward": {"role": "identifier"},
    }
    (tmp_path / "prior.json").write_text(json.dumps({"author": {"model": "some-model"}, "fields": fields}))
    table = clinic_table(40)
    arguments = ["train", saved(tmp_path, table), "--target=event", "--ensemble=decision_tree", "--where", "Age < 70"]
    with pytest.raises(InputError, match="`prior=`"):
        heartfuse(*arguments, "-o", tmp_path / "model")
    arguments += ["--prior", tmp_path / "prior.json", "-o", tmp_path / "model"]
    with pytest.raises(InputError, match="Measured at discharge"):
        heartfuse(*arguments)

    done = heartfuse(*arguments, "--include", "Age,Smoker,Ward")
    for shown in ["[red]Age (years)", "30: -2, 80: +2", "prior: AUC", "untaught: AUC", "taught less untaught"]:
        assert shown in done.stdout
    assert "by some-model" in done.stderr
    assert "Riley" not in done.stderr
    bundle = load_bundle(tmp_path / "model")
    assert (bundle.schema.names, bundle.card.patients) == (("age", "smoker"), (table["Age"] < 70).sum())


def test_the_embedded_schema_trains_a_bundle_with_no_setting(tmp_path, in_one_process):
    table = invented(120).with_columns(diabetes=pl.int_range(pl.len()) % 3 == 0)
    arguments = "--schema", EMBEDDED_BUNDLE / "schema.json", "--ensemble", "decision_tree"
    assert heartfuse("train", saved(tmp_path, table), *arguments, "-o", tmp_path / "model").exit_code == 0
    bundle = load_bundle(tmp_path / "model")
    assert (bundle.setting, bundle.schema.learnt.names) == (None, (*FIELDS, "diabetes"))


def test_the_training_file_can_be_scored_as_it_is(trained, table):
    bundle = load_bundle(trained)
    scored = pl.read_csv(run_heartfuse("score", table, "--model", trained).stdout.encode())
    np.testing.assert_array_equal(scored["probability"], bundle.predict(bundle.cases.rows))


def test_an_edited_schema_is_kept_safe_and_then_obeyed(copy, table, in_one_process):
    schema = json.loads((copy / "schema.json").read_text())
    schema["fields"][0] |= {"unit": "years", "low": 18, "high": 110, "risk": "falls"}
    (copy / "schema.json").write_text(json.dumps(schema))
    assert "--schema" in run_heartfuse("train", table, "--target", "event", "-o", copy).stderr
    assert json.loads((copy / "schema.json").read_text()) == schema

    done = heartfuse("train", table, "--schema", copy / "schema.json", "-o", copy, "--no-examples", "--json")
    assert json.loads(done.stdout)["has_example_patients"] is False
    bundle = load_bundle(copy)
    assert (np.diff(bundle.predict(np.array([[age, 5, 1, 0] for age in range(30, 80)], float))) <= 0).all()
    patients = set(clinic_table().select("Age", "K").iter_rows())
    assert sum(tuple(row[:2]) in patients for row in bundle.reference.background) < 16  # by chance alone


@on_posix
def test_a_killed_training_leaves_the_old_bundle(copy, table):
    before = contents(copy)
    command = heartfuse_command("train", table, "--target", "event", "-o", copy, "--seed", 1)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as training:
        next(line for line in training.stderr if "10-fold" in line)
        os.killpg(training.pid, signal.SIGKILL)
    assert training.returncode == -signal.SIGKILL
    assert contents(copy) == before


@on_posix
def test_a_full_disk_leaves_the_old_bundle_and_a_rerun_finishes(copy, table, in_one_process):
    import resource

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

    before, arguments = contents(copy), ("train", table, "--target", "event", "--ensemble", "decision_tree", "-o", copy)
    done = run_heartfuse(*arguments, preexec_fn=little_room)
    assert done.returncode == 1
    assert "free space" in done.stderr
    assert contents(copy) == before
    assert list(copy.parent.iterdir()) == [copy]
    assert heartfuse(*arguments).exit_code == 0
    assert list(load_bundle(copy).ensemble.committee.members) == ["decision_tree"]
