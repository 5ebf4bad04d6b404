"""Learning in pieces gives what learning at once does."""

import pickle
from functools import reduce

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import evenscale as es
from evenscale import methods
from evenscale.core.distribution import Distribution
from evenscale.core.sketches import Sketches
from evenscale.methods.registry import BY_NAME

ONE_PASS = [*(name for name in BY_NAME if name not in ("onehot", "tuned")), ["log", "standard"], ["minmax", "log1p"]]
DROP_INS = [
    es.StandardScaler(),
    es.MinMaxScaler(),
    es.MaxAbsScaler(),
    es.RobustScaler(),
    es.PowerTransformer(),
    es.PowerTransformer("box-cox"),
    es.QuantileTransformer(),
    es.KBinsDiscretizer(encode="ordinal"),
    es.KBinsDiscretizer(encode="ordinal", strategy="kmeans"),
    es.Normalizer(),
]


def fed(scaler, batches):
    return reduce(lambda learner, batch: learner.partial_fit(batch), batches, scaler)


def pieces(table, *cuts):
    return [table[start:stop] for start, stop in zip((0, *cuts), (*cuts, len(table)), strict=True)]


def fresh(estimator):
    return type(estimator)(**estimator.get_params())


@pytest.fixture
def x(rng):
    values = rng.lognormal(size=(900, 3))
    values[rng.random(values.shape) < 0.1] = np.nan
    values[:40, 1] = np.nan
    return values


@pytest.mark.parametrize("method", ONE_PASS, ids=str)
def test_every_method_learns_in_batches_and_merges(method, x):
    whole = es.Scaler(method).fit_transform(x)
    batches = pieces(x, 0, 1, 40, 40, 500)
    assert_allclose(fed(es.Scaler(method), batches).transform(x), whole, atol=1e-7)
    first, second = (es.Scaler(method).fit(part) for part in pieces(x, 300))
    before = first.plan_
    assert_allclose(first.merge(second).transform(x), whole, atol=1e-7)
    assert first.plan_ == before
    assert_allclose(first.partial_fit(x[300:]).transform(x), whole, atol=1e-7)


@pytest.mark.parametrize("estimator", DROP_INS, ids=repr)
def test_every_drop_in_class_learns_in_batches_and_merges(estimator, x):
    whole = fresh(estimator).fit_transform(x)
    assert_allclose(fed(fresh(estimator), pieces(x, 0, 100, 100, 500)).transform(x), whole, atol=1e-7)
    first, second = (fresh(estimator).fit(part) for part in pieces(x, 300))
    assert_allclose(first.merge(second).transform(x), whole, atol=1e-7)
    assert_allclose(fresh(estimator).merge(first).transform(x), first.transform(x), atol=1e-7)


def test_weights_and_sparse_zeros_count_in_batches(rng):
    matrix, weights = sparse.random_array((400, 3), density=0.6, rng=rng, format="csr"), rng.integers(1, 4, 400)
    scaler = es.RobustScaler(with_centering=False)
    for rows in (slice(150), slice(150, None)):
        scaler.partial_fit(matrix[rows], sample_weight=weights[rows])
    assert_allclose(scaler.scale_, stats.iqr(np.repeat(matrix.toarray(), weights, axis=0), axis=0))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("options", [{}, {"impute": "median"}, {"by": "city"}, {"by": ["sex", "city"]}], ids=str)
def test_a_mixed_table_gets_the_same_plan(people, library, options):
    people = people.sort_values(["city", "member"], na_position="first")  # Categories and flags arrive late.
    whole = es.Scaler("robust", **options).fit(library(people))
    batched = fed(es.Scaler("robust", **options), map(library, pieces(people, 1, 7, 15, 15, 31)))
    assert batched.plan_ == whole.plan_
    assert batched.profile_.columns.keys() == whole.profile_.columns.keys()
    assert batched.profile_.columns["age"].cuts == whole.profile_.columns["age"].cuts


def test_an_empty_batch_says_nothing_of_a_type():
    batches = [pd.DataFrame({"a": [np.nan] * 2, "b": [None] * 2}), pd.DataFrame({"a": ["x", "y"], "b": [1.0, 3.0]})]
    for order in (batches, batches[::-1]):
        assert fed(es.Scaler(), order).transform(batches[1]).to_dict("list") == {"a": [0, 1], "b": [-1, 1]}


