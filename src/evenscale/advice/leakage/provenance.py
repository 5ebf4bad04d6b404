"""Judging one column: did the test rows get the training map, and which rows was that map learned from?"""

from collections.abc import Callable, Sequence
from math import log2
from typing import Literal, NamedTuple

import numpy as np

from evenscale.advice.leakage.fingerprints import Range, Sample
from evenscale.advice.leakage.mapping import CONVINCING, FINE, Agreement, Line, Pairs

Status = Literal["fine", "refitted", "leaked", "different", "unscaled", "cannot tell"]
Source = Literal["train", "both", "test"]
_ROWS = {"train": "the training rows", "both": "training and test rows together", "test": "the test rows"}
# Rounded more coarsely than this, any column has every mark.
_COARSEST = 0.06


class Mark(NamedTuple):
    """A mark counts only if the rival rows miss it by `margin`, which is wide where chance could make it."""

    words: str
    misfit: Callable[[Sample], float]
    margin: float = 4
    fixed_formulas_leave_it: bool = False


class Judgement(NamedTuple):
    """`same_map` says whether the test rows got the training map, and is None where that is not known."""

    status: Status
    same_map: bool | None
    reason: str


_MAY_BEND = Judgement("cannot tell", None, "the test rows may have another map, but too few values show it")


def judge(train: Pairs, test: Pairs, ranges: Sequence[Range]) -> Judgement:
    """`ranges` are those that a min-max scaler may have been asked for."""
    if not train.distinct or not test.distinct:
        return Judgement("cannot tell", None, "one side has no value")
    if train.unchanged and test.unchanged:
        return Judgement("unscaled", True, "no value changed")
    if train.direction is None or test.direction is None:
        reason = "the scaled values do not follow the order of the raw ones: rows were moved, or other columns matter"
        return Judgement("cannot tell", None, reason)

    evidence = _Evidence(train, test, ranges)
    agreement = Agreement.of(train, test, train.direction)
    if agreement.contradicting or agreement.off_line or agreement.beyond:
        return _other_map(train, test, agreement, evidence)
    # A scaler refitted on equal values makes them all 0, which a curve may seem to allow.
    if 2 * agreement.pinned < len(test.raw) or not (train.line or test.scaled.any()):
        return Judgement("cannot tell", None, "most test values lie where the training rows do not show the map")
    if agreement.bent and train.distinct < CONVINCING:
        return _MAY_BEND
    if (
        agreement.bent
        and not evidence.coarse
        and max(evidence.samples[rows][0].spanning(ranges) for rows in ("train", "both")) <= 1
    ):
        return Judgement("fine", True, "one map, learned from the training rows: test values beyond them are clipped")
    return evidence.source(straight=train.line is not None and not agreement.bent)


def _other_map(train: Pairs, test: Pairs, agreement: Agreement, evidence: "_Evidence") -> Judgement:
    """A few values can hide a curve or a second column, so they convince only if the test rows bear a mark."""
    if test.unchanged and test.raw.any() and not train.unchanged and (test.distinct > 1 or agreement.contradicting):
        return Judgement("different", False, "the training rows were scaled, and the test rows were not")
    ordered = len(train.raw) >= (CONVINCING if train.line else 2 * CONVINCING)
    sure = (agreement.contradicting and ordered) or (agreement.off_line and train.distinct >= CONVINCING)
    marks = [mark for tier in evidence.tiers(straight=test.line is not None) for mark in tier]
    own = [mark for mark in marks if evidence.misfit(mark, "test") <= 1] if evidence.readable else []
    # With the same mark on both sides, each side was scaled on its own.
    twice = [mark for mark in own if evidence.misfit(mark, "train") <= 1]
    telling = test.line is not None or (test.distinct > 2 and marks[0] in twice)
    if (sure and own) or (twice and telling and (agreement.contradicting or test.distinct > 2)):
        return Judgement("refitted", False, f"the test rows have a map of their own, with {(twice or own)[0].words}")
    if sure and train.distinct >= (3 if train.line else CONVINCING):
        return Judgement("different", False, "the test rows did not get the map that the training rows got")
    return _MAY_BEND


