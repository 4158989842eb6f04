"""coterie cluster and coterie predict with --scheduler"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace as Arguments
from typing import Any, NamedTuple

import numpy as np

from coterie._cli import cluster, predict
from coterie._cli.files import check_outputs, note_result_name, preparation, reading_options
from coterie._cli.folder import atomic_folder, check_folder
from coterie._cli.methods import chosen_estimator
from coterie._cli.pieces import Piece, cut_into_pieces
from coterie._cli.scheduler import connected
from coterie._cli.terminal import Display, working
from coterie.dask._drawing import MAX_SKIPPED_ROWS
from coterie.dask._fitting import adopt_sizes, fit_partitions
from coterie.dask._labelling import Labeller
from coterie.dask._partitions import Partitions
from coterie.tables import TableCluster, TableFile, TablePreparer
from coterie.tables._cluster import ask
from coterie.tables._writing import output_format, write_table

_MAX_WARNINGS = 20
_COUNTS = ("n_rows", "sizes", "n_noise", "n_skipped")


class Job(NamedTuple):
    pieces: list[Piece]
    heading: TableFile  # the first piece, without its rows
    folder: Path | None

    @property
    def partitions(self) -> Partitions:
        return Partitions(self.pieces, [piece.name for piece in self.pieces])


def run_cluster(given: Arguments) -> None:
    with working() as display:
        estimator = chosen_estimator(given)
        if given.method != "auto":
            raise ValueError(f"--scheduler goes with --method auto, not with {given.method}.")
        if given.why:
            raise ValueError("--why needs all the rows in memory, so it does not go with --scheduler.")
        with _started(given, display, {"--report": given.report, "--save": given.save}, []) as job:
            model = fit_partitions(job.partitions, TableCluster(estimator, **preparation(given, job.heading)))
            adopt_sizes(model, np.array(_label(job._replace(folder=None), model.preparer_, model.estimator_)["sizes"]))
            if job.folder:
                _label(job, model.preparer_, model.estimator_)
            display.begin("Explaining")
            explanation = model.explain().for_command(given.file, given.command)
            cluster.write_report_and_model(given, display, model, explanation)
        display.close()
        cluster.show(given, explanation, job.heading.notes, None)


def run_predict(given: Arguments) -> None:
    with working() as display:
        preparer, estimator = predict.load_model(given)
        with _started(given, display, {}, [str(given.model)]) as job:
            facts = _label(job, preparer, estimator)
            predict.check_some_kept(facts, given.file)
        display.close()
        predict.show(given, facts, given.file)


@contextmanager
def _started(given: Arguments, display: Display, outputs: dict[str, str | None], inputs: list[str]) -> Iterator[Job]:
    if given.file == "-":
        raise ValueError("The workers cannot read standard input. With --scheduler, give the names of files.")
    pieces = cut_into_pieces(given.file, reading_options(given), given.decimal)
    check_outputs(Arguments(output=None), outputs, [*inputs, *{str(piece.path) for piece in pieces}])
    with ExitStack() as stack:
        folder = None
        if given.output is not None:
            check_folder(given.output, outputs.values())
            for piece in pieces:
                output_format(piece.output)
            folder = stack.enter_context(atomic_folder(given.output, [piece.output for piece in pieces]))
        stack.enter_context(connected(given.scheduler, display))
        heading = Partitions(pieces[:1], [pieces[0].name]).reduce("Reading", _heading, list)
        for note in heading.notes:
            display.say(f"Note: {pieces[0].name}: {note}")
        if folder:
            note_result_name(heading, display)
        yield Job([piece._replace(expected_decimal=heading.decimal) for piece in pieces], heading, folder)


def _heading(source: TableFile, index: int) -> TableFile:
    return replace(source, cells=source.cells.clear(), data_rows=range(0))


def _label(job: Job, preparer: TablePreparer | None, estimator: Any) -> dict[str, Any]:
    work = partial(_label_piece, job, preparer, Labeller(estimator))
    return job.partitions.reduce("Writing" if job.folder else "Counting", work, _add_up)


def _label_piece(
    job: Job, preparer: TablePreparer | None, labeller: Labeller, source: TableFile, index: int
) -> dict[str, Any]:
    """Write the piece, if there is a folder, and return the facts that predict prints."""
    piece, estimator = job.pieces[index], labeller.estimator
    rows = predict.prepare(preparer, estimator, source)
    labels = ask(labeller, "predict", rows)
    if job.folder:
        scores = ask(estimator, "outlier_scores", rows) if hasattr(estimator, "outlier_scores") else None
        write_table(source, job.folder / piece.output, labels, np.flatnonzero(~rows.kept), scores)
    facts = predict.facts_of(estimator, source, rows, labels)
    return facts | {"warnings": [f"{piece.name}: {warning}" for warning in rows.warnings]}


def _add_up(parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    firsts = np.cumsum([0] + [part["n_rows"] for part in parts]).tolist()
    skipped = [first + row for first, part in zip(firsts, parts, strict=False) for row in part["skipped_rows"]]
    return (
        parts[0]
        | {name: np.sum([part[name] for part in parts], axis=0).tolist() for name in _COUNTS}
        | {"skipped_rows": skipped[:MAX_SKIPPED_ROWS]}
        | {"warnings": [warning for part in parts for warning in part["warnings"]][:_MAX_WARNINGS]}
    )
