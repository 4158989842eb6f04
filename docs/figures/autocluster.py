"""Draw the pictures of docs/autocluster.md and the README, from the root: python -m docs.figures.autocluster"""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from sklearn.cluster import HDBSCAN
from sklearn.datasets import make_blobs, make_moons

from benchmarks.quality import kmeans_sweep
from coterie import AutoCluster
from coterie._auto.density.finding import find_density_tree
from coterie._auto.density.gaps import find_gaps
from coterie.geometry import Space

rng = np.random.default_rng(0)
COLORS = np.array(colormaps["tab10"].colors)[[0, 1, 2, 3, 4, 5, 6, 8, 9]]


def draw(ax, X, labels, title=None):
    colors = np.where(labels[:, None] < 0, 0.75, COLORS[labels % len(COLORS)])
    ax.scatter(*X.T, c=colors, s=4, linewidths=0)
    ax.set(xticks=[], yticks=[])
    ax.set_aspect("equal", "datalim")
    ax.set_title(title, fontsize=11)


def ring(n, radius, width):
    angles = rng.uniform(0, 2 * np.pi, n)
    return radius * np.column_stack((np.cos(angles), np.sin(angles))) + rng.normal(0, width, (n, 2))


def blobs(sizes, centres, spread=1.0):
    return make_blobs(sizes, centers=centres, cluster_std=spread, random_state=0)[0]


def stages():
    X = np.vstack([ring(1200, 9, 0.4), blobs([400] * 3, [(-2.3, -1.4), (2.3, -1.4), (0, 2.6)])])
    space, axes = Space(X), Figure(figsize=(11, 3.9), layout="constrained").subplots(1, 3)
    gaps, tree, model = find_gaps(space), find_density_tree(space), AutoCluster().fit(X)
    draw(axes[0], space.points, gaps.pieces[gaps.fragments], "Gaps cut the data into pieces")
    draw(axes[1], X, np.full(len(X), -1), "Gaussian patches cover each piece")
    for mean, whitener in zip(tree.mixture.means, tree.mixture.whiteners, strict=True):
        _, scales, turns = np.linalg.svd(whitener)
        angle = np.degrees(np.arctan2(turns[0, 1], turns[0, 0]))
        axes[1].add_patch(Ellipse(mean, *(3.4 / scales), angle=angle, fill=False))
    draw(axes[2], X, model.labels_, "Patches join, except across a valley (dotted)")
    for link, evidence in zip(tree.links, tree.evidence, strict=True):
        if len(set(tree.mixture.pieces[link])) == 1:
            axes[2].plot(*tree.mixture.means[link].T, "k:o" if evidence > 1 else "k-o", markersize=3, linewidth=1.2)
    axes[0].figure.savefig("docs/images/stages.png", dpi=100)


def gallery():
    moons = make_moons(1200, noise=0.08, random_state=0)[0]
    arms = rng.normal(size=(1200, 2)) * [3, 0.4]
    sets = {
        "Curves and noise": np.vstack([moons, rng.uniform((-1.5, -1.4), (2.5, 1.9), (100, 2))]),
        "Overlapping": blobs([300] * 6, [(4.2 * (i % 3), 4.2 * (i // 3) + i % 3) for i in range(6)]),
        "Uneven": np.vstack([ring(700, 8, 0.35), blobs([800, 40, 300], [(-2, 0), (4.5, 1), (15, 3)], [1.2, 0.4, 2])]),
        "Rounded": blobs([600] * 3, [(0, 0), (12, 0), (6, 10)], 2.0).round(),
        "No groups": rng.lognormal(0, 0.4, (1500, 2)),
        "Crossing": np.vstack([arms[:600], arms[600:, ::-1]]),
    }
    methods = {
        "AutoCluster()": AutoCluster().fit_predict,
        "HDBSCAN(15)": HDBSCAN(15, copy=True).fit_predict,
        "k-means, best silhouette": kmeans_sweep,
    }
    axes = Figure(figsize=(12, 6.4), layout="constrained").subplots(len(methods), len(sets))
    for row, (name, method) in zip(axes, methods.items(), strict=True):
        for ax, (title, X) in zip(row, sets.items(), strict=True):
            labels = method(X)
            draw(ax, X, labels, title if ax in axes[0] else None)
            ax.text(0.03, 0.91, f"k = {labels.max() + 1}", transform=ax.transAxes)
        row[0].set_ylabel(name, fontsize=11)
    axes[0, 0].figure.savefig("docs/images/gallery.png", dpi=100)


stages()
gallery()
