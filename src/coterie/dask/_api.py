"""The public functions."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from coterie._estimators.auto import AutoCluster
from coterie.dask._fitting import fit_partitions
from coterie.dask._labelling import Answer
from coterie.dask._partitions import Partitions
from coterie.tables import TableCluster


def cluster(X: Any, estimator: Any = None, *, summary_size: int | None = None) -> Any:
    """Find the clusters of a Dask array or DataFrame now, and return lazy labels: `fit`, then `predict`.

    Parameters
    ----------
    X, estimator, summary_size
        As for `fit`.

    Returns
    -------
    labels : Dask array, or Dask Series if `X` is a DataFrame

    Examples
    --------
    >>> import coterie.dask, dask.array
    >>> from sklearn.datasets import make_moons
    >>> X = dask.array.from_array(make_moons(1000, noise=0.05, random_state=0)[0], chunks=(300, 2))
    >>> dask.array.bincount(coterie.dask.cluster(X)).compute()
    array([500, 500])
    """
    return predict(fit(X, estimator, summary_size=summary_size), X)


def fit(X: Any, estimator: Any = None, *, summary_size: int | None = None) -> Any:
    """Fit a model to a weighted summary of all the partitions, on Dask's current scheduler.

    Parameters
    ----------
    X : Dask array or DataFrame of shape (n_rows, n_columns)
        It is computed two or three times, and must give the same rows each time.
    estimator : AutoCluster or TableCluster, optional
        Its parameters are used, and it is left as it is. The default, ``AutoCluster()``, takes finite numbers.
        ``TableCluster()`` takes a table as it is, and prepares its columns from statistics of all the partitions.
    summary_size : int, optional
        The rows of the plain sample, to which up to half as many remote rows are added. By default 50,000, and down
        to 10,000 for rows of more than 320 columns. Data with no more rows than this are fitted whole.

    Returns
    -------
    model : AutoCluster or TableCluster
        An ordinary fitted model. Its ``labels_`` and ``outlier_scores_`` are those of the summary: ``summary_rows_``
        has the positions of these rows in `X`, and ``summary_weights_`` how many rows each stands for.
    """
    return fit_partitions(Partitions.of(X), AutoCluster() if estimator is None else estimator, summary_size)


def predict(model: Any, X: Any) -> Any:
    """Give each row the cluster that ``model.predict`` gives it, lazily.

    Parameters
    ----------
    model : estimator
        Any of coterie's, fitted anywhere.
    X : Dask array or DataFrame of shape (n_rows, n_columns)

    Returns
    -------
    labels : Dask array, or Dask Series if `X` is a DataFrame
    """
    return _lazily(model, X, "predict", "cluster")


def outlier_scores(model: Any, X: Any) -> Any:
    """Give each row the score that ``model.outlier_scores`` gives it, lazily.

    Parameters
    ----------
    model : AutoCluster or TableCluster
    X : Dask array or DataFrame of shape (n_rows, n_columns)

    Returns
    -------
    scores : Dask array, or Dask Series if `X` is a DataFrame
    """
    return _lazily(model, X, "outlier_scores", "outlier_score")


def _lazily(model: Any, X: Any, method: str, name: str) -> Any:
    if not hasattr(model, method):
        raise TypeError(f"The first argument must be a fitted model that has {method}, not a {type(model).__name__}.")
    check_is_fitted(model)
    partitions = Partitions.of(X)
    if not isinstance(model, TableCluster):  # Wrong columns are an error now, and not when the labels are computed.
        model._check_new_rows(X._meta_nonempty.fillna(0) if hasattr(X, "columns") else np.zeros((1, X.shape[1])))
    answer = Answer(model, method)
    return partitions.map(answer, name, answer.dtype)
