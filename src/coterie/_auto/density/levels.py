"""A last look at all the valleys together, which settles the close calls."""

import numpy as np

from coterie._auto.density import calibration as fitted
from coterie._auto.forest import branch_sums, components, merge_order

CLOSE_CALL = 2.0  # Evidence within this factor of the bar is open to doubt.


def review_valleys(valleys: np.ndarray, evidence: np.ndarray, gaps: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """The evidence for each valley in the light of the others, on a scale where those above 1 are cut.

    `valleys` and `gaps` are the links of a spanning tree over the patches, whose rows weigh `masses`.
    """
    if evidence.max(initial=0) < fitted.REVIEW_BAR / CLOSE_CALL:
        return evidence / fitted.REVIEW_BAR
    evidence = evidence / (fitted.REVIEW_BAR * _smallness(valleys, evidence, gaps, masses) ** fitted.PER_SMALLNESS)
    return evidence / bar_at_a_break(evidence)


def _smallness(valleys: np.ndarray, evidence: np.ndarray, gaps: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """How many times lighter each valley's lighter side is than the cluster of a typical row."""
    order, shares = np.argsort(evidence, kind="stable"), masses / masses.sum()
    branches = merge_order(np.concatenate((valleys[order], gaps)))
    sides = np.empty(len(order))
    sides[order] = branch_sums(branches, shares[:, None])[branches[: len(order)], 0].min(axis=1)
    clusters = np.bincount(components(valleys[evidence <= 1], len(shares)), shares)
    return np.maximum(clusters @ clusters / np.maximum(sides, 1e-9), 1)


def bar_at_a_break(evidence: np.ndarray) -> float:
    """A bar near 1 that falls where the evidence drops, so that like valleys are treated alike."""
    ranked = np.concatenate(([CLOSE_CALL], np.sort(evidence)[::-1], [0])).clip(1 / CLOSE_CALL, CLOSE_CALL)
    logs = np.log(ranked)
    count = np.argmax(logs[:-1] - logs[1:] + fitted.STAY_NEAR_BAR * logs[:-1].cumsum())
    last_cut, first_kept = ranked[count : count + 2]
    return 1.0 if first_kept < 1 < last_cut else float(np.sqrt(last_cut * first_kept))
