"""What a chart shows, as a few numbers. The figures and the report both draw these."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from evenscale.advice.distances import distance_shares
from evenscale.core.plan import Encoding
from evenscale.errors import printable
from evenscale.kernels.jit import Array, Floats
from evenscale.plot.sample import table_of
from evenscale.redundancy.graph import Redundancy
from evenscale.redundancy.independent import components
from evenscale.tables.base import Labelled
from evenscale.tables.encoding import FLOAT, is_plain

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#70757a"
_CURVE_POINTS = 256


class Histogram(NamedTuple):
    """Bins of one width that hold the values from `low` to `high`. `shares` has a row for each set of values."""

    low: float
    high: float
    centres: Floats
    width: float
    shares: Floats


class Bar(NamedTuple):
    label: str
    shares: tuple[float, ...]


def present(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def histogram(*parts: Floats) -> Histogram | None:
    """Several sets of values in the same bins. None if there is no value."""
    parts = tuple(map(present, parts))
    distinct = np.unique(np.concatenate(parts))
    if not len(distinct):
        return None
    low, high = float(distinct[0]), float(distinct[-1])
    half_span = high / 2 - low / 2  # The whole of it may overflow.
    if not half_span:
        shares = [np.ones(1) * bool(len(part)) for part in parts]
        return Histogram(low, high, distinct[:1], abs(low) / 10 or 1.0, np.array(shares))
    count = int(np.clip(1.5 * np.sqrt(min(filter(None, map(len, parts)))), 8, 40))
    start, width = 0.0, 1 / count  # As shares of the span.
    # Values on a grid, as whole numbers are, would make a comb of bins that held now two steps and now three.
    if (step := float(np.diff(distinct / 2).min()) / half_span) * count * 8 > 1:
        start, width = -step / 2, step * ceil(width / step - 1e-6)
        count = int((1 - start) / width) + 1
    bins = [((part / 2 - low / 2) / half_span - start) / width + 1e-9 for part in parts]
    shares = [np.bincount(own.astype(np.intp).clip(0, count - 1), minlength=count) / max(len(own), 1) for own in bins]
    with np.errstate(over="ignore"):
        centres = (low / 2 + (start + (np.arange(count) + 0.5) * width) * half_span) * 2
    return Histogram(low, high, centres, width * half_span * 2, np.array(shares))


def density(values: Floats) -> tuple[Floats, Floats]:
    """A Gaussian kernel estimate with Scott's bandwidth, between the extremes, with its peak at 1."""
    values = present(values)
    if not len(values) or values.min() == values.max():
        return np.repeat(values[:1], 3), np.array([0.0, 1.0, 0.0])[: 3 * len(values)]
    places = (values - values.min()) / np.ptp(values) * (_CURVE_POINTS - 1)
    bandwidth = max(float(places.std(ddof=1)) * len(values) ** -0.2, 0.5)
    bell = np.exp(-0.5 * (np.arange(1 - _CURVE_POINTS, _CURVE_POINTS) / bandwidth) ** 2)
    heights = np.convolve(np.bincount(np.rint(places).astype(np.intp), minlength=_CURVE_POINTS), bell, "valid")
    return np.linspace(values.min(), values.max(), _CURVE_POINTS), heights / heights.max()


def category_bars(*parts: Labelled, most: int) -> list[Bar]:
    """The most frequent labels, the rest as one, and the missing."""
    sets = []
    for codes, labels in parts:
        gaps, *shares = (np.bincount(codes + 1, minlength=len(labels) + 1) / len(codes)).tolist()
        sets.append(
            (gaps, {printable(str(label)): share for label, share in zip(labels, shares, strict=True) if share})
        )
    missing = Bar("(missing)", tuple(gaps for gaps, _ in sets))
    return leading([shares for _, shares in sets], most) + [missing] * any(missing.shares)


def distance_bars(
    before: Mapping[str, Floats], after: Mapping[str, Floats], metric: str = "euclidean", most: int = 16
) -> list[Bar]:
    """The columns with the largest shares of the distance between rows, before or after."""
    tables = [table_of(list(part), list(part.values())) for part in (before, after)]
    return leading([distance_shares(table, metric, columns=table.names) for table in tables], most)


def leading(parts: Sequence[Mapping[str, float]], most: int) -> list[Bar]:
    labels = sorted({label for part in parts for label in part})
    bars = [Bar(label, tuple(part.get(label, 0.0) for part in parts)) for label in labels]
    bars.sort(key=lambda bar: -max(bar.shares))
    shown, rest = (bars, []) if len(bars) <= most else (bars[: most - 1], bars[most - 1 :])
    others = Bar(f"({len(rest):,} others)", tuple(map(sum, zip(*(bar.shares for bar in rest), strict=True))))
    return sorted(shown, key=lambda bar: -bar.shares[0]) + [others] * bool(rest)


def clusters(found: Redundancy) -> list[list[int]]:
    """The connected components, largest first. In each, a kept feature leads those that it stands in for."""
    names = found.correlations.names
    places = {name: place for place, name in enumerate(names)}

    def standing(place: int) -> tuple[int, float]:
        by = found.stand_ins.get(names[place])
        return (places[by.name], -abs(by.correlation)) if by else (place, -2.0)

    return sorted((sorted(part, key=standing) for part in components(found.adjacent)), key=len, reverse=True)


def links(found: Redundancy, vertices: Sequence[int]) -> tuple[Array, Array, Floats]:
    """The edges among some vertices: both ends as places among them, and the correlation."""
    among = np.ix_(vertices, vertices)
    first, second = np.nonzero(np.triu(found.adjacent[among]))
    return first, second, found.correlations.matrix[among][first, second]


def number_label(value: float, encoding: Encoding = FLOAT, span: float = 0.0) -> str:
    """Short, but with the digits that tell apart values `span` apart."""
    if not is_plain(encoding):
        whole = encoding.origin + round(value)
        if not encoding.unit.startswith("datetime"):
            return f"{whole:,} {encoding.unit.partition('[')[2].rstrip(']')}".rstrip()
        moment = np.array(np.clip(whole, -(2**63) + 1, 2**63 - 1)).astype(encoding.unit)
        return str(moment.astype("datetime64[s]")).removesuffix("T00:00:00").replace("T", " ")
    if abs(value) < span * 1e-9:
        return "0"
    digits = 3 + (int(min(np.log10(abs(value)) - np.log10(span) + 0.5, 13)) if 0 < span < abs(value) else 0)
    if not 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:.{digits}g}"
    return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.0f}"  # A year has no comma.


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}".replace(".0%", "%")


def shortened(name: str, most: int = 28) -> str:
    """Without its middle, as names tend to differ at one end."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most * 2 // 3 - 1]}…{name[-(most // 3) :]}"
