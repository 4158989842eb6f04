"""Writing .xlsx workbooks."""

import datetime
import io
import math
import re
import tempfile
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, BinaryIO

import polars as pl
lazy from xlsxwriter import Workbook
lazy from xlsxwriter.exceptions import FileCreateError

from coterie._runtime import progress

MAX_SHEET_ROWS, MAX_SHEET_COLUMNS, MAX_CELL_LENGTH = 1_048_576, 16_384, 32_767
EXACT_INTEGERS = 10**15  # Excel keeps 15 digits
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.([0-9]{1,25}))?")
_DATE_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
}


def write_sheet(table: pl.DataFrame, header: Sequence[str], untyped: Collection[str], file: BinaryIO) -> None:
    """Text stays text, never a formula or a link. In `untyped` columns, plain numbers become numbers."""
    packed = io.BytesIO()
    # After a failure XlsxWriter would leave its scratch files, which hold the user's rows.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        book = Workbook(packed, {"constant_memory": True, "remove_timezone": True, "tmpdir": folder})
        book.use_zip64()
        _fill(book, table, header, untyped)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
    file.write(packed.getbuffer())


def _fill(book: Any, table: pl.DataFrame, header: Sequence[str], untyped: Collection[str]) -> None:
    sheet = book.add_worksheet()
    style = cache(lambda number_format: book.add_format({"num_format": number_format}))

    def write(row: int, column: int, cell: Any, numeric: bool) -> None:
        if numeric and (match := _PLAIN_NUMBER.fullmatch(cell)):
            sheet.write_number(row, column, float(cell), style(f"0.{'0' * len(match[1])}") if match[1] else None)
        elif isinstance(cell, bool):
            sheet.write_boolean(row, column, cell)
        elif abs(cell) < EXACT_INTEGERS if isinstance(cell, int) else isinstance(cell, float) and math.isfinite(cell):
            sheet.write_number(row, column, cell)
        elif type(cell) in _DATE_FORMATS and getattr(cell, "year", 1900) >= 1900:
            sheet.write_datetime(row, column, cell, style(_DATE_FORMATS[type(cell)]))
        else:
            _write_text(sheet, row, column, str(cell))

    for column, name in enumerate(header):
        _write_text(sheet, 0, column, name)
    sheet.freeze_panes(1, 0)
    numeric = [cells.name in untyped and not cells.str.contains(r"^0[0-9]").any() for cells in table]
    for row, cells in enumerate(table.iter_rows(), 1):
        for column, cell in enumerate(cells):
            if cell is not None:
                write(row, column, cell, numeric[column])
        if not row % 1000:
            progress.advance("Writing", row, len(table))


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if len(text) > MAX_CELL_LENGTH:
        raise ValueError(f"Row {row} has a cell of {len(text):,} characters, too long for .xlsx. Write CSV or Parquet.")
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy this into the file as markup
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text)
