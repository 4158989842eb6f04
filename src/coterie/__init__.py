"""Find the groups in data without being told how many there are."""

# Names load on first use, so that `coterie --help` does not wait for scikit-learn.
lazy from coterie import dask as dask
lazy from coterie import datasets, explain, geometry, metrics, plot, tables
lazy from coterie._estimators.asca import ASCA
lazy from coterie._estimators.auto import AutoCluster
lazy from coterie._estimators.chains import ChainClustering
lazy from coterie._estimators.oicc import OICCKMeans
lazy from coterie._estimators.tdmst import TDMST
lazy from coterie._saving import ModelFileError, load, save
lazy from coterie.tables import TableCluster, TablePreparer

__version__ = "0.1.0"
__all__ = [
    "ASCA",
    "TDMST",
    "AutoCluster",
    "ChainClustering",
    "ModelFileError",
    "OICCKMeans",
    "TableCluster",
    "TablePreparer",
    "datasets",
    "explain",
    "geometry",
    "load",
    "metrics",
    "plot",
    "save",
    "tables",
]


def __dir__() -> list[str]:
    """Without `dask`, which `help` would import and which may not be installed."""
    return [*__all__, "__version__"]
