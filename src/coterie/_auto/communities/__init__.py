"""Clusters from the neighbour graph alone, for data in which density means little."""

from coterie._auto.communities.finding import N_NEIGHBORS, find_community_tree

__all__ = ["N_NEIGHBORS", "find_community_tree"]
