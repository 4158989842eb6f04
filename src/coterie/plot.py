"""Pictures of how each published method reached its result.

Each function takes a fitted estimator, draws on ``ax`` or on a new figure, and returns the axes. Data in more than
two columns is shown along its two principal axes. Of more than 20,000 rows or edges, an even sample is drawn.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted
lazy from matplotlib import pyplot  # Choosing a backend is slow, and not needed for a caller's own axes.

from coterie._estimators.asca import ASCA
from coterie._estimators.chains import ChainClustering
from coterie._estimators.oicc import OICCKMeans
from coterie._estimators.tdmst import TDMST
from coterie._methods.scaling import frame_of
from coterie._methods.tdmst import MUTUAL, NEITHER, ONE_WAY

__all__ = [
    "asca_anchors",
    "chain_coordinates",
    "chain_curves",
    "chains",
    "decision_graph",
    "oicc_seeds",
    "tdmst_thresholds",
    "tdmst_tree",
]

_MOST_MARKS = 20_000
_MOST_DETAILS = 50
_TAB20 = colormaps["tab20"](np.arange(20))
_PALETTE = np.delete(np.concatenate([_TAB20[::2], _TAB20[1::2]]), [7, 17], axis=0)  # grey is for -1
_GREY = (0.75, 0.75, 0.75, 1.0)
_EDGE_STYLES = {MUTUAL: ("mutual", "black"), ONE_WAY: ("one-way", "#0072b2"), NEITHER: ("neither", "#e69f00")}
_CUT_COLOR = "#d62728"


def tdmst_tree(model: TDMST, ax: Axes | None = None) -> Axes:
    """Draw the spanning tree over the clusters, with its edges by class and the cut ones dashed.

    Examples
    --------
    >>> from coterie import TDMST, datasets
    >>> X, _ = datasets.make_spirals(random_state=0)
    >>> ax = tdmst_tree(TDMST().fit(X))
    """
    ax = _axes(model, TDMST, ax)
    project = _draw_rows(ax, model, model.points_, model.point_labels_)
    for kind, (name, color) in _EDGE_STYLES.items():
        edges = _thinned(model.edges_[(model.edge_classes_ == kind) & ~model.cut_edges_])
        _draw_edges(ax, project, model.points_[edges], color=color, label=name)
    longest_first = model.edges_[model.cut_edges_][::-1][:_MOST_MARKS]
    _draw_edges(ax, project, model.points_[longest_first], color=_CUT_COLOR, linestyle="--", label="cut")
    return _with_legend(ax)


def tdmst_thresholds(model: TDMST, ax: Axes | None = None) -> Axes:
    """Draw each edge's length against the threshold that decided its fate. Cut edges lie above the diagonal."""
    ax = _axes(model, TDMST, ax)
    marks = np.column_stack([model.thresholds_, model.edge_lengths_])
    for kind, (name, color) in _EDGE_STYLES.items():
        ax.plot(*_thinned(marks[(model.edge_classes_ == kind) & ~model.cut_edges_]).T, ".", color=color, label=name)
    ax.plot(*_thinned(marks[model.cut_edges_]).T, "x", color=_CUT_COLOR, label="cut")
    if len(marks):
        span = [marks[:, 0].min(), marks[:, 0].max()]
        ax.plot(span, span, color=_GREY, zorder=1)
        ax.set(xscale="log", yscale="log")
        ax.xaxis.set_minor_formatter(NullFormatter())  # they overlap
    ax.set(xlabel="threshold", ylabel="edge length")
    return _with_legend(ax)


