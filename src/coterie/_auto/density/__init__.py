"""Clusters as regions of high density, parted by gaps or valleys."""

from coterie._auto.density.finding import find_density_tree
from coterie._auto.density.mixture import Mixture, cluster_probabilities

__all__ = ["Mixture", "cluster_probabilities", "find_density_tree"]
