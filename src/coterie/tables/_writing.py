"""Writing the rows back as they were typed, with their clusters."""

import gzip
import io
import os
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from coterie._files import atomic_write
from coterie._runtime import progress
from coterie.tables._excel_writing import MAX_SHEET_COLUMNS, MAX_SHEET_ROWS, write_sheet
from coterie.tables._names import free_name
from coterie.tables._reading import TableFile

_FORMATS = {".csv": "csv", ".txt": "csv", "": "csv", ".tsv": "tsv", ".parquet": "parquet", ".xlsx": "xlsx"}
_BATCH_CELLS = 4_000_000


def output_format(path: str | os.PathLike[str], source: TableFile | None = None) -> str:
    """The format that a file name asks for. Refuses one that is unknown, or too small for `source`."""
    name = Path(path).name.lower()
    found = _FORMATS.get(Path(name.removesuffix(".gz")).suffix)
    if found is None or (name.endswith(".gz") and found not in ("csv", "tsv")):
        raise ValueError(f"Cannot write {name!r}: end the name in .csv, .tsv, .csv.gz, .tsv.gz, .parquet or .xlsx.")
    if (
        found == "xlsx"
        and source
        and (len(source.cells) >= MAX_SHEET_ROWS or len(source.header) + 2 > MAX_SHEET_COLUMNS)
    ):
        raise ValueError(
            f"An .xlsx sheet holds at most {MAX_SHEET_ROWS:,} rows and {MAX_SHEET_COLUMNS:,} columns. "
            "Write .csv or .parquet."
        )
    return found


def result_names(source: TableFile) -> tuple[str, str]:
    """What to call the clusters and the outlier scores, so that no column of the user's is overwritten."""
    taken = {name.lower() for name in source.cells.columns}
    return free_name("cluster", taken), free_name("outlier_score", taken)


def write_table(
    source: TableFile,
    target: str | os.PathLike[str] | BinaryIO,
    labels: np.ndarray,
    skipped_rows: np.ndarray,
    outlier_scores: np.ndarray | None = None,
) -> None:
    """Write every row of `source`, plus its cluster and outlier score. A stream gets CSV."""
    results = [pl.Series(labels, dtype=pl.Int64)]
    if outlier_scores is not None:
        results.append(pl.Series(outlier_scores, dtype=pl.Float64).round(6))
    above, below = source.data_rows.start, len(source.cells) - source.data_rows.stop
    added = [
        pl.concat([values.clear(above), values.scatter(skipped_rows, None), values.clear(below)]).alias(name)
        for values, name in zip(results, result_names(source), strict=False)
    ]
    table = source.cells.hstack(added)
    header = source.header + [column.name for column in added]

    if not isinstance(target, str | os.PathLike):
        _write_text(table, header, source, source.separator, target, mark=False)
        return
    kind = output_format(target, source)
    with atomic_write(target) as file:
        if kind == "parquet":
            typed = [_exactly_typed(cells) if cells.name in source.untyped else cells for cells in table]
            packed = io.BytesIO()
            table = pl.DataFrame(typed)
            if len(set(header)) == len(header):
                table.columns = header
            table.write_parquet(packed)
            file.write(packed.getbuffer())
        elif kind == "xlsx":
            write_sheet(pl.DataFrame([_flat(cells) for cells in table]), header, source.untyped, file)
        else:
            separator = "\t" if kind == "tsv" else ";" if source.separator == ";" else ","
            if Path(target).suffix.lower() == ".gz":
                with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as zipped:
                    _write_text(table, header, source, separator, zipped, source.byte_order_mark)
            else:
                _write_text(table, header, source, separator, file, source.byte_order_mark)


def _write_text(
    table: pl.DataFrame,
    header: list[str],
    source: TableFile,
    separator: str,
    file: BinaryIO | gzip.GzipFile,
    mark: bool,
) -> None:
    """Python does the writing, in batches, so that Ctrl-C, a full disk and a closed pipe raise what they usually do."""
    names = pl.DataFrame([pl.Series(str(i), [name or None], pl.String) for i, name in enumerate(header)])
    file.write(b"\xef\xbb\xbf" * mark + names.write_csv(separator=separator, include_header=False).encode())
    comma = source.decimal == "," and separator != ","
    done = 0
    for batch in table.iter_slices(max(1, _BATCH_CELLS // table.width)):
        text = io.BytesIO()
        flat = pl.DataFrame([_flat(cells) for cells in batch])
        flat.write_csv(text, separator=separator, include_header=False, decimal_comma=comma)
        file.write(text.getbuffer())
        done += len(batch)
        progress.advance("Writing", done, len(table))


def _flat(cells: pl.Series) -> pl.Series:
    """A column that CSV and .xlsx can hold: lists and records become JSON."""
    if cells.dtype.is_nested():
        record = cells.to_frame("v").select(pl.struct("v").struct.json_encode().str.slice(5).str.strip_suffix("}"))
        return record.to_series().alias(cells.name).set(cells.is_null(), None)
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    return cells.dt.to_string() if cells.dtype == pl.Duration else cells


def _exactly_typed(cells: pl.Series) -> pl.Series:
    """Text as numbers, if that loses nothing: 007 and 1.50 stay text."""
    for dtype in (pl.Int64, pl.Float64):
        numbers = cells.cast(dtype, strict=False)
        if numbers.null_count() == cells.null_count():
            again = numbers.cast(pl.String)
            return numbers if ((again == cells) | (again == cells + ".0")).all() else cells
    return cells
