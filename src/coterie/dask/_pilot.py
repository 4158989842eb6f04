"""The first pass: a plain random sample of all partitions, and their lengths.

Each row has a lot, a random number, and the sample is the rows with the lowest lots. Such samples merge exactly.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from coterie.dask._partitions import Partitions

PILOT_SIZE = 16_384
_SLACK = 4  # A partition first offers this many times its even share.

Rows = Any  # An array or a Polars frame.


class Pilot(NamedTuple):
    rows: Rows
    lots: np.ndarray
    limit: float  # Every row with a lower lot is here.
    counts: list[int]
    name: str  # Of its first partition that has rows.


def take_pilot(partitions: Partitions, read: Callable[[Any], Rows]) -> Pilot:
    for quota in (min(_SLACK * PILOT_SIZE // len(partitions.names) + 32, PILOT_SIZE), PILOT_SIZE):
        pilot = partitions.reduce("Sampling", partial(_draw, read, partitions.names, quota), _merge)
        if len(pilot.lots) >= min(sum(pilot.counts), PILOT_SIZE // 2):  # or else a few partitions hold most rows
            break
    if not len(pilot.lots):
        raise ValueError("The data have no rows.")
    return pilot


def stack(parts: Sequence[Rows]) -> Rows:
    parts = [part for part in parts if len(part)] or parts[:1]  # An empty partition's types are often guesses.
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    try:
        return pl.concat(
            [part.select(pl.selectors.by_name(parts[0].columns)) for part in parts], how="vertical_relaxed"
        )
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"The partitions' columns do not agree ({str(error).splitlines()[0]}).") from None


def _draw(read: Callable[[Any], Rows], names: Sequence[str], quota: int, partition: Any, index: int) -> Pilot:
    rows, rng = read(partition), np.random.default_rng([0, index])
    size = min(quota, len(rows))
    # The lowest of many uniform numbers, without making the others.
    running = rng.exponential(size=size + 1).cumsum()
    lots = running / (running[-1] + rng.gamma(len(rows) - size))
    return Pilot(rows[rng.choice(len(rows), size, replace=False)], lots[:-1], lots[-1], [len(rows)], names[index])


def _merge(pilots: Sequence[Pilot]) -> Pilot:
    filled = [pilot for pilot in pilots if any(pilot.counts)] or pilots[:1]
    for other in filled[1:]:
        if odd := set(getattr(other.rows, "columns", ())) ^ set(getattr(filled[0].rows, "columns", ())):
            odd_names = ", ".join(map(repr, sorted(odd)[:5]))
            raise ValueError(f"{other.name}: Its columns differ from those of {filled[0].name} in {odd_names}.")
    lots = np.concatenate([pilot.lots for pilot in pilots])
    limit = min(pilot.limit for pilot in pilots)
    if len(lots) > PILOT_SIZE:
        limit = min(limit, np.partition(lots, PILOT_SIZE)[PILOT_SIZE])
    chosen = np.flatnonzero(lots < limit)
    counts = [count for pilot in pilots for count in pilot.counts]
    return Pilot(stack([pilot.rows for pilot in filled])[chosen], lots[chosen], limit, counts, filled[0].name)
