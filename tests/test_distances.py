"""Shares of the distance, against SciPy's distances between all pairs."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import pdist

import evenscale as es
from evenscale.advice.distances import distance_shares
from evenscale.tables.wrap import as_table


def by_pairs(x, p):
    sizes = np.array([np.nanmean(pdist(column[:, None], "cityblock") ** p) for column in x.T])
    return sizes / sizes.sum()


def shares(x, p):
    return list(distance_shares(x, "minkowski", p).values())


@pytest.mark.parametrize("p", [1, 1.5, 2, 3, 4, 7, 12, 13, 40])
def test_equals_the_mean_over_all_pairs(p, rng):
    x = np.c_[rng.lognormal(size=200), rng.normal(1e6, 3, 200), rng.integers(0, 12, 200)]
    x[rng.random(x.shape) < 0.1] = np.nan
    assert shares(x, p) == pytest.approx(by_pairs(x, p), rel=1e-8)


@given(arrays(float, (7, 3), elements=st.integers(-50, 50)), st.sampled_from([1, 2, 2.5, 3]), st.integers(-300, 306))
def test_a_common_unit_changes_nothing(x, p, exponent):
    x[0, 0] = 99
    assert shares(x * 10.0**exponent, p) == pytest.approx(by_pairs(x, p), abs=1e-9)


@pytest.mark.parametrize("p", [1.1, 2.5, 15])
def test_many_values_are_close_at_a_power_without_a_closed_form(p, rng):
    x = np.c_[rng.lognormal(size=1500), rng.normal(0, 3, 1500), rng.standard_t(2, 1500)]
    assert shares(x, p) == pytest.approx(by_pairs(x, p), abs=1e-3)


def test_extremes_do_not_overflow():
    x = np.array([[1.7e308, 0.85e308], [-1.7e308, -0.85e308]])
    assert shares(x, 2) == pytest.approx([0.8, 0.2])
    assert shares(x, 5000.5) == [1, 0]
    assert shares(np.array([[2**62, 0], [2**62 + 3, 1]]), 1) == pytest.approx([0.75, 0.25])


def test_salary_dominates_until_it_is_scaled(people):
    table = people[["person_id", "age", "income", "city"]].dropna()
    before = distance_shares(table)
    assert before["income"] > 0.9999
    assert before.left_out == ["person_id", "city"]
    assert "'income' makes over 99.99%" in repr(before)
    after = distance_shares(es.Scaler("standard").fit_transform(table), columns=["age", "income"])
    assert dict(after) == pytest.approx({"age": 0.5, "income": 0.5})
    assert after.verdict.startswith("No column dominates")


def test_tables_codes_and_columns_that_do_not_vary():
    frame = pl.DataFrame({"a\x1b": [1, 3, -200], "flag": [True, False, None], "same": [0.3, 0.1 + 0.2, 0.3]})
    result = distance_shares(as_table(frame), "manhattan", missing=-200)
    assert list(result.values()) == pytest.approx([2 / 3, 1 / 3, 0])
    assert "\x1b" not in repr(result)
    still = distance_shares([[1.0, np.nan], [1.0, np.nan]])
    assert json.loads(json.dumps(still.to_dict(), allow_nan=False))["shares"] == {"x0": 0, "x1": 0}


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1, 2], {"metric": "euclidian"}, "Did you mean 'euclidean'"),
        ([1, 2], {"p": 3}, "use metric='minkowski'"),
        ([1, 2], {"metric": "minkowski", "p": np.inf}, "finite"),
        ([[1, 2]], {}, "two rows"),
        (["a", "b"], {}, "0 numeric columns"),
        ([1, np.inf], {}, "Column 'x0', row 1"),
    ],
)
def test_bad_input_is_named(x, options, message):
    with pytest.raises(es.EvenscaleError, match=message):
        distance_shares(x, **options)


def test_needs_no_scikit_learn():
    code = "import sys, evenscale.advice.distances; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
