"""Fit the constants in coterie/_auto/density/calibration.py on generated data, and print them.

    python -m benchmarks.calibrate [--sets 80] [--rounds 20] [--gaps]

An evolution strategy, started from the present values, raises the mean adjusted Rand index plus a quarter for the right
number of clusters. A second draw of the sets, which the search never sees, checks the result. The constants of the
gap stage take several times as long, and are fitted only with --gaps.
"""

import argparse
import sys

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.generated import generate
from coterie._auto.density import calibration, finding, pieces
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
    "tight": 0.5,
    "rare": 0.4,
}
NAMES = [name for name in vars(calibration) if name.isupper()]
VALLEY_NAMES = NAMES[NAMES.index("VALLEY_BAR") :]


def remember(module, name, key):
    """Compute a stage once for each input, where it does not depend on the constants that are fitted."""
    function, results = getattr(module, name), {}

    def remembered(*arguments):
        if (known := key(*arguments)) not in results:
            results[known] = function(*arguments)
        return results[known]

    setattr(module, name, remembered)


def fingerprint(*arguments):
    return tuple((part.shape, float(part.sum())) for part in arguments if isinstance(part, np.ndarray))


def score(truth, labels):
    known = truth >= 0
    right = np.count_nonzero(np.bincount(labels)) == len(np.unique(truth[known]))
    return adjusted_rand_score(truth[known], labels[known]) + right / 4


def objective(sets, constants):
    vars(calibration).update(constants)
    scores = {family: [] for family in IMPORTANCE}
    for name, space, truth in sets:
        tree = finding.find_density_tree(space)
        labels = components(tree.links[tree.evidence <= 1], len(tree.links) + 1)[tree.patches][space.inverse]
        scores[name.split("-")[0]].append(score(truth, labels))
    return np.average([np.mean(values) for values in scores.values()], weights=list(IMPORTANCE.values()))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sets", type=int, default=80, help="sets of each family")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--gaps", action="store_true", help="fit the constants of the gap stage too")
    options = parser.parse_args()
    train, check = ([(name, Space(X, n_jobs=1), y) for name, X, y in generate(options.sets, seed)] for seed in (0, 1))
    names, rng = NAMES if options.gaps else VALLEY_NAMES, np.random.default_rng(0)
    logs = np.log([getattr(calibration, name) for name in names])

    def constants(logs):
        return dict(zip(names, np.exp(logs).round(2).tolist(), strict=True))

    def report(when):
        fitted, unseen = (objective(sets, constants(logs)) for sets in (train, check))
        print(f"{when}: {fitted:.4f} fitted, {unseen:.4f} unseen", flush=True)

    remember(sys.modules[__name__], "score", lambda truth, labels: (id(truth), hash(labels.tobytes())))
    remember(finding, "undo_rounding", lambda space, _: id(space))
    remember(pieces, "fit_patches", fingerprint)
    remember(pieces, "find_contacts", fingerprint)
    if not options.gaps:
        remember(finding, "find_gaps", id)
        remember(finding, "best_patches", fingerprint)
    report("Start")
    for _ in range(options.rounds):
        steps = rng.normal(scale=0.15, size=(6, len(logs)))
        steps = np.concatenate((steps, -steps))
        best = np.argsort([-objective(train, constants(logs + step)) for step in steps])[:4]
        logs += np.average(steps[best], axis=0, weights=[4, 3, 2, 1])
    report("End")
    for name, value in constants(logs).items():
        print(f"{name} = {value}")


if __name__ == "__main__":
    main()
