import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import evenscale as es

METHODS = pytest.mark.parametrize("method", ["standard", "minmax", "robust"])
WINDOWS = pytest.mark.parametrize("window", [2, 7, None])


def one_window_at_a_time(x, method, window):
    def score(end):
        seen = x[max(0, end + 1 - (window or len(x))) : end + 1]
        seen = seen[seen == seen]
        if np.isnan(x[end]) or np.ptp(seen) == 0:
            return x[end] * 0
        low, median, high = np.quantile(seen, [0.25, 0.5, 0.75])
        center, scale = {
            "standard": (seen.mean(), seen.std()),
            "minmax": (seen.min(), np.ptp(seen)),
            "robust": (median, high - low or np.ptp(seen)),
        }[method]
        return (x[end] - center) / scale

    return np.array([score(end) for end in range(len(x))])


@METHODS
@WINDOWS
@given(st.lists(st.integers(-4, 4).map(float) | st.sampled_from([np.nan, 1e9]), min_size=1, max_size=30))
def test_equals_the_definition(method, window, values):
    x = np.array(values) + 0.5
    assert_allclose(
        es.RollingScaler(method, window=window).fit_transform(x), one_window_at_a_time(x, method, window), atol=1e-9
    )


def test_a_long_robust_series_equals_pandas(rng):
    x = pd.Series(rng.normal(size=15_000).cumsum())
    windows = x.rolling(50, min_periods=10)
    expected = (x - windows.median()) / (windows.quantile(0.75) - windows.quantile(0.25))
    assert_allclose(es.RollingScaler("robust", window=50, min_periods=10).fit_transform(x), expected, atol=1e-10)


@pytest.fixture
def series(rng):
    table = pd.DataFrame(
        {"site": rng.choice(["a", "b", None], 300), "level": rng.normal(1e9, 1, 300), "on": [0, 1] * 150}
    )
    table.loc[250::2, "site"] = "new"
    return table


@METHODS
@WINDOWS
def test_groups_carry_on_from_the_training_rows(series, method, window):
    def make():
        return es.RollingScaler(method, window=window, by="site")

    whole = make().fit_transform(series)
    alone = (
        (series.level - 1e9)
        .groupby(series.site, dropna=False)
        .transform(lambda x: one_window_at_a_time(x.to_numpy(), method, window))
    )
    assert_allclose(whole.level, alone, atol=1e-9)
    assert whole[["site", "on"]].equals(series[["site", "on"]])
    for scaler in (make().fit(series[:200]), make().partial_fit(series[:90]).partial_fit(series[90:200])):
        for _ in range(2):  # The second time shows that transform learned nothing.
            assert_allclose(scaler.transform(series[200:]).level, whole.level[200:], atol=1e-9)


@METHODS
@WINDOWS
def test_never_looks_ahead(series, method, window):
    x = series.level.to_numpy()
    scaler = es.RollingScaler(method, window=window)
    early = scaler.fit_transform(x[:100])
    assert_array_equal(scaler.transform(x[:100]), early)
    assert_array_equal(scaler.transform(x)[:100], early)
    assert_array_equal(scaler.fit_transform(np.r_[x[:100], 1e30, x])[:100], early)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_does_not_matter(rng, unit):
    x = rng.normal(size=50)
    assert_allclose(
        es.RollingScaler(window=5).fit_transform(x * unit), one_window_at_a_time(x, "standard", 5), atol=1e-12
    )


@pytest.mark.parametrize("settings", [{"method": "log"}, {"window": 1}, {"window": 3, "min_periods": 4}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(es.SettingsError):
        es.RollingScaler(**settings).fit([2.0, 3.0])


def test_new_rows_that_resemble_a_flat_start_still_carry_on():
    history = np.r_[np.zeros(10), 1:41]
    expected = one_window_at_a_time(np.r_[history, np.zeros(9)], "standard", 20)[-9:]
    assert_allclose(es.RollingScaler(window=20).fit(history).transform(np.zeros(9)), expected)


def test_extreme_values():
    assert es.RollingScaler("robust", window=5).fit_transform([5, 8, 7, 4, 1e18])[-1] == pytest.approx(1e18 / 3)
    with pytest.raises(es.CellError, match="row 4"):
        es.RollingScaler(window=3).fit_transform([1, 2, 4, 3, 1e200])


def test_a_table_of_flags_passes_through():
    assert es.RollingScaler().fit([0.0, 1.0]).transform([1.0, 0.0]).tolist() == [1, 0]
