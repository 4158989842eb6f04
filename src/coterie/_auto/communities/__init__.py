"""Clusters from the neighbour graph alone, for data in which density means little."""

from coterie._auto.communities.finding import N_NEIGHBORS, Communities, find_communities

__all__ = ["N_NEIGHBORS", "Communities", "find_communities"]
