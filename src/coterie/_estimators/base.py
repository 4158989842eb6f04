"""The base class of every estimator."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from coterie._fingerprint import fingerprint
from coterie._runtime import thread_count
from coterie._validation import check_rows
lazy from coterie.explain import Explanation, explain_model
lazy from coterie.geometry import Space


@dataclass(eq=False)
class Data:
    """Validated rows and their Euclidean geometry, which is built on first use and can serve several fits."""

    X: Any
    weights: np.ndarray | None = None
    n_jobs: int | None = None

    @cached_property
    def space(self) -> Space:
        return Space(self.X, weights=self.weights, n_jobs=self.n_jobs)


class Clusterer(ClusterMixin, BaseEstimator, ABC):
    """Validates input and leaves the method itself to ``_check_parameters``, ``_fit`` and ``_predict``.

    Fitted state is plain data. Anything else, such as a search tree, belongs in a
    ``cached_property``: those are dropped by a new fit and are never pickled.
    """

    _dtypes: tuple[type, ...] = (np.float64,)  # kept as they are; any other becomes the first
    _accept_sparse = False

    n_jobs: int | None
    labels_: np.ndarray
    n_clusters_: int

    @abstractmethod
    def _check_parameters(self) -> None:
        """Raise a ValueError that names the first bad parameter."""

    @abstractmethod
    def _fit(self, data: Data) -> None:
        """Set ``labels_``, ``n_clusters_`` and the method's own attributes."""

    @abstractmethod
    def _predict(self, X: Any) -> np.ndarray:
        """Label validated rows."""

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_columns)
            Finite numbers.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        data = Data(self._check_rows(X), n_jobs=self.n_jobs)
        self._fit_data(data, X)
        if "space" in vars(data):
            data.space.forget()  # nobody shares it, and predict needs only the search tree
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give each row a cluster. The fitted rows get ``labels_``.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_columns)
            Rows with the columns that were fitted, in the same order.

        Returns
        -------
        labels : ndarray of shape (n_rows,)
        """
        return self._predict(self._check_new_rows(X))

    def explain(self, X: ArrayLike | None = None, *, feature_names: Sequence[str] | None = None) -> Explanation:
        """Say what sets the clusters apart.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_columns), optional
            Rows to assign with ``predict`` and explain. By default the fitted rows, which the
            model refers to without a copy: explain them before you change them in place.
        feature_names : sequence of str, optional
            Names for the columns of an array, such as the words of a vectorizer.

        Returns
        -------
        explanation : coterie.explain.Explanation
            Data that prints as a one-screen summary.
        """
        self._check_fitted()
        return explain_model(self, X, feature_names=feature_names)

    def _fit_data(self, data: Data, source: Any = None) -> Self:
        """Fit validated data, which other estimators may share. Column names come from ``source``."""
        thread_count(self.n_jobs)  # validates
        self._check_parameters()
        # A fit that fails must not leave the old labels beside the new columns.
        for name in ("labels_", "_summary", "_population", "summary_rows_", "summary_weights_", *self._cached_names()):
            self.__dict__.pop(name, None)
        validate_data(self, source if hasattr(source, "columns") else data.X, skip_check_array=True)
        self._column_labels = _column_labels(source)
        self._fitted_rows = data.X  # for explain(); coterie.save stores a `_summary` in its place
        self._fingerprint = fingerprint(data.X)
        self._fit(data)
        return self

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _check_rows(self, X: Any) -> Any:
        return check_rows(X, dtypes=self._dtypes, accept_sparse=self._accept_sparse)

    def _check_new_rows(self, X: Any) -> Any:
        """Validate rows against the fitted columns."""
        self._check_fitted()
        labels = _column_labels(X)
        if not labels:
            rows = self._check_rows(X)
            if hasattr(self, "feature_names_in_") or rows.shape[1] != self.n_features_in_:
                validate_data(self, rows, reset=False, skip_check_array=True)
            return rows
        if labels != self._column_labels:
            validate_data(self, X, reset=False, skip_check_array=True)
            # scikit-learn compares names only if they are all strings.
            if sorted(labels) == sorted(self._column_labels):
                raise ValueError(f"The columns of X must be in the order that was fitted: {self._column_labels}.")
        return self._check_rows(X)

    def _cached_names(self) -> list[str]:
        return [name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)]

    def __getstate__(self) -> dict[str, Any]:
        cached = self._cached_names()
        return {name: value for name, value in super().__getstate__().items() if name not in cached}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._accept_sparse
        return tags


def _column_labels(X: Any) -> list[str]:
    return [str(label) for label in getattr(X, "columns", ())]
