"""Labelled data of many kinds, drawn from a seed. `AutoCluster`'s constants are calibrated on these alone."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.stats import special_ortho_group

_TAILS = ["normal", "normal", "heavy", "peaked", "flat"]


def _rotation(rng, columns):
    return special_ortho_group.rvs(columns, random_state=rng) if columns > 1 else np.eye(1)


def _blobs(rng, rows, columns, groups, tails):
    """Each blob is placed a few standard deviations from its closest neighbour."""
    apart = rng.choice([4.4, 4.6, 5, 7] if tails == "flat" else [3.2, 3.6, 4, 5, 7])  # Flat ones end at 2.2.
    stretch, spread, alike = rng.choice([0, 0.3, 0.6]), rng.choice([0, 0.2, 0.5]), rng.random() < 0.5
    forms = [np.exp(rng.normal(size=(columns, 1)) * stretch) * _rotation(rng, columns) for _ in range(groups)]
    shapes = [forms[0 if alike else group] * np.exp(rng.normal() * spread) for group in range(groups)]
    centres = [np.zeros(columns)]
    for shape in shapes[1:]:
        centre, step = centres[rng.integers(len(centres))].copy(), rng.normal(size=columns)
        step *= 0.2 * np.linalg.norm(shape @ step) / (step @ step)
        needed = apart * (1 + rng.exponential(0.15))
        while True:
            centre += step
            offsets = centre - np.array(centres)
            widths = [np.linalg.norm(shape @ o) + np.linalg.norm(s @ o) for o, s in zip(offsets, shapes, strict=False)]
            if (2 * (offsets**2).sum(1) >= needed * np.array(widths)).all():
                break
        centres.append(centre)
    shares = np.exp(rng.normal(size=groups) * rng.choice([0, 0.3, 0.7]))
    labels = rng.choice(groups, rows, p=shares / shares.sum())
    noise = rng.normal(size=(rows, columns))
    if tails == "heavy":
        noise /= np.sqrt(rng.chisquare(6, (rows, 1)) / 6)
    elif tails == "peaked":
        noise *= np.abs(rng.normal(size=(rows, 1))) * np.sqrt(columns) / np.linalg.norm(noise, axis=1, keepdims=True)
    elif tails == "skewed":
        noise = (rng.gamma(4, size=(rows, columns)) - 4) / 2
    elif tails == "flat":
        radii = 1.1 * np.sqrt(columns + 2) * rng.random((rows, 1)) ** (1 / columns)
        noise *= radii / np.linalg.norm(noise, axis=1, keepdims=True)
    return np.einsum("ni,nij->nj", noise, np.array(shapes)[labels]) + np.array(centres)[labels], labels


def blobs(rng):
    groups = int(rng.choice([2, 3, 4, 6, 10, 20, 35]))
    rows = min(groups * int(rng.choice([40, 80, 150, 400])), 6000)
    tails = rng.choice(_TAILS)
    X, labels = _blobs(rng, rows, int(rng.choice([2, 2, 2, 3, 4])), groups, tails)
    if rng.random() < 0.3:  # A distant group must not hide the borders among the others.
        X[labels == 0] += np.ptp(X, axis=0) * rng.uniform(1.2, 3)
    return X, labels


def few(rng):
    """Blobs with so few rows that chance leaves lanes through them."""
    groups = int(rng.integers(2, 8))
    return _blobs(rng, groups * int(rng.choice([20, 35])), int(rng.choice([2, 2, 3])), groups, rng.choice(_TAILS))


def tight(rng):
    """Groups of a dozen rows or fewer that lie far apart, by themselves or beside large ones."""
    groups, columns = int(rng.choice([3, 6, 20])), int(rng.choice([2, 3, 5, 10]))
    sizes = rng.integers(6, 14, groups) * np.where(rng.random(groups) < rng.choice([0, 0.5]), 15, 1)
    centres = rng.normal(size=(groups, columns))
    centres *= rng.uniform(8, 14) / KDTree(centres).query(centres, 2)[0][:, 1].min()
    labels = np.repeat(np.arange(groups), sizes)
    return centres[labels] + rng.normal(size=(len(labels), columns)), labels


def rare(rng):
    """One or two groups of a hundredth of the rows or less, well away from a large one."""
    columns, sizes = int(rng.choice([1, 2, 3])), [4000, *rng.choice([16, 25, 40], rng.integers(1, 3))]
    centres = np.outer([0, 1, -rng.choice([1, 4])], _rotation(rng, columns)[0]) * rng.uniform(10, 16)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return centres[labels] + rng.normal(size=(len(labels), columns)), labels


def column(rng):
    """Blobs in one column, where every chance gap parts the rows."""
    groups = int(rng.integers(1, 6))
    return _blobs(rng, groups * int(rng.choice([40, 150, 1000])), 1, groups, rng.choice(_TAILS))


def table(rng):
    """A few overlapping classes in many correlated, standardised columns."""
    groups, hidden = int(rng.choice([2, 3, 3, 5, 8])), int(rng.choice([3, 4, 6, 9]))
    rows = groups * int(rng.choice([50, 100, 250]))
    X, labels = _blobs(rng, rows, hidden, groups, rng.choice(["normal", "heavy", "skewed"]))
    X = X @ _rotation(rng, hidden * int(rng.choice([1, 2, 4])))[:hidden]
    X += rng.normal(size=X.shape) * rng.choice([0.05, 0.3, 0.6])
    return X / X.std(0), labels


def _path(rng, columns):
    heading = np.cumsum(np.convolve(rng.normal(size=260), np.hanning(61), "valid")) * 0.006 + rng.uniform(0, 7)
    path = np.cumsum(np.c_[np.cos(heading), np.sin(heading)], 0) / 200 * rng.uniform(0.4, 1.5)
    return np.c_[path, np.zeros((200, columns - 2))] @ _rotation(rng, columns) + rng.random(columns)


def curves(rng):
    """Rings, spiral arms or free curves, from hair-thin to thick, evenly filled or lumpy."""
    groups, kind = int(rng.integers(2, 6)), rng.choice(["rings", "spirals", "free", "free"])
    along = np.linspace(0, 1, 200)
    if kind == "free":
        columns, paths = int(rng.choice([2, 2, 3])), []
        while len(paths) < groups:
            path = _path(rng, columns) * (1 + 0.1 * len(paths))
            if all(cdist(path, other).min() > 0.1 for other in paths):
                paths.append(path)
    else:
        turns = 1 if kind == "rings" else rng.uniform(0.6, 1.5)
        angles = [2 * np.pi * (along * turns + group / groups) for group in range(groups)]
        radii = [group + 1 + 0 * along if kind == "rings" else 0.4 + along * turns for group in range(groups)]
        paths = [np.c_[r * np.cos(a), r * np.sin(a)] for r, a in zip(radii, angles, strict=True)]
    gap = min(cdist(a, b).min() for i, a in enumerate(paths) for b in paths[:i])
    longest = max(np.linalg.norm(np.diff(path, axis=0), axis=1).sum() for path in paths)
    width, lumps = gap * rng.choice([0.003, 0.03, 0.08, 0.14, 0.14]), rng.choice([0, 0, 0.5])
    parts, plenty = [], rng.choice([2, 4, 12 / groups])
    for path in paths:
        rows = int(min(longest / gap * rng.uniform(14, 40), 2500) * rng.choice([1, 1, 1, plenty])) + 60
        density = np.exp(lumps * np.sin(along * rng.uniform(10, 40)))
        at = np.interp(rng.uniform(density[0], density.sum(), rows), np.cumsum(density), along)
        parts.append(np.array([np.interp(at, along, column) for column in path.T]).T)
    X = np.concatenate(parts)
    return X + rng.normal(size=X.shape) * width, np.repeat(np.arange(groups), [len(part) for part in parts])


def streaks(rng):
    """Many bent streaks that fade towards their ends and whose fringes overlap, with plenty of rows."""
    groups, paths = int(rng.choice([3, 6, 12])), []
    width = rng.uniform(0.02, 0.05)
    while len(paths) < groups:
        path = _path(rng, 2) * 0.7 + rng.random(2) * 0.04 * len(paths)
        if not paths or 1.5 * width < cdist(path[40:160], np.concatenate(paths)).min() < 3 * width:
            paths.append(path[40:160])
    labels = rng.integers(groups, size=groups * int(rng.choice([400, 1200])))
    X = np.array(paths)[labels, (rng.beta(2, 2, len(labels)) * 120).astype(int)]
    return X + rng.standard_t(4, X.shape) * width * rng.uniform(0.6, 1, groups)[labels, None], labels


def regions(rng):
    """Evenly filled, irregular regions with empty lanes between them."""
    groups, rows = int(rng.integers(2, 9)), int(rng.choice([500, 1500, 5000]))
    seeds, X = rng.random((groups, 2)), rng.random((rows, 2))
    bent = X + rng.choice([0, 0.08, 0.13]) * np.sin(X[:, ::-1] * rng.uniform(4, 9, 2) + rng.uniform(0, 7, 2))
    labels = cdist(bent, seeds).argmin(1)
    clearance = np.empty(rows)
    for group in np.unique(labels):
        clearance[labels == group] = KDTree(X[labels != group]).query(X[labels == group])[0]
    keep = clearance > rng.uniform(1.6, 3.5) / np.sqrt(rows)
    keep &= rng.random(rows) < rng.uniform(rng.choice([0.2, 1]), 1, groups)[labels]
    return X[keep], labels[keep]


def noisy(rng):
    """Blobs, curves or regions, with up to a fifth as many rows again scattered over them and labelled -1."""
    X, labels = (blobs, curves, regions)[rng.integers(3)](rng)
    margin = np.ptp(X, axis=0) * rng.choice([0, 0.4])
    scatter = rng.uniform(X.min(0) - margin, X.max(0) + margin, (int(len(X) * rng.uniform(0.03, 0.2)), X.shape[1]))
    return np.r_[X, scatter], np.r_[labels, np.full(len(scatter), -1)]


def bridged(rng):
    """Blobs that are joined by thin, sparse lines of rows labelled -1."""
    groups = int(rng.integers(2, 7))
    X, labels = _blobs(rng, groups * int(rng.choice([100, 400])), 2, groups, rng.choice(["normal", "flat"]))
    centres = np.array([X[labels == group].mean(0) for group in range(groups)])
    X += centres[labels] * (wider := rng.uniform(0.5, 2))
    rows = int(len(X) * rng.uniform(0.05, 0.3))
    start, along = rng.integers(len(centres) - 1, size=rows), rng.random((rows, 1))
    lines = (centres[start] * along + centres[start + 1] * (1 - along)) * (1 + wider)
    return np.r_[X, lines + rng.normal(size=lines.shape) * rng.choice([0.1, 0.4])], np.r_[labels, np.full(rows, -1)]


def drawn(rng):
    """Small sets whose points are more evenly spaced than chance, as in a drawing or a designed experiment."""
    X, labels = _blobs(rng, 3000, 2, int(rng.integers(2, 8)), "flat")
    spacing = np.median(KDTree(X).query(X, 2)[0][:, 1]) * rng.uniform(3, 6)
    keep = np.ones(len(X), bool)
    for row, close in enumerate(KDTree(X).query_ball_point(X, spacing)):
        keep[row] = not keep[[other for other in close if other < row]].any()
    return X[keep], labels[keep]


def trails(rng):
    """Random walks, which are clumpy at every scale and still one group each."""
    groups, steps, columns, walks = int(rng.integers(2, 6)), int(rng.choice([200, 600])), int(rng.choice([2, 3])), []
    while len(walks) < groups:
        walk = np.cumsum(rng.normal(size=(steps, columns)), 0) + rng.random(columns) * np.sqrt(steps * groups) * 3
        if all(cdist(walk, other).min() > 8 for other in walks):
            walks.append(walk)
    return np.concatenate(walks), np.repeat(np.arange(groups), steps)


def structureless(rng):
    rows, columns = (
        int(rng.choice([60, 60, 150, 150, 400, 400, 1000, 1000, 3000, 3000, 12000])),
        int(rng.choice([1, 1, 2, 2, 3, 5, 10, 20])),
    )
    draw = (rng.normal, rng.uniform, rng.uniform, rng.lognormal, rng.exponential, rng.laplace)[rng.integers(6)]
    X = draw(size=(rows, columns)) * np.exp(rng.normal(size=columns) * rng.choice([0, 1]))
    if draw == rng.lognormal and rng.random() < 0.5:
        X = np.exp(0.5 * rng.normal(size=(rows, 1)) + 0.5 * rng.normal(size=(rows, columns)))
    return X @ _rotation(rng, columns), np.zeros(rows, int)


def single(rng):
    """One curve or one region by itself."""
    X, labels = (curves, curves, regions)[rng.integers(3)](rng)
    X = X[labels == np.bincount(labels).argmax()]
    return X, np.zeros(len(X), int)


FAMILIES = (blobs, table, curves, regions, noisy, drawn, trails, structureless)
FAMILIES += (bridged, single, streaks, few, column, tight, rare)


def generate(per_family, seed=0):
    """Yield (name, X, labels) for `per_family` sets of each family, and three times as many without groups."""
    for number, family in enumerate(FAMILIES):
        for index in range(per_family * (3 if family is structureless else 1)):
            yield f"{family.__name__}-{index}", *family(np.random.default_rng([seed, number, index]))
