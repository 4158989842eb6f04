"""Timing and tables, shared by the benchmarks."""

import time

from rich import box
from rich.console import Console
from rich.table import Table


def best_time(function, repeats=3, budget=2.0):
    """The shortest of `repeats` calls in seconds, and the last result. Stops early once `budget` seconds are spent.

    Warm the function up first, on a small input, so that compiling is not timed.
    """
    times = []
    while len(times) < repeats and sum(times) < budget:
        result = None  # Frees the last result before the next is made.
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def print_table(header, rows):
    """Print a Markdown table. Floats get three significant digits."""
    table = Table(*header, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(width=200, markup=False, highlight=False).print(table)
