"""One pool of Python threads, on which serial kernels run without the GIL."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import cache
from numbers import Integral
from typing import Any

import joblib
import numba

from coterie._runtime import progress

_QUICK_ITEMS = 500_000


@cache
def _usable_cores() -> int:
    # joblib knows CPU affinity and container quotas, and sets NUMBA_NUM_THREADS in its own workers.
    return min(joblib.cpu_count(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(os.cpu_count() or 1, 8), thread_name_prefix="coterie")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # Threads do not survive a fork.
    os.register_at_fork(after_in_child=_usable_cores.cache_clear)


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for: None and -1 mean all usable cores, -2 all but one, and so on."""
    if n_jobs is None:
        return _usable_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(_usable_cores() + 1 + int(n_jobs), 1)


def map_chunks[T](
    function: Callable[[int, int], T],
    n_items: int,
    n_jobs: int | None,
    chunk_size: int = 16384,
    stage: str | None = None,
) -> list[T]:
    """Call ``function(start, stop)`` on consecutive chunks of ``range(n_items)``; return the results in order.

    The chunks do not depend on the number of threads. Choose `chunk_size` so that one takes 0.1 to 100 ms: Ctrl-C is
    seen between chunks. With a `stage`, progress is reported under that name. The caller's thread works too, so a
    single chunk costs one plain call, and nested or concurrent calls cannot deadlock.
    """
    if n_items <= chunk_size:
        return [function(0, n_items)] if n_items else []
    starts = range(0, n_items, chunk_size)
    waiting = iter(starts)
    results: dict[int, T] = {}
    lock, stopped = threading.Lock(), threading.Event()

    def work() -> None:
        try:
            while not stopped.is_set():
                with lock:
                    start = next(waiting, None)
                if start is None:
                    return
                results[start] = function(start, min(start + chunk_size, n_items))
                if stage:
                    with lock:
                        progress.advance(stage, min(len(results) * chunk_size, n_items), n_items)
        finally:
            stopped.set()

    n_helpers = min(thread_count(n_jobs), len(starts)) - 1
    helpers = []
    try:
        with suppress(RuntimeError):  # The pool closes when the main thread ends. A thread that goes on works alone.
            for _ in range(n_helpers):
                helpers.append(_pool().submit(copy_context().run, work))
        work()
    finally:
        stopped.set()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[start] for start in starts]


def interruptibly[T](n_items: int, function: Callable[..., T], *arguments: Any) -> T:
    """Make a call that frees the GIL but cannot work in chunks so that Ctrl-C need not wait, if it has many items.

    After Ctrl-C the call runs on to its end, so it must write only to arrays that the caller then drops.
    """
    if n_items < _QUICK_ITEMS or threading.current_thread() is not threading.main_thread():
        return function(*arguments)
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(function(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=(work,), daemon=True).start()
    return outcome.result()
