"""How the columns that did not form the clusters relate to them."""

import numpy as np
from scipy.special import chdtrc

from ._columns import FEW_VALUES, Column, cross_counts
from ._data import Sample
from ._facts import Comparison
from ._words import number

MATCHING_ARI = 0.8
LEAST_ASSOCIATION = 0.15
SIGNIFICANCE = 0.01


def compare_columns(sample: Sample, columns: list[Column]) -> list[Comparison]:
    """One comparison for each column that is not free text, the closest first."""
    if len(sample.clusters) < 2:
        return []
    comparisons = [_compare(sample, column) for column in columns if not column.is_free_text()]
    return sorted(comparisons, key=_closeness, reverse=True)


def _closeness(found: Comparison) -> float:
    return 0 if found.relation == "unrelated" else found.association + 2 * max(found.ari or 0, 0)


def _is_continuous(column: Column) -> bool:
    return column.categories is None and len(np.unique(column.values)) > FEW_VALUES


def as_categories(column: Column) -> Column:
    """A numeric column's few values as categories, or its quarters if it has many."""
    if column.categories is not None:
        return column
    filled = np.isfinite(column.values)
    if _is_continuous(column):
        edges = np.unique(np.quantile(column.values[filled], (0.25, 0.5, 0.75), method="lower"))
        names = [*(f"up to {number(edge)}" for edge in edges), f"over {number(edges[-1])}"]
    else:
        edges = np.unique(column.values[filled])
        names = [number(edge, 12) for edge in edges]
    return Column(column.name, np.where(filled, np.searchsorted(edges, column.values), np.nan), names)


def _compare(sample: Sample, column: Column) -> Comparison:
    keep = np.isfinite(column.values) & (sample.groups < len(sample.clusters))
    groups, codes = sample.groups[keep], as_categories(column).values[keep]
    n_groups, n_codes = len(np.unique(groups)), len(np.unique(codes))
    if min(n_groups, n_codes) < 2:
        return Comparison(column.name, "unrelated", 0.0, None)

    group, code, count = cross_counts(groups, codes)
    n_rows, freedom = len(groups), (n_groups - 1) * (n_codes - 1)
    chi_square = n_rows * (np.sum(count**2 / (np.bincount(group, count)[group] * np.bincount(code, count)[code])) - 1)
    association = float(np.sqrt(max(chi_square - freedom, 0) / (n_rows * (min(n_groups, n_codes) - 1))))
    related = association >= LEAST_ASSOCIATION and chdtrc(freedom, chi_square) < SIGNIFICANCE

    ari = None if _is_continuous(column) else _adjusted_rand(*cross_counts(groups, codes, sample.weights[keep]))
    relation = "matches" if ari is not None and ari >= MATCHING_ARI else "partly" if related else "unrelated"
    return Comparison(column.name, relation, round(association, 3), ari)


def _adjusted_rand(group: np.ndarray, code: np.ndarray, count: np.ndarray) -> float:
    """From a weighted cross-table, which scikit-learn's function does not take."""
    both, first, second, everything = (
        float(np.sum(counts * (counts - 1)))
        for counts in (count, np.bincount(group, count), np.bincount(code, count), count.sum())
    )
    expected = first * second / everything
    most = (first + second) / 2
    return round((both - expected) / (most - expected), 3) if most > expected else 0.0
