"""The exponential and the logarithm to six digits, in forms that vectorise. Only for kernels."""

import numpy as np

from coterie._runtime import inline

_FRACTION_BITS, _BIAS = 23, 127  # Of a float32.
_LOG_2 = np.log(2.0)
_ROOT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))


@inline
def fast_exp(x: float) -> np.float32:
    """Arguments beyond ±60 count as ±60."""
    single = np.float32
    doublings = min(max(single(x), single(-60)), single(60)) * single(1 / _LOG_2)
    exponent = np.rint(doublings)
    y = (doublings - exponent) * single(_LOG_2)
    series = single(1 / 6) + y * (single(1 / 24) + y * single(1 / 120))
    series = single(1) + y * (single(1) + y * (single(1 / 2) + y * series))
    return series * np.int32((np.int32(exponent) + _BIAS) << _FRACTION_BITS).view(single)


@inline
def fast_log(x: np.float32) -> np.float32:
    """For positive numbers within the range of `fast_exp`."""
    single = np.float32
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> _FRACTION_BITS)
    near_one = np.int32(bits - (exponent << _FRACTION_BITS)).view(single)
    y = (near_one - single(1)) / (near_one + single(1))
    return single(exponent) * single(_LOG_2) + y * (single(2) + y * y * (single(2 / 3) + y * y * single(2 / 5)))
