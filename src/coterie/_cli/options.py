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


def _option(panel: str, flags: str, value: str | None, help: str, **more: Any) -> Any:
    return typer.Option(*flags.split(), metavar=value, help=help, rich_help_panel=panel, show_default=False, **more)


File = Annotated[
    str, typer.Argument(metavar="FILE", help="CSV or TSV (gzipped too), .xlsx, Parquet or .npy; - is standard input.")
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by cluster --save.")]

_OUT = "Output"
Output = Annotated[
    str | None, _option(_OUT, "-o --output", "FILE", "Write the rows with their clusters: .csv, .xlsx, .parquet or -.")
]
Report = Annotated[str | None, _option(_OUT, "--report", "FILE", "Write a report, one .html file.")]
Save = Annotated[str | None, _option(_OUT, "--save", "FILE", "Save the model, for coterie predict.")]
Why = Annotated[int | None, _option(_OUT, "--why", "ROW", "Also say why this row is in its cluster.", min=1)]
Json = Annotated[bool, _option(_OUT, "--json", None, "Print the facts as JSON.")]

_COLUMNS = "Columns"
Columns = Annotated[list[str] | None, _option(_COLUMNS, "--columns", "A,B", "Use exactly these columns.")]
Ignore = Annotated[list[str] | None, _option(_COLUMNS, "--ignore", "A,B", "Never use these columns.")]
Scaling = Annotated[Scale, _option(_COLUMNS, "--scale", None, "Standardise all numbers, or none.")]
Missing = Annotated[list[str] | None, _option(_COLUMNS, "--missing", "A,B", "More values that mean missing.")]
Truth = Annotated[str | None, _option(_COLUMNS, "--truth", "COLUMN", "Score each method against these known groups.")]

_FILE = "Reading the file (each is found from the file by default)"
Sheet = Annotated[str | None, _option(_FILE, "--sheet", "NAME", "The worksheet, by name or number.")]
Header = Annotated[int | None, _option(_FILE, "--header", "ROW", "The row of column names; 0 for none.", min=0)]
Separator = Annotated[str | None, _option(_FILE, "--separator", "CHAR", "The character between cells, or 'tab'.")]
Decimal = Annotated[str | None, _option(_FILE, "--decimal", "CHAR", "The decimal mark: . or ,")]
Encoding = Annotated[str | None, _option(_FILE, "--encoding", "NAME", "Such as utf-8, cp1252 or shift_jis.")]

_METHOD = "Method"
MethodName = Annotated[Method, _option(_METHOD, "--method", None, "The default is auto.")]
K = Annotated[int | None, _option(_METHOD, "-k", "N", "auto, chain: the number of clusters.", min=1)]
MinSize = Annotated[int | None, _option(_METHOD, "--min-size", "N", "auto, tdmst: fewest rows in a cluster.", min=1)]
Resolution = Annotated[float | None, _option(_METHOD, "--resolution", "X", "auto: above 1 finer, below 1 coarser.")]
Distance = Annotated[Metric | None, _option(_METHOD, "--metric", None, "auto: how rows are compared.")]
Rho = Annotated[float | None, _option(_METHOD, "--rho", "X", "tdmst: how unusual an edge must be to be cut.")]
M = Annotated[float | None, _option(_METHOD, "--m", "X", "oicc: the share of the rows in a dense core.")]
Q = Annotated[float | None, _option(_METHOD, "--q", "X", "oicc: the share of the cores that may be centres.")]
Theta = Annotated[float | None, _option(_METHOD, "--theta", "X", "oicc: how far apart centres must be.")]
Beta = Annotated[float | None, _option(_METHOD, "--beta", "X", "asca: a cluster's radius, after scaling.")]
Revisit = Annotated[bool | None, _option(_METHOD, "--revisit/--no-revisit", None, "asca: rejoin earlier clusters.")]
Neighbors = Annotated[int | None, _option(_METHOD, "--neighbors", "N", "chain: neighbours for density.", min=1)]
ChainRule = Annotated[Rule | None, _option(_METHOD, "--rule", None, "chain: how the number of clusters is picked.")]
