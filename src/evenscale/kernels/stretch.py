"""Trying one exponent of a power transform on a few weighted points."""

import numpy as np

from evenscale.kernels.jit import Floats, kernel


@kernel
def try_exponent(logs: Floats, shares: Floats, exponent: float, bend: float) -> tuple[float, float, float]:
    """Of `expm1(e * logs) / e`: the mean, the deviation, and the slope in `e` of the deviation's logarithm.

    `e` is the exponent, less `bend` for negative logs. It is one call because many short ones queue for the GIL.
    """
    results, slopes = np.empty(len(logs)), np.empty(len(logs))
    mean = unit = 0.0
    for i in range(len(logs)):
        growth = (exponent - bend if logs[i] < 0 else exponent) * logs[i]
        if abs(growth) < 1e-4:  # The closed forms cancel here.
            ratio, ratio_slope = (
                1 + growth * (1 / 2 + growth * (1 / 6 + growth / 24)),
                1 / 2 + growth * (1 / 3 + growth / 8),
            )
        else:
            grown = np.expm1(growth)
            ratio = grown / growth
            ratio_slope = (grown + 1 - ratio) / growth
        results[i], slopes[i] = logs[i] * ratio, logs[i] * ratio_slope
        mean, unit = mean + shares[i] * results[i], max(unit, abs(results[i]))
    # In units of the largest result, so that no product overflows or vanishes.
    variance = covariance = 0.0
    for i in range(len(logs)):
        distance = (results[i] - mean) / unit
        variance += shares[i] * distance * distance
        covariance += shares[i] * distance * (slopes[i] / unit) * logs[i]
    return mean, np.sqrt(variance) * unit, covariance / variance
