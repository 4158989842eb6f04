"""coterie predict"""

import sys
from types import SimpleNamespace as Arguments
from typing import Any

import numpy as np

import coterie
from coterie._cli.files import check_outputs, input_name, read_input, write_output
from coterie._cli.terminal import print_json, working
from coterie._text import printable
from coterie.tables import TableCluster, TableFile
from coterie.tables._cluster import ask
from coterie.tables._preparer import Prepared, take_as_it_is

_MAX_LINES = 15


def run(given: Arguments) -> None:
    with working() as display:
        check_outputs(given, {"-o": given.output}, [given.file, str(given.model)])
        model = coterie.load(given.model)
        if not hasattr(model, "predict"):
            raise ValueError(f"{given.model} holds a {type(model).__name__}, which has no clusters.")
        source = read_input(given, display)

        display.begin("Predicting")
        estimator, rows = _prepare(model, source)
        if not rows.kept.any():
            raise ValueError(f"No row of {input_name(given.file)} has enough numbers. {' '.join(rows.warnings[:1])}")
        labels, skipped = ask(estimator, "predict", rows), np.flatnonzero(~rows.kept)
        if given.output:
            scores = ask(estimator, "outlier_scores", rows) if hasattr(estimator, "outlier_scores") else None
            write_output(given.output, source, labels, skipped, scores, display)

        display.close()
        facts = {
            "n_rows": len(labels),
            "n_clusters": int(model.n_clusters_),
            "sizes": np.bincount(labels[labels >= 0], minlength=model.n_clusters_).tolist(),
            "n_noise": int((labels[rows.kept] < 0).sum()),
            "n_skipped": len(skipped),
            "skipped_rows": (skipped[:1000] + 1).tolist(),
            "columns_used": rows.typed.columns,
            "warnings": rows.warnings,
            "notes": source.notes,
        }
        if given.as_json:
            print_json(facts)
        else:
            lines = _lines(facts, input_name(given.file), is_written=bool(given.output))
            print(*map(printable, lines), sep="\n", file=sys.stderr if given.output == "-" else sys.stdout)


def _prepare(model: Any, source: TableFile) -> tuple[Any, Prepared]:
    if not isinstance(model, TableCluster):  # saved from Python, with no preparation
        return model, take_as_it_is(source.table, model, source.decimal)
    model.preparer_.decimal = source.decimal
    return model.estimator_, model.preparer_._prepare(source.table)


def _lines(facts: dict[str, Any], name: str, is_written: bool) -> list[str]:
    sizes, n_skipped = facts["sizes"], facts["n_skipped"]
    lines = [f"{name}: {sum(sizes):,} of {facts['n_rows']:,} rows are in the model's clusters", "", "   #       rows"]
    lines += [f"{cluster:>4} {size:>10,}" for cluster, size in enumerate(sizes[:_MAX_LINES])]
    if len(sizes) > _MAX_LINES:
        lines.append(f"and {len(sizes) - _MAX_LINES:,} more clusters, with {sum(sizes[_MAX_LINES:]):,} rows")
    lines.append("")
    if facts["n_noise"]:
        lines.append(f"In no cluster (-1): {facts['n_noise']:,} rows")
    if n_skipped:
        more = f" and {n_skipped - 8:,} more" if n_skipped > 8 else ""
        rows = ", ".join(map(str, facts["skipped_rows"][:8]))
        lines.append(f"Skipped: {'row' if n_skipped == 1 else 'rows'} {rows}{more} (too few measurements)")
    lines += [f"Warning: {warning}" for warning in facts["warnings"][:5]]
    if not is_written:
        lines.append("-o FILE writes the rows with their clusters.")
    return lines if lines[-1] else lines[:-1]
