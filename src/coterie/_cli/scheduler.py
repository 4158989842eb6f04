"""Connecting to the Dask cluster that --scheduler names."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
from distributed import Client, KilledWorker, LocalCluster

from coterie import __version__
from coterie._cli.memory import memory_limit
from coterie._cli.terminal import Display
from coterie._runtime import thread_count

CONNECT_SECONDS = 10
_WORKER_BYTES = 2**30  # the least that a local worker gets
# Dask has glibc hand back every freed array at once, and faulting the pages in again takes a quarter of the time.
_MALLOC = {"MALLOC_TRIM_THRESHOLD_": 2**28, "MALLOC_MMAP_THRESHOLD_": 2**25}


def local_cluster(n_workers: int, **options: Any) -> LocalCluster:
    """Workers of one thread each. Nothing listens beyond the loopback address: whoever connects can run code."""
    with dask.config.set({f"distributed.nanny.pre-spawn-environ.{name}": size for name, size in _MALLOC.items()}):
        return LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
            env={"NUMBA_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"},
            **options,
        )


@contextmanager
def connected(address: str, display: Display) -> Iterator[None]:
    """Send the block's Dask work to the cluster, and turn the cluster's failures into plain errors."""
    with ExitStack() as stack:
        stack.callback(logging.disable, logging.NOTSET)
        logging.disable(logging.ERROR)  # Each error would otherwise come first as a traceback.
        display.begin("Starting the workers" if address == "local" else "Connecting")
        if address == "local":
            n_workers = max(min(thread_count(None), memory_limit() // _WORKER_BYTES - 1), 1)
            cluster = stack.enter_context(local_cluster(n_workers, memory_limit=memory_limit() // n_workers))
            stack.enter_context(Client(cluster))
        else:
            try:
                client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS))
            except (OSError, ValueError) as error:
                raise ValueError(f"--scheduler {address}: no Dask scheduler answers there ({error}).") from None
            _check_installed(client)
            if not client.nthreads():
                display.say(f"Note: {address} has no workers yet. The work starts when one joins.")
        try:
            yield
        except KilledWorker:
            raise ValueError("Workers keep dying on one piece, as they do when they have too little memory.") from None
        except CancelledError as error:
            raise ValueError(f"The cluster gave up the work ({error}).") from None


def _check_installed(client: Client) -> None:
    def version() -> str | None:  # A local function travels whole, so it runs where there is no coterie.
        try:
            return __import__("coterie").__version__
        except ImportError:
            return None

    workers = {f"The worker {address}": found for address, found in client.run(version).items()}
    for name, found in ({"The scheduler": client.run_on_scheduler(version)} | workers).items():
        if found != __version__:
            has = f"coterie {found}" if found else "no coterie"
            raise ValueError(f"{name} has {has}. Install coterie {__version__} on the scheduler and on every worker.")
