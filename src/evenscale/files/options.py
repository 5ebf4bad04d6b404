"""What a user may say about a file, and the limits on one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import polars as pl

from evenscale.errors import EvenscaleError
from evenscale.scaling.passes import batch_rows

MOST_COLUMNS = 50_000
MOST_LINE_BYTES = 1 << 24
_MOST_PART_BYTES = 1 << 25

Format = Literal["csv", "parquet", "arrow", "jsonl", "xlsx"]
# What a column must be. "infer" lets the cells decide and refuses stray ones; "any" refuses nothing, and
# nor does "likely number", which is "any" once earlier rows have been numbers.
Expected = Literal["number", "text", "infer", "any", "likely number"]


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a matter to be worked out from the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    footer_rows: int | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()


class Cells(NamedTuple):
    """One file's columns as they were stored."""

    frame: pl.DataFrame
    has_header: bool = True
    typed: bool = False  # The format declares its types, so its text is meant as text.
    decimals: frozenset[str] = frozenset()  # The marks shown by columns that are numbers already.
    separator: str = ","
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"


class Part(NamedTuple):
    """Some rows of a file. It pickles, so that another machine can read them."""

    read: Callable[[Callable[[str], Expected]], Cells]
    size: float  # In batches.
    label: str = ""
    format: Format = "csv"
    first: bool = True
    last: bool = True


def part_rows(columns: int, row_bytes: float) -> int:
    return max(min(batch_rows(columns), int(_MOST_PART_BYTES / row_bytes)), 1)


def part_bytes(columns: int, row_bytes: float) -> int:
    return int(part_rows(columns, max(row_bytes, 1)) * max(row_bytes, 1))


def line_too_long() -> EvenscaleError:
    return EvenscaleError(f"it has a line longer than the limit of {MOST_LINE_BYTES} bytes.")


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise EvenscaleError(f"it has {columns} columns, and the limit is {MOST_COLUMNS}.")
