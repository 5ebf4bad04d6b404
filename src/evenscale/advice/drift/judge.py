"""Whether new rows differ from the training rows, by more than chance and by enough to matter."""

from collections.abc import Iterable
from math import sqrt
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np

from evenscale.advice.drift.chance import chance_of_excess, chance_of_gap, stability_index
from evenscale.advice.drift.tally import CategoryTally, NumberTally, Tally
from evenscale.advice.drift.units import CONVERSIONS
from evenscale.core.plan import Label
from evenscale.core.profile import CategoryProfile, NumberProfile, Profile
from evenscale.errors import EvenscaleError, listing
from evenscale.kernels.jit import Array, Floats
from evenscale.scaling.tabulate import ByName, tabulate
from evenscale.tables.base import Table
from evenscale.tables.encoding import is_plain

Alarm = Literal["distribution", "range", "missing", "unseen", "unit"]

# The chance of a false alarm that each test may have, over all the columns together.
_SHAPE_RISK, _NOVELTY_RISK, _MISSING_RISK, _FAR_RISK = 0.025, 0.01, 0.005, 0.005
# However sure a change is, it must be this large: the index, and a share of the rows.
LEAST_PSI, LEAST_SHARE = 0.1, 0.01
_LEAST_OUT_OF_RANGE = 3  # Fewer values are news only if they are far out.
_HEAVY_TAIL = 6  # Deviations from the mean.
# Fewer values than these fit several units, and a conversion is named only if it leaves little doubt.
_FEW_ROWS, _UNIT_RISK = 20, 0.05
_LEAST_CHANGE_OF_UNIT = 0.5  # An index below this is as likely to be a plain shift.


class ColumnDrift(NamedTuple):
    """`alarms` has a sentence for each kind of drift found. The other fields are measured whether it drifted or not.

    `psi` is None if the column has no value. `out_of_range` and `unseen` count rows; the missing rates are shares.
    """

    column: str
    alarms: dict[Alarm, str]
    psi: float | None
    missing_before: float
    missing_now: float
    out_of_range: int = 0
    unseen: int = 0
    unseen_examples: tuple[Label, ...] = ()
    unit: str | None = None

    @property
    def drifted(self) -> bool:
        return bool(self.alarms)

    def cells(self) -> tuple[str, ...]:
        psi = "" if self.psi is None else f"{self.psi:.3f}"
        missing = f"{self.missing_before:.1%} -> {self.missing_now:.1%}"
        return (self.column, psi, f"{self.out_of_range + self.unseen:,}", missing, "; ".join(self.alarms.values()))


