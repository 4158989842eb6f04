"""Clusters are numbered from 0 by falling size."""

import numpy as np


def rank_by_size(sizes: np.ndarray) -> np.ndarray:
    """Return each cluster's new number. Clusters of equal size keep their order."""
    numbers = np.empty(len(sizes), dtype=np.intp)
    numbers[np.argsort(-sizes, kind="stable")] = np.arange(len(sizes))
    return numbers


def number_by_size(labels: np.ndarray, weights: np.ndarray | None = None, min_size: float = 0) -> np.ndarray:
    """Renumber non-negative labels by falling weight, and give -1 to clusters lighter than ``min_size``.

    Of two equal clusters, the one with the earlier member comes first. For the points of a
    ``Space``, the numbering therefore depends on neither the old labels nor the order of the rows.
    """
    sizes = np.bincount(labels, weights)
    first_member = np.full(len(sizes), len(labels))
    np.minimum.at(first_member, labels, np.arange(len(labels)))
    kept = np.flatnonzero((first_member < len(labels)) & (sizes >= min_size))
    kept = kept[np.argsort(first_member[kept])]
    numbers = np.full(len(sizes), -1, dtype=np.intp)
    numbers[kept] = rank_by_size(sizes[kept])
    return numbers[labels]