def test_an_identifier_that_repeats_across_batches_is_a_number():
    batch = pd.DataFrame({"store_id": [1, 2, 3]})
    assert fed(es.Scaler(), [batch, batch + 3]).explain()["store_id"].kind == "identifier"
    assert fed(es.Scaler(), [batch, batch + 2]).explain()["store_id"].kind == "number"


@pytest.mark.parametrize("make", [lambda: es.Scaler("robust"), es.RobustScaler, es.StandardScaler])
def test_huge_whole_numbers_keep_their_differences(make):
    values = 2**60 + np.arange(5000)[::-1, None] * 3
    assert_allclose(fed(make(), pieces(values, 10, 3000)).transform(values), make().fit_transform(values), atol=1e-12)


def test_a_refused_batch_leaves_the_scaler_as_it_was():
    scaler = es.Scaler(["log", "standard"]).partial_fit(pd.DataFrame({"a": [1.0, 100.0]}))
    for batch, message in [
        ({"a": [-1.0]}, "strictly positive"),
        ({"a": [np.inf]}, "row 0: the value is inf"),
        ({"b": [1.0]}, "same columns"),
        ({"a": ["x"]}, "in some rows"),
    ]:
        with pytest.raises(es.EvenscaleError, match=message):
            scaler.partial_fit(pd.DataFrame(batch))
    assert scaler.partial_fit(pd.DataFrame({"a": [10.0]})).transform(pd.DataFrame({"a": [10.0]}))["a"][
        0
    ] == pytest.approx(0)
    assert scaler.plan_.rows == 3


def test_a_chain_with_two_stages_that_learn_says_so(x):
    with pytest.raises(es.SettingsError, match="winsorize > standard cannot be learned in one pass"):
        es.Scaler(columns={0: ["winsorize", "standard"]}).partial_fit(x)


