"""How far numbers may be from those that were computed, judged by the digits that they carry."""

import numpy as np

from evenscale.kernels.jit import Array, Floats

# A few operations' worth of rounding in each width.
NARROW, WIDE = 4 * float(np.finfo(np.float32).eps), 64 * float(np.finfo(np.float64).eps)
_LOOKED_AT = 200


def rounding_of(values: Floats) -> tuple[Floats, float]:
    """For each value, half a unit of the last digit kept; and the precision of the floats that it may have been."""
    distinct = np.unique(values[values != 0])
    if not len(distinct):
        return np.zeros(len(values)), WIDE
    sample: Array = distinct[:: len(distinct) // _LOOKED_AT + 1]
    with np.errstate(over="ignore"):
        narrow = bool((sample.astype(np.float32) == sample).all())
    # Fourteen digits, because a fast CSV parser may be off in the last place.
    texts = (np.format_float_scientific(np.float32(value)) if narrow else f"{value:.13e}" for value in sample)
    parts = [text.lstrip("-").replace(".", "").split("e") for text in texts]
    digits = np.array([len(mantissa.rstrip("0")) for mantissa, _ in parts])
    last_place = min((np.array([int(exponent) for _, exponent in parts]) - digits + 1).min(), 0)
    # A writer keeps either so many decimals or so many digits.
    with np.errstate(divide="ignore"):
        places = np.maximum(np.floor(np.log10(np.abs(values))) - digits.max() + 1, last_place)
    return 0.5 * 10.0**places, NARROW if digits.max() <= 9 else WIDE
