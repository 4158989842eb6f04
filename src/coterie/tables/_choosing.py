"""Step two of preparing: which columns form the clusters."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from coterie.explain._facts import SHORT_VECTOR
from coterie.tables._names import listed, quoted, words
from coterie.tables._summary import MAX_CATEGORIES, Summary

FEW_VALUES = 10

_ID = re.compile(r"(^| )(id|uuid|guid)$|^id |^(user|customer|client|order|product|item|row|account|emp|employee)id$")
_SERIAL = re.compile(r"(^| )(no|nr|number|key|index|idx|serial|code)$|^unnamed 0$|(编号|序号|学号|工号)$")
_CODE = re.compile(r"(^| )(zip|zipcode|postcode|postal|plz|phone|telephone|fips)( code| number)?$|邮编")
_YEAR = re.compile(r"(^| )(year|yr|jahr|année|annee|año|ano|anno|jaar)|年")
_DATE = re.compile(r"(^| )(date|datetime|timestamp|dob|datum|fecha)( |$)|日期")
_RESULT = re.compile(r"(cluster|outlier_score)(_\d+)?")

# Columns left out for these reasons say nothing about the clusters afterwards either.
UNINFORMATIVE = ("constant", "empty", "an ID", "ignored", "not a plain value", "vectors")


def choose(summaries: Sequence[Summary], columns: Collection[str] | None, ignore: Collection[str]) -> dict[str, str]:
    """Return the reason for each column that is left out. All the others are used."""
    n_rows = max(summary.n_filled for summary in summaries)
    reasons = {s.field.name: "ignored" if s.field.name in ignore else _objection(s, n_rows) for s in summaries}
    if _has_index(summaries) and not reasons[summaries[0].field.name]:
        reasons[summaries[0].field.name] = "an ID"
    if columns is None:
        used = _best_columns(summaries, reasons)
    else:
        used = [summary for summary in summaries if summary.field.name in columns and summary.field.name not in ignore]
        if not used:
            raise ValueError("No column is left to cluster on: none is asked for that is not also ignored.")
        for summary in used:
            _check_usable(summary)
    if not used:
        found = "; ".join(f"{quoted(name)}: {reason}" for name, reason in list(reasons.items())[:6])
        raise ValueError(
            f"There is no numeric column to cluster on, and none of categories ({found}"
            f"{'; ...' if len(reasons) > 6 else ''}). --columns (columns= in Python) overrules these choices."
        )
    names = {summary.field.name for summary in used}
    rest = {s.field.name: "few values" if columns is None and _is_score(s) else "not chosen" for s in summaries}
    return {name: reason or rest[name] for name, reason in reasons.items() if name not in names}


def are_axes(summaries: Sequence[Summary]) -> bool:
    return all(summary.field.name.lower() in ("x", "y", "z") for summary in summaries)


def share_a_unit(summaries: Sequence[Summary]) -> bool:
    """Whether three or more columns mostly span one range, as pixels and ratings do, and none goes far beyond it."""
    if len(summaries) < 3:
        return False
    ends = np.array([summary.values[[0, -1]] for summary in summaries])
    usual = np.median(ends, axis=0)
    span = usual[1] - usual[0]
    alike = (np.abs(ends - usual) <= 0.05 * span).all(axis=1)
    return bool(alike.mean() >= 0.6 and (ends[:, 1] - ends[:, 0]).max() <= 1.5 * span)


def _has_index(summaries: Sequence[Summary]) -> bool:
    """pandas and R write row numbers in a first column with no name. After sorting and filtering, only that tells."""
    first, names = summaries[0], [summary.field.name for summary in summaries[:2]]
    return first.whole and first.values[0] >= 0 and names[0] == "column_1" and names[-1] not in ("column_1", "column_2")


def _objection(summary: Summary, n_rows: int) -> str:
    """Why a column is not a measurement, or nothing if it is one."""
    kind, name = summary.field.kind, " ".join(words(summary.field.name))
    unique = summary.n_distinct >= 0.9 * summary.n_filled
    if not summary.n_filled:
        return "empty"
    if summary.n_filled < n_rows / 2:
        return "mostly empty"
    if summary.n_distinct == 1 and n_rows > 1:
        return "constant"
    if _RESULT.fullmatch(summary.field.name):
        return "an earlier result"
    if re.fullmatch(r"__(null_dask_index|index_level_\d+)__", summary.field.name):  # It restarts in each partition.
        return "an ID"
    if kind in ("date", "vector", "other"):
        return {"date": "a date", "vector": "vectors", "other": "not a plain value"}[kind]
    if kind == "number" and (not summary.whole or are_axes([summary])):
        return "a date" if _DATE.search(name) else ""
    if unique and (kind == "code" or _ID.search(name) or _SERIAL.search(name)):
        return "an ID"
    if kind == "text":
        return "text"
    if kind == "code" or _ID.search(name) or _CODE.search(name):
        return "a code"
    low, high = summary.values[[0, -1]]
    if (low >= 1000 and high <= 2200 and _YEAR.search(name)) or (low >= 1950 and high <= 2050):
        return "a year"
    if _DATE.search(name):
        return "a date"
    # Row numbers stay row numbers after the file is sorted by something else.
    shuffled = summary.n_filled >= 20 and summary.n_distinct == summary.n_filled == high - low + 1
    if shuffled or (summary.steps >= 0.9 and summary.n_filled > 3):
        return "an ID" if unique else "a counter"
    return "a counter" if _counts_batches(summary) else ""


def _counts_batches(summary: Summary) -> bool:
    """Day 1, day 2 and so on, with like numbers of rows. A measure that the file is sorted by has rare values too."""
    low, high = summary.values[[0, -1]]
    if not (summary.rising and low in (0, 1) and summary.n_distinct > max(FEW_VALUES, high / 2)):
        return False
    runs = np.bincount((summary.values - low).astype(np.intp), summary.weights)
    short, long = np.quantile(runs[runs > 0], [0.1, 0.9])
    return bool(long <= 2 * short and short > 1)


def _best_columns(summaries: Sequence[Summary], reasons: dict[str, str]) -> list[Summary]:
    def having(*wanted: str) -> list[Summary]:
        return [summary for summary in summaries if reasons[summary.field.name] in wanted]

    numbers = having("")
    vectors = [summary for summary in having("vectors") if summary.width > SHORT_VECTOR or not numbers]
    if len(vectors) > 1:
        names = listed([summary.field.name for summary in vectors])
        raise ValueError(f"Several columns hold vectors: {names}. Pick one with --columns (columns= in Python).")
    if vectors:
        return vectors

    measures = [summary for summary in numbers if not _is_score(summary)]
    if measures:
        return measures if 2 * len(measures) >= len(numbers) and not share_a_unit(numbers) else numbers
    categories = [s for s in having("text") if s.categories and s.n_distinct <= s.n_filled / 2]
    if len(categories) > len(numbers) and len(categories) + len(numbers) > 1:  # one column is its own answer
        return categories + numbers
    last_resort = having("a year", "a date", "a counter") or having("constant")
    return numbers or [summary for summary in last_resort if summary.field.kind == "number"]


def _is_score(summary: Summary) -> bool:
    return summary.n_distinct <= min(FEW_VALUES, summary.n_filled / 2)


def _check_usable(summary: Summary) -> None:
    kind = summary.field.kind
    if not summary.n_filled:
        problem = "it is empty"
    elif kind in ("text", "code") and not summary.categories:
        problem = f"it holds {summary.n_distinct:,} different texts, and the limit for categories is {MAX_CATEGORIES}"
    elif kind == "date":
        problem = "it holds dates. Turn them into numbers, such as days since the first"
    elif kind == "other":
        problem = "it holds neither numbers, text nor vectors of one length"
    else:
        return
    raise ValueError(f"Column {quoted(summary.field.name)} cannot form clusters: {problem}.")
