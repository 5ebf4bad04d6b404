"""What is known of a table's columns before a part of it is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from evenscale.files.layout import folded
from evenscale.files.options import Expected


@dataclass(frozen=True)
class Expectations:
    """With `in_order`, a file without a header has all the `columns`, in order."""

    columns: Mapping[str, Expected]
    others: Expected
    in_order: bool = False

    def of(self, name: str) -> Expected:
        return self.columns.get(name) or self._by_folded.get(folded(name), self.others)

    def matched(self, names: list[str], *, has_header: bool) -> list[str]:
        """Spell names as they are expected, where only case or outer spaces differ."""
        if not self.in_order:
            return names
        if not has_header and len(names) == len(self.columns):
            return list(self.columns)
        present = set(names)
        absent = {folded(name): name for name in self.columns if name not in present}
        return [name if name in self.columns else absent.pop(folded(name), name) for name in names]

    @cached_property
    def _by_folded(self) -> dict[str, Expected]:
        return {folded(name): expected for name, expected in self.columns.items()}
