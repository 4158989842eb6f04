"""The transformer that turns a real table into coordinates."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from coterie._runtime import map_chunks
from coterie._validation import check_choice
from coterie.explain import ColumnUse
from coterie.tables._choosing import UNINFORMATIVE, choose
from coterie.tables._filling import fill_gaps, pick_donors
from coterie.tables._frames import as_frame, has_names, pick
from coterie.tables._names import find_columns, quoted
from coterie.tables._parsing import Field, find_fields, parse, plain_numbers
from coterie.tables._plan import encode, feature_names
from coterie.tables._scaling import missing_code_warning, plan_steps
from coterie.tables._summary import Summary, summarise

Names = str | Sequence[str] | None
# From the fields and the codes for missing values to each column's summary, and the warnings by column.
Survey = Callable[[list[Field], list[str]], tuple[list[Summary], dict[str, str]]]


class Prepared(NamedTuple):
    """Some rows, prepared."""

    X: Any
    """The coordinates of the kept rows."""
    kept: np.ndarray
    """For each row, whether at least half of its used cells are filled."""
    typed: pl.DataFrame
    """All rows, parsed, in their original units."""
    warnings: list[str]


class TablePreparer(TransformerMixin, BaseEstimator):
    """Choose, scale and complete the columns of a table, so that distances between its rows mean something.

    IDs, years, dates, text and columns of few values are left out; the rest are standardised unless they share a
    unit; missing cells are filled from the nearest rows. ``docs/tables.md`` has the rules.

    Parameters
    ----------
    columns : list of str, optional
        Use exactly these columns. Text among them is taken for categories.
    ignore : list of str, optional
        Never use these columns.
    scale : {"auto", "standard", "none"}, default="auto"
        "standard" gives every numeric column mean 0 and variance 1. "none" leaves the numbers as they are.
    missing : list of str or numbers, optional
        Further values that mean "missing", such as -999.
    decimal : {".", ","}, optional
        The decimal mark, for text such as ``1,234`` that could be read either way.

    Attributes
    ----------
    decisions_ : list of coterie.explain.ColumnUse
        For each column: whether it is used, and how it is scaled or why it is left out.
    columns_used_ : list of str
    warnings_ : list of str
        Stray words among numbers, likely codes for "missing", and the like.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only after fitting a data frame.

    Examples
    --------
    >>> from coterie.tables import TablePreparer
    >>> table = {"id": [1, 2, 3, 4], "price": ["$1,200.50", "$980", "$40", "$55"], "weight": [9.1, 8.7, 0.4, None]}
    >>> preparer = TablePreparer().fit(table)
    >>> preparer.decisions_[0]
    ColumnUse(name='id', used=False, note='an ID', compare=False)
    >>> preparer.transform(table).shape
    (4, 2)
    """

    def __init__(
        self,
        *,
        columns: Names = None,
        ignore: Names = None,
        scale: str = "auto",
        missing: Sequence[str | float] | None = None,
        decimal: str | None = None,
    ) -> None:
        self.columns = columns
        self.ignore = ignore
        self.scale = scale
        self.missing = missing
        self.decimal = decimal

    def fit(self, X: Any, y: None = None) -> Self:
        """Decide what to do with each column of `X`: a pandas or Polars frame, a dict of columns or a 2-D array."""
        self._fit_prepare(X)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return finite coordinates for every row of `X`, even one that is mostly empty. Columns match by name."""
        return self._prepare(X, skip=False).X

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns that `transform` returns."""
        check_is_fitted(self)
        return np.array([name for step in self._steps for name in feature_names(step)], dtype=object)

    def _fit_prepare(self, X: Any, survey: Survey | None = None) -> Prepared:
        """With a `survey`, `X` is a sample of a larger table, and the decisions rest on the whole."""
        check_choice("scale", self.scale, ("auto", "standard", "none"))
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        self.__dict__.pop("decisions_", None)
        frame = as_frame(X)
        if frame.is_empty():
            raise ValueError("The table has no rows." if frame.width else "The table has no columns.")
        columns = None if self.columns is None else find_columns(_texts(self.columns), frame.columns)
        ignore = find_columns(_texts(self.ignore), frame.columns)

        missing = _texts(self.missing)
        fields, warnings = find_fields(
            frame, self.decimal, set(columns or frame.columns) - set(ignore), missing=missing
        )
        fields = [f._replace(kind="number") if f.kind == "code" and f.name in (columns or ()) else f for f in fields]
        typed, strays = parse(frame, fields, missing)
        summaries, strays = survey(fields, missing) if survey else (_summaries(typed, fields), strays)
        decisions, doubts = self._decide(summaries, columns, ignore)

        coordinates, gaps = encode(typed, self._steps)
        kept = self._enough_cells(gaps)
        if not kept.any():
            raise ValueError("Every row lacks more than half of the columns that would form the clusters.")
        alone = len(self._steps) == 1  # then a row with a gap has nothing to find its neighbours by
        self._donors = np.zeros((1, coordinates.shape[1])) if alone else pick_donors(coordinates, kept)
        self.warnings_ = warnings + [strays[name] for name in self.columns_used_ if name in strays] + doubts
        self._remember_columns(X, frame)
        self.decisions_ = decisions
        return Prepared(self._complete(coordinates, gaps, kept), kept, typed, self.warnings_)

    def _decide(
        self, summaries: list[Summary], columns: list[str] | None, ignore: list[str]
    ) -> tuple[list[ColumnUse], list[str]]:
        """Make the plan from the summaries alone. Return the decisions, and warnings."""
        left_out = choose(summaries, columns, ignore)
        used = [summary for summary in summaries if summary.field.name not in left_out]
        self._fields = [summary.field for summary in used]
        self._steps = plan_steps(used, self.scale)
        self.columns_used_ = [field.name for field in self._fields]
        notes = left_out | {name: step.note for step in self._steps for name in step.columns}
        names = [summary.field.name for summary in summaries]
        decisions = [
            ColumnUse(name, name not in left_out, notes[name], notes[name] not in UNINFORMATIVE) for name in names
        ]
        return decisions, list(filter(None, map(missing_code_warning, used)))

    def _prepare(self, X: Any, *, skip: bool = True, every_column: bool = False) -> Prepared:
        """Apply the plan. `typed` holds the used columns under their fitted names, and the others only on request."""
        check_is_fitted(self)
        frame = as_frame(X, () if every_column else self.columns_used_)
        if not has_names(X) and (width := np.asarray(X).shape[1]) != self.n_features_in_:
            expected = self.n_features_in_
            raise ValueError(f"X has {width} features, but TablePreparer is expecting {expected} features as input.")
        fitted = [decision.name for decision in self.decisions_]
        if not has_names(X) and frame.width == len(fitted):
            frame.columns = fitted
        found = find_columns(self.columns_used_, frame.columns, others=set(fitted))
        if found != self.columns_used_:
            frame = frame.rename(dict(zip(found, self.columns_used_, strict=True)))
        if not every_column:
            frame = pick(frame, self.columns_used_)

        typed, strays = self._parse(frame)
        coordinates, gaps = encode(typed, self._steps)
        kept = self._enough_cells(gaps) if skip else np.ones(len(gaps), bool)
        warnings = [strays[name] for name in self.columns_used_ if name in strays] + self._blank_columns(typed)
        return Prepared(self._complete(coordinates, gaps, kept), kept, typed, warnings)

    def _parse(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, str]]:
        if self.missing is None and (numbers := plain_numbers(frame, self._fields)) is not None:
            return numbers, {}
        fields, _ = find_fields(frame, self.decimal, needed=(), known=self._fields)
        return parse(frame, fields, _texts(self.missing))

    def _enough_cells(self, gaps: np.ndarray) -> np.ndarray:
        return gaps <= len(self._steps) / 2

    def _complete(self, X: np.ndarray, gaps: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """The kept rows, with their gaps filled."""
        if not kept.all():
            X, gaps = X[kept], gaps[kept]
        rows = np.flatnonzero(gaps)
        if len(rows) and len(self._steps) == 1:
            return np.where(gaps[:, None], 0, X)
        fill_gaps(X, rows, self._donors)
        return X

    def _blank_columns(self, typed: pl.DataFrame) -> list[str]:
        n_rows = len(typed)
        blank = [name for name in self.columns_used_ if n_rows > 1 and typed[name].null_count() == n_rows]
        return [f"{quoted(name)} has no usable value in any row." for name in blank]

    def _remember_columns(self, X: Any, frame: pl.DataFrame) -> None:
        self.__dict__.pop("feature_names_in_", None)
        self.n_features_in_ = frame.width if has_names(X) else np.asarray(X).shape[1]
        if has_names(X):
            self.feature_names_in_ = np.array(frame.columns, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "decisions_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def take_as_it_is(frame: pl.DataFrame, estimator: Any, decimal: str | None) -> Prepared:
    """The numbers of a table, for an estimator that was fitted without preparation. A row with any gap is skipped."""
    names = list(getattr(estimator, "feature_names_in_", []))
    if names:
        frame = pick(frame, find_columns(names, frame.columns, others=names))
    fields, _ = find_fields(frame, decimal, frame.columns)
    if len(fields) > 1 or fields[0].kind != "vector":
        if len(fields) != estimator.n_features_in_:
            expected = estimator.n_features_in_
            raise ValueError(f"The model was fitted on {expected} unnamed columns, and the table has {len(fields)}.")
        fields = [field._replace(kind="number") for field in fields]
    typed, strays = parse(frame, fields, ())
    X = (typed.to_series() if fields[0].kind == "vector" else typed).to_numpy()
    kept = np.isfinite(X).all(axis=1)
    X = X if kept.all() else X[kept]
    return Prepared(pl.from_numpy(X, names, orient="row") if names else X, kept, typed, list(strays.values()))


def _summaries(typed: pl.DataFrame, fields: list[Field]) -> list[Summary]:
    series = typed.get_columns()
    chunks = map_chunks(
        lambda start, stop: [summarise(series[i], fields[i]) for i in range(start, stop)],
        len(fields),
        None,
        chunk_size=max(1, 100_000 // len(typed)),
    )
    return [summary for chunk in chunks for summary in chunk]


def _texts(values: Any) -> list[str]:
    if values is None:
        return []
    return [str(values)] if isinstance(values, str) or not isinstance(values, Iterable) else list(map(str, values))
