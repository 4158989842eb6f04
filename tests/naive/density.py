import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def join_small(edges, sizes, least):
    groups, standing = np.arange(len(sizes)), []
    for a, b in edges:
        first, second = groups == groups[a], groups == groups[b]
        standing.append(groups[a] != groups[b] and min(sizes[first].sum(), sizes[second].sum()) >= least)
        if not standing[-1]:
            groups[first | second] = min(groups[a], groups[b])
    return np.unique(groups, return_inverse=True)[1], np.array(standing)


def sides(edges, edge):
    """The nodes on each side of an edge when all earlier edges are joined."""
    n = len(edges) + 1
    labels = connected_components(coo_array((np.ones(edge), edges[:edge].T), (n, n)), directed=False)[1]
    return [np.flatnonzero(labels == labels[end]) for end in edges[edge]]


def facing_points(edges, reaches, spacings, neighbors, sizes):
    facing = np.zeros(len(edges))
    for edge in range(len(edges)):
        first, second = sides(edges, edge)
        for near, far in (first, second), (second, first):
            for node in near:
                facing[edge] += sizes[node] * np.isin(neighbors[node][spacings[node] < reaches[edge]], far).any()
    return facing / 2


def choose_cuts(edges, evidence, dwarfed, unmistakable):
    """Which edges are cut."""
    both = [[set(side) for side in sides(edges, edge)] for edge in range(len(edges))]
    cut = np.zeros(len(edges), bool)
    for edge in reversed(range(len(edges))):
        around = [evidence[e] for e in range(edge + 1, len(edges)) if cut[e] and edges[edge, 0] in set.union(*both[e])]
        cut[edge] = evidence[edge] > min(max(dwarfed * (around or [0])[0], 1), unmistakable)
    for edge in range(len(edges)):
        cut[edge] |= all(any(cut[e] and edges[e, 0] in side for e in range(edge)) for side in both[edge])
    return cut


def log_density(X, mass, mean, covariance, tail):
    """A Gaussian whose log density turns linear in the distance past a knee; and each row's pull on the fit."""
    distances = np.sqrt(np.einsum("ni,ij,nj->n", X - mean, np.linalg.inv(covariance), X - mean))
    knee = np.sqrt(len(mean)) + tail
    cost = np.where(distances < knee, distances**2 / 2, knee * distances - knee**2 / 2)
    return np.log(mass) - np.linalg.slogdet(covariance)[1] / 2 - cost, np.minimum(1, knee / distances)


def moments(X, weights, pulls):
    mean = np.average(X, axis=0, weights=weights * pulls)
    return weights.sum(), mean, (weights * pulls * (X - mean).T) @ (X - mean) / weights.sum()


def shrink(masses, covariances, prior_rows, thinnest):
    d, traces = covariances.shape[1], np.trace(covariances, axis1=1, axis2=2)[:, None, None]
    covariances = covariances + thinnest * traces / d * np.eye(d)
    shape = (masses[:, None, None] * covariances / traces).sum(axis=0)
    targets = np.array([np.trace(np.linalg.solve(shape, covariance)) / d * shape for covariance in covariances])
    own = (masses / (masses + prior_rows))[:, None, None]
    return own * covariances + (1 - own) * targets


def deepest_dip(counts, between, reaches, misfit):
    deepest, places = 0, np.arange(len(counts))
    for reach in reaches:
        smooth = np.maximum(1 - ((places - places[:, None]) / reach) ** 2, 0) @ counts
        for place in between:
            peak = min(smooth[: place + 1].max(), smooth[place:].max())
            deepest = max(deepest, (np.sqrt(peak) - np.sqrt(smooth[place])) / np.sqrt(1 + peak * misfit**2))
    return deepest * np.sqrt(2 / 0.8)
