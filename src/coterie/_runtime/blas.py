"""Keeps BLAS from starting its own threads inside ours."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_users = 0


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _reset_in_child() -> None:
    """The threads that hold the limit do not survive a fork, so they would never lift it."""
    global _users
    _users = 0
    _limit.close()
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_reset_in_child)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Limit BLAS to one thread. The limit is process-wide, so it lasts until the last concurrent user leaves."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
