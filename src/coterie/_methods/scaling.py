"""A frame of reference in which squared distances neither overflow nor drown in an offset."""

from typing import NamedTuple

import numpy as np

_SAMPLE_SIZE = 255


class Frame(NamedTuple):
    """A shift and a power of two, both exact for whole numbers, so that ties stay ties."""

    origin: np.ndarray
    unit: float

    def enter(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            shifted = X - self.origin
            shifted /= self.unit
        return shifted

    def leave(self, X: np.ndarray) -> np.ndarray:
        return X * self.unit + self.origin


def frame_of(points: np.ndarray) -> Frame:
    """Return a frame that has the bulk of the points near 0, and all of them within [-1, 1]."""
    sample = np.sort(points[:: len(points) // _SAMPLE_SIZE + 1], axis=0)
    origin = sample[len(sample) // 2].copy()
    shifted = points - origin
    return Frame(origin, float(np.ldexp(1.0, np.frexp(max(shifted.max(), -shifted.min()))[1])))
