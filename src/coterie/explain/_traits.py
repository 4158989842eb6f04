"""Which columns set each cluster apart from the other rows."""

from typing import NamedTuple

import numpy as np

from ._columns import Column, cross_counts, group_quantiles
from ._data import Sample
from ._facts import Trait

MAX_TRAITS = 4
_LEVELS = ("low", "mid", "high", "mostly")


class Scores(NamedTuple):
    """Arrays of shape (columns, clusters)."""

    strength: np.ndarray
    level: np.ndarray  # Positions in _LEVELS.
    typical: np.ndarray  # The median, or the commonest category.
    rank: np.ndarray  # The chance that a row of the cluster exceeds another row; a half for categories.

    def ranked_columns(self) -> list[int]:
        """Columns by how much they tell. Each of the largest clusters has its say before any has a second."""
        by_mean = np.argsort(-self.strength.sum(axis=1), kind="stable").tolist()
        favourites = set(self.strength[:, :8].argmax(axis=0).tolist()) if self.strength.size else set()
        return sorted(by_mean, key=lambda column: column not in favourites)

    def traits(self, columns: list[Column], group: int) -> list[Trait]:
        strengths = self.strength[:, group]
        best = np.argsort(-strengths, kind="stable")[:MAX_TRAITS]
        return [
            Trait(
                columns[j].name, _LEVELS[int(self.level[j, group])], columns[j].value(self.typical[j, group]), strength
            )
            for j, strength in zip(best, strengths[best].round(3).tolist(), strict=True)
            if strength >= (0.05 if j == best[0] else max(0.3, strengths[best[0]] / 2))
        ]


def score_columns(sample: Sample) -> Scores:
    n_groups = len(sample.clusters) + 1
    scores = np.zeros((len(Scores._fields), len(sample.columns), n_groups))
    for j, column in enumerate(sample.columns):
        filled = np.isfinite(column.values)
        score = _score_numbers if column.categories is None else _score_categories
        with np.errstate(divide="ignore", invalid="ignore"):  # A cluster may have no cells here, or all of them.
            scores[:, j] = score(column.take(filled), sample.groups[filled], sample.weights[filled], n_groups)
    scores[0] = np.nan_to_num(scores[0], posinf=0, neginf=0).clip(0, 1)
    return Scores(*scores[:, :, :-1])


def _score_numbers(column: Column, groups: np.ndarray, weights: np.ndarray, n_groups: int) -> tuple[np.ndarray, ...]:
    """Only ranks count, so units and outliers do not."""
    values = column.values
    low, median, high = group_quantiles(column, groups, n_groups, (0.05, 0.5, 0.95))
    inside, outside = _weights_inside_and_outside(groups, weights, n_groups)

    distinct, position = np.unique(values, return_inverse=True)
    below = np.append(0, np.cumsum(np.bincount(position, weights)))
    mid_ranks = (below[position] + below[position + 1]) / 2
    rank = (np.bincount(groups, weights * mid_ranks, n_groups) / inside - inside / 2) / outside

    # A cluster in the middle of a column stands out if few other rows fall in its range.
    own = np.bincount(groups, weights * ((low[groups] <= values) & (values <= high[groups])), n_groups)
    everyone = below[np.searchsorted(distinct, high, side="right")] - below[np.searchsorted(distinct, low)]
    luck = 0.5 / np.sqrt(np.bincount(groups, minlength=n_groups))  # A few rows span a narrow range by chance.
    exclusive = own / inside - (everyone - own) / outside - luck

    extreme = np.abs(2 * rank - 1)
    level = np.where((exclusive > extreme) & (extreme < 0.4), 1, np.where(rank > 0.5, 2, 0))
    return np.maximum(extreme, exclusive), level, median, rank


def _score_categories(column: Column, groups: np.ndarray, weights: np.ndarray, n_groups: int) -> tuple[np.ndarray, ...]:
    group, code, weight = cross_counts(groups, column.values, weights)
    inside, outside = _weights_inside_and_outside(groups, weights, n_groups)
    share = weight / inside[group]
    lift = share - (np.bincount(code, weight)[code] - weight) / outside[group]
    lift[share <= 0.5] = 0  # "Mostly" has to be true.

    strength, commonest = np.zeros(n_groups), np.full(n_groups, np.nan)
    order = np.lexsort((-share, group))
    best = order[np.unique(group[order], return_index=True)[1]]
    strength[group[best]], commonest[group[best]] = lift[best], code[best]
    return strength, np.full(n_groups, 3), commonest, np.full(n_groups, 0.5)


def _weights_inside_and_outside(groups: np.ndarray, weights: np.ndarray, n_groups: int) -> tuple[np.ndarray, ...]:
    inside = np.bincount(groups, weights, n_groups)
    outside = inside.sum() - inside
    return inside, np.where(outside > 0.5, outside, np.nan)