class Drift(ByName[ColumnDrift]):
    """A finding for each column, from `rows` new rows."""

    def __init__(self, findings: Iterable[ColumnDrift], rows: int) -> None:
        super().__init__({finding.column: finding for finding in findings})
        self.rows = rows

    def __bool__(self) -> NoReturn:
        raise TypeError("A result is neither true nor false. Ask for its `drifted`.")

    @property
    def drifted(self) -> bool:
        return bool(self.drifted_columns)

    @property
    def drifted_columns(self) -> list[str]:
        return [name for name, finding in self.items() if finding.drifted]

    @property
    def verdict(self) -> str:
        if names := self.drifted_columns:
            return f"Drift in {len(names)} of {len(self)} columns: {listing(names)}."
        caution = " So few rows can show only a gross change." if self.rows < _FEW_ROWS else ""
        return f"No drift in {self.rows:,} {'row' if self.rows == 1 else 'rows'}.{caution}"

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for JSON."""
        columns = [finding._asdict() | {"drifted": finding.drifted} for finding in self.values()]
        return {"drifted": self.drifted, "verdict": self.verdict, "rows": self.rows, "columns": columns}

    def __repr__(self) -> str:
        headings = ("column", "PSI", "out of range or unseen", "missing", "drift")
        return tabulate([headings, *(finding.cells() for finding in self.values())], self.verdict)


def require_profile(profile: Profile | None) -> Profile:
    if profile is None:
        raise EvenscaleError("This scaler was saved without the profile of its training rows. Fit and save it again.")
    return profile


def check_drift(profile: Profile, table: Table) -> Drift:
    return judge_drift(profile, Tally.of(profile, table))


def judge_drift(profile: Profile, tally: Tally | None) -> Drift:
    """The verdict on the rows of a tally, which may be merged from many."""
    if tally is None or not tally.rows:
        raise EvenscaleError("There are no new rows to check.")
    judge = _Judge(profile, tally.rows)
    return Drift(
        (judge.column(name, column, tally.columns[name]) for name, column in profile.columns.items()), tally.rows
    )


class _Judge:
    def __init__(self, profile: Profile, rows: int) -> None:
        self.old_rows, self.new_rows, self.columns = profile.rows, rows, len(profile.columns)
        numbers = [column for column in profile.columns.values() if isinstance(column, NumberProfile)]
        # A value far out is no news where the training rows had their like, so such columns share the risk.
        self.heavy = sum(
            max(column.maximum - column.mean, column.mean - column.minimum) > _HEAVY_TAIL * column.deviation
            for column in numbers
        )

    def column(
        self, name: str, profile: NumberProfile | CategoryProfile, tally: NumberTally | CategoryTally
    ) -> ColumnDrift:
        old = profile.count if isinstance(profile, NumberProfile) else sum(profile.counts)
        new = int(tally.bins.sum())
        before, now = 1 - old / self.old_rows, 1 - new / self.new_rows
        finding = ColumnDrift(name, {}, None, before, now)
        if new and isinstance(profile, NumberProfile) and isinstance(tally, NumberTally):
            finding = self._number(finding, profile, tally)
        elif new and isinstance(profile, CategoryProfile) and isinstance(tally, CategoryTally):
            finding = self._category(finding, profile, tally)
        large = abs(now - before) >= max(LEAST_SHARE, 0.1 * sqrt(before * (1 - before)))
        if large and chance_of_gap(new, self.new_rows, old, self.old_rows) <= _MISSING_RISK / self.columns:
            finding.alarms["missing"] = f"{now:.1%} missing, against {before:.1%} in training"
        return finding

    def _number(self, finding: ColumnDrift, profile: NumberProfile, tally: NumberTally) -> ColumnDrift:
        known = np.diff(np.rint(np.array([0, *profile.shares, 1]) * profile.sampled))
        new, outside = int(tally.bins.sum()), tally.below + tally.above
        psi, alarms, unit = stability_index(tally.bins, known), finding.alarms, None
        if _reshaped(tally.bins, known, _SHAPE_RISK / self.columns, ordered=True):
            alarms["distribution"] = f"the distribution has changed (PSI {psi:.2f})"
        far = tally.far and chance_of_excess(tally.far, new, 0, profile.count) <= _FAR_RISK / max(self.heavy, 1)
        beyond = max(tally.below, tally.above)
        if far or (beyond >= _LEAST_OUT_OF_RANGE and self._novel(beyond, new, 0, profile.count, sides=2)):
            alarms["range"] = _range_words(profile, tally, new)
        if alarms and new >= _FEW_ROWS and psi >= _LEAST_CHANGE_OF_UNIT and is_plain(profile.encoding):
            unit = _unit(profile, tally, known)
        if unit:
            alarms = {"unit": f"likely a change of unit: {unit}", **alarms}
        return finding._replace(alarms=alarms, psi=psi, out_of_range=outside, unit=unit)

    def _category(self, finding: ColumnDrift, profile: CategoryProfile, tally: CategoryTally) -> ColumnDrift:
        known, new, unseen = np.array([*profile.counts, 0.0]), int(tally.bins.sum()), int(tally.bins[-1])
        psi = stability_index(tally.bins, known)
        # The unseen are left to their own test: that the training rows have none is no evidence.
        if unseen < new and _reshaped(tally.bins[:-1], known[:-1], _SHAPE_RISK / self.columns, ordered=False):
            finding.alarms["distribution"] = f"the shares of the categories have changed (PSI {psi:.2f})"
        # Good and Turing: new labels turn up about as often as the training rows had a label just once.
        if self._novel(unseen, new, profile.counts.count(1), sum(profile.counts)):
            finding.alarms["unseen"] = f"{unseen / new:.1%} are unseen categories, such as {listing(tally.examples)}"
        return finding._replace(psi=psi, unseen=unseen, unseen_examples=tally.examples)

    def _novel(self, found: int, new: int, known: int, old: int, sides: int = 1) -> bool:
        large = found / new - known / old >= LEAST_SHARE
        return large and bool(chance_of_excess(found, new, known, old) <= _NOVELTY_RISK / self.columns / sides)


def _reshaped(found: Array, known: Floats, risk: float, *, ordered: bool) -> bool:
    if stability_index(found, known) < LEAST_PSI:
        return False
    new, old = found.sum(), known.sum()
    if ordered:  # Running totals show a shift best, and single bins a spike.
        found, known = (np.r_[counts, np.cumsum(counts)[1:-2]] for counts in (found, known))
    return chance_of_gap(found, new, known, old) <= risk


def _unit(profile: NumberProfile, tally: NumberTally, known: Floats) -> str | None:
    """The conversion that takes the drift away, if one does. Of several, the closest."""
    new = int(tally.bins.sum())
    inside = chance_of_excess(tally.converted_outside, new, 0, profile.count) > _UNIT_RISK / 100
    inside |= tally.converted_outside < LEAST_SHARE * new
    misfits = ((np.cumsum(tally.converted, axis=1) / new - np.cumsum(known) / max(known.sum(), 1)) ** 2).sum(axis=1)
    best = int(np.argmin(np.where(inside, misfits, np.inf)))
    closer = stability_index(tally.converted[best], known) < stability_index(tally.bins, known) / 2
    fits = inside[best] and closer and not _reshaped(tally.converted[best], known, _UNIT_RISK, ordered=True)
    return CONVERSIONS[best].words if fits else None


def _range_words(profile: NumberProfile, tally: NumberTally, new: int) -> str:
    words = f"{tally.below + tally.above:,} of {new:,} values are out of the training range"
    if is_plain(profile.encoding):
        words += f" {profile.minimum:.6g} to {profile.maximum:.6g}, and reach "
        return words + " and ".join(
            f"{end:.6g}" for end, rows in ((tally.minimum, tally.below), (tally.maximum, tally.above)) if rows
        )
    return words
