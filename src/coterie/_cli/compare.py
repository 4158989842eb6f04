"""coterie compare"""

import itertools
import time
from types import SimpleNamespace as Arguments
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from coterie._cli.files import input_name, preparation, read_input
from coterie._cli.methods import ESTIMATORS, default_estimator
from coterie._cli.terminal import Display, print_json, working
from coterie._estimators.base import Data
from coterie._text import category_key, for_command, printable
from coterie.explain._words import count
from coterie.tables import TablePreparer
from coterie.tables._names import find_columns, listed, quoted


def run(given: Arguments) -> None:
    with working() as display:
        source = read_input(given, display)
        settings = preparation(given, source)
        truth_name = find_columns([given.truth], source.table.columns)[0] if given.truth else None
        if truth_name:
            settings["ignore"] = [*(settings["ignore"] or []), truth_name]
        preparer = TablePreparer(**settings)
        rows = preparer._fit_prepare(source.table)
        truth = _known_groups(rows.typed[truth_name].filter(rows.kept)) if truth_name else None

        results, labels = _fit_all(rows.X, display)
        display.begin("Comparing")
        for name in labels:
            results[name]["agreement"] = {name: 1.0}
            if truth is not None:
                known = truth[truth >= 0], labels[name][truth >= 0]
                results[name] |= {"ari": adjusted_rand_score(*known), "nmi": normalized_mutual_info_score(*known)}
        for first, second in itertools.combinations(labels, 2):
            score = adjusted_rand_score(labels[first], labels[second])
            results[first]["agreement"][second] = results[second]["agreement"][first] = score

        if display.has_compiled:
            display.say("Note: These times include compiling. Run it again for the true ones.")
        display.close()
        facts = {
            "n_rows": len(rows.kept),
            "n_skipped": int((~rows.kept).sum()),
            "columns_used": preparer.columns_used_,
            "truth": truth_name,
            "methods": results,
            "warnings": list(map(for_command, rows.warnings)),
            "notes": source.notes,
        }
        if given.as_json:
            print_json(facts)
        else:
            print(*map(printable, _lines(facts, input_name(given.file))), sep="\n")


def _known_groups(cells: pl.Series) -> np.ndarray:
    """A number for each known group, and -1 where it is missing."""
    if cells.dtype.is_nested() or cells.null_count() == len(cells):
        raise ValueError(f"Column {quoted(cells.name)} names no groups, so --truth cannot use it.")
    groups = category_key(cells) if cells.dtype == pl.String else cells
    return groups.rank("dense").cast(pl.Int64).fill_null(-1).to_numpy()


def _fit_all(X: np.ndarray, display: Display) -> tuple[dict[str, dict[str, Any]], dict[str, np.ndarray]]:
    data = Data(default_estimator("tdmst")._check_rows(X))
    results: dict[str, dict[str, Any]] = {}
    labels = {}
    for name in ESTIMATORS:
        display.begin(f"Running {name}")
        estimator, start = default_estimator(name), time.perf_counter()
        labels[name] = estimator._fit_data(data).labels_
        results[name] = {
            "n_clusters": int(estimator.n_clusters_),
            "largest_share": float(np.mean(labels[name] == 0)),
            "seconds": time.perf_counter() - start,
        }
    return results, labels


def _lines(facts: dict[str, Any], name: str) -> list[str]:
    results, scores = facts["methods"], ("ari", "nmi") if facts["truth"] else ()
    rows = count(facts["n_rows"], "row")
    if facts["n_skipped"]:
        rows = f"{facts['n_rows'] - facts['n_skipped']:,} of {rows}"
    heading = "method  clusters  largest  seconds" + "".join(f"{score.upper():>6}" for score in scores)
    lines = [
        f"{name}: five methods on {rows}",
        "",
        f"{'':{len(heading)}}   agreement",
        heading + " " + "".join(f"{method:>6}" for method in results),
    ]
    for method, result in results.items():
        line = f"{method:6}{result['n_clusters']:>10,}{result['largest_share']:>9.0%}{result['seconds']:>9.2f}"
        line += "".join(f"{result[score]:>z6.2f}" for score in scores) + " "
        cells = ("-" if other == method else f"{result['agreement'][other]:z.2f}" for other in results)
        lines.append(line + "".join(f"{cell:>6}" for cell in cells))
    lines += ["", "Agreement is the adjusted Rand index (ARI): 1 if identical, 0 for chance."]
    if scores:
        lines.append(f"ARI and NMI score each method against {quoted(facts['truth'])}, which none of them saw.")
    lines.append("Shared geometry counts in the time of the first method that needs it.")
    lines.append(f"Used: {listed(facts['columns_used'], 8)}")
    return lines + [f"Warning: {warning}" for warning in facts["warnings"][:5]]
