"""Timing, generated patients, and the rows of the results table."""

import io
import socket
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import psutil

from heartfuse.models.uci import uci_cohort

USUAL = Path(__file__).parent / "usual"
PREVIOUS_RELEASE = "a200b73"
HEARTFUSE = [sys.executable, "-P", "-m", "heartfuse.cli"]


@dataclass(frozen=True)
class Workshop:
    folder: Path
    is_quick: bool
    """Small inputs and few repeats: a check that the benchmark runs, not a measurement."""

    @property
    def usual_model(self) -> str:
        return str(self.folder / "usual.joblib")

    @cached_property
    def previous_release(self) -> list[str] | None:
        """The command of the previous release, from git's history. None in a checkout that lacks it."""
        archive = subprocess.run(["git", "archive", PREVIOUS_RELEASE], capture_output=True, cwd=USUAL.parents[1])
        if archive.returncode:
            return None
        root = self.folder / "previous-release"
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(root / "heartfuse", filter="data")
        return ["env", f"PYTHONPATH={root}", *HEARTFUSE]

    def size(self, full: int) -> int:
        return max(1, full // 50) if self.is_quick else full


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    beside: str = ""
    theirs: float | None = None
    megabytes: float | None = None
    unit: str = "seconds"

    def __str__(self) -> str:
        ours = self._amount(self.ours)
        if self.megabytes is not None:
            ours += f", {self.megabytes:.0f} MB"
        if self.theirs is None:
            return f"| {self.work} | {ours} | | |"
        return f"| {self.work} | {ours} | {self.beside}: {self._amount(self.theirs)} | {self.theirs / self.ours:.2f}x |"

    def _amount(self, amount: float) -> str:
        if self.unit != "seconds":
            return f"{amount:,.0f} {self.unit}"
        return f"{amount * 1000:.3g} ms" if amount < 0.9995 else f"{amount:.3g} s"


def side_by_side(jobs: list[Callable[[], object]], repeats: int) -> list[float]:
    """Each job's median time. They take turns, so that a busy moment slows all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats):
        for job, taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def beside_previous_release(workshop: Workshop, work: str, *arguments: object) -> Row:
    """One run of a command whose last argument is its output, then one of the previous release's."""
    seconds, megabytes = time_and_memory(*HEARTFUSE, *arguments)
    if workshop.is_quick or workshop.previous_release is None:
        return Row(work, seconds, megabytes=megabytes)
    with tempfile.TemporaryDirectory() as scratch:
        own_places = ["env", f"HEARTFUSE_CACHE={scratch}/cache"]
        earlier, _ = time_and_memory(*own_places, *workshop.previous_release, *arguments[:-1], f"{scratch}/out")
    return Row(work, seconds, "previous release", earlier, megabytes)


def time_and_memory(*command: object) -> tuple[float, float]:
    """A command's seconds, and the most megabytes that it and its workers held at once."""
    start = time.perf_counter()
    peak = 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak / 1e6


@contextmanager
def listening(command: list[str]) -> Iterator[str]:
    """Run a server whose last argument is its port, and yield its address on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([*command, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                with socket.socket() as attempt:
                    if attempt.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def generated_rows(count: int, unknown_share: float = 0, seed: int = 0) -> np.ndarray:
    """Distinct encoded patients: each field is drawn on its own from the training range."""
    cohort = uci_cohort()
    random = np.random.default_rng(seed)
    rows = np.empty((count, len(cohort.schema.fields)))
    optional = sum(not field.required for field in cohort.schema.fields)
    for column, (field, values) in enumerate(zip(cohort.schema.fields, cohort.rows.T, strict=True)):
        steps = 10 if np.nansum(values % 1) else 1
        low = max(0, np.nanmin(values)) * steps
        high = np.nanmax(values) * steps
        rows[:, column] = random.integers(int(low), int(high), count, endpoint=True) / steps
        if not field.required:
            rows[random.random(count) < unknown_share * rows.shape[1] / optional, column] = np.nan
    return rows


def generated_patients(count: int, unknown_share: float = 0) -> list[dict[str, object]]:
    decoded = map(uci_cohort().schema.decode, generated_rows(count, unknown_share))
    return [{name: value for name, value in patient.items() if value is not None} for patient in decoded]
