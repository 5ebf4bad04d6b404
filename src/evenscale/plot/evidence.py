"""Figures of what scaling does to distances and to models."""

from typing import TYPE_CHECKING, Any

from evenscale.errors import SettingsError
from evenscale.plot.canvas import AS_TEXT, legend, line_style, name_rows, panels, share_bars
from evenscale.plot.sample import Sample
from evenscale.plot.shapes import BLUE, GREY, ORANGE, distance_bars, number_label, shortened
from evenscale.redundancy.plans import planned_features

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from evenscale.advice.comparing.comparison import Comparison


def distance_shares(scaler: Any, data: Any, metric: str = "euclidean", *, ax: Any = None) -> "Figure":
    """Each numeric column's share of the distance between rows. `scaler` is a fitted `Scaler`, or a method."""
    sample = Sample.of(scaler, data)
    if not (names := planned_features(sample.plan)):
        raise SettingsError("Distances need numeric columns, and the scaler has none.")
    before, after = ({name: stage(name) for name in names} for stage in (sample.before, sample.after))
    bars = distance_bars(before, after, metric, most=20)
    figure, (ax,) = panels(ax, 1, (7, 1.2 + 0.42 * len(bars)))
    legend(ax, share_bars(ax, bars, (ORANGE, BLUE)), ["before", "after"])
    ax.set_title(f"Share of the {metric.title()} distance between rows")
    return figure


def scores(comparison: "Comparison", *, ax: Any = None) -> "Figure":
    """Each method's score from `compare`, with its 95% interval."""
    rows = sorted(_checked(comparison).values(), key=lambda row: -row.score)
    figure, (ax,) = panels(ax, 1, (8, 1.4 + 0.36 * len(rows)))
    marks = {}
    for place, row in enumerate(rows):
        colour, face = (BLUE, BLUE) if row.ties_with_best else (GREY, "white")
        standing = "best" if row.method == comparison.best else "within noise" if row.ties_with_best else "worse"
        marker = "D" if standing == "best" else "o"
        marks[standing] = ax.errorbar(row.score, place, xerr=row.margin, fmt=marker, color=colour, mfc=face, capsize=3)
    name_rows(ax, [row.method for row in rows])
    ax.set_xlabel(f"{comparison.scoring}, with its 95% interval", **AS_TEXT)
    ax.set_title(f"{shortened(comparison.model, 40)}, {comparison.folds} folds", **AS_TEXT)
    ax.grid(axis="x", alpha=0.3)
    legend(ax, list(marks.values()), list(marks))
    return figure


def convergence(comparison: "Comparison", *, ax: Any = None) -> "Figure":
    """How the error of gradient descent on least squares falls under each method of `compare`."""
    rows = sorted(_checked(comparison).values(), key=lambda row: -row.convergence.iterations)
    figure, (ax,) = panels(ax, 1, (8.5, 4))
    lines = [ax.plot(row.convergence.steps, row.convergence.errors, **line_style(at))[0] for at, row in enumerate(rows)]
    ax.set_xscale("symlog", linthresh=1, linscale=0.4)
    ax.set(yscale="log", xlim=0, ylim=(1e-3, 1.2), xlabel="steps", ylabel="share of the avoidable error left")
    ax.set_title("Gradient descent")
    legend(ax, lines, [f"{shortened(row.method)}: {number_label(row.convergence.steps[-1])} steps" for row in rows])
    return figure


def _checked(comparison: "Comparison") -> "Comparison":
    from evenscale.advice.comparing.comparison import Comparison

    if not isinstance(comparison, Comparison):
        raise SettingsError(f"This draws the result of evenscale.compare, not a {type(comparison).__name__}.")
    return comparison
