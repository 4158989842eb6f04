"""Find the groups in data without being told how many there are."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `coterie --help` does not wait for scikit-learn.
_HOMES: dict[str, str] = {
    "ASCA": "._estimators.asca",
    "ChainClustering": "._estimators.chains",
    "OICCKMeans": "._estimators.oicc",
    "TDMST": "._estimators.tdmst",
    "AutoCluster": "._estimators.auto",
    "ModelFileError": "._saving",
    "TableCluster": ".tables",
    "TablePreparer": ".tables",
    "load": "._saving",
    "save": "._saving",
}
_SUBMODULES: tuple[str, ...] = ("dask", "datasets", "explain", "geometry", "metrics", "plot", "tables")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name], __name__), name)
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES, "__version__"])
