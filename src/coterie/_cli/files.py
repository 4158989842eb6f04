"""The command's input and outputs."""

import errno
import io
import os
import sys
from collections.abc import Collection
from pathlib import Path
from types import SimpleNamespace as Arguments
from typing import Any

import numpy as np

from coterie._cli.memory import _SURELY_FITS, FIT_BYTES_PER_ROW, check_fits_in_memory, memory_limit
from coterie._cli.terminal import Display
from coterie._text import printable
from coterie.tables import TableFile, read_table
from coterie.tables._writing import output_format, result_names, write_table

_BYTES_PER_CELL = 24  # as read, and parsed


def input_name(file: str) -> str:
    return "standard input" if file == "-" else Path(file).name


def reading_options(given: Arguments) -> dict[str, Any]:
    """The parameters of read_table."""
    if given.decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be . or , and not {given.decimal!r}.")
    separator = "\t" if given.separator in ("tab", "\\t") else given.separator
    return {"sheet": given.sheet, "header": given.header, "separator": separator, "encoding": given.encoding}


def read_input(given: Arguments, display: Display) -> TableFile:
    options = reading_options(given)
    if given.file == "-" and sys.stdin.isatty():
        raise ValueError("Nothing is piped in. Give the name of a file instead of -.")
    display.begin("Reading")
    check_fits_in_memory(given.file, fitting=not hasattr(given, "model"), can_scale=hasattr(given, "scheduler"))
    try:
        source = read_table(sys.stdin.buffer if given.file == "-" else given.file, **options)
    except ValueError as error:
        raise ValueError(f"{input_name(given.file)}: {error}") from None
    if not hasattr(given, "model"):
        _check_room_to_fit(source)
    source.decimal = given.decimal or source.decimal
    for note in source.notes:
        display.say(f"Note: {note}")
    if output := getattr(given, "output", None):
        output_format(output, source)
    return source


def _check_room_to_fit(source: TableFile) -> None:
    """The rows of a gzip file or a pipe are known only once they are read."""
    n_rows, n_columns = source.table.shape
    needed = n_rows * (FIT_BYTES_PER_ROW + _BYTES_PER_CELL * n_columns)
    if needed > _SURELY_FITS and needed > memory_limit():
        raise ValueError(
            f"{n_rows:,} rows need more memory than there is. Give a sample, or a file and --scheduler local."
        )


def preparation(given: Arguments, source: TableFile) -> dict[str, Any]:
    """The parameters of the preparer."""
    return {
        "columns": _split(given.columns, source.cells.columns),
        "ignore": _split(given.ignore, source.cells.columns),
        "scale": str(given.scale),
        "missing": _split(given.missing, ()),
        "decimal": source.decimal,
    }


def check_outputs(given: Arguments, outputs: dict[str, str | None], inputs: list[str]) -> None:
    """Refuse, before the work, an output that would fail or would destroy an input or another output."""
    if given.output == "-" and given.as_json:
        raise ValueError("--json and -o - both need standard output. Give -o the name of a file.")
    if given.output:
        output_format(given.output)
    taken = {_identity(name): "the input" for name in inputs}
    for flag, name in outputs.items():
        if name is None or (name, flag) == ("-", "-o"):
            continue
        if name in ("", "-"):
            raise ValueError(f"{flag} needs the name of a file.")
        path = Path(name)
        if flag == "--report" and path.suffix.lower() in (".pdf", ".docx", ".xlsx", ".png"):
            raise ValueError(f"--report writes a web page, not {path.suffix}. End the name in .html, and print that.")
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, "This is a folder, not a file", name)
        if path.exists() and not path.is_file():
            continue
        if (identity := _identity(name)) in taken:
            raise ValueError(f"{flag} {name} would overwrite {taken[identity]}. Give another name.")
        taken[identity] = f"the file of {flag}"
        folder = path.resolve().parent
        if not folder.is_dir():
            raise FileNotFoundError(errno.ENOENT, "There is no such folder", str(path.parent))
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), name)


def note_result_name(source: TableFile, display: Display) -> None:
    if (name := result_names(source)[0]) != "cluster":
        display.say(f"Note: The table has a column 'cluster' already, so the new one is {name!r}.")


def write_output(
    output: str, source: TableFile, labels: np.ndarray, skipped: np.ndarray, scores: np.ndarray | None, display: Display
) -> None:
    note_result_name(source, display)
    display.begin("Writing")
    if output != "-":
        write_table(source, output, labels, skipped, scores)
    elif sys.stdout.isatty():
        text = io.BytesIO()
        write_table(source, text, labels, skipped, scores)
        display.close()
        for line in text.getvalue().decode().split("\n")[:-1]:
            print("\t".join(map(printable, line.split("\t"))))
    else:
        write_table(source, sys.stdout.buffer, labels, skipped, scores)
        sys.stdout.flush()


def _identity(name: str) -> object:
    """The same for two names of one file, links and redirected input included."""
    try:
        status = os.fstat(sys.stdin.fileno()) if name == "-" else os.stat(name)
    except OSError:
        return os.path.realpath(name)
    return status.st_dev, status.st_ino


def _split(values: list[str] | None, names: Collection[str]) -> list[str] | None:
    """Cut lists at their commas, unless the comma is part of a column's name."""
    if not values:
        return None
    return [
        part.strip() for value in values for part in ([value] if value.strip() in names else value.split(",")) if part
    ]
