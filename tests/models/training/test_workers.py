"""However a command that trains ends, it leaves no process and no file of patients behind."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from heartfuse.models.training import run_all
from support import heartfuse_command, need_module, skip_unless
from support.cohorts import clinic_table

need_module("sklearn", "train")
from joblib import cpu_count

skip_unless(cpu_count() > 1, "needs two cores, or there are no workers")


def workers_once_started(process):
    """With joblib's other helpers. A worker has begun its job's imports once it has used this much time."""
    while process.poll() is None:
        helpers = process.children(recursive=True)
        if sum(helper.cpu_times().user > 0.5 for helper in helpers) >= 2:
            return helpers
        time.sleep(0.05)
    pytest.fail("The command ended without starting two workers.")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("command", "ending"), [("train", "SIGKILL"), ("eval", "SIGKILL"), ("train", "SIGTERM")])
def test_no_worker_outlives_its_command(command, ending, tmp_path):
    arguments = ["eval", "--out", tmp_path / "out"]
    if command == "train":
        clinic_table(50_000).write_csv(tmp_path / "clinic.csv")  # so large that workers share it through files
        arguments = ["train", tmp_path / "clinic.csv", "--target", "event", "--no-examples", "-o", tmp_path / "out"]
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    env = os.environ | {"HEARTFUSE_CACHE": str(tmp_path / "cache"), "JOBLIB_TEMP_FOLDER": str(temporary)}
    with psutil.Popen(heartfuse_command(*arguments), stderr=subprocess.PIPE, text=True, env=env) as process:
        next(line for line in process.stderr if "folds" in line)
        helpers = workers_once_started(process)
        process.send_signal(getattr(signal, ending))
        said = process.stderr.read()  # it ends once every process that shares the pipe has
    _, lingering = psutil.wait_procs(helpers, timeout=2)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in lingering)
    assert not list(temporary.iterdir())
    assert not (tmp_path / "out" / "manifest.json").exists()
    if ending == "SIGTERM":
        assert "Traceback" not in said
        assert "Warning" not in said


def test_an_error_while_results_arrive_stops_the_jobs_quietly():
    def refuse(position, result):
        raise OSError("No room.")

    with pytest.raises(OSError, match="No room"):
        run_all([os.getpid] * 20, on_result=refuse)
