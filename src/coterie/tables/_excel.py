"""Reading .xlsx workbooks."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import polars as pl
lazy from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from coterie._runtime import interruptibly
from coterie.tables._excel_writing import EXACT_INTEGERS
from coterie.tables._layout import N_TOP_ROWS, Layout, find_layout
from coterie.tables._limits import MAX_WORKBOOK_BYTES, check_bytes
from coterie.tables._names import find_columns, listed, quoted

_MAX_SHEET_CELLS = 100_000_000


class Sheet(NamedTuple):
    """A worksheet, read."""

    body: pl.DataFrame
    layout: Layout
    mixed: list[int]
    """The columns that hold both numbers and something else, and so were turned into text."""


def read_sheet(raw: bytes, sheet: str | None, header_row: int | None) -> Sheet:
    """Read the named sheet, or else the first visible one that is not tiny beside the largest."""
    _check_size(raw)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        names = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            names = [_find_sheet(sheet, book.sheet_names)]
        load = partial(book.get_sheet_by_name, load_merged_cells=False)
        sheets = [found for name in names if (found := interruptibly(len(raw), load, name)).height]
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
    return ValueError(f"This is not a readable .xlsx workbook ({error}). If it is a .zip or an .npz, unpack it first.")


def _find_sheet(wanted: str, names: list[str]) -> str:
    if wanted not in names and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    return find_columns([wanted], names, what="sheet")[0]


def _column(name: str, cells: Sequence[Any]) -> pl.Series:
    types = set(map(type, cells)) - {type(None)}
    if types and types <= {int, float}:
        numbers = pl.Series(name, cells, pl.Float64, strict=False)
        whole = ((numbers == numbers.round()) & (numbers.abs() < EXACT_INTEGERS)).all()
        return numbers.cast(pl.Int64) if whole else numbers
    if types == {datetime.date, datetime.datetime}:
        midnight = datetime.time()
        return pl.Series(
            name, [datetime.datetime.combine(x, midnight) if type(x) is datetime.date else x for x in cells]
        )
    if len(types) == 1 and types <= {str, bool, datetime.date, datetime.datetime, datetime.time}:
        return pl.Series(name, cells)
    return pl.Series(name, [None if cell is None else _text(cell) for cell in cells], pl.String)


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return "" if cell is None else str(getattr(cell, "value", cell))  # an error such as #DIV/0! has a value
