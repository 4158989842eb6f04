"""The papers' test sets. None was published, so these are generated from the papers' descriptions.

Each function returns ``X`` and the true ``labels``, in random order. ``random_state`` is a seed or a NumPy generator.
"""

import numpy as np

from coterie._validation import check_number

__all__ = ["make_bank_accounts", "make_mixed_densities", "make_noisy_digits", "make_spirals", "make_three_shapes"]

Seed = int | np.random.Generator | None
Labelled = tuple[np.ndarray, np.ndarray]

_DIGIT_STROKES: tuple[list[tuple[float, float]], ...] = (
    [(1, 8), (3, 10), (3, 0)],
    [(0, 8), (1, 9.5), (3, 10), (5, 9), (5, 6.5), (0, 0), (5.5, 0)],
    [(0, 9), (2.5, 10), (5, 8.5), (4.5, 6), (2, 5.2), (5, 4), (5, 1.3), (2.5, 0), (0, 1)],
    [(4.5, 0), (4.5, 10), (0, 3), (6, 3)],
)


def make_mixed_densities(random_state: Seed = None) -> Labelled:
    """Generate TDMST's first set: two dense groups that are closer together than a sparse group's points are.

    The classes are the sparse group (0), the dense groups (1 and 2) and four isolated points (3).

    Examples
    --------
    >>> X, labels = make_mixed_densities(random_state=0)
    >>> X.shape, int(labels.max())
    ((341, 2), 3)
    """
    rng = np.random.default_rng(random_state)
    sparse = _patch(rng, (0, 0), side=7, spacing=2)
    dense = [_patch(rng, (x, 4.5), side=12, spacing=0.25) for x in (21, 24.85)]
    isolated = np.array([(-9, 19), (19, 21), (36, -4), (15, -10)]) + rng.uniform(-1, 1, (4, 2))
    return _shuffled(rng, [sparse, *dense, isolated])


def make_spirals(random_state: Seed = None) -> Labelled:
    """Generate TDMST's second set: two spirals (0 and 1), a sparse group (2), a dense one (3) and one point (4).

    Examples
    --------
    >>> make_spirals(random_state=0)[0].shape
    (537, 2)
    """
    rng = np.random.default_rng(random_state)
    angle = np.sqrt(np.linspace(2**2, 11**2, 200))  # even steps along the curve
    spiral = 0.6 * angle[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    arms = [sign * spiral + rng.uniform(-0.04, 0.04, spiral.shape) for sign in (1, -1)]
    sparse, dense = _patch(rng, (12, 0), side=6, spacing=1.5), _patch(rng, (13, -7), side=10, spacing=0.25)
    return _shuffled(rng, [*arms, sparse, dense, np.array([[23.0, -7]])])


def make_noisy_digits(random_state: Seed = None) -> Labelled:
    """Generate TDMST's third set: the digits 1 to 4 drawn in points (0 to 3), in scattered noise (-1).

    Examples
    --------
    >>> make_noisy_digits(random_state=0)[0].shape
    (680, 2)
    """
    rng = np.random.default_rng(random_state)
    digits = []
    for place, stroke in enumerate(_DIGIT_STROKES):
        corners = np.add(stroke, (9 * place, 0))
        along = np.append(0, np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1)))
        line = np.column_stack([np.interp(np.linspace(0, along[-1], 150), along, axis) for axis in corners.T])
        digits.append(line + rng.uniform(-0.15, 0.15, line.shape))
    X, labels = _shuffled(rng, [rng.uniform((-2, -3), (35, 13), (80, 2)), *digits])
    return X, labels - 1


def make_three_shapes(random_state: Seed = None, *, distance: float = 18.0) -> Labelled:
    """Generate the chain distance patent's set, three groups of arbitrary shape: an arc, a wave and an ellipse.

    Each is about 6 long, and their centres are ``distance`` apart.

    Examples
    --------
    >>> make_three_shapes(random_state=0)[0].shape
    (600, 2)
    """
    check_number("distance", distance, at_least=0)
    rng = np.random.default_rng(random_state)
    t = rng.triangular(-1, 0, 1, (2, 200))
    arc = np.column_stack([2 - 3 * np.cos(1.8 * t[0]), 3 * np.sin(1.8 * t[0])])
    wave = np.column_stack([3 * t[1], np.sin(4 * t[1])])
    ellipse = rng.normal(size=(200, 2)) @ [[1, 0.5], [-0.2, 0.4]]
    centers = distance * np.array([[(0, 0)], [(0.866, 0.5)], [(0.866, -0.5)]])
    return _shuffled(rng, list(rng.normal(centers + np.array([arc, wave, ellipse]), 0.25)))


def make_bank_accounts(n_rows: int = 10_000, random_state: Seed = None) -> Labelled:
    """Generate ASCA's set: heavy-tailed deposits and loans of private (0), business (1) and corporate (2) accounts.

    Examples
    --------
    >>> make_bank_accounts(1000, random_state=0)[0].shape
    (1000, 2)
    """
    check_number("n_rows", n_rows, at_least=1, integer=True)
    rng = np.random.default_rng(random_state)
    labels = rng.choice(3, n_rows, p=[0.85, 0.12, 0.03])
    medians = np.array([(4e3, 9e3), (6e4, 1.5e5), (9e5, 1.5e6)])
    return (medians[labels] * rng.lognormal(0, 0.6, (n_rows, 2))).round(2), labels


def _patch(rng: np.random.Generator, corner: tuple[float, float], side: int, spacing: float) -> np.ndarray:
    """Return an evenly filled square: a grid whose points are each moved by up to a fifth of its spacing."""
    grid = np.indices((side, side)).reshape(2, -1).T
    return corner + spacing * (grid + rng.uniform(-0.2, 0.2, grid.shape))


def _shuffled(rng: np.random.Generator, groups: list[np.ndarray]) -> Labelled:
    labels = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    order = rng.permutation(len(labels))
    return np.concatenate(groups)[order], labels[order]
