"""Noticing that an array was rescaled, shuffled or refilled in place."""

import zlib
from typing import Any

from scipy import sparse

_N_SLICES = 64


def fingerprint(X: Any) -> int:
    """A checksum of a few evenly spaced rows, so that it costs a fit nothing."""
    values = X.data if sparse.issparse(X) else X
    return zlib.crc32(values[:: len(values) // _N_SLICES + 1].tobytes())
