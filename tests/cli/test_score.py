import subprocess
import sys
import time
from contextlib import suppress

import polars as pl
import pytest

from heartfuse.tools import fuse_judgement, load_bundle, score_table
from support import heartfuse_command, run_heartfuse
from support.tables import UCI_CODES, coded, edited, invented, saved

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX pipes and limits")


def test_results_go_to_stdout_and_messages_to_stderr(tmp_path):
    done = run_heartfuse("score", saved(tmp_path, edited(invented(3), 1, age="7")))
    assert done.returncode == 0
    assert pl.read_csv(done.stdout.encode())["probability"].is_null().to_list() == [False, True, False]
    assert "Scored 2 of 3 rows" in done.stderr
    assert "Line 3: age must be" in done.stderr
    assert "Applies to" in done.stderr


def test_bare_codes_are_scored_once_their_coding_is_named(tmp_path):
    path, output = saved(tmp_path, coded(invented(20), UCI_CODES)), tmp_path / "new" / "out.csv"
    refused = run_heartfuse("score", path, "-o", output)
    assert (refused.returncode, "--coding" in refused.stderr, output.exists()) == (1, True, False)
    done = run_heartfuse("score", path, "-o", output, "--coding", "uci")
    assert (done.returncode, done.stdout, pl.read_csv(output)["probability"].count()) == (0, "", 20)


def test_a_missing_file_is_named(tmp_path):
    done = run_heartfuse("score", tmp_path / "absent.csv")
    assert (done.returncode, "absent.csv" in done.stderr) == (1, True)


def test_the_setting_is_stated_and_can_be_chosen(tmp_path):
    path = saved(tmp_path, invented(3))
    clinic, angiography, rescaled = (
        run_heartfuse("score", path, *options) for options in ([], ["--setting", "angiography"], ["--prevalence", 0.1])
    )
    assert "The setting is clinic." in clinic.stderr
    assert "The setting is angiography." in angiography.stderr
    assert "10% given" in rescaled.stderr
    output = pl.read_csv(angiography.stdout.encode())
    assert output["probability"].equals(output["ensemble_probability"])
    assert pl.read_csv(rescaled.stdout.encode())["verdict"].count() == 0


@pytest.mark.parametrize("form", ["csv", "parquet", "excel"])
def test_a_table_comes_through_a_pipe(bundle, tmp_path, form):
    table = pl.read_csv(saved(tmp_path, invented(3)))
    getattr(table, f"write_{form}")(tmp_path / "table.any")
    done = subprocess.run(
        heartfuse_command("score", "-"), input=(tmp_path / "table.any").read_bytes(), capture_output=True
    )
    assert pl.read_csv(done.stdout)["probability"].equals(score_table(bundle, table)["probability"])


def test_rows_are_chosen_judged_and_advised_by_the_options(tmp_path):
    table = pl.DataFrame({"age": [45, 60], "sex": "m", "chest_pain": "typical", "llm": [0.1, 0.8]})
    options = ["--where", "age > 50", "--judgements", "llm", "--guideline", "NICE"]
    done = run_heartfuse("score", saved(tmp_path, table), *options)
    expected = fuse_judgement(load_bundle(), table.drop("llm").row(1, named=True), 0.8, guideline="nice")
    assert pl.read_csv(done.stdout.encode()).select("age", "probability", "next_test").rows() == [
        (60, expected.probability, expected.next_tests[0].test)
    ]
    assert "Rows left out by the condition age > 50: 1." in done.stderr


@posix_only
@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_a_stop_midway_leaves_the_old_output_and_no_patients_after_a_rerun(tmp_path, stop):
    output = tmp_path / "out.csv"
    output.write_text("old")
    command = heartfuse_command("score", "/dev/stdin", "-o", output)
    with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        rows = invented(5000)
        more = rows.write_csv(include_header=False).encode()
        process.stdin.write(rows.write_csv().encode())
        while not any(draft.stat().st_size for draft in tmp_path.glob(".*.partial/*")):
            process.stdin.write(more)
            time.sleep(0.001)
        getattr(process, stop)()
        with suppress(BrokenPipeError):  # the input goes on, since Python heeds a signal only once a read returns
            for _ in range(100):
                process.stdin.write(more)
        process.wait(30)
    assert output.read_text() == "old"
    if stop == "kill":
        assert run_heartfuse("score", saved(tmp_path, rows), "-o", output).returncode == 0
    assert {file.name for file in tmp_path.iterdir()} <= {"out.csv", "table.csv"}


@posix_only
def test_a_full_disk_leaves_the_old_output(tmp_path):
    import resource

    path, output = saved(tmp_path, invented(2000)), tmp_path / "out.csv"
    output.write_text("old")
    limited = "import resource, runpy; resource.setrlimit({}, (50_000, 50_000)); runpy.run_module('heartfuse.cli')"
    command = [sys.executable, "-BP", "-c", limited.format(resource.RLIMIT_FSIZE), "score", path, "-o", output]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "free space" in done.stderr, output.read_text()) == (1, True, "old")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["out.csv", "table.csv"]
