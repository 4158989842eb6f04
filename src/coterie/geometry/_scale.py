"""Squared distances that neither overflow nor underflow.

Searches multiply the coordinates by a power of two, which is exact, to put the largest near the top of the range
whose squares are finite. That leaves the most room below for the smallest gaps.
"""

import math

from coterie._runtime import inline

_TOP_EXPONENT = 490
HEADROOM = 2.0**500  # Scaled coordinates up to here have finite squared distances, in up to a million columns.


def scale_for(magnitude: float) -> float:
    return math.ldexp(1.0, min(_TOP_EXPONENT - math.frexp(magnitude)[1], 1000))


@inline
def squared_limit(distance: float, scale: float) -> float:
    """A scaled squared distance that no pair exceeds if its distance rounds to `distance` or less."""
    scaled = (distance + 1e-307) * scale
    return scaled * scaled * (1 + 2.0**-49)
