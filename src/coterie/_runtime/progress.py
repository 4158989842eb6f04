"""Hooks through which long computations tell a front end what they are doing."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Listener:
    """Receives progress. Override what you need; calls may come from any thread."""

    def compiling(self) -> None:
        """A kernel is not in the cache and is about to be compiled."""

    def advance(self, stage: str, done: int, total: int) -> None:
        """`done` of the `total` items of `stage` are finished."""


_SILENT = Listener()
_listener: ContextVar[Listener] = ContextVar("listener", default=_SILENT)


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Send the progress of the work inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def compiling() -> None:
    _listener.get().compiling()


def advance(stage: str, done: int, total: int) -> None:
    _listener.get().advance(stage, done, total)
