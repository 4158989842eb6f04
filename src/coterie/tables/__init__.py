"""From a real table to clusters: reading it, preparing its columns, and clustering it with any of the methods."""

from coterie.tables._cluster import TableCluster
from coterie.tables._preparer import TablePreparer
from coterie.tables._reading import TableFile, read_table

__all__ = ["TableCluster", "TableFile", "TablePreparer", "read_table"]
