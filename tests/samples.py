"""Small seeded data sets, most with ties and duplicates, for comparing the methods with their naive twins."""

import numpy as np

KINDS = ("blobs", "integers", "tenths", "duplicates", "heavy_tails", "grid", "constant_sum")


def sample(kind, seed, n=90):
    rng = np.random.default_rng(seed)
    d = (2, 1, 3, 5)[seed % 4]
    blobs = rng.uniform(-8, 8, (4, d))[rng.integers(4, size=n)] + rng.normal(size=(n, d))
    match kind:
        case "blobs":
            return blobs
        case "integers":
            return (2 * blobs).round()
        case "tenths":
            return blobs.round(1)
        case "duplicates":
            return blobs[np.minimum(rng.geometric(0.08, n), n - 1)]
        case "heavy_tails":
            return rng.standard_cauchy((n, d))
        case "grid":
            return rng.permutation(np.indices((12, 12)).reshape(2, -1).T)[:n].astype(float)
        case "constant_sum":
            return rng.multinomial(30, rng.dirichlet(np.ones(d + 1), n)).astype(float)


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))
