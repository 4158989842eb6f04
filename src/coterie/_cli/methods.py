"""The five methods under their names in the command, and the flags that each takes."""

from enum import Enum
from types import SimpleNamespace as Arguments
from typing import Any

import coterie

ESTIMATORS = {"auto": "AutoCluster", "tdmst": "TDMST", "oicc": "OICCKMeans", "asca": "ASCA", "chain": "ChainClustering"}
_FLAGS = ("k", "min_size", "resolution", "metric", "rho", "m", "q", "theta", "beta", "revisit", "neighbors", "rule")
_PARAMETERS = {"k": "n_clusters", "min_size": "min_cluster_size", "neighbors": "n_neighbors"}


def default_estimator(method: str) -> Any:
    return getattr(coterie, ESTIMATORS[method])()


def chosen_estimator(given: Arguments) -> Any:
    """The estimator that the flags describe. A flag of another method is an error, and is never passed over."""
    estimator = default_estimator(given.method)
    for flag in _FLAGS:
        value, parameter = getattr(given, flag), _PARAMETERS.get(flag, flag)
        if value is None:
            continue
        typed = "-k" if flag == "k" else f"--{flag.replace('_', '-')}"
        if parameter in estimator.get_params():
            estimator.set_params(**{parameter: value.value if isinstance(value, Enum) else value})
            try:
                estimator._check_parameters()
            except ValueError as error:
                raise ValueError(typed + str(error).removeprefix(parameter)) from None
        elif value != "euclidean":  # which every method is
            owners = " or ".join(name for name in ESTIMATORS if parameter in default_estimator(name).get_params())
            raise ValueError(f"{typed} goes with --method {owners}, not with {given.method}.")
    return estimator
