"""The largest arrays that are accepted."""

MAX_ROWS = 2**30  # Points and tree nodes are numbered with int32.
MAX_MAGNITUDE = 1e300  # Every distance, and every sum of a few, stays finite.
