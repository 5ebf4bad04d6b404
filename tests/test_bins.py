import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import KBinsDiscretizer

import evenscale as es
from evenscale.methods import Bins


def counts(bins):
    return np.bincount(bins.astype(int)).tolist()


def test_the_other_bins_rebalance_around_a_heavy_value():
    assert counts(es.Scaler(Bins(5)).fit_transform(np.r_[np.zeros(900), 1:101])) == [900, 25, 25, 25, 25]
    assert counts(es.Scaler(Bins(5)).fit_transform(np.r_[-50:0, np.zeros(900), 1:51])) == [25, 25, 900, 25, 25]


@given(st.lists(st.integers(0, 12) | st.just(3), min_size=1, max_size=80), st.integers(2, 9))
def test_every_bin_is_used_while_there_are_values_for_it(values, wanted):
    bins = es.Scaler(columns={0: Bins(wanted)}).fit_transform(np.array(values, float))
    assert np.unique(bins).tolist() == list(range(min(wanted, len(set(values)))))
    assert len(set(zip(values, bins, strict=True))) == len(set(values))


def test_jitter_gives_equal_counts_and_repeats_with_its_seed(rng):
    x = rng.poisson(0.7, (100_000, 2)).astype(float)
    bins = es.Scaler(Bins(5, ties="jitter")).fit_transform(x)
    assert counts(bins[:, 0]) == counts(bins[:, 1]) == [20_000] * 5
    assert abs(np.corrcoef(bins.T)[0, 1]) < 0.02
    assert_array_equal(bins, es.Scaler(Bins(5, ties="jitter")).fit_transform(x))
    assert (bins != es.Scaler(Bins(5, ties="jitter", seed=1)).fit_transform(x)).any()


def test_one_hot_bins_keep_gaps_and_invert_to_the_middle():
    table = pd.DataFrame({"age": [0.0, 4.0, np.nan, 12.0]})
    scaler = es.Scaler(Bins(3, "uniform", "onehot"))
    result = scaler.fit_transform(table)
    assert list(result) == ["age_0", "age_1", "age_2"]
    assert_array_equal(result, [[1, 0, 0], [0, 1, 0], [np.nan] * 3, [0, 0, 1]])
    assert_array_equal(scaler.inverse_transform(result)["age"], [2, 6, np.nan, 10])


@pytest.mark.parametrize("encode", ["ordinal", "onehot", "onehot-dense"])
def test_the_drop_in_keeps_gaps(encode):
    scaler = es.KBinsDiscretizer(2, encode=encode, strategy="uniform")
    assert_array_equal(scaler.inverse_transform(scaler.fit_transform([[0], [np.nan], [4]])), [[1], [np.nan], [3]])


@pytest.mark.parametrize("wanted", [3, 8])
def test_kmeans_finds_scikit_learns_edges(wanted, rng):
    x = rng.gamma(3, size=(3000, 3))
    ours, theirs = (kind(wanted, strategy="kmeans").fit(x) for kind in (es.KBinsDiscretizer, KBinsDiscretizer))
    assert_allclose(np.stack(ours.bin_edges_), np.stack(theirs.bin_edges_), rtol=1e-9)


def test_hundreds_of_bins(rng):
    assert counts(es.Scaler(Bins(400)).fit_transform(rng.normal(size=2000))) == [5] * 400


def test_the_drop_ins_one_hot_inverse_goes_by_name():
    scaler = es.KBinsDiscretizer(2, encode="onehot-dense", strategy="uniform").set_output(transform="pandas")
    result = scaler.fit_transform(pd.DataFrame({"a": [0, 4], "b": [40, 0]}))
    assert scaler.inverse_transform(result.iloc[:, ::-1]).tolist() == [[1, 30], [3, 10]]
