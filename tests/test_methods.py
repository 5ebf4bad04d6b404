"""Every method against an independent reference, and the rules that hold for them all."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

import evenscale as es
from evenscale import methods
from evenscale.methods.registry import BY_NAME


class Row(NamedTuple):
    method: object
    reference: Callable
    inverts: bool = True
    unit_free: bool = True  # The result is the same in any unit.
    constant: float | None = 0.0  # What a constant column becomes, if the method learns.
    tolerance: float = 1e-11


def z(x):
    return stats.zscore(x)


def robust(x):
    return (x - np.median(x)) / stats.iqr(x)


def ranks(x, count=1000):
    levels = np.linspace(0, 1, count)
    knots = np.percentile(x, levels * 100, method="averaged_inverted_cdf")
    middle = (np.interp(x, knots, levels) - np.interp(-x, -knots[::-1], -levels[::-1])) / 2
    return np.where(x == x.min(), 0, np.where(x == x.max(), 1, middle))


def tapered(x):
    """For a bulk that leans to the right. The method reads the shape off a hundred quantiles, and this off all rows."""
    low, median, high = np.quantile(x, [0.05, 0.5, 0.95], method="averaged_inverted_cdf")
    center = median + min(4 * (high + low - 2 * median) / (high - low), 1) * (low - median)

    def excess(width):
        bent = np.arcsinh((x - center) / width)
        return max(stats.skew(bent) / 1.5, stats.kurtosis(bent, fisher=False) / 6.375) - 1

    return z(np.arcsinh((x - center) / optimize.brentq(excess, 1.5 * stats.median_abs_deviation(x), 1e9)))


def fixed(method, reference):
    return Row(method, reference, unit_free=False, constant=None)


TABLE = [
    Row("auto", tapered, tolerance=0.02),
    Row("standard", z),
    Row(methods.Standard(ddof=1), lambda x: stats.zscore(x, ddof=1)),
    Row("minmax", lambda x: (x - x.min()) / np.ptp(x)),
    Row(methods.MinMax((-1, 1), clip=True), lambda x: np.interp(x, [x.min(), x.max()], [-1, 1])),
    Row("maxabs", lambda x: x / abs(x).max()),
    Row("robust", robust),
    Row("mean", lambda x: (x - x.mean()) / np.ptp(x)),
    Row("decimal", lambda x: x / 10.0 ** len(str(int(x.max())))),
    Row("l1", lambda x: x / np.linalg.norm(x, 1)),
    Row("l2", lambda x: x / np.linalg.norm(x)),
    Row("tanh", lambda x: np.tanh(z(x))),
    Row("sigmoid", lambda x: special.expit(z(x)), constant=0.5),
    Row("squash", lambda x: 3 * np.sin(np.arctan(robust(x) / 3))),
    Row("winsorize", lambda x: x.clip(*np.quantile(x, [0.05, 0.95])), inverts=False, unit_free=False, constant=None),
    Row("taper", tapered, tolerance=0.02),
    Row(methods.Taper(skew=9), z),
    Row("box-cox", lambda x: z(stats.boxcox(x)[0]), tolerance=1e-6),
    Row("yeo-johnson", lambda x: z(stats.yeojohnson(x)[0]), unit_free=False, tolerance=1e-6),
    Row("quantile", ranks),
    Row("quantile-normal", lambda x: stats.norm.ppf(ranks(x).clip(1e-7, 1 - 1e-7)), tolerance=2e-7),
    Row("bins", lambda x: (stats.rankdata(x) - 1) * 5 // len(x), inverts=False),
    Row(methods.Bins(4, "uniform"), lambda x: np.digitize(x, np.histogram_bin_edges(x, 4)[1:-1]), inverts=False),
    Row(["log", "standard"], lambda x: z(np.log(x))),
    fixed("none", lambda x: x),
    fixed("log", np.log),
    fixed("log1p", np.log1p),
    fixed("sqrt", np.sqrt),
    fixed("square", np.square),
    fixed("arcsinh", np.arcsinh),
    fixed(methods.Log(10, offset=3), lambda x: np.log10(x + 3)),
    fixed(methods.Power(-1), np.reciprocal),
    fixed(methods.Arcsinh(5), lambda x: np.arcsinh(x / 5)),
    fixed(methods.Tanh(standardize=False), np.tanh)._replace(inverts=False),
    fixed(methods.MinMax(bounds=(0, 255)), lambda x: x / 255),
]


def each(condition=lambda row: True):
    chosen = [row for row in TABLE if condition(row)]
    return pytest.mark.parametrize("row", chosen, ids=[str(row.method) for row in chosen])


def sample(size=500):
    return np.random.default_rng(size).lognormal(2, 0.6, size)


def test_every_named_method_has_a_row():
    assert set(BY_NAME) - {row.method for row in TABLE if isinstance(row.method, str)} == {"onehot", "tuned"}


@each()
@pytest.mark.parametrize("size", [500, 50_000])
def test_equals_the_reference(row, size):
    x = sample(size)
    assert_allclose(es.Scaler(row.method).fit_transform(x), row.reference(x), rtol=1e-11, atol=row.tolerance)


@each(lambda row: row.inverts)
def test_inverts(row):
    x = sample()
    scaler = es.Scaler(row.method).fit(x)
    assert_allclose(scaler.inverse_transform(scaler.transform(x)), x, rtol=1e-9)


@each()
def test_missing_is_ignored_and_stays_missing(row):
    x = sample()
    gappy = np.insert(x, [0, 7, 500], np.nan)
    result = es.Scaler(row.method).fit_transform(gappy)
    assert_array_equal(np.isnan(result), np.isnan(gappy))
    assert_allclose(result[~np.isnan(gappy)], row.reference(x), rtol=1e-11, atol=row.tolerance)


@each()
def test_an_empty_column_stays_empty(row):
    result = es.Scaler(row.method).fit_transform(np.column_stack([sample(), np.full(500, np.nan)]))
    assert np.isnan(result[:, 1]).all()
    assert np.isfinite(result[:, 0]).all()


@each()
@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_infinity_is_named(row, value):
    clean = sample().reshape(-1, 2)
    spoilt = clean.copy()
    spoilt[17, 1] = value
    for attempt in (es.Scaler(row.method).fit, es.Scaler(row.method).fit(clean).transform):
        with pytest.raises(es.CellError, match=f"'x1', row 17: the value is {value}"):
            attempt(spoilt)


@each(lambda row: row.unit_free)
@pytest.mark.parametrize("unit", [1e-200, 1e-19, 1e200])
def test_the_unit_does_not_matter(row, unit):
    x = sample()
    assert_allclose(es.Scaler(row.method).fit_transform(x * unit), row.reference(x), atol=max(row.tolerance, 1e-10))


@each(lambda row: row.constant is not None)
@pytest.mark.parametrize("value", [7.31, 1718000000123.7, 3e-19])
def test_a_constant_scales_to_zero_and_comes_back(row, value):
    x = np.full(900, value)
    scaler = es.Scaler(row.method).fit(x)
    assert_allclose(scaler.transform(x), row.constant, atol=1e-15)
    assert_allclose(scaler.inverse_transform(scaler.transform(x)), value, rtol=1e-13)


@each()
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_floats_keep_their_width_in_either_layout(row, order, dtype):
    x = np.array(sample(2100).reshape(-1, 7), dtype, order=order)
    x.setflags(write=False)
    result = es.Scaler(row.method).fit_transform(x)
    by_column = [es.Scaler(row.method).fit_transform(column.astype(float)) for column in x.T]
    assert result.dtype == dtype
    assert_allclose(result, np.transpose(by_column), rtol=np.finfo(dtype).eps, atol=1e-7)


@each()
def test_survives_saving_bit_for_bit(row, tmp_path):
    scaler = es.Scaler(row.method).fit(sample())
    scaler.save(tmp_path / "scaler.json")
    loaded = es.load(tmp_path / "scaler.json")
    assert loaded.plan_ == scaler.plan_
    assert loaded.get_params() == scaler.get_params()
    assert_array_equal(loaded.transform(sample(77)), scaler.transform(sample(77)))


@each(lambda row: row.method != methods.Power(-1))
@given(st.lists(st.floats(1e-3, 1e6) | st.sampled_from([1.0, 2.0, 500.0]), min_size=1, max_size=40))
def test_keeps_order_and_stays_finite(row, values):
    x = np.sort(values)
    result = es.Scaler(row.method).fit_transform(x)
    assert np.isfinite(result).all()
    assert (np.diff(result) >= -1e-12).all()


@pytest.mark.parametrize("method", ["log", "box-cox", "sqrt", "square", "log1p", methods.Power(-1)])
def test_a_value_outside_the_domain_names_a_method_that_would_serve(method):
    with pytest.raises(ValueError, match=r"'x0' holds -3.0.*yeo-johnson"):
        es.Scaler(method).fit([5.0, -3.0])
    with pytest.raises(ValueError, match=r"'x0', row 1: the value is -3.0.*yeo-johnson"):
        es.Scaler(method).fit([5.0, 6.0, 9.0]).transform([5.0, -3.0])


def test_signed_and_odd_powers_take_negative_values():
    assert_allclose(es.Scaler(methods.Power(0.5, signed=True)).fit_transform([-4.0, 9.0]), [-2, 3])
    assert_allclose(es.Scaler(methods.Power(3)).fit([2.0]).inverse_transform([-8.0]), [-2])


def test_a_zero_interquartile_range_falls_back_to_the_deviation():
    x = np.array([4, 9, 9, 9, 9, 9, 20]) * 1e-9
    assert_allclose(es.Scaler("robust").fit_transform(x), (x - 9e-9) / x.std(), atol=1e-15)


@given(st.floats(-100, 100), st.floats(1e-3, 100), st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=9))
def test_minmax_never_leaves_its_range(low, width, values):
    result = es.MinMaxScaler((low, low + width)).fit_transform(np.c_[[*values, 2e9]])
    assert low == result.min() < result.max() <= low + width


def test_a_narrow_column_far_from_zero_is_centred_exactly():
    result = es.Scaler("standard").fit_transform(1e15 + np.array([0, 1, 3, 3, 4, 9, 11]))
    assert_allclose(result, z([0, 1, 3, 3, 4, 9, 11]), atol=1e-12)


def test_rounding_noise_is_not_blown_up():
    assert_allclose(es.Scaler("standard").fit_transform([0.3, 0.1 + 0.2, 0.3]), 0, atol=1e-15)


@pytest.mark.parametrize("method", ["quantile", "quantile-normal"])
def test_quantiles_keep_unseen_values_in_order(method):
    scaler = es.Scaler(method).fit(sample())
    later = np.array([-1e6, -5, 0, 8, 200, 201, 1e9])
    assert (np.diff(scaler.transform(later)) > 0).all()
    assert_allclose(scaler.inverse_transform(scaler.transform(later)), later, atol=1e-9)


@pytest.mark.parametrize("method", ["tanh", "sigmoid", "squash"])
def test_a_prediction_beyond_a_bound_is_refused_and_a_saturated_value_is_not(method):
    scaler = es.Scaler(method).fit(sample())
    assert np.isfinite(scaler.inverse_transform(scaler.transform([-1e300, 1e300]))).all()
    with pytest.raises(es.CellError, match="no input scales to it"):
        scaler.inverse_transform([3.5])


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("method", ["standard", ["minmax", "square"]])
def test_a_result_too_large_for_its_type_is_refused(dtype, method):
    scaler = es.Scaler(method).fit([1e-40, 3e-40])
    with pytest.raises(es.CellError, match=r"row 1.*too large"):
        scaler.transform(np.array([np.nan, 5], dtype))


@pytest.mark.parametrize(
    "make",
    [
        lambda: methods.MinMax((1, 0)),
        lambda: methods.Robust((0, 100), unit_variance=True),
        lambda: methods.Bins(1),
        lambda: methods.Bins(3, "uniform", ties="jitter"),
        lambda: methods.Power(0),
        lambda: methods.Taper(skew=0),
        lambda: methods.Winsorize(0.9, 0.1),
        lambda: es.Scaler(["auto", "log"]).fit([1.0]),
        lambda: es.Scaler([methods.Bins(encode="onehot"), "standard"]).fit([1.0]),
    ],
)
def test_impossible_options_are_refused(make):
    with pytest.raises(es.SettingsError):
        make()
