"""The same clusters for data beyond one machine's memory, on Dask. ``docs/dask.md`` says what is approximate."""

from importlib.util import find_spec

if find_spec("dask") is None or find_spec("distributed") is None:
    raise ImportError("This needs Dask. In coterie's folder, run: pip install '.[dask]'")

from coterie.dask._api import cluster, fit, outlier_scores, predict

__all__ = ["cluster", "fit", "outlier_scores", "predict"]
