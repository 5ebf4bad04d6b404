"""The geometry of the report's SVG."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evenscale.kernels.jit import Floats
from evenscale.plot.shapes import links
from evenscale.redundancy.graph import Redundancy

# A histogram fills a box of 100 by 100, which the page stretches.
_LEAST_SLOTS, _LEAST_HEIGHT = 5, 3
ROW_HEIGHT, ARC_ROOM = 24, 100
_MOST_VERTICES = 24


class Vertex(NamedTuple):
    """`correlation` is that with its stand-in, and None if it is kept."""

    name: str
    y: float
    correlation: float | None


class Arc(NamedTuple):
    path: str
    correlation: float
    ends: tuple[str, str]


class Diagram(NamedTuple):
    vertices: list[Vertex]
    arcs: list[Arc]
    height: int
    left_out: int


def columns_path(heights: Floats) -> str:
    starts, width, tops = _slots(heights)
    return "".join(
        f"M{start + width * 0.05:.1f} 100V{top:.0f}h{width * 0.9:.1f}V100z"
        for start, top in zip(starts, tops, strict=True)
        if top < 100
    )


def outline_path(heights: Floats) -> str:
    starts, width, tops = _slots(heights)
    steps = "".join(f"V{top:.0f}H{start + width:.1f}" for start, top in zip(starts, tops, strict=True))
    return f"M{starts[0]:.1f} 100{steps}V100"


def _slots(heights: Floats) -> tuple[list[float], float, list[float]]:
    """A bin that holds a single outlier is still drawn high enough to see."""
    width = 100 / max(len(heights), _LEAST_SLOTS)
    starts = np.linspace(0, 100 - width, len(heights)) if len(heights) > 1 else np.array([50 - width / 2])
    return starts.tolist(), width, (100 - np.where(heights > 0, np.maximum(heights * 98, _LEAST_HEIGHT), 0)).tolist()


def diagram(found: Redundancy, component: Sequence[int]) -> Diagram:
    """Vertices in a line with their edges as arcs beside it, so that no label can overlap another at any width."""
    shown = component[:_MOST_VERTICES]
    vertices = []
    for row, name in enumerate(found.correlations.names[at] for at in shown):
        by = found.stand_ins.get(name)
        vertices.append(Vertex(name, (row + 0.5) * ROW_HEIGHT, by.correlation if by else None))
    arcs = []
    for first, second, correlation in zip(*links(found, shown), strict=True):
        top, bottom = vertices[first], vertices[second]
        depth = (bottom.y - top.y) / 2
        reach = min(depth + 10, ARC_ROOM * ((second - first) / len(shown)) ** 0.8)
        arcs.append(
            Arc(f"M0 {top.y:g}A{reach:.0f} {depth:g} 0 0 0 0 {bottom.y:g}", correlation, (top.name, bottom.name))
        )
    return Diagram(vertices, arcs, len(shown) * ROW_HEIGHT, len(component) - len(shown))
