"""Numbers as people type them: 1,234.5, 1.234,5, 1 234, $12, (40), 39.1 mm."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

# Spellings of "no value", in lower case. "none" is a fair answer in a column of words, so it counts among numbers only.
MISSING_TEXT = (
    "",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "<na>",
    "nan",
    "nat",
    "null",
    "\\n",
    "?",
    "-",
    "--",
    "\u2013",
    "\u2014",
    ".",
)
MISSING_NUMBER = (*MISSING_TEXT, "none", "missing", "..", "...")

SAMPLE_SIZE = 2000
LARGEST = 1e300

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|RMB)"
_PARTS = (
    rf"^(?P<sign>[-+]?)(?P<currency>{_CURRENCY}?) ?(?P<late_sign>-?)"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.])?(?:[eE][-+]?[0-9]+)?) ?(?P<unit>(?:[\pL\p{Sc}%°][\pL/.]{0,7}[23]?)?)$"
)
_TAIL = r"(?:[eE][-+]?[0-9]+)?$"
_INDIAN = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
# What is a number if the decimal mark is a point, and if it is a comma.
_FITS = {
    ".": rf"^(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[,' ][0-9]{{3}})+|{_INDIAN})(?:\.[0-9]*)?{_TAIL}",
    ",": rf"^(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[.' ][0-9]{{3}})+)(?:,[0-9]*)?{_TAIL}",
}


class Spelling(NamedTuple):
    """How one column writes its numbers."""

    decimal: str = "."
    """The mark that settles cells such as 1,234. Any other cell speaks for itself."""
    unit: str = ""
    """A currency or unit that may stand beside the number."""


class Evidence(NamedTuple):
    """What a sample of text cells says about a column of numbers."""

    share: float
    """The share of the filled cells that are numbers."""
    n_words: int
    """The number of different cells that are not."""
    unit: str = ""
    decimal: str | None = None
    """The decimal mark, if some cell proves it."""
    doubt: str | None = None
    """A cell that the two marks read differently, with no usual reading to fall back on."""

    @property
    def is_numeric(self) -> bool:
        return self.share >= 0.8 or (self.share >= 0.5 and self.n_words <= 3)


def is_missing(cells: pl.Expr, spellings: Iterable[str] = MISSING_NUMBER) -> pl.Expr:
    return cells.str.strip_chars().str.to_lowercase().is_in(list(spellings)).fill_null(True)


def sample(cells: pl.Series) -> pl.Series:
    """Some filled cells from all along the column."""
    filled = cells.drop_nulls() if cells.null_count() else cells
    return filled if len(filled) < SAMPLE_SIZE else filled.gather_every(len(filled) // SAMPLE_SIZE + 1)


def examine(cells: pl.Series, missing: Sequence[str] = ()) -> Evidence:
    """Judge from a sample whether text cells are numbers, and how they are spelled."""
    cells = sample(cells)
    if missing:
        cells = cells.filter(~pl.select(is_missing(pl.lit(cells), [x.strip().lower() for x in missing])).to_series())
    # Most columns are plain numbers with a few gaps, and a table may have thousands: settle those quickly.
    numbers = cells.cast(pl.Float64, strict=False)
    n_others = numbers.null_count()
    if n_others < len(cells) and (not n_others or _all_missing(cells.filter(numbers.is_null()))):
        if any(len(cell.partition(".")[2]) not in (0, 3) or cell.startswith("0.") for cell in cells.head(50)):
            return Evidence(1.0, 0, decimal=".")
        if not cells.str.contains(".", literal=True).any():
            return Evidence(1.0, 0)

    parts = _split(cells).filter(~is_missing(pl.col("cell")))
    if parts.is_empty():
        return Evidence(0.0, 0)
    unit = _usual_unit(parts["unit"])
    is_number = pl.col("unit").is_in(["", unit]) & pl.coalesce(".", ",").is_not_null()
    found, words = parts.filter(is_number), parts.remove(is_number)["cell"]
    points, commas = found[","].null_count(), found["."].null_count()
    decimal = None if points == commas == 0 else "." if points >= commas else ","

    doubt = None
    if decimal is None:
        doubtful = found.filter(pl.col(".") != pl.col(","))
        # 3.750 is an everyday decimal unless it stands beside the likes of 950, and then 3,750 is surely thousands.
        hundreds = found["digits"].str.contains(r"^[0-9]{3}$").any()
        if len(doubtful) and hundreds != ("," in doubtful["digits"][0]):
            doubt = doubtful["cell"][0]
    return Evidence(len(found) / len(parts), words.n_unique(), unit, decimal, doubt)


def common_decimal(columns: Iterable[Evidence]) -> str | None:
    """The decimal mark of a table, if its columns prove one and agree."""
    marks = {column.decimal for column in columns if column.is_numeric} - {None}
    return marks.pop() if len(marks) == 1 else None


def read_numbers(cells: pl.DataFrame, spellings: dict[str, Spelling]) -> tuple[list[pl.Series], dict[str, pl.Series]]:
    """Return the named columns as floats, null where there is no finite number; and the rows of stray words in each."""
    unclean = [name for name in spellings if not _is_clean(cells[name])]
    quick = (
        cells.select(_read_plain(pl.col(name), spellings[name], cells[name].dtype) for name in unclean)
        if unclean
        else ()
    )
    read_already = {numbers.name: numbers for numbers in quick}
    columns, strays = [], {}
    for name, spelling in spellings.items():
        typed = cells[name]
        numbers = read_already[name] if name in read_already else typed.cast(pl.Float64)
        for read in _read_usual, _read_any:  # each is several times slower than the one before
            if numbers.null_count() == typed.null_count():
                break
            rows = (numbers.is_null() & typed.is_not_null()).arg_true()
            unread = typed.gather(rows).cast(pl.String)
            if _all_missing(unread.head(20)) and _all_missing(unread):
                break
            numbers = numbers.scatter(rows, values := read(unread, spelling))
        else:
            rows, unread = rows.filter(values.is_null()), unread.filter(values.is_null())
            if len(stray := rows.filter(~pl.select(is_missing(pl.lit(unread))).to_series())):
                strays[name] = stray
        columns.append(numbers)
    return columns, strays


def _is_clean(cells: pl.Series) -> bool:
    """Whether a column holds finite numbers already. Predicting one row is mostly the cost of Polars' queries."""
    if cells.dtype.is_float():
        return bool((np.abs(cells.to_numpy()) <= np.float64(LARGEST)).all())
    return cells.dtype.is_integer()


