"""Exact nearest neighbours, minimum spanning trees and links to denser rows, and an approximate search."""

from coterie.geometry._approximate import ApproximateSpace
from coterie.geometry._rows import nearest_denser, nearest_neighbors, spanning_tree
from coterie.geometry._space import Space

__all__ = ["ApproximateSpace", "Space", "nearest_denser", "nearest_neighbors", "spanning_tree"]
