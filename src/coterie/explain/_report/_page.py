"""Filling the templates."""

from functools import cache

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from scipy import sparse

from ... import __version__
from ..._text import printable, shorten
from .. import _words as words
from .._columns import Column
from .._data import Clustering, Sample
from .._facts import NO_GROUPS, Summary, Value
from .._terminal import details
from .._traits import Scores
from ._charts import MAX_SERIES, cross_table, histograms, scatter
from ._rows import row_tables

# Neighbours in this order differ in lightness as well as hue, and all carry white text.
COLORS = (
    "#2f6fc4", "#d9730d", "#178a6e", "#b03a7c", "#6b4fbb", "#9a7d0a",
    "#1291b5", "#c8412f", "#5b8c1e", "#7a5238", "#27406e", "#d0628f",
)  # fmt: skip
NO_CLUSTER_COLOR = "#98a1ad"
MAX_CHARTS = 12
MAX_CROSS_TABLES = 6
MAX_PROFILE_COLUMNS = 7


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_text,
    )
    environment.globals.update(words=words, color=_color, colors=COLORS, shorten=shorten, NO_GROUPS=NO_GROUPS)
    environment.filters["thousands"] = "{:,}".format
    return environment


def _as_text(value: object) -> object:
    """Control codes are not valid HTML. Markup from the templates' own macros is a subclass of str, and passes."""
    return printable(value) if type(value) is str else value


def _color(cluster: int) -> str:
    return NO_CLUSTER_COLOR if cluster < 0 else COLORS[cluster % len(COLORS)]


def notebook_view(summary: Summary, origin: words.Origin) -> str:
    template = _templates().get_template("notebook.html")
    return template.render(
        summary=summary, origin=origin, spreads=words.spreads_by_column(summary), details=details(summary, origin, 100)
    )


def report_page(summary: Summary, data: Clustering, sample: Sample, scores: Scores, origin: words.Origin) -> str:
    ranked = scores.ranked_columns()
    # The medians and histograms of sparse columns would show little but zeros.
    charted = ranked if summary.named_columns and not sparse.issparse(data.features) else []
    telling = [sample.columns[j] for j in charted[:MAX_CHARTS]]
    related = [found.column for found in summary.comparisons if found.relation != "unrelated"][:MAX_CROSS_TABLES]
    profiled = sorted(charted[:MAX_PROFILE_COLUMNS])
    mentioned = {trait.column for profile in summary.clusters[:MAX_CHARTS] for trait in profile.traits}
    mentioned.update(column.name for column in telling)

    template = _templates().get_template("report.html")
    return template.render(
        summary=summary,
        origin=origin,
        version=__version__,
        exact_sizes=data.population is None or data.population.sizes is not None,
        max_series=MAX_SERIES,
        spreads=words.spreads_by_column(summary),
        overall={column.name: _overall(column, sample) for column in sample.columns if column.name in mentioned},
        ranks={sample.columns[j].name: np.nan_to_num(scores.rank[j], nan=0.5).tolist() for j in profiled},
        comparisons={found.column: found for found in summary.comparisons},
        scatter=scatter(data, sample, charted),
        cross_tables=[cross_table(sample, column) for column in data.table_columns(sample.rows, related)]
        if related
        else [],
        histograms=[histograms(sample, column) for column in telling if column.categories is None],
        category_tables=[cross_table(sample, column) for column in telling if column.categories is not None],
        rows=row_tables(summary, data, sample, charted, origin.first_row),
    )


def _overall(column: Column, sample: Sample) -> Value:
    """The median, or the commonest category, of all rows."""
    filled = np.isfinite(column.values)
    values, weights = column.values[filled], sample.weights[filled]
    if not len(values):
        return None
    if column.categories is not None:
        return column.value(int(np.bincount(values.astype(int), weights).argmax()))
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    middle = [np.searchsorted(below, below[-1] / 2, side) for side in ("left", "right")]
    return float(values[order[middle]].mean())
