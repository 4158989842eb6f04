"""From cells as they were typed to numbers, words, dates and vectors."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from coterie.tables._frames import FEW_ROWS, as_vectors
from coterie.tables._names import listed, quoted
from coterie.tables._numbers import (
    LARGEST,
    MISSING_TEXT,
    Spelling,
    common_decimal,
    examine,
    is_missing,
    read_numbers,
    sample,
)

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DATE = (
    r"(?i)^\s*(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)\b|\d{4}-\d\d$|\d\d?:\d\d"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d\d|{_MONTH}[- ]\d\d?)"
)
_VECTOR = r"^\s*\[\s*(?:[-+]?[0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?[,\s]+){8}"  # an embedding, as pandas writes it to CSV


class Field(NamedTuple):
    """What one column holds."""

    name: str
    kind: str
    """"number", "code" (digits that are no quantity), "text", "date", "vector" or "other"."""
    spelling: Spelling = Spelling()


def find_fields(
    frame: pl.DataFrame,
    decimal: str | None,
    needed: Collection[str],
    known: Sequence[Field] = (),
    missing: Sequence[str] = (),
) -> tuple[list[Field], list[str]]:
    """Find what each column holds, and return that with any warnings.

    Doubt about the decimal mark is an error in a `needed` column. A `known` field keeps its kind and unit,
    and its mark unless these rows prove another.
    """
    earlier = {field.name: field for field in known}
    evidence = {cells.name: examine(cells, missing) for cells in frame if cells.dtype == pl.String}
    decimal = decimal or common_decimal(evidence.values())
    fields, warnings = [], []
    for cells in frame:
        name, found = cells.name, evidence.get(cells.name)
        if field := earlier.get(name):
            mark = (found and found.decimal) or decimal or field.spelling.decimal
            field = field._replace(spelling=field.spelling._replace(decimal=mark))
        elif found is None:
            field = Field(name, _kind_of_values(cells))
        elif not found.is_numeric:
            field = Field(name, _kind_of_text(cells))
            if found.share >= 0.3 and field.kind == "text" and name in needed:
                warnings.append(
                    f"{quoted(name)} is taken for text: only {found.share:.0%} of its cells are numbers. "
                    "If the words mean 'missing', list them in --missing (missing= in Python)."
                )
        elif found.doubt and not decimal and name in needed:
            raise ValueError(
                f"In column {quoted(name)}, {quoted(found.doubt)} could hold decimals or thousands. "
                "Give the decimal mark: --decimal . or --decimal , (decimal= in Python)."
            )
        else:
            kind = "code" if not found.decimal and _is_code(cells) else "number"
            field = Field(name, kind, Spelling(found.decimal or decimal or ".", found.unit))
        fields.append(field)
    return fields, warnings


def parse(frame: pl.DataFrame, fields: Sequence[Field], missing: Sequence[str]) -> tuple[pl.DataFrame, dict[str, str]]:
    """Return the columns with their proper types and null for each missing value; and warnings by column."""
    frame = pl.DataFrame([_as_text(cells) if cells.dtype in (pl.Categorical, pl.Enum) else cells for cells in frame])
    spellings = {field.name: field.spelling for field in fields if field.kind == "number"}
    for name in spellings:
        if not (frame[name].dtype.is_numeric() or frame[name].dtype in (pl.String, pl.Boolean, pl.Null)):
            raise ValueError(f"Column {quoted(name)} should hold numbers, not {frame[name].dtype}.")
    numbers, strays = read_numbers(frame, spellings)

    codes = [code.strip().lower() for code in missing]
    numeric_codes = pl.Series(codes).cast(pl.Float64, strict=False).drop_nulls().to_list() if codes else []
    typed = {cells.name: cells.replace(numeric_codes, None) if numeric_codes else cells for cells in numbers}
    for field in fields:
        cells = frame[field.name]
        if field.kind == "vector":
            vectors = as_vectors(cells)
            if vectors is None:
                raise ValueError(f"Column {quoted(field.name)} should hold lists of numbers, all of one length.")
            typed[field.name] = vectors
        elif field.kind in ("text", "code") or (field.kind == "date" and cells.dtype == pl.String):
            typed[field.name] = _tidy(_as_text(cells), [*MISSING_TEXT, *codes])
        elif field.kind != "number":
            typed[field.name] = cells

    warnings = {}
    for name, rows in strays.items():
        found = frame[name].gather(rows).cast(pl.String)
        unknown = ~found.str.strip_chars().str.to_lowercase().is_in(codes)
        if unknown.any():
            warnings[name] = _stray_warning(name, rows.filter(unknown), found.filter(unknown))
    return pl.DataFrame([typed[field.name] for field in fields]), warnings


def plain_numbers(frame: pl.DataFrame, fields: Sequence[Field]) -> pl.DataFrame | None:
    """What `parse` would return, much sooner, if the frame is a few rows of these fields and all are finite numbers."""
    if len(frame) > FEW_ROWS or frame.width != len(fields) or any(field.kind != "number" for field in fields):
        return None
    kinds = set(map(type, frame.dtypes))
    if not kinds <= {pl.Float64, pl.Float32, pl.Int64, pl.Int32}:
        return None
    if kinds != {pl.Float64}:
        frame = pl.DataFrame([cells.cast(pl.Float64) for cells in frame])
    return frame if (np.abs(frame.to_numpy()) <= LARGEST).all() else None


def _kind_of_values(cells: pl.Series) -> str:
    if cells.dtype.is_numeric():
        return "number"
    if cells.dtype.is_temporal():
        return "date"
    if cells.dtype in (pl.Boolean, pl.Categorical, pl.Enum, pl.Null):
        return "text"
    return "other" if as_vectors(cells) is None else "vector"


def _kind_of_text(cells: pl.Series) -> str:
    if _share(cells.drop_nulls().head(20), _VECTOR) >= 0.8 and as_vectors(sample(cells)) is not None:
        return "vector"
    return "date" if _share(cells, _DATE) >= 0.8 else "text"


def _share(cells: pl.Series, pattern: str) -> float:
    filled = sample(cells).to_frame("cell").remove(is_missing(pl.col("cell")))["cell"]
    return int(filled.str.contains(pattern).sum()) / max(len(filled), 1)


def _is_code(cells: pl.Series) -> bool:
    """Whether the cells have one length, with leading zeros, as postcodes do; or more digits than a float holds."""
    filled = [cell for cell in map(str.strip, cells.drop_nulls().head(500)) if cell.isdigit()]
    if filled and min(map(len, filled)) > 15:
        return True
    length = next((len(cell) for cell in filled if cell[0] == "0" and len(cell) > 2), 0)
    return sum(len(cell) == length for cell in filled) > 0.9 * len(filled)


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        raise ValueError(f"Column {quoted(cells.name)} should hold text, not {cells.dtype}.")
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text


def _tidy(cells: pl.Series, missing: list[str]) -> pl.Series:
    text = pl.col("cell").str.strip_chars().str.normalize("NFC")
    tidy = pl.when(~is_missing(pl.col("cell"), missing)).then(text)
    return cells.to_frame("cell").select(tidy).to_series().alias(cells.name)


def _stray_warning(name: str, rows: pl.Series, cells: pl.Series) -> str:
    examples = listed(cells.unique(maintain_order=True).to_list(), 3)
    if len(rows) == 1:
        return f"{quoted(name)} has {examples} in row {rows[0] + 1}, which is no number and counts as missing."
    return f"{quoted(name)} has {len(rows):,} cells that are no numbers and count as missing: {examples}."
