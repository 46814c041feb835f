"""Runs independent jobs through joblib, so that one code path serves local cores and a cluster."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from ..progress import Progress, silent

Result = TypeVar("Result")

_this_thread = threading.local()


def run_all(jobs: Sequence[Callable[[], Result]], stage: str = "", progress: Progress = silent) -> list[Result]:
    """The jobs' results, in order. Only the outermost call with several jobs spreads them over workers."""
    if len(jobs) < 2 or getattr(_this_thread, "is_working", False):
        finished: Any = (job() for job in jobs)
    else:
        finished = Parallel(n_jobs=-1, return_as="generator")(delayed(_work)(job) for job in jobs)
    results: list[Result] = []
    progress(stage, 0, len(jobs))
    for result in finished:
        results.append(result)
        progress(stage, len(results), len(jobs))
    return results


def _work(job: Callable[[], Result]) -> Result:
    _this_thread.is_working = True
    try:
        # One thread a job gives the same sums, and so the same model, on any number of cores.
        with _thread_pools().limit(limits=1):
            return job()
    finally:
        _this_thread.is_working = False


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
