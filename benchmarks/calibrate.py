"""Fit the constants in coterie/_auto/density/calibration.py on generated data, and print them.

    python -m benchmarks.calibrate [--sets 80] [--rounds 20]

An evolution strategy, started from the present values, raises the mean adjusted Rand index plus a quarter for the right
number of clusters. A second draw of the sets, which the search never sees, checks the result.
"""

import argparse
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.generated import generate
from coterie._auto.density import calibration, finding
from coterie._auto.forest import components
from coterie.geometry import Space

# A random walk has true valleys, so it counts for little.
IMPORTANCE = {
    "blobs": 2,
    "table": 1,
    "curves": 1,
    "regions": 1,
    "noisy": 1.3,
    "drawn": 0.7,
    "trails": 0.3,
    "structureless": 2,
    "bridged": 0.5,
    "single": 0.4,
    "streaks": 0.7,
    "few": 0.7,
    "column": 0.5,
}
NAMES = [name for name in vars(calibration) if name.isupper()]


@contextmanager
def remembering(stage, key):
    """Compute a stage once for each input: it does not depend on the constants."""
    function, results = getattr(finding, stage), {}

    def remembered(*arguments):
        if (known := key(*arguments)) not in results:
            results[known] = function(*arguments)
        return results[known]

    with patch.object(finding, stage, remembered):
        yield


def family_scores(sets):
    scores = {family: [] for family in IMPORTANCE}
    for name, space, truth in sets:
        tree = finding.find_density_tree(space)
        labels = components(tree.links[tree.evidence <= 1], len(tree.links) + 1)[tree.patches][space.inverse]
        known = truth >= 0
        right = np.count_nonzero(np.bincount(labels)) == len(np.unique(truth[known]))
        scores[name.split("-")[0]].append(adjusted_rand_score(truth[known], labels[known]) + right / 4)
    return {family: np.mean(values) for family, values in scores.items()}


def objective(sets, logs):
    vars(calibration).update(zip(NAMES, np.exp(logs).tolist(), strict=True))
    return np.average(list(family_scores(sets).values()), weights=list(IMPORTANCE.values()))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sets", type=int, default=80, help="sets of each family")
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    train, check = ([(name, Space(X, n_jobs=1), y) for name, X, y in generate(options.sets, seed)] for seed in (0, 1))
    logs, rng = np.log([getattr(calibration, name) for name in NAMES]), np.random.default_rng(0)

    def fingerprint(*arguments):
        return tuple((part.shape, float(part.sum())) for part in arguments if isinstance(part, np.ndarray))

    with (
        remembering("undo_rounding", id),
        remembering("fit_patches", fingerprint),
        remembering("find_contacts", fingerprint),
    ):
        print(f"start: {objective(train, logs):.4f} fitted, {objective(check, logs):.4f} unseen", flush=True)
        for _ in range(options.rounds):
            steps = rng.normal(scale=0.15, size=(6, len(logs)))
            steps = np.concatenate((steps, -steps))
            best = np.argsort([-objective(train, logs + step) for step in steps])[:4]
            logs += np.average(steps[best], axis=0, weights=[4, 3, 2, 1])
        print(f"end:   {objective(train, logs):.4f} fitted, {objective(check, logs):.4f} unseen")
    for name, value in zip(NAMES, np.exp(logs), strict=True):
        print(f"{name} = {value:.2f}")


if __name__ == "__main__":
    main()
