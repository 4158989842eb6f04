"""The summary: a plain sample of the rows, enriched with remote ones and weighted to make up for it.

Each row has a lot, a random number that depends on its position alone, and is drawn if that is below its chance.
Draws are bounded and merge exactly: the draw of two partitions' draws is the draw of both partitions.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coterie.dask._anchors import Remote
from coterie.dask._pilot import Rows, stack

PER_STRATUM = 64  # Enough rows for the gap stage to tell a group from chance among tens of thousands.
CERTAIN = 6.0  # A row with this excess is drawn however many rows there are, unless its stratum is full.
MAX_SKIPPED_ROWS = 1_000


class Plan(NamedTuple):
    rate: float  # Every row has at least this chance.
    budget: int  # For the remote rows that are drawn besides.

    def chances(self, excess: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(np.log(self.rate) + excess * max(1, -np.log(self.rate) / CERTAIN), 0))


class Draw(NamedTuple):
    rows: Rows
    positions: np.ndarray  # Among all rows; rising.
    lots: np.ndarray
    strata: np.ndarray  # -1 for a row that is not remote.
    chances: np.ndarray  # Before any stratum was cut down to its share.
    share: int
    n_skipped: int
    skipped: np.ndarray  # The first positions.


def draw(rows: Rows, kept: np.ndarray | None, remote: Remote, first: int, plan: Plan) -> Draw:
    """Draw from the `kept` rows of a partition that starts at the position `first`."""
    lots = np.random.Generator(np.random.PCG64(1).advance(first)).random(len(rows))
    skipped = np.empty(0, np.intp) if kept is None else np.flatnonzero(~kept)
    lots[skipped] = np.inf
    far = remote.rows if kept is None else np.flatnonzero(kept)[remote.rows]
    far_chances = plan.chances(remote.excess)
    lucky = lots[far] < far_chances
    wanted = lots < plan.rate
    wanted[far[lucky]] = True
    chosen = np.flatnonzero(wanted)
    strata, chances = np.full(len(chosen), -1, np.int32), np.full(len(chosen), plan.rate)
    at = chosen.searchsorted(far[lucky])
    strata[at], chances[at] = remote.strata[lucky], far_chances[lucky]
    whole = Draw(
        rows[chosen], chosen + first, lots[chosen], strata, chances, PER_STRATUM, len(skipped), skipped + first
    )
    return merge_draws(plan, [whole])


def merge_draws(plan: Plan, draws: Sequence[Draw]) -> Draw:
    rows, positions, lots, strata, chances, shares, n_skipped, skipped = zip(*draws, strict=True)
    all_lots, all_strata = np.concatenate(lots), np.concatenate(strata)
    ranks, common = _ranks(all_lots, all_strata), all_lots < plan.rate
    affordable = np.bincount(ranks[~common], minlength=PER_STRATUM).cumsum().searchsorted(plan.budget, "right")
    share = min(*shares, max(int(affordable), 1))
    # One more than a stratum's share is carried along: its lot is the chance that the others had.
    chosen = np.flatnonzero(common | (ranks <= share))
    return Draw(
        stack(rows)[chosen],
        np.concatenate(positions)[chosen],
        all_lots[chosen],
        all_strata[chosen],
        np.concatenate(chances)[chosen],
        share,
        sum(n_skipped),
        np.concatenate(skipped)[:MAX_SKIPPED_ROWS],
    )


def weigh(drawn: Draw, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """Which rows of the final draw to keep, and how many rows each stands for: one over its chance."""
    spare = _ranks(drawn.lots, drawn.strata) == drawn.share
    limits = np.ones(drawn.strata.max(initial=0) + 2)
    limits[drawn.strata[spare]] = drawn.lots[spare]
    chances = np.maximum(plan.rate, np.minimum(drawn.chances, limits[drawn.strata]))
    chosen = np.flatnonzero(drawn.lots < chances)
    return chosen, 1 / chances[chosen]


def _ranks(lots: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each remote row's place in its stratum, lowest lot first; 0 for the other rows."""
    remote = np.flatnonzero(strata >= 0)
    order = remote[np.lexsort((lots[remote], strata[remote]))]
    ranks = np.zeros(len(lots), np.intp)
    ranks[order] = np.arange(len(order)) - strata[order].searchsorted(strata[order])
    return ranks
