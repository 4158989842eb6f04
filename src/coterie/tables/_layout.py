"""Finding the table on a sheet: titles above it, units under its header, totals below it."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from coterie.tables._numbers import MISSING_NUMBER

N_TOP_ROWS = 200  # the header must be among them
_NUMBER = re.compile(r"[-+\u2212(]?[$€£¥]? ?(\d[\d.,' \xa0\u202f]*|[.,]\d+)([eE][-+]?\d+)? ?[-%€)]?")
_TOTAL = re.compile(
    r"(grand )?(totals?|sum|summe|gesamt(summe|ergebnis)?|totale|totaal|total général"
    r"|average|mean|合计|总计|合計|итого) ?:?"
)

Rows = Sequence[Sequence[str]]


class Layout(NamedTuple):
    """Where a table starts."""

    header: list[str]
    """The names as typed. Empty if there are none."""
    first_row: int
    """The 0-based row after the header."""
    n_unit_rows: int
    notes: list[str]


def find_layout(top: Rows, header_row: int | None) -> Layout:
    """Find the header among the top rows, unless `header_row` gives it: counted from 1, with 0 for none."""
    rows = [[cell.strip() for cell in row] for row in top]
    filled = [i for i, row in enumerate(rows) if any(row)]
    if not filled:
        raise ValueError("The file is empty.")
    numeric = _numeric_columns([rows[i] for i in filled])
    first_data = next((i for i in filled if _is_data(rows[i], numeric)), None)

    notes = []
    if header_row is not None:
        if not 0 <= header_row <= len(rows):
            raise ValueError(f"The header must be in one of the first {len(rows)} rows, not in row {header_row}.")
        at = header_row - 1 if header_row else None
        first_data = 0 if at is None else first_data
    else:
        at = _find_header(rows, filled, first_data)
        if at is None:
            notes.append(f"Row {(first_data or 0) + 1} is taken for data, not for column names. --header overrules.")
        elif at > filled[0]:
            notes.append(f"The column names are taken from row {at + 1} of the file. --header overrules.")
    if at is None:
        return Layout([], first_data or 0, 0, notes)

    n_units = 0
    while n_units < 2 and at + 1 + n_units < (first_data or 0) and _is_units(rows[at + 1 + n_units], numeric):
        n_units += 1
    if n_units:
        notes.append("Words under the column names, such as units, are not taken for data.")
    return Layout(list(top[at]), at + 1, n_units, notes)


def count_footer_rows(cells: pl.DataFrame) -> int:
    """How many of the last rows are totals, and notes below them."""
    last = [[str(cell).strip() for cell in row if cell not in (None, "")] for row in cells.tail(5).rows()]
    count = 0
    for height, row in enumerate(reversed(last), 1):
        if row and _TOTAL.fullmatch(row[0].lower()):
            count = height
        elif len(row) > 1:
            break
    if not count or count == len(cells):
        return 0
    # A label that also stands higher up is a category.
    label = last[-count][0]
    above = cells.head(-count).tail(1000).select(pl.selectors.string())
    return 0 if any((column == label).any() for column in above) else count


def blank_rows(cells: pl.DataFrame) -> pl.Series:
    """Which rows hold nothing but white space."""
    rows = None
    for column in reversed(cells.get_columns()):
        candidates = column if rows is None else column.gather(rows)
        if column.dtype == pl.String:
            blank = candidates.str.strip_chars().eq("").fill_null(True)
        else:
            blank = candidates.is_null()
        rows = blank.arg_true() if rows is None else rows.filter(blank)
        if rows.is_empty():
            break
    return pl.zeros(len(cells), pl.Boolean, eager=True).scatter([] if rows is None else rows, True)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _has_value(cell: str) -> bool:
    return cell.lower() not in MISSING_NUMBER


def _numeric_columns(rows: Rows) -> list[int]:
    lower = rows[len(rows) // 2 :][-30:]
    numeric = []
    for column in range(min(max(map(len, lower)), 500)):
        cells = [row[column] for row in lower if column < len(row) and _has_value(row[column])]
        if 2 * sum(map(is_number, cells)) > max(len(cells), len(lower) / 2):
            numeric.append(column)
    return numeric


def _is_data(row: Sequence[str], numeric: list[int]) -> bool:
    return 2 * sum(column < len(row) and is_number(row[column]) for column in numeric) > len(numeric)


def _is_units(row: Sequence[str], numeric: list[int]) -> bool:
    cells = [row[column] for column in numeric if column < len(row) and _has_value(row[column])]
    return 2 * len(cells) >= len(numeric) and not any(map(is_number, cells))


def _find_header(rows: Rows, filled: list[int], first_data: int | None) -> int | None:
    def fullness(i: int) -> int:
        # The first column may be an unnamed index, and a title stands there alone.
        return len(set(filter(_has_value, rows[i][1:])))

    usual = sorted(map(fullness, filled))[len(filled) // 2]
    candidates = [i for i in filled[:50] if first_data is None or i < first_data]
    if first_data is not None:
        # Details such as "Rows:,344" can look like data; a fuller row of words soon after gives them away.
        later = [i for i in filled[:20] if i > first_data and not any(map(is_number, rows[i]))]
        candidates += [i for i in later[:1] if fullness(i) >= usual > max(map(fullness, filled[: filled.index(i)]))]
        if _are_numeric_names(rows[first_data]) and all(fullness(i) < fullness(first_data) for i in candidates):
            return first_data
        candidates = [i for i in candidates if 2 * fullness(i) >= usual]
        # Instruments write comments above the header, and NumPy writes the header as one.
        candidates = [i for i in candidates if not rows[i][0].startswith("# ")] or candidates
    if not candidates:
        return None
    fullest = max(map(fullness, candidates))
    best = [i for i in candidates if fullness(i) == fullest]
    # In a narrow table, details above it are as full as its header. A blank row then tells where they end.
    after_blank = [i for i in best if i and not any(rows[i - 1]) and i + 1 == first_data and i <= 10]
    return after_blank[0] if after_blank and not any(map(is_number, rows[after_blank[0]])) else best[0]


def _are_numeric_names(row: Sequence[str]) -> bool:
    """Years, wavelengths, or the 0, 1, 2 that pandas writes."""
    numbers = [float(cell) for cell in row if re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell)]
    if not numbers or not all(a < b for a, b in pairwise(numbers)):
        return False
    counting = [cell for cell in row if is_number(cell)] == [str(i) for i in range(len(numbers))]
    years = all(number.is_integer() and 1800 <= number <= 2200 for number in numbers)
    return len(numbers) >= 10 or (len(numbers) > 1 and (counting or years))
