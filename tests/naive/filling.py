import numpy as np


def fill_gaps(X, donors, n_nearest=5):
    filled = X.copy()
    for row in filled:
        gaps = np.isnan(row)
        distances = [sum((row[~gaps] - donor[~gaps]) ** 2) for donor in donors]
        nearest = donors[np.argsort(distances, kind="stable")[:n_nearest]]
        row[gaps] = np.sort(nearest, axis=0)[len(nearest) // 2, gaps]
    return filled
