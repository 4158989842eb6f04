"""Users' text: showing it in a terminal as text, and telling when two cells say the same."""

import re

from rich.cells import cell_len, set_cell_size
lazy import polars as pl

# Control codes, line separators, the marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out, as ``\\x1b`` or ``\\n``, each character that a terminal would obey instead of showing."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def shorten(text: str, width: int) -> str:
    """Make `text` printable and at most `width` terminal cells wide. Both ends stay, as names often differ last."""
    text = printable(text)
    if cell_len(text) <= width:
        return text
    tail = (width - 3) // 3
    return f"{set_cell_size(text, width - 3 - tail).rstrip()}...{set_cell_size(text[::-1], tail).rstrip()[::-1]}"


def for_command(message: str) -> str:
    """Reword a message of the library for a reader who typed flags and the name of a file."""
    if message.startswith("n_clusters"):
        message = re.sub(r"\bX\b", "the table", re.sub(r"n_clusters(=| )", "-k ", message)).replace("n_samples=", "")
    return re.sub(r" \(\w+= in Python\)", "", message)


def category_key(cells: pl.Series) -> pl.Series:
    """Yes, YES and a full-width yes are one answer."""
    return cells.str.normalize("NFKC").str.to_lowercase().str.replace(r"(\pL)\.$", "$1")
