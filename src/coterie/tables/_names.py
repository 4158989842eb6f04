"""Column names: making them distinct, finding them again, and reading hints in them."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable

from coterie._text import shorten


def distinct_names(header: Iterable[str]) -> list[str]:
    """Trim names, call a blank one after its position, and number the repeats."""
    # Polars takes * and ^a$ for patterns, but not with a space after them.
    typed = [name + " " if name == "*" or name[:1] + name[-1:] == "^$" else name for name in map(str.strip, header)]
    names: dict[str, None] = {}
    taken = set(typed)
    if len(taken) == len(typed) and "" not in taken:
        return typed
    for position, name in enumerate(typed, 1):
        if not name or name in names:
            name = free_name(name or f"column_{position}", taken)
            taken.add(name)
        names[name] = None
    return list(names)


def free_name(name: str, taken: Collection[str]) -> str:
    """`name`, or failing that `name_2`, `name_3` and so on."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def words(name: str) -> list[str]:
    """The words of a name in lower case: ``BookID`` and ``book id`` both give ``["book", "id"]``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def find_columns(
    wanted: Iterable[str], names: Collection[str], others: Collection[str] = (), what: str = "column"
) -> list[str]:
    """Find each wanted name among `names`, whatever its case and spacing. A loose match is never one of `others`."""
    wanted, exact = list(wanted), set(names)
    if exact.issuperset(wanted):
        return wanted
    spare = [name for name in names if name not in others]
    loose: dict[str, list[str]] = {}
    for name in spare:
        loose.setdefault(_key(name), []).append(name)
    matches = {name: [name] if name in exact else loose.get(_key(name), []) for name in wanted}
    unknown = [name for name, found in matches.items() if len(found) != 1]
    if not unknown:
        return [matches[name][0] for name in wanted]
    message = f"There is no {what} {quoted(unknown[0])}."
    if unknown[1:]:
        message = f"There are no {what}s {listed(unknown, 30)}."
    if nearest := difflib.get_close_matches(_key(unknown[0]), loose, n=1, cutoff=0.6):
        which = f" for {quoted(unknown[0])}" * (len(unknown) > 1)
        raise ValueError(f"{message} Did you mean {quoted(loose[nearest[0]][0])}{which}?")
    raise ValueError(f"{message} The {what}s are {listed(list(names), 12)}.")


def quoted(text: object) -> str:
    """A name or a cell, safe and short enough for a message."""
    return f"'{shorten(str(text), 40)}'"


def listed(texts: list, limit: int = 5) -> str:
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(map(quoted, texts[:limit])) + more


def _key(name: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())
