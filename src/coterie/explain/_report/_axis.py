"""Placing values along one side of a chart."""

import math
from typing import Any

import numpy as np

from .._columns import Column
from .._words import number

_PADDING = 0.04


class Axis:
    """Maps a column to 0..1: evenly or, if a long tail would squeeze most rows into a corner, logarithmically."""

    def __init__(self, column: Column) -> None:
        self.name = column.name
        values = column.values[np.isfinite(column.values)]
        low, middle, high = np.quantile(values, (0, 0.75, 1), method="lower") if len(values) else (0.0, 0.0, 1.0)
        self.logarithmic = bool(low >= 0 and 0 < 5 * (middle - low) < high - low and high > 30 * low)
        # asinh is a logarithm above the knee and a straight line below it, so zero has a place.
        self._knee = float(max(np.quantile(values[values > 0], 0.05), high * 1e-300)) if self.logarithmic else 1.0
        self._low, self._high = float(low), float(high)
        start, end = _without_strays(self._warp(values if len(values) else np.array([low, high])))
        self.trimmed = bool(start > self._warp(low) or end < self._warp(high))
        padding = (end - start) * _PADDING or max(abs(start), 1) / 2
        self._start, self._length = start - padding, end - start + 2 * padding

    def place(self, values: np.ndarray) -> np.ndarray:
        offsets = np.clip(self._warp(values) - self._start, 0, self._length)  # or a far stray would overflow
        return np.clip(offsets / self._length, 0.005, 0.995)

    def ticks(self, at_most: int) -> list[tuple[float, str]]:
        """Round values, as their places and their labels."""
        values = self._powers_of_ten(at_most) if self.logarithmic else self._even_steps(at_most)
        values = [value for value in values if 0.005 < self.place(np.array(value)) < 0.995]
        labels = [number(value, 14) for value in values]
        ticks = list(zip(self.place(np.array(values)).tolist(), labels, strict=True))
        return ticks[::2] if max(map(len, labels), default=0) > 7 else ticks

    def _warp(self, values: Any) -> np.ndarray:
        return np.arcsinh(values / self._knee) if self.logarithmic else values

    def _powers_of_ten(self, at_most: int) -> list[float]:
        first = math.ceil(math.log10(max(self._knee / 2, self._low)))
        powers = [10.0**exponent for exponent in range(first, math.floor(math.log10(self._high)) + 1)]
        return [0.0] * (self._low < self._knee / 5) + powers[:: len(powers) // at_most + 1]

    def _even_steps(self, at_most: int) -> list[float]:
        if self._high - self._low < 1e-300:
            return [self._low]
        least = self._length / at_most
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
        first = math.ceil(self._start / step)
        return [value for i in range(at_most + 1) if (value := (first + i) * step) <= self._start + self._length]


def _without_strays(values: np.ndarray) -> tuple[float, float]:
    """The range of the values, but for a few so far out that they would leave no room for the rest."""
    low, high = np.quantile(values, (0.005, 0.995), method="nearest")
    near = values[(low - (high - low) <= values) & (values <= high + (high - low))] if low < high else values
    return float(near.min()), float(near.max())
