"""Ways to list each row's `k` approximate neighbours. A list may hold the row itself as well."""

import numpy as np

from coterie.geometry import ApproximateSpace


def own_cells(X, k):
    space = ApproximateSpace(X)
    rows = np.empty(len(space.points), np.intp)
    rows[space.inverse] = np.arange(len(X))
    return rows[space.neighbors(k)[1]][space.inverse]


def blas_blocks(X, k, visits=12):
    """One matrix product for each k-means cell, with all the rows that have it among their nearest cells."""
    from sklearn.cluster import KMeans

    cells = KMeans(int(len(X) ** 0.5), init="random", n_init=1, max_iter=4, random_state=0)
    routes = np.argsort(cells.fit(X[:: 1 + len(X) // 20_000]).transform(X), axis=1)[:, :visits]
    halves = np.einsum("ij,ij->i", X, X) / 2
    best, found = np.full((len(X), k + 1), np.inf, np.float32), np.full((len(X), k + 1), -1)
    for cell in np.unique(routes[:, 0]):
        members, seekers = np.flatnonzero(routes[:, 0] == cell), np.flatnonzero(routes == cell) // visits
        offers = np.hstack((best[seekers], halves[members] - X[seekers] @ X[members].T))
        kept = np.argpartition(offers, k, axis=1)[:, : k + 1]
        old = np.take_along_axis(found[seekers], kept.clip(max=k), axis=1)
        best[seekers] = np.take_along_axis(offers, kept, axis=1)
        found[seekers] = np.where(kept <= k, old, members[(kept - k - 1).clip(0)])
    return found


def faiss_cells(X, k):
    import faiss

    index = faiss.index_factory(X.shape[1], f"IVF{int(len(X) ** 0.5)},Flat")
    index.train(X)
    index.add(X)
    index.nprobe = 12
    return index.search(X, k + 1)[1]


def faiss_graph(X, k):
    import faiss

    index = faiss.IndexHNSWFlat(X.shape[1], 16)
    index.add(X)
    index.hnsw.efSearch = 32
    return index.search(X, k + 1)[1]


def usearch_graph(X, k):
    from usearch.index import Index

    index = Index(ndim=X.shape[1], metric="l2sq", dtype="f32", expansion_add=40, expansion_search=32)
    index.add(np.arange(len(X)), X)
    return index.search(X, k + 1).keys.astype(np.intp)


def descent(X, k):
    from pynndescent import NNDescent

    return NNDescent(X, n_neighbors=k + 1, random_state=0, n_jobs=-1).neighbor_graph[0]


LIBRARIES = {
    "coterie": own_cells,
    "BLAS blocks": blas_blocks,
    "faiss IVF": faiss_cells,
    "faiss HNSW": faiss_graph,
    "usearch": usearch_graph,
    "pynndescent": descent,
}
