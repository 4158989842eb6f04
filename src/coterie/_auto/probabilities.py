"""Each new row's probability of each cluster."""

from typing import Any

import numpy as np

from coterie._auto.density import cluster_probabilities
from coterie._auto.fitting import Clusters, Structure
from coterie.geometry._index import Index

VOTERS = 15


def probabilities(structure: Structure, clusters: Clusters, index: Index, rows: Any) -> np.ndarray:
    """The mixture's posterior where its patches make up the clusters, and elsewhere a vote of the nearest points."""
    everyone = np.arange(rows.shape[0])
    if structure.mixture is None or clusters.segmented:
        distances, indices = index.query(rows, min(VOTERS, len(clusters.labels)))
        shares = np.zeros((len(everyone), len(clusters.links) + 1))
        votes = structure.weights[indices] * np.isfinite(distances) + 1e-300
        np.add.at(shares, (everyone[:, None], clusters.labels[indices]), votes)
    else:
        indices = index.query(rows, 1)[1]
        shares = cluster_probabilities(
            structure.mixture, rows, structure.hierarchy.leaves[indices[:, 0]], clusters.of_leaves
        )
    # The nearest point decides the label. Where the shares disagree, the row is on the border: just tip the balance.
    labels = clusters.labels[indices[:, 0]]
    own = shares[everyone, labels]
    shares[everyone, labels] = 0
    shares[everyone, labels] = np.maximum(own, shares.max(axis=1) * (1 + 1e-6))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
