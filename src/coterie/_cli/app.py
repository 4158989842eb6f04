"""The three commands. Their work is imported on use, so that --help is quick."""

import shlex
import sys
from collections.abc import Callable
from importlib import import_module
from types import SimpleNamespace as Arguments
from typing import Annotated

import typer

import coterie
from coterie._cli import BAD_INPUT
from coterie._cli import options as o
lazy from coterie._cli.cluster import run as run_cluster
lazy from coterie._cli.compare import run as run_compare
lazy from coterie._cli.predict import run as run_predict

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"coterie {coterie.__version__}")
        raise typer.Exit


def _on_dask(name: str) -> Callable[[Arguments], None]:
    try:
        import_module("coterie.dask")
    except ImportError as error:
        print(f"coterie: --scheduler: {error}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None
    return getattr(import_module("coterie._cli.scale_out"), name)


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find the groups in a table, without being told how many there are. Start with: coterie cluster FILE"""


def _refuse_more_files(context: typer.Context) -> None:
    if context.args:
        advice = "Give one FILE. Quote a name that has spaces; for many files, quote a 'pattern*' and add --scheduler."
        print(f"coterie: {context.args[0]!r} is one argument too many. {advice}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT)


@app.command(context_settings={"allow_extra_args": True})
def cluster(
    context: typer.Context,
    file: o.File,
    output: o.Output = None,
    report: o.Report = None,
    save: o.Save = None,
    why: o.Why = None,
    as_json: o.Json = False,
    scheduler: o.Scheduler = None,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    scale: o.Scaling = o.Scale.auto,
    missing: o.Missing = None,
    method: o.MethodName = o.Method.auto,
    k: o.K = None,
    min_size: o.MinSize = None,
    resolution: o.Resolution = None,
    metric: o.Distance = None,
    rho: o.Rho = None,
    m: o.M = None,
    q: o.Q = None,
    theta: o.Theta = None,
    beta: o.Beta = None,
    revisit: o.Revisit = None,
    neighbors: o.Neighbors = None,
    rule: o.ChainRule = None,
    sheet: o.Sheet = None,
    header: o.Header = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
) -> None:
    """Find the clusters in FILE, and say what sets them apart."""
    _refuse_more_files(context)
    given = Arguments(**locals(), command=shlex.join(["coterie", *context.obj]))
    (run_cluster if scheduler is None else _on_dask("run_cluster"))(given)


@app.command()
def predict(
    model: o.ModelFile,
    file: o.File,
    output: o.Output = None,
    as_json: o.Json = False,
    scheduler: o.Scheduler = None,
    sheet: o.Sheet = None,
    header: o.Header = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
) -> None:
    """Put the rows of FILE into the clusters of a saved MODEL."""
    given = Arguments(**locals())
    (run_predict if scheduler is None else _on_dask("run_predict"))(given)


@app.command()
def compare(
    file: o.File,
    as_json: o.Json = False,
    truth: o.Truth = None,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    scale: o.Scaling = o.Scale.auto,
    missing: o.Missing = None,
    sheet: o.Sheet = None,
    header: o.Header = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
) -> None:
    """Run all five methods on FILE, and show how far they agree."""
    given = Arguments(**locals())
    run_compare(given)
