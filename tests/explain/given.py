"""Explanations of clusterings that a test spells out, so that the right answers are known."""

import numpy as np
import polars as pl

from coterie._estimators.base import Clusterer
from coterie.explain import ColumnUse, Table, explain_model


class Given(Clusterer):
    _accept_sparse = True

    def __init__(self, labels, metric="euclidean", n_jobs=None):
        self.labels, self.metric, self.n_jobs = labels, metric, n_jobs

    def _check_parameters(self):
        pass

    def _fit(self, data):
        self.labels_ = np.asarray(self.labels)
        self.n_clusters_ = int(self.labels_.max()) + 1

    def _predict(self, X):
        raise NotImplementedError


def explain(X, labels, names=None, metric="euclidean", **attributes):
    model = Given(labels, metric).fit(X)
    vars(model).update(attributes)
    return model.explain(feature_names=names)


def explain_table(frame, used, labels, warnings=(), **attributes):
    """`labels` has one entry for each row that has a value in the first used column."""
    kept = frame[used[0]].is_not_null().to_numpy()
    chosen = frame.filter(kept).select(used)
    X = chosen.to_dummies([name for name in used if frame.schema[name] == pl.String]).fill_null(0).to_numpy()
    X = np.vstack(X[:, 0]) if X.dtype == object else X  # A column of vectors.
    model = Given(labels).fit(X / np.maximum(X.std(axis=0), 1e-9))
    vars(model).update(attributes)
    columns = [ColumnUse(name, name in used, "standardised" if name in used else "text") for name in frame.columns]
    return explain_model(model, table=Table(frame, kept, columns, warnings))


def penguins(**attributes):
    """The penguins, with their species for clusters."""
    frame = pl.read_csv("examples/penguins.csv", null_values="NA")
    species = frame.drop_nulls("body_mass_g")["species"]
    labels = species.replace_strict({"Adelie": 0, "Gentoo": 1, "Chinstrap": 2}).to_numpy()
    return explain_table(frame, frame.columns[2:6], labels, **attributes)


def blobs(sizes, n_columns, spread=10, seed=0):
    random = np.random.default_rng(seed)
    labels = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = random.normal(0, spread, (len(sizes), n_columns))
    return centres[labels] + random.normal(size=(len(labels), n_columns)), labels
