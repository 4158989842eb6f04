"""A rule of thumb: a tiny decision tree, read out as a list of steps.

It is grown here, since importing scikit-learn's trees takes longer than explaining a small table.
"""

import math
from typing import NamedTuple

import numpy as np

from ._columns import Column
from ._data import Sample
from ._facts import Condition, Rule, Step

MAX_COLUMNS = 12
MAX_CLUSTERS = 8
MAX_CONDITIONS = 3
N_BINS = 512
MAX_ERRORS_LEFT = 0.8
COST_OF_A_STEP = 0.03  # The accuracy that a further step has to bring.


class _Node:
    """A leaf, until `children` holds the two sides of `split`."""

    def __init__(self, rows: np.ndarray, counts: np.ndarray) -> None:
        self.rows, self.counts = rows, counts
        self.split: _Split | None = None
        self.children: list[_Node] = []


class _Split(NamedTuple):
    gain: float
    column: Column
    passes: np.ndarray  # For each row of the node: is it above the cut, or in the category?


def find_rule(sample: Sample, ranked_columns: list[int]) -> Rule | None:
    """The best short rule, or None if there are no two clusters that one can tell apart."""
    n_classes = min(len(sample.clusters), MAX_CLUSTERS)
    if n_classes < 2 or not ranked_columns:
        return None
    clustered = np.flatnonzero(sample.groups < len(sample.clusters))
    columns = [sample.columns[j].take(clustered) for j in ranked_columns[:MAX_COLUMNS]]
    classes, weights = np.minimum(sample.groups[clustered], n_classes), sample.weights[clustered]
    sizes = np.bincount(classes, weights, n_classes + 1)
    binned = [_bins(column) for column in columns]

    def leaf(rows: np.ndarray) -> _Node:
        node = _Node(rows, np.bincount(classes[rows], weights[rows], n_classes + 1))
        if np.count_nonzero(node.counts) > 1:
            here = classes[rows], weights[rows]
            splits = [_best_split(column, bins[rows], *here) for column, bins in zip(columns, binned, strict=True)]
            node.split = max(splits, key=lambda split: round(split.gain / sizes.sum(), 9))
        return node

    root = leaf(np.arange(len(classes)))
    leaves, best, best_merit = [root], None, -math.inf
    by_name = {column.name: column for column in columns}
    while len(leaves) < n_classes + 2:
        node = max(leaves, key=lambda node: node.split.gain if node.split else 0)
        if node.split is None or node.split.gain <= 1e-9:
            break
        node.children = [leaf(node.rows[side]) for side in (node.split.passes, ~node.split.passes)]
        leaves = [*(other for other in leaves if other is not node), *node.children]

        steps = _steps(root)
        right = np.bincount(classes, weights * (_apply(steps, by_name, len(classes)) == classes), n_classes + 1)
        accuracy = float(right.sum() / sizes.sum())
        # Small clusters count too, or one giant cluster would make every rule look good.
        merit = (accuracy + np.mean(right[:-1] / sizes[:-1])) / 2 - COST_OF_A_STEP * len(steps)
        # Naming the largest cluster for every row is no rule, and neither is what does little better.
        helps = 1 - accuracy <= MAX_ERRORS_LEFT * (1 - sizes[:-1].max() / sizes.sum())
        if helps and 0 < max(len(step.conditions) for step in steps) <= MAX_CONDITIONS and merit > best_merit:
            named = [step._replace(cluster=int(sample.clusters[step.cluster])) for step in steps]
            best, best_merit = Rule(named, round(accuracy, 6)), merit
    return best


def _bins(column: Column) -> np.ndarray:
    """A small integer for each cell, rising with its value; 0 for an empty one."""
    filled = np.isfinite(column.values)
    if column.categories is not None:
        return np.where(filled, column.values + 1, 0).astype(np.intp)
    ordered = np.sort(column.values[filled])
    edges = np.unique(ordered[:: len(ordered) // N_BINS + 1])
    return np.where(filled, np.searchsorted(edges, column.values, side="right"), 0)


def _best_split(column: Column, bins: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> _Split:
    """The cut, or the category, that most reduces Gini impurity."""
    width = int(classes.max()) + 1
    counts = np.bincount(bins * width + classes, weights, (bins.max() + 2) * width).reshape(-1, width)
    total = counts.sum(axis=0)
    passing = counts[1:] if column.categories is not None else np.cumsum(counts[::-1], axis=0)[::-1][1:]
    gains = _purity(passing) + _purity(total - passing) - _purity(total)
    failing = total.sum() - passing.sum(axis=1) - (counts[0].sum() if column.categories is None else 0)
    gains[(passing.sum(axis=1) < 0.5) | (failing < 0.5)] = 0
    best = int(gains.argmax()) + 1
    return _Split(float(gains.max()), column, bins >= best if column.categories is None else bins == best)


def _purity(counts: np.ndarray) -> np.ndarray:
    return (counts**2).sum(axis=-1) / np.maximum(counts.sum(axis=-1), 0.5)


def _steps(node: _Node) -> list[Step]:
    """A step needs no test that the earlier steps have settled, so the simpler side of each split goes first."""
    if not node.children:
        return [Step([], int(node.counts[:-1].argmax()))]
    sides = list(zip(_conditions(node), map(_steps, node.children), strict=True))
    (condition, first), (_, second) = sorted(sides, key=lambda side: len(side[1]))
    if len(first) == len(second) == 1 and first[0].cluster == second[0].cluster:
        return second
    return [step._replace(conditions=_joined(condition, step.conditions)) for step in first] + second


def _joined(condition: Condition, later: list[Condition]) -> list[Condition]:
    tightened = condition.operator != "is not" and any(other[:2] == condition[:2] for other in later)
    return later if tightened else [condition, *later]


def _conditions(node: _Node) -> tuple[Condition, Condition]:
    assert node.split is not None
    column, passes = node.split.column, node.split.passes
    values = column.values[node.rows]
    if column.categories is not None:
        category = column.categories[int(values[passes][0])]
        others = np.unique(values[~passes & np.isfinite(values)])
        opposite = ("is", column.categories[int(others[0])]) if len(others) == 1 else ("is not", category)
        return Condition(column.name, "is", category), Condition(column.name, *opposite)
    below, above = np.sort(values[~passes & np.isfinite(values)]), np.sort(values[passes])
    # Where the cut runs through clusters anyway, a rounder one may move a few more rows.
    strays = np.minimum(*(child.counts for child in node.children)).sum() / node.counts.sum()
    slack = int(strays * min(len(below), len(above)) / 4)
    cut = round_between(float(below[-1 - slack]), float(above[slack]))
    return Condition(column.name, ">", cut), Condition(column.name, "<=", cut)


def round_between(low: float, high: float) -> float:
    """The number with the fewest digits in the middle half of the gap."""
    middle, slack = low / 2 + high / 2, high / 4 - low / 4
    candidates = (0.0, *(float(f"{middle:.{digits}g}") for digits in range(1, 18)))
    return next((cut for cut in candidates if abs(cut - middle) <= slack and low <= cut < high), low)


def _apply(steps: list[Step], columns: dict[str, Column], n_rows: int) -> np.ndarray:
    answers = np.empty(n_rows, dtype=np.intp)
    for step in reversed(steps):
        meets = np.ones(n_rows, dtype=bool)
        for name, operator, value in step.conditions:
            _, values, categories = columns[name]
            if categories is None:
                meets &= values > value if operator == ">" else values <= value
            else:
                meets &= np.isfinite(values) & ((values == categories.index(str(value))) == (operator == "is"))
        answers[meets] = step.cluster
    return answers
