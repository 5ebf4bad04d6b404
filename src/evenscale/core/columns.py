"""Numeric columns, held as the kernels want them and copied only when they must be."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from evenscale.errors import infinity_error
from evenscale.kernels.jit import Array, Floats, frozen
from evenscale.kernels.threads import spread
from evenscale.kernels.transpose import gather

# Tiles depend on the shape alone, never on the thread count, so neither do the results.
TILE_VALUES = 1 << 19
TILE_ROWS_LEAST = 64


class Tile(NamedTuple):
    """Rows `start:stop` of segments `first:last` of one block."""

    block: int
    first: int
    last: int
    start: int
    stop: int


class Columns:
    """Named columns of float32 or float64: one (rows, columns) block in either layout, or a block for each."""

    def __init__(self, blocks: Sequence[Array], names: Sequence[str]) -> None:
        self.blocks = blocks
        self.names = names
        self.rows = len(blocks[0]) if blocks else 0
        self.size = self.rows * len(names)

    @cached_property
    def starts(self) -> list[int]:
        """The position of each block's first column, and then the number of columns."""
        starts = [0]
        for block in self.blocks:
            starts.append(starts[-1] + block.shape[1])
        return starts

    @cached_property
    def segments(self) -> list[Array]:
        """Each block as contiguous (segments, rows, width): one wide segment, or one for each column."""
        return [block[None] if block.flags.c_contiguous else block.T[:, :, None] for block in self.blocks]

    @property
    def dtype(self) -> np.dtype:
        """The float type that holds every column."""
        return np.result_type(*{block.dtype for block in self.blocks})

    def __getitem__(self, position: int) -> Array:
        return self.blocks[0][:, position] if len(self.blocks) == 1 else self.blocks[position][:, 0]

    def empty_like(self, order: Literal["K", "F"] = "K") -> "Columns":
        dtypes = {block.dtype for block in self.blocks}
        if len(self.blocks) > 1 and len(dtypes) == 1:  # One large allocation faults in faster than many.
            return self.over(np.empty((self.rows, len(self.names)), dtypes.pop(), "F"))
        return Columns([np.empty_like(block, order=order) for block in self.blocks], self.names)

    def over(self, matrix: Array) -> "Columns":
        """Single columns like these, as views of a column-major matrix."""
        return Columns([matrix[:, position : position + 1] for position in range(len(self.names))], self.names)

    def select(self, positions: Sequence[int]) -> "Columns":
        """Some columns, in their order."""
        if len(positions) == len(self.names):
            return self
        blocks = [np.ascontiguousarray(self[position])[:, None] for position in positions]
        return Columns(blocks, [self.names[position] for position in positions])

    def copy(self) -> "Columns":
        return Columns([block.copy("K") for block in self.blocks], self.names)

    def take_rows(self, rows: Array) -> "Columns":
        # `take` is the quicker, but would first copy the whole of a column-major block.
        return Columns([own.take(rows, 0) if own.flags.c_contiguous else own[rows] for own in self.blocks], self.names)

    def tiles(self) -> Iterator[Tile]:
        # A large tile has its huge pages to itself, but a middling table needs smaller ones to keep two threads busy.
        values = TILE_VALUES if self.size > 16 * TILE_VALUES else TILE_VALUES // 2
        for index, block in enumerate(self.segments):
            count, rows, width = block.shape
            height = max(values // width, TILE_ROWS_LEAST)
            together = max(1, height // max(rows, 1))
            for first in range(0, count, together):
                for start in range(0, rows, height):
                    yield Tile(index, first, min(first + together, count), start, min(start + height, rows))

    def positions(self, tile: Tile) -> slice:
        """The columns that a tile covers."""
        start, width = self.starts[tile.block], self.segments[tile.block].shape[2]
        return slice(start + tile.first * width, start + tile.last * width)

    def contiguous(self, positions: Sequence[int]) -> list[Floats]:
        """Some columns, each as one read-only float64 array."""
        if len(self.blocks) == 1 and not self.blocks[0].flags.f_contiguous:
            first, span = min(positions), max(positions) - min(positions) + 1
            if span <= 2 * len(positions):
                rows, height = frozen(self.blocks[0]), max(TILE_VALUES // span, TILE_ROWS_LEAST)
                gathered = np.empty((span, self.rows))
                bands = range(0, self.rows, height)
                spread(lambda at: gather(rows[at : at + height], first, gathered, at), bands, gathered.size)
                gathered.setflags(write=False)
                return [gathered[position - first] for position in positions]
        return [frozen(np.ascontiguousarray(self[position], np.float64)) for position in positions]

    def matrix(self, positions: Sequence[int]) -> Floats:
        """Some columns, as the rows of a fresh float64 matrix."""
        if len(self.blocks) > 1:
            return np.array([self[position] for position in positions], np.float64)
        run = isinstance(positions, range)
        return np.array(
            self.blocks[0].T[slice(positions[0], positions[-1] + 1) if run else positions], np.float64, order="C"
        )

    def refuse_infinity(self) -> None:
        """Name the first infinite value, if there is one. Slow: for use once a kernel has seen one."""
        for position, name in enumerate(self.names):
            for row in np.flatnonzero(np.isinf(self[position]))[:1]:
                raise infinity_error(name, int(row), self[position][row])
