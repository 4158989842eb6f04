"""Rows in partitions, and the two ways to work on them: map, and map then merge up a tree."""

import pickle
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
import dask.array as da
import distributed  # noqa: F401  If it were first imported inside `config.set`, its defaults would end with the block.
import numpy as np
lazy import pandas as pd

from coterie._runtime import progress

FAN_IN = 8

Work = Callable[[Any, int], Any]  # Takes a partition and its index.


class Partitions:
    """A Dask array, a Dask DataFrame or a list of functions that each read a partition.

    Each pass makes the partitions anew, in the task that uses them, so that no worker has to hold its share.
    """

    def __init__(self, source: Any, names: Sequence[str] | None = None) -> None:
        self.source = source
        self.names = names or [f"Partition {index}" for index in range(source.npartitions)]

    @classmethod
    def of(cls, X: Any) -> Partitions:
        if not (dask.is_dask_collection(X) and hasattr(X, "ndim")):
            raise TypeError(
                f"X must be a Dask array or DataFrame, not a {type(X).__name__}. Data in memory go to AutoCluster."
            )
        if X.ndim != 2:
            raise ValueError(f"X must have rows and columns, but it is {X.ndim}-dimensional.")
        if isinstance(X, da.Array):
            if not isinstance(X._meta, np.ndarray):
                raise TypeError(f"X must be made of dense NumPy arrays, not of {type(X._meta).__name__}.")
            if X.numblocks[1] > 1:  # Whole rows, in chunks no larger than they were.
                X = X.rechunk({1: -1} if np.isnan(X.shape[0]) else {0: "auto", 1: -1})
        return cls(X)

    def map(self, work: Work, name: str, dtype: Any = object) -> Any:
        """The results of `work`, not yet computed: an array, a series or a list, like the source."""
        # As a task, the work travels once to each worker, and the scheduler can replace a lost copy.
        shared = dask.delayed(pickle.loads)(pickle.dumps(partial(_run, work, self.names)))
        if isinstance(self.source, list):
            return [dask.delayed(_on_file)(read, shared, i) for i, read in enumerate(self.source)]
        if isinstance(self.source, da.Array):
            return self.source.map_blocks(_on_block, shared, drop_axis=1, meta=np.empty(0, dtype), token=name)
        meta = name, np.dtype(dtype)
        return self.source.map_partitions(_on_frame, shared, name, meta=meta, enforce_metadata=False)

    def reduce(self, stage: str, work: Work, merge: Callable[[Sequence[Any]], Any]) -> Any:
        """Compute the merged results of `work`. The tree is fixed, so the result never depends on the workers."""
        progress.advance(stage, 0, 0)
        parts = self.map(work, stage.lower().replace(" ", "-"))
        parts = list(parts if isinstance(parts, list) else parts.to_delayed())
        while len(parts) > 1:
            parts = [dask.delayed(merge)(parts[i : i + FAN_IN]) for i in range(0, len(parts), FAN_IN)]
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GB"}):  # A wide model is large.
            return parts[0].compute()


def _run(work: Work, names: Sequence[str], partition: Any, index: int) -> Any:
    try:
        return work(partition() if callable(partition) else partition, index)
    except ValueError as error:
        raise ValueError(f"{names[index]}: {error}") from None


def _on_file(read: Callable[[], Any], work: Work, index: int) -> Any:
    return work(read, index)


def _on_block(block: np.ndarray, work: Work, block_id: tuple[int, ...] = ()) -> Any:
    return work(block, block_id[0])


def _on_frame(frame: Any, work: Work, name: str, partition_info: Any = None) -> Any:
    result = work(frame, partition_info["number"])
    return pd.Series(result, frame.index, name=name) if isinstance(result, np.ndarray) else result
