"""Checking data that any tool has scaled for test rows that were refitted or learned from."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, NoReturn

import numpy as np

from evenscale.advice.leakage.fingerprints import USUAL_RANGES, Range
from evenscale.advice.leakage.mapping import CONVINCING, Pairs
from evenscale.advice.leakage.provenance import Status, judge
from evenscale.errors import EvenscaleError, SettingsError, listing
from evenscale.kernels.jit import Array
from evenscale.scaling.tabulate import ByName, tabulate
from evenscale.tables.base import Table
from evenscale.tables.wrap import as_table

_FAULTS = {
    "refitted": "The test rows were refitted in {}. Call transform on them, not fit_transform.",
    "leaked": "The scale was learned with the test rows in {}. Split first, and fit on the training rows alone.",
    "different": "The test rows got another map in {}. Transform them with the scaler of the training rows.",
}


class ColumnLeakage(NamedTuple):
    """`same_map` says whether the test rows got the training map, and is None where that is not known."""

    column: str
    status: Status
    same_map: bool | None
    reason: str


class Leakage(ByName[ColumnLeakage]):
    """A finding for each column. `left_out` names those that are not numbers in all four tables."""

    def __init__(self, findings: Iterable[ColumnLeakage], left_out: list[str]) -> None:
        super().__init__({finding.column: finding for finding in findings})
        self.left_out = left_out

    def __bool__(self) -> NoReturn:
        raise TypeError("A result is neither true nor false. Ask for its `leaked`.")

    @property
    def leaked(self) -> bool:
        """Whether any column is "refitted", "leaked" or "different"."""
        return any(finding.status in _FAULTS for finding in self.values())

    def having(self, status: Status) -> list[str]:
        return [name for name, finding in self.items() if finding.status == status]

    @property
    def verdict(self) -> str:
        if self.leaked:
            faults = dict.fromkeys(finding.status for finding in self.values() if finding.status in _FAULTS)
            return " ".join(_FAULTS[status].format(listing(self.having(status))) for status in faults)
        fine, unsure = self.having("fine"), self.having("cannot tell")
        if unsure:
            return f"No leak was found, but it cannot be ruled out in {listing(unsure)}."
        return "No leak: the scales come from the training rows alone." if fine else "No column was scaled."

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for JSON."""
        columns = [finding._asdict() for finding in self.values()]
        return {"leaked": self.leaked, "verdict": self.verdict, "columns": columns, "left_out": self.left_out}

    def __repr__(self) -> str:
        rows = [(finding.column, finding.status, finding.reason) for finding in self.values()]
        left_out = [f"Not checked: {listing(self.left_out)}."] if self.left_out else []
        return tabulate([("column", "status", "reason"), *rows], self.verdict, *left_out)


def check_leakage(
    train: Any, train_scaled: Any, test: Any, test_scaled: Any, *, feature_range: Range | None = None
) -> Leakage:
    """Say for each numeric column whether the test rows got a map that was learned from the training rows alone.

    Each scaled table has the rows of its raw one, in the same order. Columns are matched by name, or by
    position where a table has none of the names. `feature_range` is that of a min-max scaler: it is needed
    only if it is neither (0, 1) nor (-1, 1), and too few columns show it.
    """
    data = {"train": train, "train_scaled": train_scaled, "test": test, "test_scaled": test_scaled}
    tables = {role: source if isinstance(source, Table) else as_table(source) for role, source in data.items()}
    for side in ("train", "test"):
        if (rows := tables[side].rows) != tables[f"{side}_scaled"].rows or not rows:
            raise EvenscaleError(
                f"{side} has {rows} rows and {side}_scaled has {tables[f'{side}_scaled'].rows}. Give the same rows "
                "before and after scaling, in the order train, train_scaled, test, test_scaled."
            )
    if feature_range is not None and (np.shape(feature_range) != (2,) or not feature_range[0] < feature_range[1]):
        raise SettingsError(f"feature_range is {feature_range!r}. Give a low and a high end, such as (0, 10).")
    matches = [_matches(tables["train"], table, role) for role, table in tables.items()]
    names = [name for name in matches[0] if all(name in match for match in matches)]
    if not names:
        raise EvenscaleError("No column holds numbers in all four tables, so there is nothing to check.")

    def sides(name: str) -> tuple[Pairs, Pairs]:
        columns = [_column(table, match[name]) for table, match in zip(tables.values(), matches, strict=True)]
        return Pairs(*columns[:2]), Pairs(*columns[2:])

    with np.errstate(all="ignore"):
        ranges = [*USUAL_RANGES, *([feature_range] if feature_range else _shared_ranges(map(sides, names)))]
        findings = [ColumnLeakage(name, *judge(*sides(name), ranges)) for name in names]
    return Leakage(findings, [name for name in tables["train"].names if name not in names])


def _numeric(table: Table) -> list[str]:
    return [name for name in table.names if table.type_of(name) in ("float", "integer", "boolean")]


def _matches(train: Table, other: Table, role: str) -> dict[str, str]:
    """The other table's names for the numeric columns of `train`."""
    ours, theirs = _numeric(train), _numeric(other)
    if train.named and other.named:
        # A ColumnTransformer writes "age" as "scale__age".
        known = {name.partition("__")[2]: name for name in theirs if "__" in name} | {name: name for name in theirs}
        if found := {name: known[name] for name in ours if name in known}:
            return found
    if len(other.names) == len(train.names):
        return {name: twin for name in ours if (twin := other.names[train.positions[name]]) in theirs}
    if len(theirs) == len(ours):
        return dict(zip(ours, theirs, strict=True))
    raise EvenscaleError(
        f"train has {len(train.names)} columns and {role} has {len(other.names)}, with no names to match them by. "
        "Give data frames, or the same columns in the same order."
    )


def _column(table: Table, name: str) -> Array:
    numbers = table.numbers([name])
    numbers.refuse_infinity()
    return numbers[0]


def _shared_ranges(columns: Iterable[tuple[Pairs, Pairs]]) -> list[Range]:
    """The ends that most of the straight columns reach though their raw ends differ, as a min-max range makes them."""
    raw_ends: dict[Range, set[Range]] = defaultdict(set)
    straight = 0
    for train, test in columns:
        if train.line and train.distinct >= CONVINCING and not train.unchanged:
            straight += 1
            for scaled in (train.scaled, np.r_[train.scaled, test.scaled]):
                unit = 10.0 ** np.floor(np.log10(np.ptp(scaled)) - 4)
                low, high = (float(np.round(end / unit) * unit) for end in (scaled.min(), scaled.max()))
                raw_ends[low, high].add((train.raw[0], train.raw[-1]))
    return [ends for ends, voters in raw_ends.items() if len(voters) > max(straight / 2, 1)]