@pytest.mark.parametrize("options", [{}, {"by": "g", "impute": "mean"}, {"columns": {("a", "b"): ["robust", "tanh"]}}])
def test_such_a_chain_takes_further_passes_over_a_lazy_frame(options, x, monkeypatch):
    monkeypatch.setattr("evenscale.engines.lazy_frames.batch_rows", lambda columns: 200)
    frame = pl.DataFrame(x, schema=list("abc")).with_columns(g=pl.int_range(900) // 250 + 1, flag=pl.int_range(900) % 2)
    make = lambda: es.Scaler(["log", "winsorize", "standard", "arcsinh", methods.Bins(3)], **options)  # noqa: E731
    assert_allclose(make().fit(frame.lazy()).transform(frame), make().fit_transform(frame), atol=1e-12)


def test_only_like_scalers_merge(x):
    with pytest.raises(es.SettingsError, match="differ in 'method'"):
        es.Scaler("robust").fit(x).merge(es.Scaler("minmax").fit(x))
    with pytest.raises(es.SettingsError, match="not with MinMaxScaler"):
        es.StandardScaler().fit(x).merge(es.MinMaxScaler().fit(x))
    frame = pd.DataFrame(x, columns=list("abc"))
    with pytest.raises(es.EvenscaleError, match="columns are 'c', 'b', 'a'"):
        es.StandardScaler().fit(frame).merge(es.StandardScaler().fit(frame[list("cba")]))


@pytest.mark.parametrize("make", [lambda: es.Scaler("robust"), es.RobustScaler])
def test_fit_neither_keeps_the_callers_rows_nor_pickles_them(make, rng):
    values = rng.normal(size=(20_000, 2))
    other, scaler = values + 5, make().fit(spoilt := values.copy())
    spoilt[:] = 0
    assert len(pickle.dumps(scaler)) < 20_000
    with pytest.raises(es.EvenscaleError, match="with `partial_fit`"):
        pickle.loads(pickle.dumps(scaler)).partial_fit(other)
    sent = pickle.loads(pickle.dumps(make().partial_fit(other)))
    assert_allclose(
        scaler.merge(sent).transform(values), make().fit(np.vstack([values, other])).transform(values), atol=2e-3
    )


def test_a_loaded_scaler_says_that_it_cannot_go_on(x, tmp_path):
    es.Scaler().fit(x).save(tmp_path / "scaler.json")
    with pytest.raises(es.EvenscaleError, match="loaded from a file"):
        es.load(tmp_path / "scaler.json").partial_fit(x)


def rank_error(sketch, values):
    ordered, levels = np.sort(values), np.linspace(0, 1, 20_001)
    found = sketch([0])[0].quantiles(levels).values
    below, through = (np.searchsorted(ordered, found, side) / len(values) for side in ("left", "right"))
    return np.maximum(below - levels, levels - through).max()


def in_turn(parts):
    return reduce(Sketches.merge, parts)


def in_tree(parts):
    return parts[0] if len(parts) == 1 else in_tree(parts[::2]).merge(in_tree(parts[1::2]))


ROWS = 1_000_000
STREAMS = {
    "random": lambda rng: rng.lognormal(size=ROWS),
    "rising": lambda rng: np.sort(rng.normal(size=ROWS)),
    "falling": lambda rng: -np.sort(rng.pareto(0.5, ROWS)),
    "closing in": lambda rng: rng.normal(size=ROWS) * np.geomspace(1, 1e-9, ROWS),
    "widening": lambda rng: rng.normal(size=ROWS) * np.geomspace(1e-9, 1, ROWS),
    "half zeros": lambda rng: rng.normal(size=ROWS).clip(0),
    "tied": lambda rng: rng.zipf(1.2, ROWS).astype(float),
    "sweeps": lambda rng: np.arange(ROWS) % 50_021.0,
}


@pytest.mark.parametrize("stream", STREAMS)
@pytest.mark.parametrize(("combine", "count"), [(in_turn, 300), (in_tree, 32)])
def test_ranks_are_within_one_in_ten_thousand_in_bounded_room(stream, combine, count, rng):
    values = STREAMS[stream](rng)
    sketch = combine([Sketches.of(Distribution(part)) for part in np.array_split(values, count)])
    assert rank_error(sketch, values) < 1e-4
    assert len(sketch.values) < 53_000
    assert (sketch.values[0], sketch.values[-1], sketch.weights.sum()) == (values.min(), values.max(), ROWS)


def test_quantiles_are_exact_for_few_distinct_values(rng):
    values = rng.choice(rng.normal(size=30_000), (300_000, 1))
    scaler = fed(es.QuantileTransformer(), np.array_split(values, 7))
    assert_array_equal(scaler.quantiles_, es.QuantileTransformer().fit(values).quantiles_)


@pytest.mark.parametrize("method", ["box-cox", "yeo-johnson"])
def test_lambda_is_within_one_in_ten_thousand(method, rng):
    size = 300_000
    two_humps = np.where(rng.random(size) < 0.3, rng.normal(5, 0.1, size), rng.normal(900, 30, size))
    values = np.array([rng.lognormal(0, 3, size), np.sort(rng.pareto(1, size)), rng.beta(8, 2, size), two_humps]).T
    values = values if method == "box-cox" else np.column_stack([values, rng.standard_t(2, size)])
    batched = fed(es.PowerTransformer(method), np.array_split(values, 9))
    assert_allclose(batched.lambdas_, es.PowerTransformer(method).fit(values).lambdas_, atol=1e-4, rtol=0)


@given(st.lists(st.lists(st.integers(-5, 5) | st.just(np.nan), max_size=6), min_size=1, max_size=5))
def test_any_cutting_gives_numpys_median(batches):
    values = np.array([1, *(value for batch in batches for value in batch)], float)
    scaler = fed(es.RobustScaler(), [np.array(batch, float).reshape(-1, 1) for batch in [*batches, [1]]])
    assert scaler.center_[0] == np.nanmedian(values)


@pytest.mark.parametrize("order", [1, -1])
def test_a_batch_of_nothing_but_the_missing_code_still_makes_text_a_number(order):
    table = pd.DataFrame({"x": ["?", "1", "2", "7"]})
    scaler = fed(es.Scaler("minmax", missing="?"), pieces(table, 1)[::order])
    assert_allclose(scaler.transform(table)["x"], [np.nan, 0, 1 / 6, 1])


def test_a_batch_with_no_weight_does_no_harm():
    scaler = es.StandardScaler().partial_fit([[1.0], [3.0]]).partial_fit([[9.0]], sample_weight=[0])
    assert scaler.mean_.tolist() == [2]
