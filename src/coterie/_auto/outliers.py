"""Outlier scores: how much farther a row is from its neighbours than the rows of its cluster are."""

import numpy as np

N_NEIGHBORS = 10


def radii_of(distances: np.ndarray) -> np.ndarray:
    """The distance to the last neighbour that there is."""
    if not distances.shape[1]:
        return np.zeros(len(distances))
    radii = distances[:, :N_NEIGHBORS][:, -1].astype(np.float64)
    short = np.flatnonzero(np.isinf(radii))
    found = np.where(np.isinf(distances[short]), -1.0, distances[short])[:, :N_NEIGHBORS].max(axis=1)
    radii[short] = np.where(found < 0, np.inf, found)
    return radii


def typical_radii(radii: np.ndarray, weights: np.ndarray, clusters: np.ndarray, count: int) -> np.ndarray:
    """Each cluster's geometric mean radius, which its outliers hardly move."""
    usable = np.where((radii > 0) & (radii < np.inf), weights, 0)
    totals = np.bincount(clusters, usable, count)
    logs = np.bincount(clusters, usable * np.log(np.where(usable > 0, radii, 1)), count)
    return np.where(totals > 0, np.exp(logs / np.where(totals > 0, totals, 1)), 0)


def outlier_scores(radii: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """0 up to the typical radius, 0.5 at twice that, 0.9 at ten times."""
    return 1 - np.divide(typical, radii, out=np.ones(len(radii)), where=radii > typical)
