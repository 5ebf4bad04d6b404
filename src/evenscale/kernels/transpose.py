"""Moving values between row-major data and one contiguous array for each column."""

import numpy as np

from evenscale.kernels.jit import Array, Floats, kernel

# This many rows of a narrow table stay in the first-level cache while each column takes its turn.
BAND = 128


@kernel
def gather(rows: Array, first: int, columns: Floats, at: int) -> None:
    """Set `columns[c, at + r]` to `rows[r, first + c]`."""
    for start in range(0, len(rows), BAND):
        for column in range(len(columns)):
            for row in range(start, min(start + BAND, len(rows))):
                columns[column, np.uint64(at + row)] = rows[np.uint64(row), np.uint64(first + column)]


@kernel
def scatter(columns: Floats, rows: Array, first: int) -> None:
    """Set `rows[r, first + c]` to `columns[c, r]`."""
    for start in range(0, len(rows), BAND):
        for column in range(len(columns)):
            for row in range(start, min(start + BAND, len(rows))):
                rows[np.uint64(row), np.uint64(first + column)] = columns[column, np.uint64(row)]