def _all_missing(cells: pl.Series) -> bool:
    return all(cell.strip().lower() in MISSING_NUMBER for cell in cells.unique())


def _read_plain(cells: pl.Expr, spelling: Spelling, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.String and spelling.decimal == ",":
        cells = pl.when(~cells.str.contains(".", literal=True)).then(cells.str.replace(",", ".", literal=True))
    return _finite(cells.cast(pl.Float64, strict=False))


def _read_usual(cells: pl.Series, spelling: Spelling) -> pl.Series:
    """Numbers with padding, thousands marks and the column's own unit."""
    bare = pl.col("cell").str.strip_chars().str.strip_prefix(spelling.unit).str.strip_suffix(spelling.unit)
    text = cells.to_frame("cell").select(bare.str.strip_chars())
    sign = pl.when(pl.col("cell").str.starts_with("-")).then(-1.0).otherwise(1.0)
    return text.select(_finite(_value(pl.col("cell").str.strip_prefix("-"), spelling.decimal) * sign)).to_series()


def _read_any(cells: pl.Series, spelling: Spelling) -> pl.Series:
    value = _finite(pl.coalesce(spelling.decimal, ".", ","))
    return _split(cells).select(pl.when(pl.col("unit").is_in(["", spelling.unit])).then(value)).to_series()


def _value(digits: pl.Expr, mark: str) -> pl.Expr:
    """What unsigned digits stand for under a decimal mark, or null."""
    plain = digits.str.replace_many({"'": "", " ": "", ".": "", ",": "", mark: "."})
    return pl.when(digits.str.contains(_FITS[mark])).then(plain.cast(pl.Float64, strict=False))


def _finite(numbers: pl.Expr) -> pl.Expr:
    return pl.when(numbers.abs() <= LARGEST).then(numbers)


def _split(cells: pl.Series) -> pl.DataFrame:
    """Each cell with its digits, its unit, and its value under either decimal mark (null if it has none)."""
    tidy = (
        pl.col("cell")
        .str.normalize("NFKC")
        .str.strip_chars()
        .str.replace_many(["\u2212", "\u2019"], ["-", "'"])
        .str.replace(r"^\((.*)\)$", "-$1")  # an accountant's minus
        .str.replace(r"^(.*[0-9]) ?-$", "-$1")  # and a ledger's
    )
    parts = cells.to_frame("cell").with_columns(tidy.str.extract_groups(_PARTS).struct.unnest())
    sign = pl.when((pl.col("sign") == "-") | (pl.col("late_sign") == "-")).then(-1.0).otherwise(1.0)
    values = {mark: _value(pl.col("digits"), mark) * sign for mark in _FITS}
    return parts.select("cell", "digits", unit=(pl.col("currency") + pl.col("unit")).fill_null(""), **values)


def _usual_unit(units: pl.Series) -> str:
    """The unit that most cells carry. A currency need not be on most: unlike the k of 5k, it changes no value."""
    named = units.filter(units != "")
    if named.is_empty():
        return ""
    unit = named.mode().sort().head(1)
    return unit[0] if (named == unit[0]).sum() > len(units) / 2 or unit.str.contains(f"^{_CURRENCY}$")[0] else ""
