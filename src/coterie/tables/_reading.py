"""Reading a table from a file or a stream, in any of the formats."""

import gzip
import io
import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from coterie.tables._delimited import read_delimited
from coterie.tables._excel import read_sheet
from coterie.tables._frames import as_frame
from coterie.tables._layout import Layout, blank_rows, count_footer_rows
from coterie.tables._limits import MAX_TEXT_BYTES, check_bytes, check_shape
from coterie.tables._names import distinct_names
from coterie.tables._numbers import common_decimal, examine

_GZIP, _PARQUET, _NPY, _ZIP = b"\x1f\x8b", b"PAR1", b"\x93NUMPY", b"PK\x03\x04"
_BLOCK = 2**24
_UNREADABLE: dict[bytes | tuple[bytes, ...], str] = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password. Save it as a plain .xlsx",
    b"%PDF": "a PDF file, not a table",
    b"\x89PNG": "a picture, not a table",
    b"\xff\xd8\xff": "a picture, not a table",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it first",
    b"\xfd7zXZ": "packed with xz. Unpack it first",
    b"BZh9": "packed with bzip2. Unpack it first",
    b"SQLite format": "a database. Export the table as CSV",
    b"ARROW1": "an Arrow file. Save it as Parquet",
    (b'{"', b'[{"', b"{\n", b"[\n", b"{\r", b"[\r"): "JSON. Save the table as CSV",
    (b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"): "a web page or XML. Save the table as CSV",
}


@dataclass
class TableFile:
    """A table as it stood in a file.

    Attributes
    ----------
    table : polars.DataFrame
        The rows of data. From a CSV, every cell is the text that was typed.
    decimal : {".", ",", None}
        The decimal mark, if the file shows which it uses.
    notes : list of str
        Choices that were made in reading: a sheet, a header row, an encoding.
    """

    cells: pl.DataFrame
    """Every row under the header, with units and totals."""
    header: list[str]
    """The names as they were typed, which may be blank or repeated."""
    data_rows: range
    untyped: list[str] = field(default_factory=list)
    """The columns of text in which numbers stand for numbers."""
    separator: str = ","
    decimal: str | None = None
    byte_order_mark: bool = False
    """Whether text written back needs one, for Excel to see that it is UTF-8."""
    notes: list[str] = field(default_factory=list)

    @property
    def table(self) -> pl.DataFrame:
        return self.cells[self.data_rows.start : self.data_rows.stop]


def read_table(
    source: str | os.PathLike[str] | BinaryIO,
    *,
    sheet: str | None = None,
    header: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
) -> TableFile:
    """Read CSV or TSV (gzipped too), Excel, Parquet or .npy. The contents tell the format, whatever the name.

    Parameters
    ----------
    source : path or binary file
    sheet : str, optional
        The name or number (from 1) of a worksheet.
    header : int, optional
        The row that holds the column names, counted from 1. 0 says that there is none.
    separator : str, optional
        The character between cells.
    encoding : str, optional
        Any of Python's encodings.

    Returns
    -------
    TableFile
        Its ``table`` is a Polars frame for `TableCluster`.

    Examples
    --------
    >>> import io
    >>> from coterie.tables import read_table
    >>> read_table(io.BytesIO(b"Stock list\\n\\ncode;price\\n007;1,5\\n012;2,25\\n")).table.rows()
    [('007', '1,5'), ('012', '2,25')]
    """
    if not isinstance(source, str | os.PathLike):
        content: Path | bytes = _unpacked(_read_up_to_limit(source))
    else:
        with open(source, "rb") as file:
            if Path(source).is_file() and file.peek(8).startswith((_PARQUET, _NPY)):
                content = Path(source)  # read in place
            else:
                check_bytes(size := os.fstat(file.fileno()).st_size, MAX_TEXT_BYTES)
                content = _unpacked(file.read() if size else _read_up_to_limit(file))  # a pipe has no size
    if isinstance(content, Path) or content.startswith((_PARQUET, _NPY)):
        cells = _read_typed(content)
        result = TableFile(as_frame(cells), cells.columns, range(len(cells)))
    else:
        result = _read_cells(content, sheet, header, separator, encoding)
    if sheet is not None and not (isinstance(content, bytes) and content.startswith(_ZIP)):
        raise ValueError("This is not a workbook, so it has no sheet to pick. Leave out --sheet.")
    if not result.data_rows:
        raise ValueError("The file has column names but no rows.")
    return result


