"""Refusing, before it is read, input that needs --scheduler."""

from contextlib import suppress
from pathlib import Path

import polars as pl
lazy import psutil

from coterie._cli.pieces import count_rows, find_files, first_rows

ADVICE = "Add --scheduler local to work through the rows in pieces, or --scheduler ADDRESS to use a Dask cluster."
FIT_BYTES_PER_ROW = 200  # neighbours, trees and labels
_COPIES = 2  # of every cell: as read, and parsed
_FIT_COPIES = 2  # more of every number
_SURELY_FITS = 2**28
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_fits_in_memory(file: str, *, fitting: bool, can_scale: bool) -> None:
    advice = ADVICE if can_scale else "Give one file, with a sample of the rows."
    path = Path(file)
    if file == "-":
        return
    if path.is_dir():
        raise ValueError(f"{file} is a directory, not a file. {advice}")
    if not path.is_file():
        if not path.exists() and find_files(file):
            raise ValueError(f"{file} is a pattern, not a file. {advice}")
        return
    try:
        n_rows, row_bytes, n_numbers = _measure(path)
    except Exception:  # Reading the file will say what is wrong with it.
        return
    needed = n_rows * (_COPIES * row_bytes + fitting * (FIT_BYTES_PER_ROW + _FIT_COPIES * 8 * n_numbers))
    if needed > _SURELY_FITS and needed > (limit := memory_limit()):
        raise ValueError(
            f"{path.name} needs about {needed / 2**30:,.1f} GiB of memory, and there are {limit / 2**30:,.1f}. {advice}"
        )


def memory_limit() -> int:
    limits = [psutil.virtual_memory().total]
    for name in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no container, or "max"
            limits.append(int(Path(name).read_text()))
    return min(limits)


def _measure(path: Path) -> tuple[float, float, int]:
    """The rows, the bytes that one takes in memory, and its columns of numbers that may be measurements."""
    n_rows = count_rows(path)
    if n_rows is not None:
        first = first_rows(path)
        return n_rows, first.estimated_size() / max(len(first), 1), first.select(pl.selectors.float()).width
    with path.open("rb") as file:
        start = file.read(2**16)
    n_lines = max(start.count(b"\n"), 1)
    return path.stat().st_size * n_lines / max(len(start), 1), len(start) / n_lines, 0
