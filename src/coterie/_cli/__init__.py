"""The ``coterie`` command: arguments and printing only."""

import gc
import io
import os
import signal
import sys

BAD_INPUT, INTERRUPTED, PIPE_CLOSED, TERMINATED = 2, 130, 141, 143


def main() -> None:
    """The entry point of the process."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:  # closed by whoever started the process
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Leaving by an exception removes any half-written output.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    # The imports make many objects that live to the end, and searching them for garbage slows a short run.
    gc.set_threshold(1_000_000)
    status = run(sys.argv[1:])
    gc.freeze()
    try:
        sys.stdout.flush()
    except OSError:  # already reported; Python would try again on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Run the command and return its exit status."""
    try:
        from coterie._cli.app import app

        app(arguments, prog_name="coterie", obj=arguments)
    except SystemExit as exit_:
        return int(exit_.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0
