"""What the report says and shows of each column."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from evenscale.core.plan import ColumnPlan, Encoding
from evenscale.core.profile import NumberProfile, Profile
from evenscale.errors import CellError, EvenscaleError
from evenscale.kernels.jit import Floats
from evenscale.page.drawings import columns_path, outline_path
from evenscale.plot.sample import Sample
from evenscale.plot.shapes import Bar, category_bars, histogram, number_label, present
from evenscale.scaling.looks import MOST_CATEGORIES
from evenscale.tables.base import Labelled
from evenscale.tables.encoding import FLOAT

_MOST_BARS = 6


class Chart(NamedTuple):
    """A histogram as SVG paths: its bars, and the outline of the test rows' over them."""

    bars: str
    outline: str
    low: str
    high: str
    median: str


@dataclass
class Card:
    """A column has values or labels, or nothing to draw. `problem` says why it could not be drawn."""

    place: int
    column: ColumnPlan
    encoding: Encoding = FLOAT
    before: Floats | None = None
    after: Floats | None = None
    labels: Labelled | None = None
    missing: float = 0.0
    constant: bool = False
    problem: str = ""
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, place: int, column: ColumnPlan, sample: Sample, profile: Profile | None) -> "Card":
        card = cls(place, column)
        try:
            if column.name in sample.table.positions and column.kind not in ("identifier", "date", "text", "other"):
                card._read(sample)
        except CellError as error:
            card.problem = f"Row {error.row}: {error.problem}"
        except EvenscaleError as error:
            card.problem = str(error)
        # A sample can miss a rare gap or value, and the profile cannot.
        if profile and (own := profile.columns.get(column.name)):
            count = own.count if isinstance(own, NumberProfile) else sum(own.counts)
            card.missing = 1 - count / profile.rows
            card.constant = own.minimum == own.maximum if isinstance(own, NumberProfile) else len(own.labels) == 1
        return card

    def _read(self, sample: Sample) -> None:
        kind, column_type = self.column.kind, sample.table.type_of(self.name)
        numeric = kind not in ("category", "group") and column_type in ("float", "integer", "time", "boolean")
        if kind == "flag" and not self.column.changes and not numeric:  # True and false, as a file spells them.
            kind = "category"
        if numeric or kind in ("number", "flag"):
            self.encoding, self.before = sample.encoding(self.name), sample.before(self.name)
            self.missing, self.constant = float(np.isnan(self.before).mean()), len(np.unique(present(self.before))) == 1
            self.after = sample.after(self.name) if self.column.changes else None
        elif column_type != "other":
            labels = sample.table.labelled(self.name).without(sample.plan.missing)
            self.missing, self.constant = float((labels.codes < 0).mean()), len(labels.labels) == 1
            self.labels = labels if kind != "kept" or len(labels.labels) <= MOST_CATEGORIES else None

    @property
    def name(self) -> str:
        return self.column.name

    def charts(self) -> dict[str, Chart]:
        stages = {
            "values" if self.after is None else "before": (self.before, self.encoding),
            "after": (self.after, FLOAT),
        }
        return {
            stage: chart
            for stage, (values, encoding) in stages.items()
            if values is not None and (chart := _chart(encoding, values))
        }

    def bars(self, *tests: "Card") -> list[Bar]:
        parts = [card.labels for card in (self, *tests) if card.labels]
        return category_bars(*parts, most=_MOST_BARS) if len(parts) > len(tests) else []

    def against(self, test: "Card") -> Chart | None:
        units = {self.encoding.unit, test.encoding.unit}
        if self.before is None or test.before is None or (len(units) > 1 and units != {"float", "integer"}):
            return None
        shift = test.encoding.origin - self.encoding.origin
        return _chart(self.encoding, self.before, test.before + float(shift))


def _chart(encoding: Encoding, values: Floats, *tests: Floats) -> Chart | None:
    if not len(values := present(values)) or (bins := histogram(values, *tests)) is None:
        return None
    heights, span = bins.shares / bins.shares.max(), bins.high - bins.low
    low, high, median = (
        number_label(float(value), encoding, span)
        for value in (bins.low, bins.high, np.quantile(values, 0.5, method="lower"))
    )
    outline = outline_path(heights[1]) if tests else ""
    return Chart(columns_path(heights[0]), outline, low, high if span else "", median)
