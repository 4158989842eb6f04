"""The estimator that takes a table as it is."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

import coterie
from coterie.explain import ColumnUse, Explanation, Table, explain_model, saved_explanation
from coterie.tables._preparer import Names, Prepared, TablePreparer


def _estimator_has(name: str) -> Any:
    return available_if(lambda self: self.estimator is None or hasattr(self.estimator, name))


class TableCluster(ClusterMixin, BaseEstimator):
    """Cluster the rows of a table of numbers, words, IDs and gaps, as ``coterie cluster`` does.

    A `TablePreparer` chooses, scales and completes the columns. Rows that lack more than half of those
    columns are skipped, and get the label -1.

    Parameters
    ----------
    estimator : estimator, optional
        Any of coterie's five. The default is ``AutoCluster()``.
    columns, ignore, scale, missing, decimal
        As for `TablePreparer`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
    n_clusters_ : int
    outlier_scores_ : ndarray of shape (n_rows,)
        If the estimator has them. NaN for a skipped row.
    skipped_rows_ : ndarray
        The positions of the skipped rows.
    preparer_ : TablePreparer
        Its ``decisions_`` and ``warnings_`` say what was done with each column.
    estimator_ : estimator
        Fitted to the prepared rows, without the skipped ones.

    Examples
    --------
    >>> from coterie import ASCA, TableCluster
    >>> pets = {"name": ["Tom", "Rex", "Mia", "Bo", "Kit", "Max"], "kg": [4.1, 31.0, 3.6, None, 4.4, 29.5]}
    >>> TableCluster(ASCA(beta=1)).fit(pets).labels_
    array([ 0,  1,  0, -1,  0,  1])
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        columns: Names = None,
        ignore: Names = None,
        scale: str = "auto",
        missing: Sequence[str | float] | None = None,
        decimal: str | None = None,
    ) -> None:
        self.estimator = estimator
        self.columns = columns
        self.ignore = ignore
        self.scale = scale
        self.missing = missing
        self.decimal = decimal

    def fit(self, X: Any, y: None = None) -> Self:
        """Find the clusters of `X`: a pandas or Polars frame, a dict of columns or a 2-D array."""
        if getattr(self.estimator, "metric", None) == "precomputed":
            raise ValueError("A table holds measurements, not distances. Give precomputed ones to AutoCluster itself.")
        settings = {name: value for name, value in self.get_params(deep=False).items() if name != "estimator"}
        preparer = TablePreparer(**settings)
        rows = preparer._fit_prepare(X)
        estimator = coterie.AutoCluster() if self.estimator is None else clone(self.estimator)
        self._adopt(estimator.fit(rows.X), rows.kept)
        self.preparer_ = preparer
        self._fitted_rows = Table(rows.typed, rows.kept, preparer.decisions_, rows.warnings)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Give each row a cluster, or -1 if it is skipped. Columns match by name, and unused ones may be absent."""
        return self._ask("predict", X)

    @_estimator_has("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each row a probability for each cluster, or NaN if it is skipped."""
        return self._ask("predict_proba", X)

    @_estimator_has("outlier_scores")
    def outlier_scores(self, X: Any) -> np.ndarray:
        """Say how unusual each row is, or NaN if it is skipped."""
        return self._ask("outlier_scores", X)

    @_estimator_has("recut")
    def recut(self, n_clusters: int | None = None, resolution: float | None = None) -> Self:
        """Return a model of the same rows at another level of detail, without fitting again."""
        check_is_fitted(self)
        estimator = self.estimator_.recut(n_clusters=n_clusters, resolution=resolution)
        kept = np.ones(len(self.labels_), bool)
        kept[self.skipped_rows_] = False
        other = copy.copy(self)
        other.estimator = clone(estimator)
        other._adopt(estimator, kept)
        return other

    def explain(self, X: Any = None) -> Explanation:
        """Say what sets the clusters apart, in the table's own units: in the fitted rows, or in those of `X`."""
        check_is_fitted(self)
        if X is None:
            if not hasattr(self, "_fitted_rows"):
                return saved_explanation(self)
            return explain_model(self.estimator_, table=self._fitted_rows)
        rows = self.preparer_._prepare(X, every_column=True)
        if not rows.kept.any():
            raise ValueError("Every row lacks more than half of the columns that form the clusters.")
        known = {decision.name: decision for decision in self.preparer_.decisions_}
        columns = [known.get(name, ColumnUse(name, False, "not fitted")) for name in rows.typed.columns]
        return explain_model(self.estimator_, rows.X, Table(rows.typed, rows.kept, columns, rows.warnings))

    @property
    def n_features_in_(self) -> int:
        return self.preparer_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.preparer_.feature_names_in_

    def _adopt(self, estimator: Any, kept: np.ndarray) -> None:
        for name in ("outlier_scores_", "_summary"):
            self.__dict__.pop(name, None)
        self.estimator_ = estimator
        self.n_clusters_ = estimator.n_clusters_
        self.skipped_rows_ = np.flatnonzero(~kept)
        self.labels_ = _for_all_rows(estimator.labels_, kept)
        if hasattr(estimator, "outlier_scores_"):
            self.outlier_scores_ = _for_all_rows(estimator.outlier_scores_, kept)

    def _ask(self, method: str, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return ask(self.estimator_, method, self.preparer_._prepare(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def ask(estimator: Any, method: str, rows: Prepared) -> np.ndarray:
    """Call a method of a fitted estimator on the kept rows, and give the skipped ones -1 or NaN."""
    if rows.kept.any():
        return _for_all_rows(getattr(estimator, method)(rows.X), rows.kept)
    shape = (0, estimator.n_clusters_) if method == "predict_proba" else (0,)
    return _for_all_rows(np.empty(shape, np.intp if method == "predict" else np.float64), rows.kept)


def _for_all_rows(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    if kept.all():
        return values
    result = np.full((len(kept), *values.shape[1:]), np.nan if values.dtype.kind == "f" else -1, values.dtype)
    result[kept] = values
    return result
