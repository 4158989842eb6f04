"""The object that `model.explain()` returns."""

import operator
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._files import atomic_write
from .._fingerprint import fingerprint
from .._text import for_command
from ._data import Clustering, Sample, Table
from ._facts import Profile, Rule, Summary, plain
from ._reasons import PairReason, RowReason, explain_pair, explain_row
from ._summary import summarize
from ._terminal import summary_text
from ._traits import Scores, score_columns
from ._words import Origin
lazy from ._report import notebook_view, report_page

_NO_DATA = "A saved model does not keep the data that this needs. Pass it again: model.explain(X)."


class DataUnavailableError(ValueError):
    """The rows that a model was fitted to were not saved with it, or have been changed since."""


class Evidence(NamedTuple):
    """The rows behind a summary, which a saved model does not keep."""

    data: Clustering
    sample: Sample
    scores: Scores


class Explanation:
    """What sets the clusters of a fitted model apart. Get one from ``model.explain()``, and print it.

    Attributes
    ----------
    summary : Summary
        All the facts, as named tuples. `clusters` and `rule` are shortcuts into it.

    Examples
    --------
    >>> from coterie import ASCA
    >>> weights = [[3.1], [3.3], [3.4], [3.6], [27.0], [30.0], [31.0]]
    >>> explanation = ASCA(beta=10).fit(weights).explain(feature_names=["kg"])
    >>> explanation.clusters[1].traits
    [Trait(column='kg', level='high', value=30.0, strength=1.0)]
    >>> explanation.row(5).neighbors[:2]
    [6, 4]
    """

    def __init__(self, summary: Summary, evidence: Evidence | None = None, origin: Origin | None = None) -> None:
        self.summary = summary
        self._evidence = evidence
        self._origin = origin or Origin()

    @property
    def clusters(self) -> list[Profile]:
        """A profile of each cluster, the largest first."""
        return self.summary.clusters

    @property
    def rule(self) -> Rule | None:
        """A rule of thumb for all the clusters, with its accuracy."""
        return self.summary.rule

    def row(self, row: int) -> RowReason:
        """Say why a row, given by its position, is in its cluster."""
        row, first = operator.index(row), self._origin.first_row
        if not first <= row < self.summary.n_rows + first:
            raise IndexError(f"There is no row {row}: the rows are {first} to {self.summary.n_rows + first - 1}.")
        data = self._rows().data
        if data.population is not None and row - first not in data.population.rows:
            raise DataUnavailableError(f"Row {row} is not among summary_rows_. Pass rows that hold it: explain(X).")
        return explain_row(data, row, first, self.summary.named_columns)

    def pair(self, first: int, second: int) -> PairReason:
        """Say why two clusters are apart."""
        first, second, sizes = operator.index(first), operator.index(second), self.summary.sizes
        for cluster in (first, second):
            if not 0 <= cluster < len(sizes) or not sizes[cluster]:
                raise ValueError(f"No row is in cluster {cluster}; the model has {len(sizes)}, numbered from 0.")
        if first == second:
            raise ValueError(f"Give two different clusters, not {first} twice.")
        typical_rows = {profile.cluster: profile.typical_rows for profile in self.clusters}
        return explain_pair(self._rows().data, first, second, self.summary.borders, typical_rows)

    def text(self, width: int = 80, height: int = 24) -> str:
        """The summary as plain text for a screen of this size. A larger one shows more traits and clusters."""
        return summary_text(self.summary, self._origin, max(width, 40), height)

    def to_dict(self) -> dict[str, Any]:
        """All the facts of the summary, ready for `json.dumps`."""
        return plain(self.summary) | {"columns_used": self.summary.columns_used, "first_row": self._origin.first_row}

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """Write the report, one HTML file that needs no network. It shows some of the rows."""
        page = report_page(self.summary, *self._rows(), self._origin)
        with atomic_write(path) as file:
            file.write(page.encode())

    def for_command(self, name: str, command: str) -> Explanation:
        """The same for a reader of the file `name` who ran `command`: rows count from 1, and hints name flags."""
        origin = Origin(name, command)
        shift = origin.first_row - self._origin.first_row
        summary = self.summary._replace(
            skipped_rows=[row + shift for row in self.summary.skipped_rows],
            warnings=list(map(for_command, self.summary.warnings)),
            clusters=[one._replace(typical_rows=[row + shift for row in one.typical_rows]) for one in self.clusters],
        )
        return Explanation(summary, self._evidence, origin)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return notebook_view(self.summary, self._origin)

    def _rows(self) -> Evidence:
        if self._evidence is None:
            raise DataUnavailableError(_NO_DATA)
        return self._evidence


def explain_model(
    estimator: Any, X: Any = None, table: Table | None = None, feature_names: Sequence[str] | None = None
) -> Explanation:
    """Explain a fitted estimator: the work behind each ``explain`` method.

    Parameters
    ----------
    estimator : estimator
        One of coterie's, fitted.
    X : array or sparse matrix, optional
        Rows to assign with ``predict`` and explain, instead of the fitted ones.
    table : Table, optional
        The table that the rows were prepared from, to explain them in its units.
    feature_names : sequence of str, optional
        Names for the columns of an array.
    """
    if X is None and not hasattr(estimator, "_fitted_rows"):
        if feature_names is not None:
            raise DataUnavailableError(_NO_DATA)
        return saved_explanation(estimator)

    metric = getattr(estimator, "metric", "euclidean")
    if X is None:
        if fingerprint(estimator._fitted_rows) != estimator._fingerprint:
            raise DataUnavailableError("The fitted array was changed in place. Pass the data again: model.explain(X).")
        features, labels, outliers = (
            estimator._fitted_rows,
            estimator.labels_,
            getattr(estimator, "outlier_scores_", None),
        )
    else:
        features, labels = estimator._check_new_rows(X), estimator.predict(X)
        outliers = estimator.outlier_scores(X) if hasattr(estimator, "outlier_scores") else None
    if metric == "precomputed" and features.shape[0] != features.shape[1]:
        raise ValueError("With metric='precomputed', only the distances between the fitted rows can be explained.")

    names = [] if metric == "precomputed" else _column_names(estimator, features.shape[1], feature_names)
    population = getattr(estimator, "_population", None) if X is None else None
    data = Clustering(features, labels, int(estimator.n_clusters_), metric, names, outliers, table, population)
    sample = data.sample()
    evidence = Evidence(data, sample, score_columns(sample))
    return Explanation(summarize(estimator, *evidence, fitted_rows=X is None), evidence)


def saved_explanation(model: Any) -> Explanation:
    """The summary that was saved with a model. One that was cut again since has none."""
    if not hasattr(model, "_summary"):
        raise DataUnavailableError(_NO_DATA)
    return Explanation(model._summary)


def _column_names(estimator: Any, n_columns: int, given: Sequence[str] | None) -> list[str]:
    if given is None:
        given = getattr(estimator, "feature_names_in_", None)
    names = [f"x{j}" for j in range(n_columns)] if given is None else [str(name) for name in given]
    if len(names) != n_columns or len(set(names)) != n_columns:
        raise ValueError(f"feature_names must be {n_columns} different names, one for each column.")
    return names
