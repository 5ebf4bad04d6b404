"""Spearman's correlation of columns whose gaps differ, so that each pair needs ranks of its own."""

import numpy as np

from evenscale.kernels.jit import Array, Floats, Integers, kernel


@kernel
def _centred_ranks(tally: Floats, rows: int) -> float:
    """Turn the count of each level into its mid-rank less the mean rank, and return their sum of squares."""
    below = squares = 0.0
    for level in range(len(tally)):
        ties = tally[level]
        tally[level] = below + (ties - rows) / 2
        squares += ties * tally[level] ** 2
        below += ties
    return squares


@kernel
def rank_pairs(levels: Array, own: int, others: Integers, least_rows: int, out: Floats) -> None:
    """`levels[column, row]` numbers a column's distinct values in rising order from 0, and is -1 for a gap."""
    mine = levels[own]
    my_ranks, their_ranks = np.empty(mine.max() + 1), np.empty(len(mine))
    for index, other in enumerate(others):
        theirs, rows, top = levels[other], 0, 0
        my_ranks[:] = 0
        their_ranks[:] = 0
        for row in range(len(mine)):
            if mine[row] >= 0 and theirs[row] >= 0:
                my_ranks[mine[row]] += 1
                their_ranks[theirs[row]] += 1
                top = max(top, theirs[row])
                rows += 1
        spread = np.sqrt(_centred_ranks(my_ranks, rows) * _centred_ranks(their_ranks[: top + 1], rows))
        products = 0.0
        for row in range(len(mine)):
            if mine[row] >= 0 and theirs[row] >= 0:
                products += my_ranks[mine[row]] * their_ranks[theirs[row]]
        out[index] = products / spread if rows >= least_rows else np.nan
