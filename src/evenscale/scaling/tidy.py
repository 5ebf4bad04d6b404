"""Taking the rounding noise out of an inverse."""

from collections.abc import Callable

import numpy as np

from evenscale.core.columns import Columns
from evenscale.kernels.jit import Floats

# In units of the last digit: enough that rounding cannot hide its effect.
_NUDGE = 64


def tidied(scaled: Columns, undo: Callable[[Columns], Columns]) -> Columns:
    """Undo the scaling, and move each result to a short decimal if one lies within its own rounding error."""
    result = undo(scaled)
    # How far the result moves when the scaled value moves by its last digit. Inwards is always in range.
    nudged = undo(
        Columns([y - np.copysign(_NUDGE * np.spacing(np.maximum(abs(y), 1)), y) for y in scaled.blocks], scaled.names)
    )
    for block, other in zip(result.blocks, nudged.blocks, strict=True):
        x = block.astype(np.float64)
        with np.errstate(all="ignore"):
            error = abs(other - x) / _NUDGE + np.spacing(abs(block))
            # Curves add a few dozen roundings, so a much shorter decimal may lie further off.
            for reach, coarser in [(2, 4), (64, 1000)] if block.dtype == np.float64 else [(2, 4)]:
                candidate = _rounded(x, np.floor(-np.log10(error * reach * coarser)))
                np.copyto(block, candidate, where=abs(candidate - x) <= error * reach)
    return result


def _rounded(x: Floats, decimals: Floats) -> Floats:
    factor = 10.0 ** abs(decimals)
    return np.where(decimals >= 0, np.rint(x * factor) / factor, np.rint(x / factor) * factor) + 0.0
