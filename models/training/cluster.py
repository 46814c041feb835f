"""Sends the jobs of `run_all` to a Dask cluster."""

from collections.abc import Generator
from contextlib import contextmanager

from joblib import parallel_config

from ..errors import InputError


@contextmanager
def using_scheduler(address: str | None) -> Generator[None]:
    """Within the block, jobs run on the cluster at this address, or on this machine if there is none."""
    if address is None:
        yield
        return
    from distributed import Client

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    with client, parallel_config(backend="dask"):
        yield
