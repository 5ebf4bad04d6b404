"""A random order in which any row's place can be worked out alone, so that batches need not meet."""

import numpy as np

from evenscale.kernels.jit import Integers

_ROUNDS, _LEAST_BITS = 4, 6


def shuffled(ranks: Integers, classes: Integers, sizes: Integers, seed: int) -> Integers:
    """The new place of the row that is number `ranks[i]` of its class, among the `sizes[classes[i]]` of that class.

    Each round is a one-to-one map of the numbers below a power of two. A number that lands past the class's size
    goes through again, until it is inside, which keeps the map one-to-one.
    """
    # Raw bits, because NumPy promises those, and not its shuffles, to stay the same between versions.
    raw = np.random.PCG64(seed).random_raw((_ROUNDS, 1 + len(sizes))).astype(np.int64)
    factors, keys = raw[:, 0] | 1, raw[:, 1:]
    bits = np.maximum(np.frexp(sizes)[1], _LEAST_BITS).astype(np.int64)
    places, outside = ranks.copy(), np.arange(len(ranks))
    while len(outside):
        own = classes[outside] if len(sizes) > 1 else 0
        numbers, mask, half = places[outside], (1 << bits[own]) - 1, bits[own] // 2
        for factor, key in zip(factors, keys, strict=True):
            numbers += key[own]
            numbers *= factor
            numbers &= mask
            numbers ^= numbers >> half
        places[outside] = numbers
        outside = outside[numbers >= sizes[own]]
    return places
