"""Choosing the rows to hold out. A census of all batches comes first, and then each batch can choose alone."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from evenscale.cli.splitting.ordering import Order, plausible, readings_of
from evenscale.cli.splitting.shuffle import shuffled
from evenscale.core.distribution import Distribution
from evenscale.core.keys import Keys
from evenscale.core.plan import Label
from evenscale.core.sketches import Sketches
from evenscale.errors import EvenscaleError, SettingsError
from evenscale.files.names import nameless
from evenscale.files.sheet import Sheet
from evenscale.kernels.jit import Array, Integers
from evenscale.scaling.groups import label_order
from evenscale.scaling.looks import MOST_CATEGORIES

MOST_CLASSES = 10_000

# Says which rows of one batch are test rows.
Chooser = Callable[[Sheet], Array]


class Census(NamedTuple):
    """For each batch, its rows and their classes, if the target could hold those. Then the order's readings."""

    rows: list[int]
    classes: list[Mapping[Label, int]] | None
    readings: Mapping[str, Distribution] | None

    def merge(self, other: "Census") -> "Census":
        classes = None if self.classes is None or other.classes is None else self.classes + other.classes
        readings = other.readings if self.readings is None else self.readings
        if self.readings is not None and other.readings is not None:
            both = {key: own.merge(other.readings[key]) for key, own in self.readings.items() if key in other.readings}
            readings = {key: Sketches.of(times)([0])[0] for key, times in both.items()}
        return Census(self.rows + other.rows, classes, readings)


@dataclass(frozen=True)
class Split:
    share: float
    test_file: str | None
    order_by: str | None
    seed: int

    @classmethod
    def of(cls, share: float | None, test_file: str | None, order_by: str | None, seed: int) -> "Split":
        if test_file is not None and (share is not None or order_by is not None):
            raise SettingsError("--test is a split already. Leave out --test-size and --order-by.")
        if share is not None and not 0 <= share < 1:
            raise SettingsError(f"--test-size is {share}. Give a share from 0 up to 1, such as 0.2.")
        return cls(0.0 if test_file else 0.2 if share is None else share, test_file, order_by, seed)

    def census(self, target: str | None, order: Order | None, sheet: Sheet) -> Census:
        rows = sheet.values.height
        if order and rows:
            readings = readings_of(sheet, order)
            return Census([rows], None, {pattern: Distribution(times) for pattern, times in readings.items()})
        classes = _count_classes(sheet, target) if target is not None and not order else None
        return Census([rows], None if classes is None else [classes], None)

    def choosers(self, census: Census, target: str | None, order: Order | None) -> tuple[list[Chooser], str]:
        """One for each batch, and how they choose."""
        if (rows := sum(census.rows)) < 2:
            raise EvenscaleError("One row cannot be split. Use --test-size 0.")
        wanted = min(max(ceil(round(rows * self.share, 6)), 1), rows - 1)
        if order:
            cuts = _cuts(order.name, census.readings or {}, rows, wanted)
            return [partial(_latest, order, cuts)] * len(census.rows), f"the latest by {order.name!r}"
        how, labels = f"at random, seed {self.seed}", _classes_among(census.classes or [], rows)
        counts = np.array([[size] for size in census.rows])
        if labels:
            how += f", in proportion to {target!r}"
            counts = np.array([[own.get(label, 0) for label in labels] for own in census.classes or ()])
            counts = np.column_stack([counts, census.rows - counts.sum(axis=1)])  # The rows with no class.
        sizes = counts.sum(axis=0)
        draw = partial(_at_random, target if labels else None, labels, sizes, _quotas(sizes, wanted), self.seed)
        return [partial(draw, earlier) for earlier in np.cumsum(counts, axis=0) - counts], how


def _count_classes(sheet: Sheet, target: str) -> dict[Label, int] | None:
    values = nameless(sheet.values[target])
    most = MOST_CATEGORIES + 1 if values.dtype.is_numeric() else MOST_CLASSES
    if values.dtype.is_nested() or values.dtype.is_temporal() or values.head(4 * most).n_unique() > most:
        return None
    codes, labels = sheet.table().labelled(target)
    counts = np.bincount(codes + 1, minlength=len(labels) + 1)[1:]
    return dict(zip(labels, counts.tolist(), strict=True)) if len(labels) <= most else None


def _classes_among(batches: Sequence[Mapping[Label, int]], rows: int) -> list[Label]:
    """No classes if the values are too many, or are measurements."""
    labels = sorted(sum(map(Counter, batches), Counter[Label]()), key=label_order)
    numbers = [label for label in labels if not isinstance(label, str)]
    measured = len(numbers) > MOST_CATEGORIES or any(isinstance(label, float) for label in numbers)
    return [] if measured or 2 * len(labels) > min(rows, 2 * MOST_CLASSES) else labels


def _quotas(sizes: Integers, wanted: int) -> Integers:
    """Each class gives its share, rounded by largest remainder, and keeps at least one training row."""
    owed = sizes * (wanted / sizes.sum())
    quotas: Integers = owed.astype(np.int64)
    spare = np.flatnonzero(quotas < sizes - 1)
    quotas[spare[np.argsort(quotas[spare] - owed[spare], kind="stable")][: wanted - quotas.sum()]] += 1
    return quotas


def _at_random(
    target: str | None,
    labels: list[Label],
    sizes: Integers,
    quotas: Integers,
    seed: int,
    earlier: Integers,
    sheet: Sheet,
) -> Array:
    """`earlier` counts each class's rows in the batches before this one."""
    rows = sheet.values.height
    classes, ranks = np.zeros(rows, np.int64), np.arange(rows) + earlier[0]
    if target is not None:
        classes = sheet.table().labelled(target).recoded({label: code for code, label in enumerate(labels)}, -1)
        keys = Keys(classes := classes % len(sizes), len(sizes))
        ranks[keys.order] = np.arange(rows) + np.repeat(earlier - keys.ends[:-1], keys.sizes)
    return shuffled(ranks, classes, sizes, seed) < quotas[classes]


def _cuts(name: str, readings: Mapping[str, Distribution], rows: int, wanted: int) -> dict[str, float]:
    """For each reading, the first moment that is held out. Rows of one moment stay on one side."""
    if not (patterns := plausible(readings)):
        raise EvenscaleError(f"Column {name!r} writes its dates in more than one way. Write them as 2024-01-31.")
    cuts = {}
    for pattern in patterns:
        times = readings[pattern]
        if (first := times.values.min()) == times.values.max():
            raise EvenscaleError(f"Column {name!r} has one value only, so no rows are later than others.")
        (cut,) = times.quantiles(np.array([rows - wanted + 1.0]), "inverted_cdf", out_of=rows).values
        cuts[pattern] = float(max(cut, np.nextafter(first, np.inf)))
    return cuts


def _latest(order: Order, cuts: Mapping[str, float], sheet: Sheet) -> Array:
    if sheet.values.is_empty():
        return np.zeros(0, bool)
    name, readings = order.name, readings_of(sheet, order)
    held, *others = (readings[pattern] >= cut for pattern, cut in cuts.items())
    if any(not np.array_equal(held, other) for other in others):
        raise EvenscaleError(
            f"Column {name!r} has dates such as {sheet.as_text[name][0]!r}, which could be read in more than one "
            "order. Write them as 2024-01-31, or split the rows yourself and use --test."
        )
    return held
