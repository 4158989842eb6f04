"""The report's charts, as coordinates from 0 to 1 that the templates draw in SVG."""

from typing import NamedTuple

import numpy as np

from .._columns import Column
from .._data import Clustering, Sample
from .._unused import as_categories
from ._axis import Axis
from ._view import best_view

N_DOTS = 4_000
MAX_DOT_CELLS = 1_000_000
MAX_LABELS = 30
MAX_SERIES = 10
MAX_CATEGORIES = 7
N_BINS = 36


class Scatter(NamedTuple):
    dots: list[tuple[float, float, int]]
    labels: list[tuple[float, float, int]]
    x: Axis | None
    y: Axis | None
    n_rows: int
    shaken: bool
    trimmed: bool


class Histograms(NamedTuple):
    """For each cluster, the heights of its bars (the tallest is 1) and the place of its median."""

    axis: Axis
    series: list[tuple[int, list[float], float]]


class CrossTable(NamedTuple):
    """For each cluster, the number and the share of its rows in each category."""

    column: str
    categories: list[str]
    series: list[tuple[int, list[tuple[int, float]]]]


def scatter(data: Clustering, sample: Sample, ranked: list[int]) -> Scatter | None:
    n_dots = min(N_DOTS, max(MAX_DOT_CELLS // max(len(sample.columns), 1), N_DOTS // 4))
    shown = sample.thinned(n_dots, least=min(30, n_dots // (2 * len(sample.clusters) + 1)))
    view = best_view(data, sample, shown, ranked)
    if view is None:
        return None
    random = np.random.default_rng(0)
    x_axis, y_axis = Axis(view.x), None if view.y is None else Axis(view.y)
    x = x_axis.place(view.x.values)
    y = random.uniform(0.15, 0.85, len(x)) if view.y is None else Axis(view.y).place(view.y.values)
    clusters = data.labels[sample.rows[shown]]
    drawn = random.permutation(np.flatnonzero(np.isfinite(x + y)))  # Shuffled, so that no cluster hides the others.
    x, y, clusters = x[drawn], y[drawn], clusters[drawn]
    shaken = 2 * len(np.unique(x + 1j * y)) < len(x)  # Answers on a short scale would pile up on a few dots.
    if shaken:
        radius, angle = np.sqrt(random.random(len(x))), random.uniform(0, 2 * np.pi, len(x))
        x, y = x + 0.018 * radius * np.cos(angle), y + 0.034 * radius * np.sin(angle)

    labels: list[tuple[float, float, int]] = []
    for cluster in sample.clusters[:MAX_LABELS].tolist():
        if len(own := np.flatnonzero(clusters == cluster)):
            middle = own[np.hypot(x[own] - np.median(x[own]), y[own] - np.median(y[own])).argmin()]
            if all(abs(x[middle] - left) > 0.025 or abs(y[middle] - up) > 0.045 for left, up, _ in labels):
                labels.append((x[middle], y[middle], cluster))
    dots = list(zip(x.tolist(), y.tolist(), clusters.tolist(), strict=True))
    axes = (None, None) if view.projected else (x_axis, y_axis)
    trimmed = any(axis.trimmed for axis in (x_axis, y_axis) if axis)
    n_rows = max(len(data.labels), int(data.sizes.sum()))
    return Scatter(dots, labels, axes[0], axes[1], n_rows, shaken, trimmed)


def histograms(sample: Sample, column: Column) -> Histograms:
    axis = Axis(column)
    # Rounded values fall unevenly into the bars and would draw false peaks, so each is spread over its step.
    distinct = np.unique(column.values[np.isfinite(column.values)])
    step = np.diff(distinct).min() if len(distinct) > N_BINS // 3 else 0
    offsets = step * np.linspace(-0.45, 0.45, 10)
    series = []
    for cluster, members in zip(sample.clusters[:MAX_SERIES].tolist(), sample.members(), strict=False):
        own = column.values[members][np.isfinite(column.values[members])]
        if len(own):
            counts = np.histogram(axis.place(own[:, None] + offsets), N_BINS, (0, 1))[0]
            series.append((cluster, (counts / counts.max(initial=1)).tolist(), float(axis.place(np.median(own)))))
    return Histograms(axis, series)


def cross_table(sample: Sample, column: Column) -> CrossTable:
    _, codes, names = as_categories(column)
    assert names is not None
    filled = np.isfinite(codes)
    totals = np.bincount(codes[filled].astype(int), sample.weights[filled], len(names))
    kept = np.sort(np.argsort(-totals, kind="stable")[: MAX_CATEGORIES - (len(names) > MAX_CATEGORIES)])
    headings = [*(names[code] for code in kept), "(others)", "(empty)"]
    slots = np.where(np.isin(codes, kept), np.searchsorted(kept, codes), len(kept) + ~filled)
    present = np.unique(slots)

    series = []
    for cluster, members in zip(sample.clusters[:MAX_SERIES].tolist(), sample.members(), strict=False):
        counts = np.bincount(slots[members], sample.weights[members], len(headings))[present]
        series.append((cluster, [(round(count), count / counts.sum()) for count in counts.tolist()]))
    return CrossTable(column.name, [headings[slot] for slot in present], series)
