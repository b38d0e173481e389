"""A Dask cluster as an executor for batches."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from importlib.metadata import version

from ihcq_gui import __version__
from ihcq_gui.errors import IhcqError

_TIMEOUT_S = 10


@contextmanager
def cluster_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """Connect to a scheduler, and yield its executor and how many threads its workers have."""
    try:
        from distributed import Client
    except ImportError as error:
        raise IhcqError("A scheduler needs Dask: install IHCQ with its “cluster” extra.") from error
    try:
        client = Client(address, timeout=_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise IhcqError(f"No Dask scheduler answers at {address}. Is it running?") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_TIMEOUT_S)
        except TimeoutError as error:
            raise IhcqError(f"The scheduler at {address} has no workers.") from error
        for worker, found in client.run(version, "ihcq", on_error="return").items():
            if found != __version__:
                raise IhcqError(f"The worker at {worker} needs IHCQ {__version__} installed.")
        client.run(_stop_inner_threads)
        # Not pure: a file may have changed since the same call last ran.
        yield client.get_executor(pure=False), sum(client.nthreads().values())


def _stop_inner_threads() -> None:
    """Run on each worker, whose threads take an image each and so fill its cores already."""
    import cv2
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(1)
    threadpool_limits(1)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # For libraries yet to load.
