"""Clusters as regions of high density, parted by gaps or valleys."""

from coterie._auto.density.finding import find_density_tree
from coterie._auto.density.mixture import Mixture, cluster_probabilities
from coterie._auto.density.rounding import coarse_step

__all__ = ["Mixture", "cluster_probabilities", "coarse_step", "find_density_tree"]
