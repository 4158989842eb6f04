"""The measures that the four papers use."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics.cluster import contingency_matrix

from coterie._methods.chains import ChainValidity, decision_graph, scan_validity
from coterie._validation import check_choice, check_number, check_rows
from coterie.geometry import Space

__all__ = ["ChainValidity", "ClassScores", "chain_validity_index", "class_matched_scores"]


class ClassScores(NamedTuple):
    """Precision, recall and F of each true class against its best cluster. All have shape (n_classes,)."""

    classes: np.ndarray
    sizes: np.ndarray
    precision: np.ndarray
    recall: np.ndarray
    f: np.ndarray

    def average(self) -> tuple[float, float, float]:
        """Return the precision, recall and F of the whole, in which a class counts by its size."""
        precision, recall, f = np.average([self.precision, self.recall, self.f], axis=1, weights=self.sizes).tolist()
        return precision, recall, f


def class_matched_scores(labels_true: ArrayLike, labels_pred: ArrayLike, *, match: str = "f") -> ClassScores:
    """Score each true class against the cluster that matches it best.

    Precision is the share of the cluster that belongs to the class, recall the share of the class that is in the
    cluster, and F their harmonic mean. Two classes may match the same cluster, so recall alone rewards one big
    cluster. Every label counts as a cluster, -1 too.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_rows,)
        Numbers or strings.
    match : {"f", "recall"}, default="f"
        What the best cluster maximises. The TDMST paper's accuracy is the recall with ``match="recall"``.

    Returns
    -------
    ClassScores

    Examples
    --------
    >>> scores = class_matched_scores(["a", "a", "a", "a", "b"], [0, 0, 0, 1, 1])
    >>> scores.precision, scores.recall
    (array([1. , 0.5]), array([0.75, 1.  ]))
    """
    check_choice("match", match, ("f", "recall"))
    truth, found = _as_labels(labels_true, "labels_true"), _as_labels(labels_pred, "labels_pred")
    if len(truth) != len(found):
        raise ValueError(f"labels_true has {len(truth)} labels, but labels_pred has {len(found)}.")
    classes, truth, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    table = contingency_matrix(truth, found, sparse=True).tocoo()
    precision, recall = table.data / np.bincount(table.col, table.data)[table.col], table.data / sizes[table.row]
    f = 2 * precision * recall / (precision + recall)
    ranked = np.lexsort((recall, f, table.row) if match == "f" else (f, recall, table.row))
    best = ranked[np.cumsum(np.bincount(table.row)) - 1]
    return ClassScores(classes, sizes, precision[best], recall[best], f[best])


def _as_labels(labels: ArrayLike, name: str) -> np.ndarray:
    array = np.asarray(labels)
    if array.ndim != 1 or not len(array):
        raise ValueError(f"{name} must be one-dimensional and not empty, got shape {array.shape}.")
    if array.dtype.kind in "fO" and (missing := (array != array) | np.equal(array, np.array(None))).any():
        raise ValueError(f"{name} has a missing value at row {missing.argmax()}.")
    return array


def chain_validity_index(X: ArrayLike, n_neighbors: int = 10, *, n_jobs: int | None = None) -> ChainValidity:
    """Judge how many groups the data hold, by the index of ``ChainClustering``.

    Parameters
    ----------
    X : array-like or data frame of shape (n_rows, n_columns)
    n_neighbors : int, default=10
        How many neighbours measure a row's density.
    n_jobs : int, optional
        The number of threads. By default, all usable cores.

    Returns
    -------
    ChainValidity
        The index and its curves, which are empty for fewer than four distinct rows.

    Examples
    --------
    >>> from coterie.datasets import make_three_shapes
    >>> X, _ = make_three_shapes(random_state=0)
    >>> chain_validity_index(X).n_clusters("curvature")
    3
    """
    check_number("n_neighbors", n_neighbors, at_least=1, integer=True)
    space = Space(check_rows(X), n_jobs=n_jobs)
    return scan_validity(space.points, decision_graph(space, int(n_neighbors)))
