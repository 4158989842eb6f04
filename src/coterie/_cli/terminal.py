"""What the command says beside its result: errors, notes and progress, all on standard error."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from coterie._cli import BAD_INPUT, PIPE_CLOSED
from coterie._runtime import progress
from coterie._text import for_command, printable

_QUIET_SECONDS = 0.7  # shorter work shows no bar


class Display(progress.Listener):
    """One bar for the stage in hand, on a terminal only; and one notice, anywhere, if code must be compiled."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._bar: Any = None
        self._stage: tuple[str, int, int] = ("", 0, 0)
        self._task = "Working"
        self.has_compiled = self._is_closed = False
        self._timer = threading.Timer(_QUIET_SECONDS, self._open)
        self._timer.daemon = True
        if sys.stderr.isatty():
            self._timer.start()

    def compiling(self) -> None:
        with self._lock:
            if not self.has_compiled:
                self.has_compiled = True
                self.say("Compiling for this machine. The result is kept, so later runs start faster.")

    def advance(self, stage: str, done: int, total: int) -> None:
        with self._lock:
            # A finished stage gives way to a pulse: the work goes on, but its length is unknown.
            self._stage = (stage, done, total) if done < total or not total else (self._task, 0, 0)
            if self._bar is not None:
                self._draw()

    def begin(self, stage: str) -> None:
        self._task = stage
        self.advance(stage, 0, 0)

    def say(self, text: str) -> None:
        with self._lock:
            if self._bar is None:
                print(printable(text), file=sys.stderr, flush=True)
            else:
                self._bar.console.out(printable(text), highlight=False)

    def close(self) -> None:
        """Take the bar off the screen."""
        self._timer.cancel()
        with self._lock:
            self._is_closed = True
            if self._bar is not None:
                self._bar.stop()
                self._bar = None

    def _open(self) -> None:
        with self._lock:
            if not self._is_closed:
                columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
                self._bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
                self._draw()
                self._bar.start()

    def _draw(self) -> None:
        stage, done, total = self._stage
        description = stage[:1].upper() + stage[1:]
        tasks = self._bar.tasks
        if tasks and (tasks[0].description, tasks[0].total) == (description, total or None):
            self._bar.update(tasks[0].id, completed=done)
            return
        for task in tasks:
            self._bar.remove_task(task.id)
        self._bar.add_task(description, total=total or None, completed=done)


@contextmanager
def working() -> Iterator[Display]:
    """Show progress during the block, and turn what can go wrong in it into one line and an exit status."""
    display = Display()
    try:
        with progress.listen(display):
            yield display
        sys.stdout.flush()
    except BrokenPipeError:
        raise typer.Exit(PIPE_CLOSED) from None
    except (ValueError, OSError, MemoryError) as error:
        display.say(f"coterie: {_describe(error)}")
        raise typer.Exit(BAD_INPUT) from None
    finally:
        display.close()


def print_json(facts: dict[str, Any]) -> None:
    print(json.dumps(facts, indent=2, allow_nan=False))


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this table."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return for_command(" ".join(str(error).splitlines()))