def _unpacked(content: bytes) -> bytes:
    if not content.startswith(_GZIP):
        return content
    try:
        file = gzip.GzipFile(fileobj=(packed := io.BytesIO(content)))
        # For as long as its start promises nearly too much, measure it without keeping any.
        while file.read(2**18) and (
            packed.tell() < 2**18 or 2 * file.tell() * len(content) > MAX_TEXT_BYTES * packed.tell()
        ):
            check_bytes(file.tell(), MAX_TEXT_BYTES)
        file.seek(0)
        return _read_up_to_limit(file)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"The gzip file is damaged or cut short ({error}).") from None


def _read_up_to_limit(file: BinaryIO | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while block := file.read(_BLOCK):
        content.write(block)
        check_bytes(content.tell(), MAX_TEXT_BYTES)
        if len(block) == _BLOCK and b"\n" not in block and b"\r" not in block and not block.strip(block[:1]):
            raise ValueError("The file is one byte repeated, not a table.")
    return content.getvalue()


def _read_typed(content: Path | bytes) -> pl.DataFrame:
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
        is_parquet = file.read(4) == _PARQUET
        file.seek(0)
        try:
            if is_parquet:
                scan = pl.scan_parquet(file)
                check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
                return scan.collect()
            array = np.load(content, mmap_mode="r") if isinstance(content, Path) else np.load(file)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise ValueError(f"The Parquet file is damaged or cut short ({str(error).splitlines()[0]}).") from None
        except Exception as error:  # NumPy raises half a dozen kinds for a bad header
            if is_parquet:
                raise
            raise ValueError(f"The .npy file is damaged, or holds Python objects and not numbers ({error}).") from None
    if not array.dtype.names and array.ndim:
        array = array.reshape(len(array), int(np.prod(array.shape[1:])))  # one row for each number, or for each image
    return as_frame(array)


def _read_cells(
    content: bytes, sheet: str | None, header: int | None, separator: str | None, encoding: str | None
) -> TableFile:
    for start, what in _UNREADABLE.items():
        if content.startswith(start):
            raise ValueError(f"This is {what}.")
    if content.startswith(_ZIP):
        body, layout, mixed = read_sheet(content, sheet, header)
        return _trim(body, layout, mixed)

    text = read_delimited(content, separator, header, encoding)
    result = _trim(text.body, text.layout, range(text.body.width))
    result.separator, result.byte_order_mark = text.separator, not text.plain_utf8
    evidence = [examine(cells) for cells in result.table[:, :200]]
    # Between commas, "1,234" is a thousand and more unless some other cell shows a decimal comma.
    unproven = text.separator == "," and not any(column.decimal for column in evidence if column.is_numeric)
    result.decimal = "." if unproven else common_decimal(evidence)
    return result


def _trim(body: pl.DataFrame, layout: Layout, untyped: list[int] | range) -> TableFile:
    """Drop the blank margins, and set units and totals apart from the data."""
    filled = (~blank_rows(body)).arg_true()
    body = body.head(filled[-1] + 1 if len(filled) else 0)
    header = layout.header or [""] * body.width
    keep = [i for i, cells in enumerate(body) if header[i].strip() or cells.null_count() < len(body)]
    names = distinct_names(header[i] for i in keep)
    cells = pl.DataFrame([body.to_series(i).alias(name) for i, name in zip(keep, names, strict=True)])

    notes = layout.notes
    if n_footer := count_footer_rows(cells):
        notes = [*notes, "Totals at the foot of the table are not taken for data."]
    return TableFile(
        cells,
        [header[i] for i in keep] if layout.header else names,
        range(layout.n_unit_rows, len(cells) - n_footer),
        [name for i, name in zip(keep, names, strict=True) if i in untyped],
        notes=notes,
    )
