"""The arguments and options, each declared once."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class Method(StrEnum):
    auto = "auto"
    tdmst = "tdmst"
    oicc = "oicc"
    asca = "asca"
    chain = "chain"


class Scale(StrEnum):
    auto = "auto"
    standard = "standard"
    none = "none"


class Metric(StrEnum):
    euclidean = "euclidean"
    cosine = "cosine"


class Rule(StrEnum):
    vote = "vote"
    curvature = "curvature"


def _option(flags: str, value: str | None, help: str, **more: Any) -> Any:
    return typer.Option(*flags.split(), metavar=value, help=help, show_default=False, **more)


File = Annotated[
    str, typer.Argument(metavar="FILE", help="CSV or TSV (gzipped too), .xlsx, Parquet or .npy; - is standard input.")
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by cluster --save.")]

Output = Annotated[
    str | None, _option("-o --output", "FILE", "Write the rows with their clusters: .csv, .xlsx, .parquet or -.")
]
Report = Annotated[str | None, _option("--report", "FILE", "Write a report, one .html file.")]
Save = Annotated[str | None, _option("--save", "FILE", "Save the model, for coterie predict.")]
Why = Annotated[int | None, _option("--why", "ROW", "Also say why this row is in its cluster.")]
Json = Annotated[bool, _option("--json", None, "Print the facts as JSON.")]

Scheduler = Annotated[
    str | None,
    _option("--scheduler", "ADDRESS", "Work on a Dask cluster, or 'local'. FILE may be a 'pattern*'; -o is a folder."),
]

Columns = Annotated[list[str] | None, _option("--columns", "A,B", "Use exactly these columns.")]
Ignore = Annotated[list[str] | None, _option("--ignore", "A,B", "Never use these columns.")]
Scaling = Annotated[Scale, _option("--scale", "HOW", "auto (the default), standard or none.")]
Missing = Annotated[list[str] | None, _option("--missing", "A,B", "More values that mean missing.")]
Truth = Annotated[str | None, _option("--truth", "COLUMN", "Score each method against these known groups.")]

Sheet = Annotated[str | None, _option("--sheet", "NAME", "The worksheet, by name or number.")]
Header = Annotated[int | None, _option("--header", "ROW", "The row of column names; 0 for none.")]
Separator = Annotated[str | None, _option("--separator", "CHAR", "The character between cells, or 'tab'.")]
Decimal = Annotated[str | None, _option("--decimal", "CHAR", "The decimal mark: . or ,")]
Encoding = Annotated[str | None, _option("--encoding", "NAME", "Such as utf-8, cp1252 or shift_jis.")]

MethodName = Annotated[Method, _option("--method", "NAME", "auto (the default), tdmst, oicc, asca or chain.")]
K = Annotated[int | None, _option("-k", "N", "auto, chain: the number of clusters.")]
MinSize = Annotated[int | None, _option("--min-size", "N", "auto, tdmst: fewest rows in a cluster.")]
Resolution = Annotated[float | None, _option("--resolution", "X", "auto: above 1 finer, below 1 coarser.")]
Distance = Annotated[Metric | None, _option("--metric", "NAME", "auto: euclidean or cosine.")]
Rho = Annotated[float | None, _option("--rho", "X", "tdmst: how unusual an edge must be to be cut.")]
M = Annotated[float | None, _option("--m", "X", "oicc: the share of the rows in a dense core.")]
Q = Annotated[float | None, _option("--q", "X", "oicc: the share of the cores that may be centres.")]
Theta = Annotated[float | None, _option("--theta", "X", "oicc: how far apart centres must be.")]
Beta = Annotated[float | None, _option("--beta", "X", "asca: a cluster's radius, after scaling.")]
Revisit = Annotated[bool | None, _option("--revisit/--no-revisit", None, "asca: rejoin earlier clusters.")]
Neighbors = Annotated[int | None, _option("--neighbors", "N", "chain: neighbours for density.")]
ChainRule = Annotated[Rule | None, _option("--rule", "NAME", "chain: pick k by vote or curvature.")]
