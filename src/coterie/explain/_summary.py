"""Gathering the facts about a whole clustering."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._text import shorten
from ._columns import Column
from ._data import Clustering, Population, Sample
from ._facts import NO_GROUPS, SHORT_VECTOR, Alternative, ColumnUse, Neighbors, Profile, Summary
from ._nearness import typical_positions
from ._rule import find_rule
from ._traits import Scores, score_columns
from ._unused import compare_columns

MAX_MEDIANS = 50
MAX_SKIPPED_ROWS = 1_000
MAX_ALTERNATIVES = 3
MAX_CELLS_TO_RECUT = 100_000
MANY_COLUMNS = 32
EXAMPLE_WIDTH = 200


def summarize(estimator: Any, data: Clustering, sample: Sample, scores: Scores, *, fitted_rows: bool) -> Summary:
    table = data.table
    skipped = np.empty(0, int) if table is None else np.flatnonzero(~table.kept)
    unused = data.unused_columns(sample.rows)
    is_embedding = (
        table is not None and sum(use.used for use in table.columns) == 1 and len(sample.columns) > SHORT_VECTOR
    )
    named = not is_embedding and _has_named_columns(data, sample)
    borders = getattr(estimator, "borders_", [])
    summary = Summary(
        method=type(estimator).__name__,
        n_rows=len(data.labels) + len(skipped),
        n_clusters=data.n_clusters,
        sizes=data.sizes.tolist(),
        n_noise=len(data.labels) - int(data.sizes.sum()),
        n_skipped=len(skipped),
        skipped_rows=skipped[:MAX_SKIPPED_ROWS].tolist(),
        n_sampled=len(sample.rows),
        verdict=getattr(estimator, "verdict_", None),
        borders=[Neighbors(int(border.first), int(border.second), bool(border.separated)) for border in borders],
        alternatives=_alternatives(estimator, data, describe=fitted_rows and named),
        clusters=_profiles(data, sample, scores, caption_column(unused)),
        rule=None if is_embedding else find_rule(sample, scores.ranked_columns()),
        named_columns=named,
        columns=[ColumnUse(name, True, "") for name in data.names] if table is None else list(table.columns),
        comparisons=compare_columns(sample, unused),
        warnings=[] if table is None else list(table.warnings),
        joined_by=_joining_parameter(estimator),
    )
    return summary if data.population is None else _for_population(summary, data.population)


def _joining_parameter(estimator: Any) -> str | None:
    """The parameter that made one cluster of rows that have groups."""
    if estimator.n_clusters_ > 1 or getattr(estimator, "verdict_", NO_GROUPS) == NO_GROUPS:
        return None
    given = (name for name in ("n_clusters", "min_cluster_size") if getattr(estimator, name, None) is not None)
    return next(given, "resolution")


def _for_population(summary: Summary, whole: Population) -> Summary:
    caveat = [f"Sizes are estimated from {len(whole.rows):,} of the rows."] if whole.sizes is None else []
    return summary._replace(
        n_rows=whole.n_rows,
        n_noise=0,
        n_skipped=whole.n_skipped,
        skipped_rows=whole.skipped_rows,
        warnings=summary.warnings + caveat,
    )


def caption_column(unused: list[Column]) -> Column | None:
    """The column of names or sentences by which a reader knows a row: the one with the most to say."""
    texts = [column for column in unused if column.is_free_text() and _wordiness(column) > 0]
    return max(texts, key=_wordiness, default=None)


def _wordiness(column: Column) -> float:
    """Letters less digits in a usual cell: below zero for dates and codes."""
    cells = (column.categories or [])[:: len(column.categories or []) // 50 + 1]
    return float(np.mean([sum(sign.isalpha() - sign.isdigit() for sign in cell[:EXAMPLE_WIDTH]) for cell in cells]))


def _has_named_columns(data: Clustering, sample: Sample) -> bool:
    """False for embeddings, pixels and the like, where the name of a column tells a reader nothing."""
    stems = {re.sub(r"\d+", "", column.name) for column in sample.columns}
    return len(stems) > 1 or (0 < len(sample.columns) <= MANY_COLUMNS and not sparse.issparse(data.features))


def _profiles(data: Clustering, sample: Sample, scores: Scores, captions: Column | None) -> list[Profile]:
    columns = sample.columns
    shown = sorted(scores.ranked_columns()[:MAX_MEDIANS])
    profiles = []
    for group, (cluster, typical) in enumerate(zip(sample.clusters, typical_positions(data, sample), strict=True)):
        examples = [] if captions is None else [captions.value(code) or "" for code in captions.values[typical]]
        profiles.append(
            Profile(
                cluster=int(cluster),
                size=int(data.sizes[cluster]),
                traits=scores.traits(columns, group),
                medians={columns[j].name: columns[j].value(scores.typical[j, group]) for j in shown},
                typical_rows=data.table_rows[sample.rows[typical]].tolist(),
                examples=[shorten(str(example), EXAMPLE_WIDTH) for example in examples],
            )
        )
    return profiles


def _alternatives(estimator: Any, data: Clustering, *, describe: bool) -> list[Alternative]:
    counts = [int(count) for count in getattr(estimator, "alternatives_", [])[:MAX_ALTERNATIVES]]
    if not describe or data.features.size > MAX_CELLS_TO_RECUT:
        return [Alternative(count, [], []) for count in counts]
    alternatives = []
    for count in counts:
        other = estimator.recut(n_clusters=count)
        cut = replace(data, labels=other.labels_, n_clusters=other.n_clusters_)
        sample = cut.sample()
        scores = score_columns(sample)
        names = [sample.columns[j].name for j in scores.ranked_columns()[:2]]
        alternatives.append(Alternative(count, cut.sizes.tolist(), names))
    return alternatives
