"""Facts as phrases, shared by the terminal, the notebook and the report."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .._text import shorten
from ._facts import NO_GROUPS, Alternative, Comparison, Condition, Profile, Rule, Summary, Trait, Value

NAME_WIDTH = 40
USEFUL_ACCURACY = 0.75
_FLAGS = {"n_clusters": "-k", "min_cluster_size": "--min-size", "resolution": "--resolution"}


class Origin(NamedTuple):
    """The file that was clustered and the command that did it; both empty in Python."""

    name: str = ""
    command: str = ""

    @property
    def first_row(self) -> int:
        return 1 if self.command else 0

    def setting(self, parameter: str) -> str:
        return _FLAGS[parameter] if self.command else parameter

    def option(self, n_clusters: int) -> str:
        return f"-k {n_clusters}" if self.command else f"n_clusters={n_clusters}"


def name(text: str) -> str:
    return shorten(text, NAME_WIDTH)


def number(value: Value, digits: int = 4) -> str:
    """A cell for reading. Whole digits are never rounded away, so that years and timestamps stay themselves."""
    if value is None:
        return "-"
    if isinstance(value, str):
        return name(value)
    return f"{value:.0f}" if 10**digits - 1 <= abs(value) < 1e16 else f"{value + 0.0:.{digits}g}"


def spread(values: Iterable[Value]) -> float:
    numbers = [value for value in values if isinstance(value, float)]
    return max(numbers, default=0) - min(numbers, default=0)


def spreads_by_column(summary: Summary) -> dict[str, float]:
    names = summary.clusters[0].medians if summary.clusters else {}
    return {column: spread(profile.medians[column] for profile in summary.clusters) for column in names}


def rounded(value: Value, spread: float) -> str:
    """With enough digits to tell it from others that lie within `spread`: latitudes in one city need many."""
    if not isinstance(value, float) or value == 0 or not 0 < spread < math.inf:
        return number(value)
    digits = 3 + math.floor(math.log10(abs(value))) - math.floor(math.log10(spread))
    return number(value, min(max(digits, 2), 12))


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0 < share < 0.005:
        return "<1%"
    return f"{min(share, 0.99) if share < 1 else 1:.0%}"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listing(items: Sequence[object], limit: int, total: int | None = None) -> str:
    shown = ", ".join(map(str, items[:limit]))
    hidden = (len(items) if total is None else total) - len(items[:limit])
    return f"{shown} and {hidden:,} more" if hidden else shown


def rows(numbers: Sequence[int], limit: int = 6, total: int | None = None) -> str:
    return f"{'row' if len(numbers) == 1 else 'rows'} {listing(numbers, limit, total)}"


def skipped(numbers: Sequence[int], total: int, limit: int = 5) -> str:
    return f"Skipped: {rows(numbers, limit, total)} (too few measurements)"


def headline(summary: Summary) -> str:
    clustered = summary.n_rows - summary.n_skipped - summary.n_noise
    where = count(summary.n_rows, "row")
    if clustered < summary.n_rows:
        where = f"{clustered:,} of {where}"
    if summary.verdict == NO_GROUPS:
        return f"{NO_GROUPS} in {where}" + (f", cut into {summary.n_clusters:,} segments" * (summary.n_clusters > 1))
    return f"{count(summary.n_clusters, 'cluster')} in {where}"


def verdict(summary: Summary, origin: Origin) -> str:
    """How far the clusters can be trusted; empty if the method does not say."""
    if summary.verdict == NO_GROUPS:
        return "The rows form one mass, with no gap or dip to mark where a group would end."
    if summary.joined_by:
        return f"The rows do form groups, but {origin.setting(summary.joined_by)} joins them. Leave it out to see them."
    if summary.verdict is None or summary.n_clusters < 2:
        return ""
    pairs = sorted(sorted(border[:2]) for border in summary.borders if not border.separated)
    touching = {cluster for pair in pairs for cluster in pair}
    apart = [cluster for cluster in range(summary.n_clusters) if cluster not in touching]
    if not pairs:
        sentence = "The clusters are well separated" if summary.verdict == "separated" else "The clusters overlap"
    else:
        overlap = "; ".join(f"{first} and {second} overlap" for first, second in pairs)
        sentence = overlap if len(pairs) <= 2 else f"{len(pairs):,} pairs of neighbouring clusters overlap"
        if apart:
            subject = listing(apart, 4) if len(apart) <= 4 else count(len(apart), "cluster")
            sentence = f"{subject} {'is' if len(apart) == 1 else 'are'} well separated; {sentence}"
    if summary.alternatives:
        sentence += f" (next best: {count(summary.alternatives[0].n_clusters, 'cluster')})"
    return f"{sentence}."


def alternative(cut: Alternative) -> str:
    if not cut.sizes:
        return ""
    sizes = " + ".join([f"{size:,}" for size in cut.sizes[:5]] + ["..."] * (len(cut.sizes) > 5))
    return f"{sizes} rows, mainly by {' and '.join(map(name, cut.columns))}"


def description(profile: Profile, spreads: dict[str, float]) -> list[str]:
    """A cluster's traits or, if nothing sets it apart, its medians."""
    if profile.traits:
        return [_trait(found, spreads) for found in profile.traits]
    return [f"{name(column)} {rounded(value, spreads[column])}" for column, value in profile.medians.items()]


def _trait(found: Trait, spreads: dict[str, float]) -> str:
    if found.level == "mostly":
        return f"{name(found.column)} mostly {number(found.value)}"
    value = "" if found.level == "high" and found.value == 0 else rounded(found.value, spreads.get(found.column, 0))
    return f"{found.level} {name(found.column)} {value}".rstrip()


def condition(test: Condition) -> str:
    value = name(test.value) if isinstance(test.value, str) else repr(test.value).removesuffix(".0")
    return f"{name(test.column)} {test.operator} {value}"


def is_useful(rule: Rule | None) -> bool:
    return rule is not None and rule.accuracy >= USEFUL_ACCURACY


def rule_steps(rule: Rule) -> list[tuple[str, int]]:
    """Each step's "if ...", "else if ..." or "otherwise", with its cluster."""
    tests = [" and ".join(map(condition, step.conditions)) for step in rule.steps[:-1]]
    openings = [f"{'else if' if position else 'if'} {test}" for position, test in enumerate(tests)]
    return list(zip([*openings, "otherwise"], (step.cluster for step in rule.steps), strict=True))


def relation(comparison: Comparison) -> str:
    if comparison.relation == "unrelated":
        return comparison.relation
    if comparison.ari is None or comparison.ari < 0.1:  # A column can lean with the clusters yet not resemble them.
        return "related"
    return f"{comparison.relation} (ARI {comparison.ari:.2f})"


def columns_by_note(summary: Summary, *, used: bool, leave_out: Iterable[str] = ()) -> dict[str, list[str]]:
    left_out = set(leave_out)
    groups: dict[str, list[str]] = {}
    for column in summary.columns:
        if column.used == used and column.name not in left_out:
            groups.setdefault(column.note, []).append(column.name)
    return groups
