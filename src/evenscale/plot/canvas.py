"""Axes to draw on, and the marks that several figures share. Matplotlib is imported only when one is drawn."""

from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from evenscale.errors import SettingsError
from evenscale.plot.shapes import BLUE, GREEN, ORANGE, PINK, RED, SKY, Bar, percent, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# A user's $ is a dollar sign, and no formula.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_COLOURS, _DASHES = (BLUE, ORANGE, GREEN, RED, PINK, SKY, "black"), ("-", "--", "-.", ":")


def panels(given: Any, count: int, size: tuple[float, float], across: int = 4) -> tuple["Figure", list["Axes"]]:
    """The caller's axes, or else a new figure in which each has `size` in inches."""
    if given is not None:
        axes = list(np.ravel(given))
        if len(axes) < count:
            raise SettingsError(f"This picture needs {count} axes, and was given {len(axes)}.")
        return axes[0].get_figure(root=True), axes[:count]
    from matplotlib import pyplot

    across = min(across, count)
    down = ceil(count / across)
    figure = pyplot.figure(figsize=(size[0] * across, size[1] * down), layout="constrained")
    axes = [figure.add_subplot(down, across, place + 1) for place in range(count)]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def line_style(index: int) -> dict[str, Any]:
    """Lines differ in their dashes too, so that colour is never the only clue."""
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _DASHES[index % len(_DASHES)]}


def name_rows(ax: "Axes", names: Sequence[str], **style: Any) -> None:
    ax.set_yticks(range(len(names)), list(map(shortened, names)), **AS_TEXT, **style)
    ax.set_ylim(len(names) - 0.5, -0.5)


def legend(ax: "Axes", handles: Sequence[Any], labels: Sequence[str], **place: Any) -> None:
    """Beside the axes by default, where it hides nothing."""
    place = place or {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    for text in ax.legend(handles, labels, frameon=False, **place).get_texts():
        text.set(**AS_TEXT)


def share_bars(ax: "Axes", bars: Sequence[Bar], colours: Sequence[str]) -> list[Any]:
    """A row for each label, with a bar for each of its shares."""
    height, drawn = 0.8 / len(colours), []
    for index, colour in enumerate(colours):
        shares = [bar.shares[index] for bar in bars]
        drawn.append(ax.barh(np.arange(len(bars)) - 0.4 + height * (index + 0.5), shares, height, color=colour))
        ax.bar_label(drawn[-1], list(map(percent, shares)), padding=3, fontsize="small")
    name_rows(ax, [bar.label for bar in bars])
    ax.margins(x=0.35)
    ax.set_xticks([])
    ax.spines["bottom"].set_visible(False)
    return drawn
