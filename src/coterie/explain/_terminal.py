"""The summary as plain text that fits one screen."""

import re
from collections.abc import Sequence

from rich.cells import cell_len, chop_cells, set_cell_size

from .._text import printable, shorten
from . import _words as words
from ._facts import NO_GROUPS, Profile, Rule, Summary

MAX_WARNINGS = 3
LEAST_CLUSTER_LINES = 5
EVIDENT_REASONS = ("text", "a year", "a date", "not chosen")  # Nobody asks why such a column formed no clusters.


def summary_text(summary: Summary, origin: words.Origin, width: int, height: int) -> str:
    """Clusters get the lines that the verdict, the warnings and the columns leave; the rule comes last."""
    title = words.headline(summary)
    title = f"{shorten(origin.name, width // 2)}: {title}" if origin.name else title[0].upper() + title[1:]
    top = [*wrap(title, width), *wrap(words.verdict(summary, origin), width), *_warnings(summary, width)]
    offers, rule, bottom = details(summary, origin, width)

    room = height - sum(len(block) + 1 for block in (top, offers, bottom) if block) - 1
    if len(rule) + 1 > room - min(len(summary.clusters), 2 * LEAST_CLUSTER_LINES):
        rule = [] if summary.rule is None or not rule else [_rule_elsewhere(summary.rule, origin)]
    clusters = _clusters(summary, width, max(room - len(rule) - bool(rule), LEAST_CLUSTER_LINES))
    return "\n\n".join("\n".join(block) for block in (top, clusters, offers, rule, bottom) if block)


def details(summary: Summary, origin: words.Origin, width: int) -> list[list[str]]:
    """The blocks of lines that follow the clusters: offered segments, the rule, and what was used."""
    return [_offers(summary, origin, width), _rule(summary, width), _columns(summary, width) + _rows(summary, width)]


