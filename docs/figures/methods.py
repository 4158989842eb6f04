"""Draw the pictures of docs/methods/. Run from the repository root: python docs/figures/methods.py"""

from matplotlib.figure import Figure
from sklearn.datasets import make_blobs

from coterie import ASCA, TDMST, ChainClustering, OICCKMeans, datasets, plot


def panels(n_rows, n_columns, height=4.2):
    return Figure(figsize=(10, height * n_rows), layout="constrained").subplots(n_rows, n_columns).ravel()


def save(axes, name):
    axes[0].figure.savefig(f"docs/images/{name}.png", dpi=100)


tdmst = TDMST().fit(datasets.make_spirals(random_state=0)[0])
axes = panels(1, 2)
plot.tdmst_tree(tdmst, axes[0])
plot.tdmst_thresholds(tdmst, axes[1])
save(axes, "tdmst")

X, _ = make_blobs(1000, centers=[(0, 0), (12, 1), (1, 11), (11, 12)], cluster_std=1.5, random_state=0)
axes = panels(1, 2)
for ax, theta in zip(axes, (0.5, 0.8), strict=True):
    plot.oicc_seeds(OICCKMeans(theta=theta).fit(X), X, ax).set_xlabel(f"theta = {theta}")
save(axes, "oicc")

X, _ = make_blobs(600, centers=[(0, 0), (16, 1), (1, 16), (17, 18)], random_state=0)
axes = panels(1, 2)
for ax, revisit in zip(axes, (True, False), strict=True):
    plot.asca_anchors(ASCA(9, revisit).fit(X), X, ax).set_xlabel(f"revisit={revisit}")
save(axes, "asca")

chains = ChainClustering().fit(datasets.make_three_shapes(random_state=0)[0])
axes = panels(2, 2, height=3.6)
for ax, draw in zip(axes, (plot.chains, plot.decision_graph, plot.chain_coordinates, plot.chain_curves), strict=True):
    draw(chains, ax)
save(axes, "chains")
