"""What the figures hold, read back from Matplotlib's own objects."""

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import gaussian_kde

import evenscale as es
from evenscale.plot import shapes
from evenscale.plot.sample import MOST_ROWS, Sample

matplotlib.use("agg")
AWKWARD = ["$x^{$", "_<b>", r"a\$b$"]


@pytest.fixture(autouse=True)
def closing():
    yield
    pyplot.close("all")


@pytest.fixture
def frame(rng):
    size = rng.normal(50, 5, 200)
    return pd.DataFrame({"size": size, "cost": rng.normal(-1000 * size, 900), "age": rng.lognormal(size=200)})


def texts(figure):
    figure.draw_without_rendering()
    return [text.get_text() for text in figure.findobj(Text)]


@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=1, max_size=50))
def test_a_histogram_counts_each_value_in_the_bin_around_it(values):
    bins = shapes.histogram(np.array([*values, np.nan]))
    reach = abs(np.array(values)[:, None] - bins.centres) / bins.width
    counts = np.rint(bins.shares[0] * len(values))
    assert counts.sum() == len(values)
    assert ((reach < 0.499).sum(axis=0) <= counts).all()
    assert (counts <= (reach < 0.501).sum(axis=0)).all()


def test_whole_numbers_make_no_comb_in_any_unit():
    values = np.tile(np.arange(60.0), 50)
    for scaled in (values, (values - 29.5) / 17.3, (values - 30) * 5e306):
        assert_allclose(shapes.histogram(scaled).shares, 1 / 30)


def test_density_equals_scipy(rng):
    places, heights = shapes.density(values := rng.lognormal(0, 0.5, 500))
    expected = gaussian_kde(values)(places)
    assert_allclose(heights, expected / expected.max(), atol=0.01)


@pytest.mark.parametrize(
    ("value", "span", "label"),
    [
        (1e-17, 2, "0"),
        (-1.2345, 3, "-1.23"),
        (2017, 70, "2017"),
        (485100, 4e5, "485,100"),
        (1000.0021, 0.004, "1000.0021"),
    ],
)
def test_labels_have_the_digits_that_the_range_needs(value, span, label):
    assert shapes.number_label(value, span=span) == label


@pytest.mark.parametrize("container", [pd.DataFrame, pd.DataFrame.to_numpy, pl.from_pandas, pa.RecordBatch.from_pandas])
def test_a_sample_is_bounded_and_counts_rows_as_the_table_does(container):
    rows = pd.DataFrame({"x": np.arange(3.0 * MOST_ROWS)})
    scaler = es.Scaler("minmax").fit(rows)
    sample = Sample.of(scaler, container(rows))
    assert len(sample.chosen) == MOST_ROWS
    assert_array_equal(sample.before("x"), sample.chosen)
    assert_allclose(sample.after("x"), sample.chosen / rows.x.max())
    rows.loc[sample.chosen[-1]] = np.inf
    with pytest.raises(es.CellError, match=f"row {sample.chosen[-1]}"):
        Sample.of(scaler, container(rows)).before("x")


@pytest.mark.parametrize("kind", ["violin", "density", "histogram"])
def test_before_and_after_span_the_values(frame, kind):
    before, after = es.plot.before_after(es.Scaler("minmax").fit(frame), frame, kind).axes
    margin = 0.1 if kind == "histogram" else 1e-9
    assert before.dataLim.x0 == pytest.approx(frame.cost.min(), rel=margin)
    assert_allclose(after.dataLim.intervalx, [0, 1], atol=margin)


def test_a_scatter_on_the_callers_axes(frame):
    figure, axes = pyplot.subplots(2)
    assert es.plot.before_after("standard", frame, "scatter", columns=["age", "size"], axes=axes) is figure
    chosen = frame[["age", "size"]]
    for ax, expected in zip(axes, (chosen, (chosen - chosen.mean()) / chosen.std(ddof=0)), strict=True):
        assert_allclose(np.sort(ax.collections[0].get_offsets(), axis=0), np.sort(expected, axis=0))
    assert pyplot.get_fignums() == [figure.number]