def wrap(text: str, width: int, max_lines: int = 3, indent: str = "") -> list[str]:
    """Break at spaces outside short brackets, counting terminal cells. Continuation lines are indented."""
    lines: list[str] = []
    for word in re.findall(r"\([^()]{1,20}\)\S*|\S+", printable(text)):
        for piece in chop_cells(word, width - len(indent) - 2):
            if lines and cell_len(lines[-1]) + 1 + cell_len(piece) <= width:
                lines[-1] += f" {piece}"
            else:
                lines.append(f"{indent}{'  ' if lines else ''}{piece}")
    if len(lines) > max_lines:
        lines[max_lines - 1 :] = [f"{set_cell_size(lines[max_lines - 1], width - 3).rstrip()}..."]
    return lines


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """Pad cells into columns; `sides` has a "<" or a ">" for each."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def pad(cell: str, width: int, side: str) -> str:
        padding = " " * (width - cell_len(cell))
        return cell + padding if side == "<" else padding + cell

    return ["  ".join(map(pad, row, widths, sides, strict=False)).rstrip() for row in rows]


def rule_lines(rule: Rule, width: int) -> list[str]:
    steps = words.rule_steps(rule)
    lines = aligned([(f"  {test}", f"-> {cluster}") for test, cluster in steps], "<<")
    if max(map(cell_len, lines)) > width:
        lines = [line for test, cluster in steps for line in wrap(f"{test} -> {cluster}", width, 8, "  ")]
    return [f"Rule of thumb ({words.percent(rule.accuracy)} right):", *lines]


def _warnings(summary: Summary, width: int) -> list[str]:
    shown = summary.warnings[:MAX_WARNINGS]
    lines = [line for warning in shown for line in wrap(f"Warning: {warning}", width, 2 if len(shown) > 2 else 3)]
    if hidden := len(summary.warnings) - len(shown):
        lines.append(f"The report has {words.count(hidden, 'more warning')}.")
    return lines


def _offers(summary: Summary, origin: words.Origin, width: int) -> list[str]:
    if summary.verdict != NO_GROUPS or not summary.alternatives:
        return []
    offers = [(f"  {origin.option(cut.n_clusters)}", words.alternative(cut)) for cut in summary.alternatives]
    return ["The best ways to cut it into segments:", *(shorten(line, width) for line in aligned(offers, "<<"))]


def _clusters(summary: Summary, width: int, n_lines: int) -> list[str]:
    if not summary.clusters:
        return []
    total = sum(size > 0 for size in summary.sizes)
    shown = summary.clusters if total <= n_lines else summary.clusters[: n_lines - 1]
    numbers = aligned([("#", "rows"), *((str(found.cluster), f"{found.size:,}") for found in shown)], ">>")
    room, spreads = width - len(numbers[0]) - 2, words.spreads_by_column(summary)
    texts = [_fitting(_phrases(summary, profile, spreads), room) for profile in shown]
    heading = "typical (median)" if summary.named_columns else "typical rows"
    lines = [f"{left}  {right}".rstrip() for left, right in zip(numbers, [heading, *texts], strict=True)]
    if total > len(shown):
        rest = [size for size in summary.sizes[shown[-1].cluster + 1 :] if size]
        sizes = f"{min(rest):,} to " * (min(rest) < max(rest)) + words.count(max(rest), "row")
        lines.append(f"... and {len(rest):,} more clusters of {sizes}")
    return lines


def _phrases(summary: Summary, profile: Profile, spreads: dict[str, float]) -> list[str]:
    examples = [f'"{example}"' for example in profile.examples if example]
    if not summary.named_columns:
        rows = ", ".join(map(str, profile.typical_rows))
        has_trait = profile.traits and len(summary.columns_used) > 1
        return examples or [f"{rows}; {words.description(profile, spreads)[0]}" if has_trait else rows]
    return words.description(profile, spreads) + [f"such as {text}" for text in examples[:1]]


def _fitting(phrases: list[str], width: int) -> str:
    """As many whole phrases as fit, or else the first, cut short."""
    for end in range(len(phrases), 0, -1):
        if cell_len(text := ", ".join(phrases[:end])) <= width:
            return text
    return f"{set_cell_size(phrases[0], width - 3)}..." if phrases else ""


def _rule(summary: Summary, width: int) -> list[str]:
    return rule_lines(summary.rule, width) if summary.rule and words.is_useful(summary.rule) else []


def _rule_elsewhere(rule: Rule, origin: words.Origin) -> str:
    return f"A rule of thumb ({words.percent(rule.accuracy)} right) is in {'--report' if origin.command else '.rule'}."


def _columns(summary: Summary, width: int) -> list[str]:
    unrelated = [found.column for found in summary.comparisons if found.relation == "unrelated"]
    related = [found for found in summary.comparisons if found.relation != "unrelated"]
    compared = [f"{words.name(found.column)} {words.relation(found)}" for found in related[:3]]
    if related[3:]:
        compared.append(f"{_names([found.column for found in related[3:]], 1)} related")
    if unrelated:
        compared.append(f"{_names(unrelated, 3)} unrelated")

    used = words.columns_by_note(summary, used=True)
    evident = {column.name for column in summary.columns if column.note in EVIDENT_REASONS}
    said = evident.intersection(found.column for found in summary.comparisons)
    unused = words.columns_by_note(summary, used=False, leave_out=said)
    return [
        *_decisions("Used", used, width),
        *(wrap(f"Not used, compared afterwards: {'; '.join(compared)}", width, 2) if compared else []),
        *_decisions("Not used", unused, width),
    ]


def _decisions(label: str, groups: dict[str, list[str]], width: int) -> list[str]:
    """Name as many columns as two lines hold."""
    if not groups:
        return []
    if len(groups) == 1 and "" not in groups:
        [(note, names)] = groups.items()
        label, groups = f"{label} ({note})", {"": names}
    for limit in range(12, 0, -1):
        parts = [f"{_names(names, limit)}{f' ({note})' if note else ''}" for note, names in groups.items()]
        if len(wrap(text := f"{label}: {'; '.join(parts)}", width)) <= 2:
            break
    return wrap(text, width, 2)


def _names(names: list[str], limit: int) -> str:
    return words.listing([words.name(name) for name in names[:limit]], limit, len(names))


def _rows(summary: Summary, width: int) -> list[str]:
    lines = []
    if summary.n_noise:
        lines.append(f"In no cluster: {words.count(summary.n_noise, 'row')}")
    if summary.n_skipped:
        lines += wrap(words.skipped(summary.skipped_rows, summary.n_skipped), width)
    return lines