def oicc_seeds(model: OICCKMeans, X: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw the candidates, the chosen seeds and the final centres over the rows ``X``."""
    ax = _axes(model, OICCKMeans, ax)
    rows = _thinned(model._check_new_rows(X))
    project = _draw_rows(ax, model, rows, model._predict(rows))
    ax.plot(*project(model.candidates_).T, "o", color="black", markerfacecolor="white", label="candidate")
    ax.plot(*project(model.seeds_).T, "s", color="black", markerfacecolor="none", markersize=12, label="seed")
    ax.plot(*project(model.cluster_centers_).T, "X", color="black", markersize=8, label="centre")
    return _with_legend(ax)


def asca_anchors(model: ASCA, X: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw the anchors over the rows ``X``, and for up to 50 of them in one or two columns, how far each reaches."""
    ax = _axes(model, ASCA, ax)
    rows = _thinned(model._check_new_rows(X))
    project = _draw_rows(ax, model, rows, model._predict(rows))
    ax.plot(*project(model.anchors_[:_MOST_MARKS]).T, "D", color="black", markersize=4, label="anchor")
    if rows.shape[1] <= 2 and model.n_clusters_ <= _MOST_DETAILS:
        # Only rows that sort later can join, so an anchor covers half of its Manhattan ball.
        outline = [[0], [1]] if rows.shape[1] == 1 else [[0.5, -0.5], [1, 0], [0, 1], [-0.5, 0.5], [0.5, -0.5]]
        paths = model.anchors_[:, None] + model.beta_ * np.array(outline)
        _draw_edges(ax, project, paths, color="black", label=f"within beta = {model.beta_:.3g}")
    return _with_legend(ax)


def chains(model: ChainClustering, ax: Axes | None = None) -> Axes:
    """Draw each row's link to its nearest denser row, and the key points at which the chains end."""
    ax = _axes(model, ChainClustering, ax)
    project = _draw_rows(ax, model, model.points_, model.point_labels_)
    linked = _thinned(np.flatnonzero(model.links_ >= 0))
    _draw_edges(ax, project, model.points_[np.column_stack([linked, model.links_[linked]])], color="0.3", label="link")
    _draw_key_points(ax, project(model.points_[model.key_points_]))
    return _with_legend(ax)


def decision_graph(model: ChainClustering, ax: Axes | None = None) -> Axes:
    """Draw each row's density rho against its separation sigma. Key points stand out at the top right."""
    ax = _axes(model, ChainClustering, ax)
    marks = np.column_stack([model.density_, model.separation_])
    by_gamma = np.argsort(-model.density_ * model.separation_)
    shown = np.append(by_gamma[:_MOST_DETAILS], _thinned(by_gamma[_MOST_DETAILS:]))  # keeps the near misses
    _draw_dots(ax, marks[shown], model.point_labels_[shown], 10)
    _draw_key_points(ax, marks[model.key_points_])
    ax.set(xlabel="density rho", ylabel="separation sigma")
    return _with_legend(ax)


def chain_coordinates(model: ChainClustering, ax: Axes | None = None) -> Axes:
    """Draw the chain coordinates, in which each cluster is one point, with an area that grows with its size."""
    ax = _axes(model, ChainClustering, ax)
    sizes = np.bincount(model.labels_)
    _draw_dots(ax, model.chain_coordinates_, np.arange(len(sizes)), 20 + 400 * sizes / sizes.max())
    for label, position in enumerate(model.chain_coordinates_[:_MOST_DETAILS]):
        ax.annotate(str(label), position, ha="center", va="center")
    ax.margins(0.15)
    ax.set(xlabel="chain coordinate 1", ylabel="chain coordinate 2")
    ax.set_aspect("equal", adjustable="datalim")
    return ax


def chain_curves(model: ChainClustering, ax: Axes | None = None) -> Axes:
    """Draw c_op(K), the best number of groups for K key points, and its curvature F(K)."""
    ax = _axes(model, ChainClustering, ax)
    ax.plot(model.K_, model.c_op_, ".-", label="c_op(K)")
    ax.plot(model.K_, model.curvature_, ".-", label="F(K)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="key points K")
    return _with_legend(ax)


def _axes(model: Any, expected: type, ax: Axes | None) -> Axes:
    if not isinstance(model, expected):
        raise TypeError(f"This plot needs a fitted {expected.__name__}, got {type(model).__name__}.")
    check_is_fitted(model)
    if ax is not None:
        return ax
    return pyplot.subplots(layout="constrained")[1]


def _draw_rows(ax: Axes, model: Any, rows: np.ndarray, labels: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Scatter the rows by cluster, and return the map from the data's columns to the picture's."""
    rows, labels = _thinned(rows), _thinned(labels)
    n_columns = rows.shape[1]
    if n_columns > 2:
        framed = frame_of(rows).enter(rows)
        basis = np.linalg.eigh(np.cov(framed.T, bias=True))[1][:, [-1, -2]]
        names = ["principal axis 1", "principal axis 2"]
    else:
        basis = np.eye(n_columns, 2)
        names = [*getattr(model, "feature_names_in_", ()), "", ""]
    _draw_dots(ax, rows @ basis, labels, np.clip(8000 / len(rows), 2, 20))
    ax.set_xlabel(names[0], parse_math=False)
    ax.set_ylabel(names[1], parse_math=False)
    if n_columns == 1:
        ax.set_yticks([])
    else:
        ax.set_aspect("equal", adjustable="datalim")
    return lambda points: points @ basis


def _draw_edges(ax: Axes, project: Callable[[np.ndarray], np.ndarray], paths: np.ndarray, **style: Any) -> None:
    """Draw paths of shape (n_paths, n_corners, n_columns) as one line with gaps, which is far quicker than many."""
    gapped = np.pad(project(paths), ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    ax.plot(*gapped.reshape(-1, 2).T, linewidth=0.8, **style)


def _draw_key_points(ax: Axes, positions: np.ndarray) -> None:
    ax.plot(*positions.T, "*", color="black", markerfacecolor="white", markersize=14, label="key point")


def _with_legend(ax: Axes) -> Axes:
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, fontsize="small")
    return ax


def _thinned(array: np.ndarray) -> np.ndarray:
    return array[:: (len(array) - 1) // _MOST_MARKS + 1 or 1]


def _draw_dots(ax: Axes, positions: np.ndarray, labels: np.ndarray, area: ArrayLike) -> None:
    colors = np.where(labels[:, None] < 0, _GREY, _PALETTE[labels % len(_PALETTE)])
    ax.scatter(positions[:, 0], positions[:, 1], s=area, c=colors, linewidths=0)
