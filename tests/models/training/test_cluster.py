import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pytest

from support import need_module
from support.cohorts import clinic_table
from support.evaluating import heartfuse

need_module("distributed", "dask")

from distributed import Client

from heartfuse.models.errors import HeartfuseError, InputError
from heartfuse.models.training import cluster, run_all, using_scheduler
from heartfuse.models.training.ensemble import fit_ensemble
from heartfuse.models.training.recipes import find_recipe
from heartfuse.models.uci.embedded import uci_cohort

pytestmark = pytest.mark.usefixtures("in_this_process")


@contextmanager
def local_cluster(folder, workers):
    """The address, and the real `dask scheduler` and `dask worker` processes, on loopback."""
    file, processes = folder / "scheduler.json", []
    options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    worker = ["worker", "--nthreads", "2", "--no-nanny", "--local-directory", folder]
    with ExitStack() as stack:
        for arguments in [["scheduler", "--port", "0"], *[worker] * workers]:
            command = [sys.executable, "-P", "-m", "dask", *arguments, *options]
            env = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0", "OMP_NUM_THREADS": "1"}
            processes.append(stack.enter_context(subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL)))
            stack.callback(processes[-1].kill)
        with Client(scheduler_file=str(file), timeout=120) as client:
            client.wait_for_workers(workers, timeout=120)
            address = client.scheduler.address
        yield address, processes


@pytest.fixture(scope="module")
def two_workers(tmp_path_factory):
    with local_cluster(tmp_path_factory.mktemp("cluster"), workers=2) as started:
        yield started


@pytest.fixture
def table(tmp_path):
    clinic_table(80).write_csv(tmp_path / "clinic.csv")
    return tmp_path / "clinic.csv"


def jobs_done(address):
    with Client(address) as client:
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_jobs_run_on_both_workers_and_come_back_in_order(two_workers):
    address, (_, *workers) = two_workers
    with using_scheduler(address):
        answers = run_all([lambda number=number: (time.sleep(0.1), number, os.getpid()) for number in range(16)])
    assert [number for _, number, _ in answers] == list(range(16))
    assert {pid for *_, pid in answers} == {worker.pid for worker in workers}


def test_a_job_s_error_arrives_as_it_was_raised(two_workers):
    def refuse():
        raise InputError("Too few patients.")

    with pytest.raises(InputError, match="Too few patients"), using_scheduler(two_workers[0]):
        run_all([refuse, refuse])


@pytest.mark.parametrize("ensemble", ["monotone", "xgboost,knn+search", "deep-stacking"])
def test_an_ensemble_is_the_same_on_the_cluster(two_workers, ensemble):
    if ensemble == "deep-stacking":
        need_module("torch", "deep")
    cohort, recipe = uci_cohort().take(slice(60)), replace(find_recipe(ensemble), inner_folds=1)
    here, _ = fit_ensemble(cohort, recipe, seed=0)
    with using_scheduler(two_workers[0]):
        there, _ = fit_ensemble(cohort, recipe, seed=0)
    assert here.predict(cohort.rows).tolist() == there.predict(cohort.rows).tolist()


def test_a_bundle_and_its_evaluation_are_the_same_on_the_cluster(two_workers, table, tmp_path, monkeypatch):
    address, manifests, systems = two_workers[0], [], []
    for name, options in {"here": [], "there": ["--scheduler", address]}.items():
        model = tmp_path / name
        train = ["train", table, "--target=event", "--ensemble=decision_tree,naive_bayes", "-o", model]
        evaluate = ["eval", "--model", model, "--json", "--out", tmp_path / f"{name}-run"]
        for command in (train, evaluate):
            before = jobs_done(address)
            monkeypatch.setenv("HEARTFUSE_CACHE", str(tmp_path / f"{name}-{command[0]}"))
            done = heartfuse(*command, *options)
            assert done.exit_code == 0, done.stderr
            assert (jobs_done(address) > before) == bool(options)
        manifests.append(json.loads((model / "manifest.json").read_text()))
        systems.append(json.loads(done.stdout)["systems"])
    assert manifests[0] == manifests[1]
    assert systems[0] == systems[1]


def test_a_reproduction_is_the_same_on_the_cluster(two_workers, table, tmp_path):
    address = two_workers[0]
    before = jobs_done(address)
    command = [
        "reproduce",
        "voting-fusion",
        "--data",
        table,
        "--target=event",
        "--quick",
        "--seeds=1",
        "--json",
        "--out",
        tmp_path,
    ]
    here, there = heartfuse(*command), heartfuse(*command, "--scheduler", address)
    assert json.loads(here.stdout) == json.loads(there.stdout)
    assert jobs_done(address) == before + 2


def test_a_worker_with_another_version_is_refused(two_workers, monkeypatch):
    monkeypatch.setattr(cluster, "VERSION", "99")
    with pytest.raises(InputError, match="Install heartfuse 99 there"), using_scheduler(two_workers[0]):
        pass


def test_a_lone_worker_gets_the_jobs_and_its_death_is_an_error_like_having_none(tmp_path, monkeypatch):
    with local_cluster(tmp_path, workers=1) as (address, (_, worker)):
        with using_scheduler(address):
            assert run_all([os.getpid, os.getpid]) == [worker.pid] * 2
        with pytest.raises(HeartfuseError, match="died on a job"), using_scheduler(address):
            run_all([lambda: os._exit(1)] * 2)
        monkeypatch.setattr(cluster, "_PATIENCE", 2)
        with pytest.raises(InputError, match="no workers"), using_scheduler(address):
            pass


def test_a_scheduler_that_stops_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 3)
    with local_cluster(tmp_path, workers=1) as (address, (scheduler, _)):
        jobs = [os.getpid, lambda: time.sleep(600)]
        with pytest.raises(HeartfuseError, match="stopped"), using_scheduler(address):
            run_all(jobs, progress=lambda stage, done, total: done and scheduler.kill())


def test_an_address_where_nothing_listens_is_refused(monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 0.5)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler answers"), using_scheduler(address):
            pass
