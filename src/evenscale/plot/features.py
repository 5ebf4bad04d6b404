"""Figures of a feature map."""

from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from evenscale.errors import SettingsError
from evenscale.plot.canvas import AS_TEXT, legend, name_rows, panels
from evenscale.plot.shapes import BLUE, GREY, RED, clusters, links, shortened
from evenscale.redundancy.batches import correlate_table
from evenscale.redundancy.graph import Redundancy
from evenscale.tables.wrap import as_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NUMBERED, _MOST_NAMED, _MOST_VERTICES = 16, 60, 90


def correlations(features: Any, *, ax: Any = None) -> "Figure":
    """The correlation matrix of a fitted `FeatureMap`, or of a table, with connected features side by side."""
    found = _map_of(features)
    order = list(chain.from_iterable(clusters(found)))
    matrix, side = found.correlations.matrix[np.ix_(order, order)], float(np.clip(2.5 + 0.4 * len(order), 4, 11))
    figure, (ax,) = panels(ax, 1, (side + 1, side))
    ax.set_facecolor("0.75")  # It shows where a correlation is unknown.
    image = ax.imshow(matrix, cmap="RdBu", vmin=-1, vmax=1)
    ax.figure.colorbar(image, ax=ax, shrink=0.7, label=f"{found.correlations.measure.title()} correlation")
    if len(order) <= _MOST_NAMED:
        names, size = [found.correlations.names[at] for at in order], 10 if len(order) <= 40 else 8
        name_rows(ax, names, size=size)
        ax.set_xticks(range(len(names)), list(map(shortened, names)), rotation=90, size=size, **AS_TEXT)
    for row, column in np.argwhere(~np.isnan(matrix)) if len(order) <= _MOST_NUMBERED else ():
        value = matrix[row, column]
        colour = "white" if abs(value) > 0.6 else "black"
        ax.text(column, row, f"{value:z.2f}", ha="center", va="center", size=8, color=colour)
    return figure


def graph(features: Any, *, ax: Any = None) -> "Figure":
    """The graph of a fitted `FeatureMap`, or of a table, on a ring. Kept features are filled, dropped ones hollow."""
    found = _map_of(features)
    names, parts = found.correlations.names, clusters(found)
    order = list(chain.from_iterable(parts))[:_MOST_VERTICES]
    side = float(np.clip(6 + len(order) / 15, 7, 12))
    figure, (ax,) = panels(ax, 1, (side, side))
    degrees = 180 - 360 * np.arange(len(order)) / len(order)
    ring = np.exp(1j * np.radians(degrees))
    handles = {}

    # Bent towards the centre, so that an edge does not run through the vertices between its ends.
    along, (first, second, weights) = np.linspace(0, 1, 24)[:, None], links(found, order)
    bend = (ring[first] + ring[second]) / 2 * (1 - abs(ring[first] - ring[second]) / 2) * 0.8
    curves = (1 - along) ** 2 * ring[first] + 2 * along * (1 - along) * bend + along**2 * ring[second]
    for label, chosen, colour, dashes in (("positive", weights > 0, GREY, "-"), ("negative", weights < 0, RED, "--")):
        if chosen.any():
            path = np.vstack([curves[:, chosen], np.full(chosen.sum(), complex(np.nan, np.nan))]).ravel("F")
            (handles[label],) = ax.plot(path.real, path.imag, dashes, color=colour, linewidth=1, alpha=0.8)

    dropped = np.array([names[at] in found.stand_ins for at in order])
    for label, chosen, face in (("kept", ~dropped, BLUE), ("dropped", dropped, "white")):
        handles[label] = ax.scatter(
            ring.real[chosen], ring.imag[chosen], 90, face, edgecolors=BLUE, zorder=3, label=label
        )
    for at, place, angle, gone in zip(order, ring * 1.08, degrees, dropped, strict=True):
        turn, align = (angle + 180, "right") if abs(angle) > 90 else (angle, "left")
        style: dict[str, Any] = {"rotation": turn, "ha": align, "weight": "normal" if gone else "bold", **AS_TEXT}
        ax.text(place.real, place.imag, shortened(names[at], 20), va="center", rotation_mode="anchor", **style)
    reach = 1.1 / (1 - 0.2 * max(len(shortened(names[at], 20)) for at in order) / side)  # Room for the labels.
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    ax.set_axis_off()
    part = f"; the first {len(order)} are drawn" if len(order) < len(names) else ""
    ax.set_title(f"{len(found.kept):,} of {len(names):,} features kept at |r| > {found.threshold:g}{part}")
    legend(ax, list(handles.values()), list(handles), loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4)
    return figure


def _map_of(features: Any) -> Redundancy:
    found = getattr(features, "map_", None) if hasattr(features, "fit") else features
    if found is None:
        raise SettingsError("This needs a table or a fitted FeatureMap. Call `fit` first.")
    return found if isinstance(found, Redundancy) else Redundancy(correlate_table(as_table(found)))
