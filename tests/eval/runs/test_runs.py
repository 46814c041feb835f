import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from mcp import Client

from heartfuse.eval.fitted_fusion import read_fitted_fusion
from heartfuse.eval.runs.storage import load_run
from heartfuse.models.bundle import load_bundle
from heartfuse.models.errors import HeartfuseError, InputError
from heartfuse.server.stdio import serve_command
from support import BARE_PATIENT, heartfuse_command, run_heartfuse
from support.endpoint import rule_of_thumb, says, sensible
from support.evaluating import FORMAT_1_RUN, as_json, heartfuse, read_csv

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes, signals and limits")


def within(stored, now):
    """Later releases add figures, and change none."""
    if isinstance(stored, dict):
        return all(within(value, now[key]) for key, value in stored.items())
    return stored == now


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FORMAT_1_RUN, tmp_path / "stored")


def test_a_run_of_format_1_opens_whole_and_rescores_to_its_own_figures(stored):
    then, now = json.loads((stored / "summary.json").read_text()), as_json("rescore", stored)
    run = load_run(stored)
    assert (run.manifest.heartfuse_run_format, len(run.cases), len(run.judgements)) == (1, 24, 48)
    assert "few_shot.j2" in run.manifest.prompts
    for key in ("n", "failures", "systems", "comparisons", "weight", "memorisation", "usage"):
        assert within(then[key], now[key])
    assert "Scripted." in (stored / "report.html").read_text()
    assert len(read_csv(stored / "predictions.csv")) == 24


def test_a_run_of_format_2_opens_whole_and_rescores_to_its_own_figures(tmp_path):
    stored = shutil.copytree(FORMAT_1_RUN.with_name("run_format_2"), tmp_path / "stored")
    then = json.loads((stored / "summary.json").read_text())
    now = as_json("rescore", stored)
    assert load_run(stored).manifest.heartfuse_run_format == 2
    assert {"served", "guideline", "llm_from_fields", "score"} <= now["systems"].keys()
    for key in ("n", "failures", "setting", "systems", "comparisons", "weight", "faithfulness", "usage"):
        assert within(then[key], now[key])


def test_a_run_of_format_3_opens_whole_and_rescores_to_its_own_figures(tmp_path):
    stored = shutil.copytree(FORMAT_1_RUN.with_name("run_format_3"), tmp_path / "stored")
    then = json.loads((stored / "summary.json").read_text())
    now = as_json("rescore", stored)
    run = load_run(stored)
    assert (run.manifest.heartfuse_run_format, now["title"]) == (3, "Invented clinic")
    assert {"prior", "untaught", "llm", "fitted"} <= now["systems"].keys()
    for key in ("n", "systems", "comparisons", "weight", "fusion_beats", "complete_cases", "flow", "learning_curve"):
        assert then[key]
        assert within(then[key], now[key])
    assert [row["Patient ID"] for row in read_csv(stored / "predictions.csv")] == run.cases.ids.tolist()


def test_a_file_saved_into_the_folder_during_a_run_is_kept(endpoint, small, stored):
    def script(request):
        (stored / "my notes.txt").write_text("mine")
        return sensible(request)

    assert (
        as_json("eval", *small, "--limit", 2, "--llm", "a", "--base-url", endpoint(script).url, "-o", stored)["n"] == 2
    )
    assert (stored / "my notes.txt").read_text() == "mine"
    assert len(load_run(stored).cases) == 2


def test_rescoring_keeps_a_file_of_the_users_that_is_named_like_a_result(stored):
    (stored / "metrics.csv").write_text("mine")
    for _ in range(2):
        assert heartfuse("rescore", stored).exit_code == 0
        assert (stored / "metrics.csv").read_text() == "mine"
        assert [path.name for path in stored.glob("*-metrics.csv")] == ["heartfuse-metrics.csv"]
    assert "auc" in (stored / "heartfuse-metrics.csv").read_text()


def test_the_answers_are_kept_when_another_program_holds_the_predictions_open(endpoint, small, stored, monkeypatch):
    def as_on_windows(source, target):
        if Path(target).name == "predictions.csv":
            raise PermissionError(13, "The file is being used by another process")
        os.replace(source, target)  # noqa: PTH105

    with monkeypatch.context() as patch, pytest.raises(HeartfuseError, match="open in another program"):  # noqa: PT012
        patch.setattr(Path, "replace", as_on_windows)
        patch.setattr("heartfuse.eval.runs.folder.put_in_place", lambda *_: as_on_windows("", "predictions.csv"))
        heartfuse("eval", *small, "--limit", 5, "--llm", "a", "--base-url", endpoint().url, "-o", stored)
    assert as_json("rescore", stored)["n"] == len(read_csv(stored / "predictions.csv")) == 5


