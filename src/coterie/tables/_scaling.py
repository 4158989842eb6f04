"""Step two of preparing, continued: how each chosen column is scaled."""

import math
import re
from collections.abc import Sequence

import numpy as np

from coterie.tables._choosing import FEW_VALUES, are_axes, share_a_unit
from coterie.tables._names import quoted, words
from coterie.tables._plan import Step
from coterie.tables._summary import Summary, moments

EARTH_RADIUS_KM = 6371.0
_EMBEDDING_COLUMNS = 16
_LATITUDE = re.compile(r"\b(lat|latitude)\b|纬度")
_LONGITUDE = re.compile(r"\b(lon|lng|long|longitude)\b|经度")
_MISSING_CODE = re.compile(r"-9+|-?9{2,}|-?(9{2,}8|8{3,}|7{3,})|-1|-?9{2,}\.9+")


def plan_steps(used: Sequence[Summary], scale: str) -> list[Step]:
    """Decide how the used columns become coordinates."""
    places = _find_places([summary for summary in used if summary.field.kind == "number"])
    paired = {summary.field.name for place in places for summary in place}
    rest = [summary for summary in used if summary.field.name not in paired]
    numbers = [summary for summary in rest if summary.field.kind == "number"]

    # Columns in a common unit keep their proportions. Beside other kinds of column, they are scaled as one.
    common = None
    if scale == "none":
        common = 1.0
    elif scale == "auto" and numbers and _belong_together(numbers):
        common = 1.0 if len(numbers) == len(used) else max(moments(s.values, s.weights)[1] for s in numbers) or 1.0

    steps = [_place_step(*place, in_km=scale == "none" or not rest) for place in places]
    for summary in rest:
        names = (summary.field.name,)
        if summary.field.kind == "vector":
            steps.append(Step("vector", names, "vectors, unscaled", width=summary.width))
        elif summary.field.kind != "number":
            steps.append(Step("category", names, "categories", len(summary.categories), categories=summary.categories))
        elif common:
            steps.append(Step("number", names, "unscaled" if common == 1 else "scaled together", spread=common))
        else:
            steps.append(_standard_step(summary, compress=scale == "auto"))
    return steps


def missing_code_warning(summary: Summary) -> str | None:
    """Point out a value such as -999 that stands far from all the others."""
    if summary.field.kind != "number" or summary.n_distinct < 3:
        return None
    for code in summary.values[[0, -1]]:
        text = f"{code:.15g}"
        others = summary.values[summary.values != code]
        if not _MISSING_CODE.fullmatch(text) or not len(others):
            continue
        count = int(summary.weights[summary.values == code].sum())
        far = np.abs(others - code).min() > others[-1] - others[0]
        only_negative = code < 0 <= others[0] and count > 1 and summary.n_distinct > FEW_VALUES
        if far or only_negative:
            return (
                f"{quoted(summary.field.name)} has {text} in {count:,} {'row' if count == 1 else 'rows'}. "
                f"If that means 'missing', add --missing={text} (missing= in Python)."
            )
    return None


def _standard_step(summary: Summary, compress: bool) -> Step:
    values, weights, names = summary.values, summary.weights, (summary.field.name,)
    centre, spread, skew = moments(values, weights)
    if not (compress and values[0] >= 0 and skew > 2 and summary.n_distinct > 2):
        return Step("number", names, "standardised", centre=centre, spread=spread or 1.0)
    positive = values > 0
    knee = float(np.quantile(values[positive], 0.5, weights=weights[positive], method="inverted_cdf"))
    knee = max(knee, float(values[-1]) * 1e-300)
    centre, spread, _ = moments(np.arcsinh(values / knee), weights)
    return Step("number", names, "long tail compressed, standardised", centre=centre, spread=spread, knee=knee)


def _belong_together(numbers: Sequence[Summary]) -> bool:
    if share_a_unit(numbers):
        return True
    spreads = [moments(summary.values, summary.weights)[1] for summary in numbers]
    if len(numbers) > 1 and are_axes(numbers):
        return max(spreads) <= 20 * min(spreads)
    # An embedding: many columns, mostly of both signs and of like spread.
    signed = np.mean([summary.values[0] < 0 < summary.values[-1] for summary in numbers])
    return bool(len(numbers) >= _EMBEDDING_COLUMNS and signed >= 0.8 and max(spreads) <= 10 * np.median(spreads))


def _find_places(numbers: Sequence[Summary]) -> list[tuple[Summary, Summary]]:
    """Pairs of a latitude and a longitude whose names agree otherwise, as pickup_lat and pickup_lon do."""

    def named(pattern: re.Pattern[str], low: float, high: float) -> dict[str, Summary]:
        within = {" ".join(words(s.field.name)): s for s in numbers if s.values[0] >= low and s.values[-1] <= high}
        return {pattern.sub("", name): summary for name, summary in within.items() if pattern.search(name)}

    longitudes = named(_LONGITUDE, -180, 360)
    return [(summary, longitudes[stem]) for stem, summary in named(_LATITUDE, -90, 90).items() if stem in longitudes]


def _place_step(latitude: Summary, longitude: Summary, in_km: bool) -> Step:
    names = (latitude.field.name, longitude.field.name)
    if in_km:
        return Step("place", names, "a point on the globe", 3, spread=1 / EARTH_RADIUS_KM)

    def scatter(summary: Summary) -> float:
        angles = np.radians(summary.values)
        return math.hypot(*(moments(f(angles), summary.weights)[1] for f in (np.cos, np.sin)))

    # A place weighs as much as two standardised columns.
    shrink = np.average(np.cos(np.radians(latitude.values)), weights=latitude.weights)
    spread = math.hypot(scatter(latitude), shrink * scatter(longitude)) / 2**0.5
    return Step("place", names, "a point on the globe", 3, spread=spread or 1.0)
