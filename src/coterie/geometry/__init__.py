"""Exact nearest neighbours, minimum spanning trees and links to denser rows."""

from coterie.geometry._rows import nearest_denser, nearest_neighbors, spanning_tree
from coterie.geometry._space import Space

__all__ = ["Space", "nearest_denser", "nearest_neighbors", "spanning_tree"]
