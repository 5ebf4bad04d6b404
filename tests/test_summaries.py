"""Moments and quantiles against exact arithmetic and NumPy, whole and merged."""

import statistics
from functools import reduce
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from evenscale.core.columns import Columns
from evenscale.core.distribution import Distribution, Rule
from evenscale.core.summary import Summary
from evenscale.kernels.normal import normal_quantile

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "sorted": lambda rng, n: np.sort(rng.exponential(size=n)),
    "tied": lambda rng, n: rng.poisson(0.3, n) * 1.0,
    "all magnitudes": lambda rng, n: rng.choice([-1, 1], n) * 10.0 ** rng.uniform(-300, 300, n),
    "periodic": lambda rng, n: np.resize([5.0, -0.0, 0.0, 7.0], n),
    "far from zero": lambda rng, n: 1e12 + rng.normal(size=n),
    "outlier first": lambda rng, n: np.r_[1e9, rng.normal(size=n - 1)],
}


def summary_of(matrix, weights=None):
    return Summary.of(Columns([matrix], [str(position) for position in range(matrix.shape[1])]), weights)


@pytest.mark.parametrize("shape", SHAPES)
def test_moments_equal_exact_arithmetic(shape, rng):
    x = SHAPES[shape](rng, 20_001)
    for weights in (None, np.full(len(x), 0.3)):
        moments = summary_of(x[:, None], weights).moments
        assert moments.deviation[0] == pytest.approx(statistics.pstdev(x), rel=1e-11)
        assert moments.mean[0] == pytest.approx(statistics.mean(x), abs=1e-12 * moments.deviation[0], rel=1e-15)


@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (1031, 130), (300_001, 3), (70, 9000)])
@pytest.mark.parametrize("order", "CF")
def test_every_cell_is_counted_once_whatever_the_tiles(shape, order, rng):
    x = np.array(rng.normal(size=shape), order=order)
    x[1:][rng.random(x[1:].shape) < 0.1] = np.nan
    moments = summary_of(x).moments
    assert_array_equal(moments.count, (x == x).sum(0))
    assert_array_equal([moments.minimum, moments.maximum], [np.nanmin(x, 0), np.nanmax(x, 0)])
    assert_allclose([moments.mean, moments.deviation], [np.nanmean(x, 0), np.nanstd(x, 0)], atol=1e-13)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("levels", [3, 1000])
def test_quantiles_of_a_long_column_are_exact(shape, levels, rng):
    x, wanted = SHAPES[shape](rng, 100_003), np.linspace(0, 1, levels)
    assert_array_equal(
        Distribution(x).quantiles(wanted, "inverted_cdf").values, np.quantile(x, wanted, method="inverted_cdf")
    )


@pytest.mark.parametrize("rule", get_args(Rule))
@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 4)), min_size=1, max_size=20))
def test_each_rule_is_numpys_and_whole_weights_are_repeats(rule, pairs):
    values, weights = np.array(pairs, float).T.copy()
    repeated, levels = np.repeat(values, weights.astype(int)), np.arange(17) / 16
    for column in (Distribution(repeated), Distribution(values, weights)):
        assert_allclose(column.quantiles(levels, rule).values, np.quantile(repeated, levels, method=rule), atol=1e-12)


@given(
    st.lists(st.lists(st.floats(-1e3, 1e3) | st.just(np.nan), max_size=8), min_size=1, max_size=6),
    st.sampled_from([0, 1e12]),
)
def test_merged_summaries_equal_the_whole(batches, offset):
    parts = [np.array(batch).reshape(-1, 1) + offset for batch in [*batches, [1.0]]]
    merged, whole = reduce(Summary.merge, map(summary_of, parts)), summary_of(np.concatenate(parts))
    for field in ("count", "mean", "deviation", "minimum", "maximum"):
        assert_allclose(getattr(merged.moments, field), getattr(whole.moments, field), rtol=1e-12, atol=1e-12)
    assert_array_equal(merged.quantiles(0.1, 0.5), whole.quantiles(0.1, 0.5))


def test_the_normal_quantile_is_scipys():
    levels = np.r_[np.geomspace(1e-10, 0.5, 5000), 1 - np.geomspace(1e-10, 0.5, 5000), np.nan]
    assert_allclose(normal_quantile(levels), special.ndtri(levels), rtol=1e-14, atol=1e-15)
