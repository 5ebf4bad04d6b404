"""Figures of the columns' values, as they are and as scaled."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from evenscale.core.plan import Encoding, Label
from evenscale.errors import EvenscaleError, SettingsError, listing, suggestion
from evenscale.kernels.jit import Floats
from evenscale.methods.registry import MethodSpec, short_form
from evenscale.plot import shapes
from evenscale.plot.canvas import AS_TEXT, legend, line_style, name_rows, panels, share_bars
from evenscale.plot.sample import Sample, sampled_rows, table_of
from evenscale.plot.shapes import BLUE, GREY, ORANGE, shortened
from evenscale.scaling.learn import learn
from evenscale.scaling.settings import Keys, Settings, as_keys, find_column
from evenscale.tables.base import Table
from evenscale.tables.encoding import FLOAT, is_plain
from evenscale.tables.wrap import as_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

METHODS = ("none", "standard", "minmax", "robust", "squash", "yeo-johnson", "quantile", "quantile-normal")
MOST_PANELS = 200
_MOST_POINTS = 5000
Values = Mapping[str, Floats]


def before_after(
    scaler: Any,
    data: Any,
    kind: Literal["violin", "density", "histogram", "scatter"] = "violin",
    *,
    columns: Keys = None,
    axes: Any = None,
) -> "Figure":
    """Columns on one axis, before scaling and after, on two axes.

    `scaler` is a fitted `Scaler`, or a method to learn from `data`. Without `columns`, the first numeric ones are
    drawn: 30 as violins, 7 as curves, 4 as histograms and 2 as a scatter.
    """
    if kind not in _KINDS:
        raise SettingsError(f"There is no kind {kind!r}. {suggestion(str(kind), _KINDS)}")
    sample, (draw, usual) = Sample.of(scaler, data), _KINDS[kind]
    numeric = [column.name for column in sample.plan.columns if column.kind == "number"]
    names = numeric[:usual] if columns is None else _chosen(sample.table, columns)
    if others := [name for name in names if name not in numeric]:
        raise SettingsError(f"The scaler does not scale {listing(others)} as numbers. Choose from {listing(numeric)}.")
    if not names or (kind == "scatter" and len(names) != 2):
        raise SettingsError(
            f"A {kind} needs {'two' if kind == 'scatter' else 'some'} numeric columns, not {len(names)}."
        )
    stages = [{name: stage(name) for name in names} for stage in (sample.before, sample.after)]

    figure, both = panels(axes, 2, (5.5, 1.2 + 0.38 * max(len(names), 4) if kind == "violin" else 4))
    part = f" (first {len(names)} of {len(numeric)} columns)" if columns is None and len(numeric) > usual else ""
    for ax, values, colour, title in zip(both, stages, (ORANGE, BLUE), (f"Before{part}", "After"), strict=True):
        handles = draw(ax, values, colour)
        ax.set_title(title)
        ax.locator_params("x", nbins=5)
    if handles:
        legend(both[1], handles, list(map(shortened, names)))
    return figure


def columns(
    data: Any, *, columns: Keys = None, missing: Label | Iterable[Label] | None = None, axes: Any = None
) -> "Figure":
    """A panel for each column: a histogram of numbers or dates, and bars for anything else."""
    table, codes = as_table(data), Settings.of(missing=missing).missing
    names = _chosen(table, table.names if columns is None else columns)
    if not names or not table.rows:
        raise EvenscaleError(f"There is nothing to draw of {table.rows} rows of {len(names)} columns.")
    table = table.take(sampled_rows(table))
    figure, grid = panels(axes, len(names), (3.2, 2.2))
    for ax, name in zip(grid, names, strict=True):
        if (column_type := table.type_of(name)) in ("float", "integer", "time"):
            (encoding,) = table.encodings([name], shiftable=True)
            values = table.numbers([name], [encoding], codes)[0].astype(np.float64)
            _histogram(ax, np.where(np.isinf(values), np.nan, values), BLUE, encoding)
            if infinite := np.isinf(values).sum():
                ax.set_xlabel(f"and {infinite:,} infinite")
        elif column_type == "other":
            _remark(ax, "neither numbers nor text")
        else:
            bars = shapes.category_bars(table.labelled(name).without(codes), most=7)
            share_bars(ax, [bar._replace(label=shortened(bar.label, 16)) for bar in bars], [GREY])
        ax.set_title(shortened(name), **AS_TEXT)
    return figure


def methods(
    data: Any,
    column: str | int = 0,
    methods: Sequence[MethodSpec] | Mapping[str, MethodSpec] = METHODS,
    *,
    missing: Label | Iterable[Label] | None = None,
    axes: Any = None,
) -> "Figure":
    """One column under each method or chain. A method that cannot take the column says why in its panel."""
    table = as_table(data)
    name = find_column(table.names, as_keys(column)[0])
    specs = methods.values() if isinstance(methods, Mapping) else [methods] if isinstance(methods, str) else methods
    if not (choices := [Settings.of(columns={0: spec}) for spec in specs]):
        raise SettingsError("There is no method to draw. Give a list such as ['standard', 'robust'].")
    values = table.numbers([name], table.encodings([name], shiftable=False), Settings.of(missing=missing).missing)
    values.refuse_infinity()
    alone = table_of([name], [values[0]])
    figure, grid = panels(axes, len(choices), (3.2, 2.4))
    for index, (ax, settings) in enumerate(zip(grid, choices, strict=True)):
        title = list(methods)[index] if isinstance(methods, Mapping) else _chain_name(settings)
        ax.set_title(shortened(str(title)), **AS_TEXT)
        try:
            plan = learn(alone, settings)
            _histogram(ax, Sample(plan, alone).after(name), BLUE if plan.columns[0].changes else ORANGE)
            ax.set_xlabel(shortened(name), **AS_TEXT)
        except EvenscaleError as error:
            _remark(ax, str(error))
    return figure


def _chain_name(settings: Settings) -> str:
    forms = map(short_form, settings.columns[0].chain)
    return " > ".join(form if isinstance(form, str) else form.name for form in forms)


def _chosen(table: Table, keys: Keys) -> list[str]:
    names = list(dict.fromkeys(find_column(table.positions, key) for key in as_keys(keys)))
    if len(names) > MOST_PANELS:
        raise SettingsError(
            f"A figure takes {MOST_PANELS} columns at most, not {len(names)}. Choose some by `columns`."
        )
    return names


def _remark(ax: "Axes", text: str) -> None:
    ax.text(0.5, 0.5, fill(text, 36, max_lines=7), ha="center", va="center", size="small", **AS_TEXT)
    ax.set_axis_off()


def _histogram(ax: "Axes", values: Floats, colour: str, encoding: Encoding = FLOAT) -> None:
    if (bins := shapes.histogram(values)) is None:
        return _remark(ax, "no values")
    ax.bar(bins.centres, bins.shares[0], bins.width * (0.9 if len(bins.centres) <= 12 else 1), color=colour)
    ax.yaxis.set_major_formatter(lambda share, _: shapes.percent(share))
    ax.locator_params(nbins=4)
    if not is_plain(encoding) or len(bins.centres) <= 2:
        ends = sorted({bins.low, bins.high})
        first, *last = (shapes.number_label(end, encoding, bins.high - bins.low) for end in ends)
        # A long label goes on a line of its own.
        ax.set_xticks(ends, [first, *("\n" * (len(label) > 10) + label for label in last)], size="small")
    return None


def _violins(ax: "Axes", values: Values, colour: str) -> list[Any]:
    for row, column in enumerate(values.values()):
        places, heights = shapes.density(column)
        ax.fill_between(places, row - 0.42 * heights, row + 0.42 * heights, color=colour, linewidth=1)
        if len(places):
            ax.plot([np.nanmedian(column)], [row], "o", markersize=3.5, color="white", mec="black", mew=0.6)
    name_rows(ax, list(values))
    return []


def _curves(ax: "Axes", outlines: Iterable[tuple[Floats, Floats]], **style: Any) -> list[Any]:
    # Columns of different units would differ in height as much as in width, and all but one would vanish.
    ax.set(ylabel="density, as a share of its peak", ylim=(0, 1.05))
    return [ax.plot(*outline, **line_style(index), **style)[0] for index, outline in enumerate(outlines)]


def _densities(ax: "Axes", values: Values, _: str) -> list[Any]:
    return _curves(ax, map(shapes.density, values.values()))


def _histograms(ax: "Axes", values: Values, _: str) -> list[Any]:
    def outline(column: Floats) -> tuple[Floats, Floats]:
        if (bins := shapes.histogram(column)) is None:
            return np.empty(0), np.empty(0)
        places = np.r_[bins.centres[0] - bins.width, bins.centres, bins.centres[-1] + bins.width]
        return places, np.pad(bins.shares[0] / bins.shares.max(), 1)

    return _curves(ax, map(outline, values.values()), drawstyle="steps-mid")


def _scatter(ax: "Axes", values: Values, colour: str) -> list[Any]:
    (across, x), (up, y) = values.items()
    some = np.random.default_rng(0).permutation(len(x))[:_MOST_POINTS]
    ax.scatter(x[some], y[some], 10, colour, alpha=0.5, linewidths=0)
    ax.set_xlabel(shortened(across), **AS_TEXT)
    ax.set_ylabel(shortened(up), **AS_TEXT)
    # With one unit as long on both axes, the cloud looks as it does to a model that measures distances.
    ax.set_aspect("equal", "datalim")
    return []


_KINDS: dict[str, tuple[Callable[["Axes", Values, str], list[Any]], int]] = {
    "violin": (_violins, 30),
    "density": (_densities, 7),
    "histogram": (_histograms, 4),
    "scatter": (_scatter, 2),
}
