"""Reading and writing .xlsx workbooks."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from typing import Any, BinaryIO, NamedTuple

import polars as pl

from coterie.tables._layout import N_TOP_ROWS, Layout, find_layout
from coterie.tables._limits import MAX_WORKBOOK_BYTES, check_bytes
from coterie.tables._names import find_columns, listed, quoted

MAX_SHEET_ROWS, MAX_SHEET_COLUMNS, MAX_CELL_LENGTH = 1_048_576, 16_384, 32_767
_MAX_SHEET_CELLS = 100_000_000
_EXACT_INTEGER = 10**15
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.([0-9]{1,25}))?")


class Sheet(NamedTuple):
    """A worksheet, read."""

    body: pl.DataFrame
    layout: Layout
    mixed: list[int]
    """The columns that hold both numbers and something else, and so were turned into text."""


def read_sheet(raw: bytes, sheet: str | None, header_row: int | None) -> Sheet:
    """Read the named sheet, or else the first visible one that is not tiny beside the largest."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    _check_size(raw)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        names = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            names = [_find_sheet(sheet, book.sheet_names)]
        sheets = [found for name in names if (found := book.get_sheet_by_name(name, load_merged_cells=False)).height]
        if not sheets:
            raise ValueError("The workbook is empty." if sheet is None else f"Sheet {quoted(sheet)} is empty.")
        largest = max(found.height * found.width for found in sheets)
        chosen = next(found for found in sheets if 4 * found.height * found.width >= largest)
        rows = chosen.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    except CalamineError as error:
        raise _unreadable(error) from None

    layout = find_layout([list(map(_text, row)) for row in rows[:N_TOP_ROWS]], header_row)
    if len(sheets) > 1:
        others = listed([found.name for found in sheets if found is not chosen], 3)
        layout.notes.append(f"Sheet {quoted(chosen.name)} is read. --sheet picks another: {others}.")
    columns = list(zip(*rows[layout.first_row :], strict=True)) or [()] * len(rows[0])
    body = pl.DataFrame([_column(str(i), cells) for i, cells in enumerate(columns)])
    mixed = [i for i, cells in enumerate(columns) if body.dtypes[i] == pl.String and float in map(type, cells)]
    return Sheet(body, layout, mixed)


def write_sheet(table: pl.DataFrame, header: Sequence[str], untyped: Collection[str], file: BinaryIO) -> None:
    """Text stays text, never a formula or a link. In `untyped` columns, plain numbers become numbers."""
    import xlsxwriter

    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"constant_memory": True, "remove_timezone": True, "use_zip64": True}) as book:
        sheet = book.add_worksheet()
        styles: dict[str, Any] = {}

        def style(number_format: str) -> Any:
            if number_format not in styles:
                styles[number_format] = book.add_format({"num_format": number_format})
            return styles[number_format]

        def write(row: int, column: int, cell: Any, numeric: bool) -> None:
            if isinstance(cell, str) and numeric and (match := _PLAIN_NUMBER.fullmatch(cell)):
                decimals = match[1] or ""
                sheet.write_number(row, column, float(cell), style(f"0.{'0' * len(decimals)}") if decimals else None)
            elif isinstance(cell, bool):
                sheet.write_boolean(row, column, cell)
            elif (isinstance(cell, int) and abs(cell) < _EXACT_INTEGER) or (
                isinstance(cell, float) and cell - cell == 0
            ):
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
    file.write(packed.getbuffer())


_DATE_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if len(text) > MAX_CELL_LENGTH:
        raise ValueError(f"Row {row} has a cell of {len(text):,} characters, too long for .xlsx. Write CSV or Parquet.")
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy this into the file as markup
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text)


def _check_size(raw: bytes) -> None:
    """A sheet is held as a full grid, so one stray cell in its far corner would take all memory."""
    try:
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            n_bytes = sum(part.file_size for part in archive.infolist())
            starts = [archive.open(name).read(4096) for name in archive.namelist() if "worksheets/" in name]
    except (zipfile.BadZipFile, zlib.error, ValueError, RuntimeError, EOFError, OSError) as error:
        raise _unreadable(error) from None
    check_bytes(n_bytes, MAX_WORKBOOK_BYTES)
    for letters, row in re.findall(rb'dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"', b"".join(starts)):
        width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
        if width * int(row) > _MAX_SHEET_CELLS:
            raise ValueError(
                f"A sheet reaches to cell {(letters + row).decode()}, and the limit is {_MAX_SHEET_CELLS:,} cells. "
                "Delete the stray rows and columns, or save it as CSV."
            )


def _unreadable(error: Exception) -> ValueError:
    return ValueError(f"This is not a readable .xlsx workbook ({error}). If it is a zipped CSV, unpack it first.")


def _find_sheet(wanted: str, names: list[str]) -> str:
    if wanted not in names and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    return find_columns([wanted], names, what="sheet")[0]


def _column(name: str, cells: Sequence[Any]) -> pl.Series:
    types = set(map(type, cells)) - {type(None)}
    if types and types <= {int, float}:
        numbers = pl.Series(name, cells, pl.Float64, strict=False)
        whole = ((numbers == numbers.round()) & (numbers.abs() < _EXACT_INTEGER)).all()
        return numbers.cast(pl.Int64) if whole else numbers
    if types == {datetime.date, datetime.datetime}:
        midnight = datetime.time()
        return pl.Series(
            name, [datetime.datetime.combine(x, midnight) if type(x) is datetime.date else x for x in cells]
        )
    if len(types) == 1 and types <= {str, bool, *_DATE_FORMATS} - {datetime.timedelta}:
        return pl.Series(name, cells)
    return pl.Series(name, [None if cell is None else _text(cell) for cell in cells], pl.String)


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return "" if cell is None else str(getattr(cell, "value", cell))  # an error such as #DIV/0! has a value
