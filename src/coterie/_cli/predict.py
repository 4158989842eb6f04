"""coterie predict"""

import copy
import sys
from types import SimpleNamespace as Arguments
from typing import Any

import numpy as np

import coterie
from coterie._cli.files import check_outputs, input_name, read_input, write_output
from coterie._cli.terminal import print_json, working
from coterie._text import printable
from coterie.explain import _words as words
from coterie.tables import TableCluster, TableFile, TablePreparer
from coterie.tables._cluster import ask
from coterie.tables._preparer import Prepared, take_as_it_is

_MAX_LINES = 15


def run(given: Arguments) -> None:
    with working() as display:
        check_outputs(given, {"-o": given.output}, [given.file, str(given.model)])
        preparer, estimator = load_model(given)
        source = read_input(given, display)

        display.begin("Predicting")
        rows = prepare(preparer, estimator, source)
        labels = ask(estimator, "predict", rows)
        facts = facts_of(estimator, source, rows, labels)
        check_some_kept(facts, input_name(given.file))
        if given.output:
            scores = ask(estimator, "outlier_scores", rows) if hasattr(estimator, "outlier_scores") else None
            write_output(given.output, source, labels, np.flatnonzero(~rows.kept), scores, display)

        display.close()
        show(given, facts, input_name(given.file))


def load_model(given: Arguments) -> tuple[TablePreparer | None, Any]:
    """The preparer, unless the model was saved from Python without one, and the estimator."""
    model = coterie.load(given.model)
    if not hasattr(model, "predict"):
        raise ValueError(f"{given.model} holds a {type(model).__name__}, which has no clusters.")
    return (model.preparer_, model.estimator_) if isinstance(model, TableCluster) else (None, model)


def prepare(preparer: TablePreparer | None, estimator: Any, source: TableFile) -> Prepared:
    if preparer is None:
        return take_as_it_is(source.table, estimator, source.decimal)
    return copy.copy(preparer).set_params(decimal=source.decimal)._prepare(source.table)


def facts_of(estimator: Any, source: TableFile, rows: Prepared, labels: np.ndarray) -> dict[str, Any]:
    skipped, counts = np.flatnonzero(~rows.kept), np.bincount(labels + 1, minlength=estimator.n_clusters_ + 1)
    return {
        "n_rows": len(labels),
        "n_clusters": int(estimator.n_clusters_),
        "sizes": counts[1:].tolist(),
        "n_noise": int(counts[0]) - len(skipped),
        "n_skipped": len(skipped),
        "skipped_rows": (skipped[:1000] + 1).tolist(),
        "columns_used": rows.typed.columns,
        "warnings": rows.warnings,
        "notes": source.notes,
    }


def check_some_kept(facts: dict[str, Any], name: str) -> None:
    if facts["n_skipped"] == facts["n_rows"]:
        raise ValueError(f"No row of {name} has enough numbers. {' '.join(facts['warnings'][:1])}")


def show(given: Arguments, facts: dict[str, Any], name: str) -> None:
    if given.as_json:
        print_json(facts)
    else:
        lines = _lines(facts, name, is_written=bool(given.output))
        print(*map(printable, lines), sep="\n", file=sys.stderr if given.output == "-" else sys.stdout)


def _lines(facts: dict[str, Any], name: str, is_written: bool) -> list[str]:
    sizes, n_skipped = facts["sizes"], facts["n_skipped"]
    lines = [f"{name}: {sum(sizes):,} of {facts['n_rows']:,} rows are in the model's clusters", "", "   #       rows"]
    lines += [f"{cluster:>4} {size:>10,}" for cluster, size in enumerate(sizes[:_MAX_LINES])]
    if len(sizes) > _MAX_LINES:
        lines.append(f"and {len(sizes) - _MAX_LINES:,} more clusters, with {sum(sizes[_MAX_LINES:]):,} rows")
    lines.append("")
    if facts["n_noise"]:
        lines.append(f"In no cluster (-1): {words.count(facts['n_noise'], 'row')}")
    if n_skipped:
        lines.append(words.skipped(facts["skipped_rows"], n_skipped))
    lines += [f"Warning: {warning}" for warning in facts["warnings"][:5]]
    if not is_written:
        lines.append("-o FILE writes the rows with their clusters.")
    return lines if lines[-1] else lines[:-1]