class _Evidence:
    """Which rows bear which marks."""

    def __init__(self, train: Pairs, test: Pairs, ranges: Sequence[Range]) -> None:
        self.train, self.test, self.ranges = train, test, ranges
        sides: dict[Source, list[Pairs]] = {"train": [train], "both": [train, test], "test": [test]}
        fillings = (False, True) if len(train.filled) or len(test.filled) else (False,)
        self.samples = {name: [Sample(parts, filled=filled) for filled in fillings] for name, parts in sides.items()}
        self.spread = float(np.ptp(self.samples["both"][0].extremes))
        self.coarse = bool(min(train.error.min(), test.error.min()) > FINE)
        self.readable = min(train.error.min(), test.error.min()) < _COARSEST * min(self.spread, 1)

    def misfit(self, mark: Mark, source: Source) -> float:
        return min(map(mark.misfit, self.samples[source]))

    def tiers(self, *, straight: bool) -> list[list[Mark]]:
        """The marks, from those that chance cannot make to those that another scaler may leave in passing."""
        standard = Mark("mean 0 and deviation 1", Sample.standard)
        robust = Mark("median 0 and quartiles 1 apart", Sample.robust, 2, True)
        spanning = Mark("the exact ends of a min-max range", lambda sample: sample.spanning(self.ranges), 2, True)
        if not straight:
            ranked = Mark("values that are their ranks", Sample.ranked, 2)
            return [[standard, ranked] if self.train.distinct >= 2 * CONVINCING else [standard], [robust, spanning], []]
        weak = [Mark("deviation 1", lambda sample: sample.unit_deviation, 1000)]
        if line := self.train.line:
            if abs(line.scaled - line.raw * line.slope) <= line.reach:
                weak.append(Mark("a largest size of 1", Sample.largest_one, 100, True))
            if abs(line.slope - 1) * self.spread <= line.reach:
                weak.append(Mark("mean 0", lambda sample: sample.centred, 1000))
        return [[standard], [robust, spanning], weak]

    def source(self, *, straight: bool) -> Judgement:
        """The strongest marks that any rows bear decide."""

        def unsure(why: str) -> Judgement:
            return Judgement("cannot tell", True, f"the test rows got the training map, but {why}")

        if not self.spread:
            return unsure("its results are all the same")
        if not self.readable:
            return unsure("its results have too few digits to show which rows it was learned from")
        tiers = self.tiers(straight=straight)
        for level, tier in enumerate(tiers):
            # A few test rows bear the weaker marks by chance.
            sources: list[Source] = (
                ["train", "both", "test"] if level == 0 and self.test.distinct >= CONVINCING else ["train", "both"]
            )
            found = [(source, mark) for source in sources for mark in tier if self.misfit(mark, source) <= 1]
            if not found:
                continue
            source, mark = found[0]
            if source == "train" and not straight and self.misfit(mark, "test") <= 1:
                return Judgement("cannot tell", None, f"each side has {mark.words}, and the two maps may be the same")
            rival: Source = "both" if source == "train" else "train"
            # Any mark on the training rows is a defence: their max-abs scale may be the min-max scale of all rows.
            others = tier + tiers[2] if level == 1 and rival == "train" else tier
            if self.misfit(mark, rival) <= mark.margin or any(self.misfit(other, rival) <= 1 for other in others):
                return unsure("learning it with the test rows or without gives the same numbers")
            if self._by_chance(mark, level, straight=straight, accusing=source != "train"):
                return unsure(f"with so few values or digits, {_ROWS[source]} may have {mark.words} by chance")
            if source == "train":
                return Judgement("fine", True, f"one map, learned from {_ROWS[source]}: they have {mark.words}")
            if mark.fixed_formulas_leave_it and not (straight and self.train.line and not _is_fixed(self.train.line)):
                return unsure(f"fixed bounds or clipping could explain why all the rows have {mark.words}")
            return Judgement("leaked", True, f"one map, learned from {_ROWS[source]}: they have {mark.words}")
        return unsure("no rows bear the marks of a standard, min-max, robust or rank scale")

    def _by_chance(self, mark: Mark, level: int, *, straight: bool, accusing: bool) -> bool:
        if mark.misfit is not Sample.robust:
            return self.coarse and level == 2
        few = self.train.distinct < CONVINCING or len(self.train.raw) < 3 * CONVINCING
        return (few and (accusing or self.coarse)) or (self.coarse and not straight)


def _is_fixed(line: Line) -> bool:
    """Whether someone may have typed this line, as they do x / 255, x / 100 or (x - 1) / 4."""
    divisor = 1 / abs(line.slope)
    origin, error = line.raw - line.scaled / line.slope, max(line.reach, 1e-9)
    for width in (divisor, 2 * divisor):
        typed = (float(f"{width:.0e}"), 2.0 ** round(log2(width)), 2.0 ** round(log2(width + 1)) - 1, 90, 180, 360)
        if any(abs(width - number) <= error * width for number in typed):
            return bool(
                (
                    np.abs(origin - np.array([0, 1, divisor, -divisor / 2, float(f"{origin:.0e}")])) <= error * divisor
                ).any()
            )
    return False