def test_runs_are_listed_under_names_that_the_other_commands_take(endpoint, small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    as_json("eval", *small, "--limit", 30)
    asked = as_json("eval", *small, "--limit", 30, "--llm", "a", "--base-url", endpoint().url, "-o", "runs/asked")
    as_json("eval", *small, "-o", "gone")
    shutil.rmtree("gone")
    alone, fused = sorted(as_json("runs"), key=lambda run: run["llm"])
    assert (fused["name"], fused["llm"], fused["n"]) == (str(Path("runs/asked")), ["a"], 30)
    assert (fused["strategy"], fused["prompt"], fused["cost"]) == ("zero-shot", "built-in", 0.03)
    assert fused["auc"] == asked["systems"]["fused"]["auc"]["value"]
    assert as_json("runs", "runs") == [fused]
    assert as_json("compare", alone["name"], fused["name"])["n"] == as_json("rescore", alone["name"])["n"] == 30
    Path("runs/asked/summary.json").write_text("{")
    listing = run_heartfuse("runs")
    assert alone["name"] in listing.stdout
    assert "heartfuse rescore" in listing.stderr


@pytest.mark.parametrize("name", ["run.json", "cases.npz", "judgements.jsonl"])
def test_a_cut_run_gets_a_clear_error(stored, name):
    (stored / name).write_bytes((stored / name).read_bytes()[:-30])
    with pytest.raises(InputError, match=f"damaged: {name}"):
        heartfuse("rescore", stored)


def test_a_newer_format_and_a_folder_that_is_no_run_get_clear_errors(stored, tmp_path):
    (stored / "run.json").write_text('{"heartfuse_run_format": 99}')
    with pytest.raises(InputError, match="Upgrade heartfuse"):
        heartfuse("rescore", stored)
    with pytest.raises(InputError, match="is not a run"):
        heartfuse("compare", tmp_path, tmp_path)


def test_a_folder_with_anything_else_in_it_is_never_replaced(stored):
    (stored / "my notes.txt").write_text("mine")
    for out in (stored, stored / "my notes.txt"):
        with pytest.raises(InputError, match="Name a new folder"):
            heartfuse("eval", "-o", out)


@pytest.mark.parametrize(("floor", "status"), [("0.5", 0), ("0.999", 3), ("accuracy=.99", 3), ("llm.auc=0.1", 0)])
def test_a_threshold_sets_the_exit_status(stored, floor, status):
    assert heartfuse("rescore", stored, "--fail-under", floor).exit_code == status


@posix_only
def test_runs_and_caches_are_private_and_hold_no_key(endpoint, small, tmp_path, cache, monkeypatch):
    monkeypatch.setenv("HEARTFUSE_API_KEY", key := "sk-secret-0123456789")
    (tmp_path / "r").mkdir(0o755)
    server = endpoint(lambda request: says(0.5, f"Your key is {key}"))
    done = run_heartfuse(
        "eval",
        *small,
        "--limit",
        3,
        "--llm",
        "a",
        "--base-url",
        server.url,
        "-o",
        tmp_path / "r",
        "--fail-under",
        "accuracy=0",
        env={"OPENAI_LOG": "debug"},
    )
    assert (done.returncode, key in done.stdout + done.stderr) == (0, False)
    for path in [tmp_path / "r", *(tmp_path / "r").iterdir(), cache / "replies", *(cache / "replies").iterdir()]:
        assert path.stat().st_mode & 0o077 == 0
        assert path.is_dir() or key.encode() not in path.read_bytes()
    exchanges = [json.loads(line) for line in (tmp_path / "r" / "exchanges.jsonl").read_text().splitlines()]
    assert len(exchanges) == len(server.requests)
    assert all(each["request"] in server.requests for each in exchanges)


@posix_only
def test_a_killed_run_leaves_the_earlier_one_and_a_rerun_asks_only_for_what_is_missing(endpoint, small, stored):
    halfway, before = threading.Event(), (stored / "run.json").read_bytes()

    def script(request):
        if len(server.requests) == 21:
            halfway.set()
        return sensible(request)

    server = endpoint(script, delay=0.05)
    options = "eval", *small, "--limit", 40, "--llm", "a", "--base-url", server.url, "-o", stored
    with subprocess.Popen(heartfuse_command(*options, "--concurrency", 1), stderr=subprocess.DEVNULL) as process:
        assert halfway.wait(300)
        process.send_signal(signal.SIGKILL)
    assert (stored / "run.json").read_bytes() == before
    summary = as_json(*options)
    assert (summary["n"], summary["failures"]) == (40, 0)
    assert summary["usage"]["from_cache"] >= 19


@posix_only
def test_a_full_disk_loses_neither_the_earlier_run_nor_the_replies(endpoint, small, stored):
    import resource

    server, before = endpoint(), {path.name: path.read_bytes() for path in stored.iterdir()}
    options = "eval", *small, "--limit", 30, "--llm", "a", "--base-url", server.url, "-o", stored
    as_json("eval", *small, "--limit", 1, "--llm", "b", "--base-url", server.url)
    for room in (500, 10_000):  # too little for a reply, then for a run
        limit = f"import os, resource, sys; resource.setrlimit({resource.RLIMIT_FSIZE}, ({room}, {room}))"
        limit += "; os.execv(sys.argv[1], sys.argv[1:])"
        done = subprocess.run(
            [sys.executable, "-c", limit, *heartfuse_command(*options)],
            capture_output=True,
            text=True,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        )
        assert (done.returncode, "free space" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
        assert {path.name: path.read_bytes() for path in stored.iterdir()} == before
    assert [path.name for path in stored.parent.iterdir()] == ["stored"]
    assert as_json(*options)["usage"]["requests"] == 0


@posix_only
def test_two_evals_share_one_empty_cache(endpoint, small_model, tmp_path, monkeypatch):
    monkeypatch.setenv("HEARTFUSE_CACHE", str(tmp_path))
    options = "eval", "--model", small_model, "--folds", 2, "--limit", 20, "--llm", "a", "--base-url", endpoint().url
    processes = [subprocess.Popen(heartfuse_command(*options, "--json"), stdout=subprocess.PIPE) for _ in range(2)]
    one, other = (json.loads(process.communicate()[0]) for process in processes)
    again = as_json(*options)
    assert one["systems"] == other["systems"] == again["systems"]
    assert again["usage"]["requests"] == 0
    assert not [path for path in tmp_path.rglob("*") if path.stat().st_mode & 0o077]


def test_an_edited_prompt_is_compared_with_the_first_on_the_same_patients(endpoint, small, tmp_path):
    server = endpoint(
        lambda request: says(1 - rule_of_thumb(request)) if "Be contrary" in str(request) else sensible(request)
    )
    options = "eval", *small, "--subset", "dev", "--llm", "a", "--base-url", server.url
    heartfuse("prompts", "copy", tmp_path / "p")
    first = as_json(*options, "--prompts", tmp_path / "p", "-o", tmp_path / "first")
    (tmp_path / "p" / "zero_shot.j2").write_text("Be contrary. The patient:\n{{ patient }}")
    second = as_json(*options, "--prompts", tmp_path / "p", "-o", tmp_path / "second")

    comparison = as_json("compare", tmp_path / "first", tmp_path / "second", "--system", "llm")
    change = comparison["systems"]["llm"]["auc"]
    assert (change["first"], change["second"]) == (first["systems"]["llm"]["auc"], second["systems"]["llm"]["auc"])
    assert change["difference"]["low"] < change["difference"]["value"] < change["difference"]["high"] < 0
    assert comparison["what_differs"] == ["zero_shot.j2"]
    assert len(comparison["flipped"]) == comparison["n"] == first["n"]
    assert load_run(tmp_path / "first").manifest.prompts_sha256 != load_run(tmp_path / "second").manifest.prompts_sha256
    assert (
        "“second” loses to “first” by more than chance"
        in heartfuse("compare", tmp_path / "first", tmp_path / "second", "--system", "llm").stdout
    )

    as_json("eval", *small, "--subset", "final", "-o", tmp_path / "final")
    with pytest.raises(InputError, match="share no patient"):
        heartfuse("compare", tmp_path / "first", tmp_path / "final")


@pytest.mark.anyio
async def test_serve_uses_the_fitted_weight_only_when_given_the_run(endpoint, small, small_model, tmp_path):
    fitted = as_json("eval", *small, "--llm", "a", "--base-url", endpoint().url, "-o", tmp_path / "r")["weight"][
        "fitted"
    ]
    assert fitted not in (0, 0.5)
    for options, weight in [([], 0.5), (["--run", str(tmp_path / "r")], fitted)]:
        async with Client(serve_command("--model", str(small_model), *options)) as client:
            result = await client.call_tool("fuse_judgement", BARE_PATIENT | {"llm_probability": 0.7})
        assert result.structured_content["llm_weight"] == weight


def test_a_weight_is_refused_for_another_model_or_schema_or_without_answers(small, small_model, bundle, tmp_path):
    as_json("eval", *small, "-o", tmp_path / "r")
    own = load_bundle(small_model)
    renamed = own.schema.model_copy(update={"fields": own.schema.fields[::-1]})
    for other, message in [
        (bundle, "another model"),
        (replace(own, schema=renamed), "another model"),
        (own, "no fitted fusion"),
    ]:
        with pytest.raises(InputError, match=message):
            read_fitted_fusion(tmp_path / "r", other)