def test_the_grid_has_every_column(people):
    people = people.assign(same=3.0, empty=np.nan, wild=np.r_[np.inf, np.arange(59)], lists=[[1]] * 60)
    figure = es.plot.columns(people)
    grid = {ax.get_title(): ax for ax in figure.axes}
    assert list(grid) == list(people)
    assert [bar.get_height() for bar in grid["member"].patches] == [0.5, 0.5]
    assert_allclose([bar.get_width() for bar in grid["sex"].patches], people.sex.value_counts(normalize=True))
    assert {"2024-02-29", "(missing)", "no values", "and 1 infinite"} <= set(texts(figure))


def test_methods_side_by_side(frame):
    minmax, log, chain = es.plot.methods(frame, "cost", ["minmax", "log", ["standard", "tanh"]]).axes
    assert_allclose(minmax.dataLim.intervalx, [0, 1], atol=1e-9)
    assert "positive" in log.texts[0].get_text()
    assert chain.get_title() == "standard > tanh"


def test_distance_shares(frame):
    before, after = es.plot.distance_shares("standard", frame).axes[0].containers
    assert_allclose(before.datavalues, sorted(frame.var() / frame.var().sum(), reverse=True))
    assert_allclose(after.datavalues, 1 / 3)


def test_scores_and_convergence(frame):
    found = es.compare(frame, "age", methods={AWKWARD[0]: "standard"}, cv=2)
    figure, (left, right) = pyplot.subplots(1, 2)
    es.plot.scores(found, ax=left)
    es.plot.convergence(found, ax=right)
    for label, (_, _, (bar,)) in zip(left.get_yticklabels(), left.containers, strict=True):
        row = found[label.get_text()]
        assert_allclose(bar.get_segments()[0][:, 0], [row.score - row.margin, row.score + row.margin])
    assert [tuple(line.get_ydata()) for line in right.lines] == [found.before.errors, found.after.errors]
    assert f"{AWKWARD[0]}: {found.after.iterations} steps" in texts(figure)


def test_the_matrix_and_the_graph(frame):
    frame = frame[["size", "age", "cost"]]
    selector = es.FeatureMap().fit(frame)
    ax = es.plot.correlations(frame).axes[0]
    order = [label.get_text() for label in ax.get_yticklabels()]
    assert order[-1] == "age"
    assert_allclose(ax.images[0].get_array(), frame[order].corr())
    ax = es.plot.graph(selector).axes[0]
    assert {marks.get_label(): len(marks.get_offsets()) for marks in ax.collections} == {"kept": 2, "dropped": 1}
    assert {text.get_text() for text in ax.texts if text.get_weight() == "bold"} == set(selector.map_.kept)
    assert [line.get_linestyle() for line in ax.lines] == ["--"]


@pytest.mark.parametrize(
    "draw",
    [
        *(lambda x, kind=kind: es.plot.before_after("auto", x, kind) for kind in ("violin", "density", "scatter")),
        lambda x: es.plot.columns(x.iloc[:, :1].assign(label=AWKWARD[0])),
        lambda x: es.plot.methods(x - 99, AWKWARD[0], {AWKWARD[0]: "standard", "log": "log"}),
        lambda x: es.plot.distance_shares("auto", x),
        es.plot.correlations,
        es.plot.graph,
    ],
)
def test_names_stay_text(frame, draw):
    assert AWKWARD[0] in texts(draw(frame.set_axis(AWKWARD, axis=1)))  # As a formula it would not parse.


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda x: es.plot.before_after("auto", x, "violins"), "Did you mean 'violin'"),
        (lambda x: es.plot.before_after(es.Scaler(), x), "fitted evenscale.Scaler"),
        (lambda x: es.plot.before_after("auto", x, "scatter", columns="age"), "two numeric columns, not 1"),
        (lambda x: es.plot.before_after("auto", x, columns="sex"), "does not scale 'sex'"),
        (lambda x: es.plot.before_after("auto", x, axes=pyplot.gca()), "needs 2 axes"),
        (lambda x: es.plot.columns(np.zeros((2, 201))), "200 columns at most"),
        (lambda x: es.plot.methods(x, "agee"), "Did you mean 'age'"),
        (lambda x: es.plot.graph(es.FeatureMap()), "Call `fit`"),
        (es.plot.scores, "result of evenscale.compare"),
    ],
)
def test_errors(people, draw, message):
    with pytest.raises(es.SettingsError, match=message):
        draw(people)
