"""Results that are looked up by name and print as a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from evenscale.errors import printable

Row = TypeVar("Row")


class ByName(Mapping[str, Row]):
    def __init__(self, rows: dict[str, Row]) -> None:
        self._rows = rows

    def __getitem__(self, name: str) -> Row:
        return self._rows[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


def tabulate(rows: Iterable[Sequence[str]], *remarks: str) -> str:
    """Aligned columns, and the remarks under them."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return "\n".join([*lines, "", *map(printable, remarks)] if remarks else lines)
