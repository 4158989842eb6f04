"""Reading CSV and its relatives, with every cell kept as the text that was typed."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import filterfalse, islice
from typing import Any, NamedTuple

import chardet
import polars as pl

from coterie.tables._layout import N_TOP_ROWS, Layout, Rows, blank_rows, find_layout, is_number
from coterie.tables._limits import check_shape

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]
_SEPARATORS = "\t;|,"  # a tie goes to the first, as commas also stand in numbers and in sentences
_TOP_BYTES = 2**22
_UTF16_BYTES = 2**16
_N_WORDS = 5000


class Text(NamedTuple):
    """A delimited file, read."""

    body: pl.DataFrame
    layout: Layout
    separator: str
    plain_utf8: bool
    """Whether the file was UTF-8 with no byte-order mark."""


def read_delimited(raw: bytes, separator: str | None, header_row: int | None, encoding: str | None) -> Text:
    data, encoding = _as_utf8(raw, encoding)
    if b"\n" not in data[:_TOP_BYTES]:
        data = data.replace(b"\r", b"\n")
    top = data if len(data) <= _TOP_BYTES else data[: data.rfind(b"\n", 0, _TOP_BYTES) + 1]
    if len(data) > _TOP_BYTES and not top:
        raise ValueError(f"The first line is longer than the limit of {_TOP_BYTES // 2**20} MiB.")
    lines = [line.decode() for line in islice(io.BytesIO(top), 10 * N_TOP_ROWS)]
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n'):
        raise ValueError(f"The separator must be one ASCII character, not {separator!r}.")
    separator = separator or _find_separator(lines)

    rows, line_counts = _top_rows(lines, separator)
    check_shape(1, max(map(len, rows), default=0))
    layout = find_layout(rows, header_row)
    layout = layout._replace(header=_with_row_names(layout.header, rows[layout.first_row :]))
    if not encoding.startswith(("ascii", "utf")):
        layout.notes.append(f"The file is read as {encoding}. If its text looks wrong, give --encoding.")
    width = len(layout.header) or len(rows[layout.first_row])
    n_lines_above = line_counts[layout.first_row]
    check_shape(data.count(b"\n") if len(data) * width > 10**9 else 1, width)

    n_spare = max([0, *(len(row) - width for row in rows[layout.first_row :])])
    body = _read_body(data, separator, n_lines_above, width, n_spare, padded=f'{separator} "'.encode() in top)
    # A blank line is no row. Bare separators are one, which a spreadsheet shows and pandas writes.
    blank = blank_rows(body)
    if blank.any() and width > 1 and b"\n" + separator.encode() * (width - 1) not in data:
        body = body.filter(~blank)
    return Text(body, layout, separator, encoding in ("ascii", "utf-8") and not raw.startswith(codecs.BOM_UTF8))


def _as_utf8(raw: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return the text as UTF-8 with no byte-order mark, and the name of the encoding that it was in."""
    encoding = encoding or chardet.detect(_telling_bytes(raw), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise ValueError("This is not text in UTF-8, UTF-16, Windows-1252 or GBK. If it is text, give --encoding.")
    try:
        encoding = codecs.lookup(encoding).name
        if encoding in ("ascii", "utf-8") and raw.isascii():  # spares two copies of a large file
            return raw, encoding
        return raw.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"The file cannot be read as {encoding} ({error}). Give its --encoding.") from None


def _telling_bytes(raw: bytes) -> bytes:
    """The first words that are not ASCII. Among thousands of digits, a Chinese header would count for nothing."""
    if b"\0" in raw[:_UTF16_BYTES]:  # UTF-16 cannot be cut into words byte by byte
        return raw[:_UTF16_BYTES]
    lines = () if raw.isascii() else filterfalse(bytes.isascii, io.BytesIO(raw))
    words = (word[0] for line in lines for word in re.finditer(rb"[A-Za-z\x80-\xff]+", line))
    return b"".join(word + b" " for word in dict.fromkeys(islice(filterfalse(bytes.isascii, words), _N_WORDS)))


def _records(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    csv.field_size_limit(2**31 - 1)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _top_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first records, and the number of lines before each and after the last."""
    reader = _records((line.replace("\r", "") for line in lines), separator)
    rows, line_counts = [], [0]
    for row in islice(reader, N_TOP_ROWS):
        rows.append(row)
        line_counts.append(reader.line_num)
    return rows, line_counts


def _find_separator(lines: list[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""

    def agreement(separator: str) -> int:
        rows = _top_rows(lines, separator)[0] if any(separator in line for line in lines[:N_TOP_ROWS]) else []
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values(), default=0)

    filled = [line.strip() for line in lines[:N_TOP_ROWS] if line.strip()]
    if len(filled) > 1 and "," not in filled[0] and all(re.fullmatch(r"-?\d+(,\d+)?|NA", x) for x in filled[1:]):
        return ";"  # one column, with decimal commas
    scores = {separator: agreement(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if 4 * scores[best] > len(filled):
        return best
    spaced = agreement(" ") >= 0.9 * len(filled) > 0 and any(map(is_number, filled[-1].split()))
    return " " if spaced else ","


def _with_row_names(header: list[str], below: Rows) -> list[str]:
    """R writes no header cell above its row names."""
    rows = [row for row in below if row]
    one_more = len(header) > 1 and rows and all(len(row) == len(header) + 1 and row[-1] for row in rows)
    return ["", *header] if one_more and len({row[0] for row in rows}) == len(rows) else header


def _read_body(data: bytes, separator: str, n_lines_above: int, width: int, n_spare: int, padded: bool) -> pl.DataFrame:
    """`n_spare` separators may follow the last cell of a line."""
    schema = {str(i): pl.String for i in range(width)}
    if separator != " " and not padded and n_spare <= width:
        spare = {str(i): pl.String for i in range(width, width + n_spare)}
        # Polars is far the faster, but refuses some of what spreadsheets accept, such as 5" disk.
        with suppress(pl.exceptions.PolarsError, OSError):
            body = pl.read_csv(
                data, has_header=False, schema=schema | spare, separator=separator, skip_lines=n_lines_above
            )
            if all(body[name].null_count() == len(body) for name in spare):
                return body.drop(list(spare))
    rows = _checked_rows(data, separator, n_lines_above, width)
    parts = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, 50_000)):
        parts.append(pl.DataFrame(batch, schema, orient="row"))
    return pl.concat(parts).select(pl.all().replace("", None))


def _checked_rows(data: bytes, separator: str, n_lines_above: int, width: int) -> Iterator[list[str]]:
    lines = (line.decode() for line in islice(io.BytesIO(data), n_lines_above, None))
    reader = _records(lines, separator, strict=True)
    line = n_lines_above + 1
    try:
        for row in reader:
            if len(row) > width and any(cell.strip() for cell in row[width:]):
                raise ValueError(
                    f"Line {line:,} has {len(row)} cells where the table has {width}. A cell that holds "
                    f"{separator!r} needs quotes; --separator and --header overrule how the file is cut."
                )
            yield row[:width] + [""] * (width - len(row))
            line = n_lines_above + reader.line_num + 1
    except csv.Error:
        raise ValueError(f"Line {line:,} has a quote that is not closed properly, or a stray line break.") from None
