"""The files that a pattern or a folder names, cut into pieces that a worker can hold."""

import errno
import glob
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from coterie._runtime import map_chunks
from coterie.tables import TableFile, read_table
from coterie.tables._frames import as_frame
from coterie.tables._reading import _NPY, _PARQUET

PIECE_BYTES = 2**25  # in memory
MAX_PIECE_ROWS = 1_000_000
MAX_WHOLE_FILE_BYTES = 2**29
_FIRST_ROWS = 100


class Piece(NamedTuple):
    """Some rows of a Parquet or .npy file, or all of another file. Calling it reads them."""

    path: Path
    name: str  # for messages
    output: Path  # within the output folder
    rows: range | None
    options: dict[str, Any]  # of read_table
    decimal: str | None = None  # the mark that was asked for
    expected_decimal: str | None = None  # the first file's

    def __call__(self) -> TableFile:
        if self.rows is not None:
            cells = read_rows(self.path, self.rows)
            return TableFile(as_frame(cells), cells.columns, range(len(cells)), decimal=self.decimal)
        source = read_table(self.path, **self.options)
        if not self.decimal and {source.decimal, self.expected_decimal} == {".", ","}:
            raise ValueError(f"Its decimal mark is {source.decimal!r}, unlike the first file's.")
        source.decimal = self.decimal or self.expected_decimal or source.decimal
        return source


def find_files(pattern: str) -> list[Path]:
    """In natural order, part.2 before part.10, and without hidden files and markers such as _SUCCESS."""
    if os.path.isfile(pattern):
        return [Path(pattern)]
    root = Path(pattern)
    if root.is_dir():
        found = [root / name for name in glob.glob("**", root_dir=root, recursive=True)]
    else:
        found = [Path(name) for name in glob.glob(os.path.expanduser(pattern), recursive=True)]
        root = Path(os.path.expanduser(re.split(r"[^/\\]*[*?[]", pattern)[0]))
    # As in Hive and Spark, a leading underscore marks what is not data, unless it names a column.
    marked = re.compile(r"_[^=]*")
    files = [path for path in found if path.is_file() and not any(map(marked.fullmatch, path.relative_to(root).parts))]
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def cut_into_pieces(pattern: str, options: dict[str, Any], decimal: str | None) -> list[Piece]:
    if "://" in pattern:
        raise ValueError(f"{pattern}: the command reads files that every worker has mounted. For a URL, use Python.")
    files = find_files(pattern)
    if not files:
        raise FileNotFoundError(errno.ENOENT, "No file matches this", pattern)
    counts = map_chunks(lambda at, _: _named(files[at], count_rows), len(files), None, 1, "Listing the files")
    first = next((_named(path, first_rows) for path, count in zip(files, counts, strict=True) if count), None)
    most = 1 if first is None else min(int(PIECE_BYTES * len(first) / (first.estimated_size() + 1)) + 1, MAX_PIECE_ROWS)

    paths = [Path(os.path.abspath(path)) for path in files]
    root, pieces = os.path.commonpath([path.parent for path in paths]), []
    for file, path, count in zip(files, paths, counts, strict=True):
        output = path.relative_to(root)
        if count is None:
            if path.stat().st_size > MAX_WHOLE_FILE_BYTES:
                raise ValueError(
                    f"{file}: a worker reads such a file whole, and the limit is {MAX_WHOLE_FILE_BYTES >> 20} MiB. "
                    "Split it, or save it as Parquet."
                )
            pieces.append(Piece(path, str(file), output, None, options, decimal))
            continue
        n_pieces = -(-count // most)
        for index in range(n_pieces):
            rows = range(count * index // n_pieces, count * (index + 1) // n_pieces)
            name = f"{file}, counting from row {rows.start + 1:,}" if index else str(file)
            part = output.with_name(f"{output.name.removesuffix('.parquet')}.{index:05}.parquet")
            pieces.append(Piece(path, name, part, rows, options, decimal))
    if not pieces:
        raise ValueError(f"{pattern} has no rows.")
    if len({piece.output for piece in pieces}) < len(pieces):
        raise ValueError(f"Some files of {pattern} differ only in the ending .parquet. Rename them.")
    return pieces


def count_rows(path: Path) -> int | None:
    """From the header of a Parquet or .npy file. None for another format, which cannot be read in part."""
    start = _start_of(path)
    if start.startswith(_PARQUET):
        return int(_scan(path).select(pl.len()).collect().item())
    return len(_array(path)) if start.startswith(_NPY) else None


def first_rows(path: Path) -> pl.DataFrame:
    return read_rows(path, range(_FIRST_ROWS))


def read_rows(path: Path, rows: range) -> pl.DataFrame:
    if _start_of(path).startswith(_NPY):
        array = _array(path)[rows.start : rows.stop]
        return as_frame(array if array.dtype.names else array.reshape(len(array), -1))
    try:
        return _scan(path).slice(rows.start, len(rows)).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise _damaged(error) from None


def _named(path: Path, function: Any) -> Any:
    try:
        return function(path)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{path}: {_damaged(error)}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _damaged(error: BaseException) -> ValueError:
    return ValueError(f"The Parquet file is damaged or cut short ({str(error).splitlines()[0]}).")


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _array(path: Path) -> np.ndarray:
    return np.atleast_1d(np.load(path, mmap_mode="r"))
