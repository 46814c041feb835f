"""Runs independent jobs through joblib, so that one code path serves local cores and a Dask cluster."""

import gc
import os
import signal
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from ..progress import Progress, silent

Result = TypeVar("Result")

LIBRARIES = ("joblib", "scipy", "sklearn", "xgboost", "lightgbm", "catboost")
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""The training libraries' imports make many lasting objects, which Python would otherwise rescan all the time."""

_this_thread = threading.local()
_loading = threading.Lock()


def run_all(
    jobs: Sequence[Callable[[], Result]],
    stage: str = "",
    progress: Progress = silent,
    on_result: Callable[[int, Result], None] | None = None,
) -> list[Result]:
    """The jobs' results, in order. `on_result` hears of each, with its position, while the later jobs still run.

    Only the outermost call with several jobs spreads them over workers.
    """
    results: list[Result] = []
    progress(stage, 0, len(jobs))
    arriving = _start(jobs)
    try:
        for position, result in enumerate(arriving):
            if on_result:
                on_result(position, result)
            results.append(result)
            progress(stage, len(results), len(jobs))
    except BaseException as error:
        arriving.throw(error)  # joblib then ends its workers and deletes its files, with no warning
        raise
    return results


def using_scheduler(address: str | None) -> AbstractContextManager[None]:
    """Within the block, jobs run on the Dask cluster at this address, or on this machine if there is none."""
    if address is None:
        return nullcontext()
    from .cluster import on_cluster

    return on_cluster(address, _load_libraries)


def _start(jobs: Sequence[Callable[[], Result]]) -> Generator[Result]:
    from joblib import Parallel, delayed

    if len(jobs) < 2 or getattr(_this_thread, "is_working", False):
        return (job() for job in jobs)
    workers_end, _ = _lifeline()
    pool: Any = Parallel(n_jobs=-1, return_as="generator", initializer=_set_up_worker, initargs=(workers_end,))
    return pool(delayed(_work)(job) for job in jobs)


@cache
def _lifeline() -> tuple[Any, Any]:
    """The two ends of a pipe that nothing is written to. The system closes it when this process dies."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _set_up_worker(lifeline: Any) -> None:
    def end_with_the_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=end_with_the_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def _work(job: Callable[[], Result]) -> Result:
    with _loading:  # a Dask worker runs jobs in several threads
        pools = _thread_pools()
    _this_thread.is_working = True
    try:
        # One thread a job gives the same sums, and so the same model, on any number of cores.
        with pools.limit(limits=1):
            return job()
    finally:
        _this_thread.is_working = False


def _load_libraries() -> None:
    """A job must never meet one of them half imported."""
    for library in LIBRARIES:
        import_module(library)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    _load_libraries()  # only loaded libraries' pools are found
    return ThreadpoolController()
