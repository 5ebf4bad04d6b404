"""Correlations against pandas, and the chosen sets against an exhaustive search."""

import json
import pickle
from functools import reduce
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import f_oneway
from sklearn.utils.estimator_checks import check_estimator

import evenscale as es
from evenscale.redundancy import independent
from evenscale.redundancy.correlations import Correlations, Pearson, correlate
from evenscale.redundancy.graph import Redundancy
from evenscale.redundancy.plans import planned_features, without_redundant
from evenscale.scaling.apply import Applier
from evenscale.tables.wrap import as_table

AUTOMOBILES = Path("/work/shared/data/raw/imports-85.csv")
RULES = ["independent", "cover", "fewest"]


def tangled(rng, rows=200, columns=7, gaps=0.0):
    values = rng.normal(size=(rows, 2)) @ rng.normal(size=(2, columns)) + rng.normal(0, 0.4, (rows, columns))
    values[:, 1:][rng.random((rows, columns - 1)) < gaps] = np.nan
    return pd.DataFrame(values, columns=[f"c{number}" for number in range(columns)])


def summary(frame, target=None):
    return Pearson.of(as_table(frame), [name for name in frame.columns if name != target], target)


def in_batches(frame, cuts, target=None):
    parts = [summary(frame[start:stop], target) for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
    return reduce(Pearson.merge, [pickle.loads(pickle.dumps(part)) for part in parts]).finished()


def of_graph(graph, keep, relevance=None):
    matrix = 0.9 * nx.to_numpy_array(graph) + np.eye(len(graph))
    names = tuple(map(str, range(len(graph))))
    return Redundancy(Correlations(names, "pearson", matrix, 9, np.zeros(len(graph)), relevance), keep=keep)


def is_valid(graph, chosen):
    return not graph.subgraph(chosen).number_of_edges() and nx.is_dominating_set(graph, chosen)


@given(st.integers(0, 999), st.sampled_from([0, 0.2, 0.8]), st.lists(st.integers(0, 60), max_size=4))
def test_pearson_in_any_batches_equals_pandas(seed, gaps, cuts):
    frame = tangled(np.random.default_rng(seed), 60, 5, gaps).round(0 if seed % 2 else 9)
    found = in_batches(frame, sorted(cuts))
    assert_allclose(found.matrix, frame.corr(min_periods=3), atol=1e-10)
    assert_array_equal(found.missing, frame.isna().sum())


@given(st.integers(0, 999), st.sampled_from([0, 0.2, 0.8]))
def test_spearman_equals_pandas(seed, gaps):
    frame = tangled(np.random.default_rng(seed), 40, 5, gaps).round(0 if seed % 2 else 9)
    found = correlate(as_table(frame), frame.columns, measure="spearman")
    assert_allclose(found.matrix, frame.corr("spearman", min_periods=3), atol=1e-10)


@pytest.mark.parametrize(("unit", "offset"), [(2.0**-990, 0), (2.0**990, 0), (1, 1e15)])
def test_no_unit_or_offset_matters(rng, unit, offset):
    frame = (tangled(rng, gaps=0.1) * 100).round()
    assert_allclose(in_batches(frame * unit + offset, [1, 90]).matrix, frame.corr(), atol=1e-10)


def test_huge_whole_numbers_keep_their_differences(rng):
    frame = (tangled(rng) * 20).astype(int)
    assert_allclose(in_batches(frame + (1 << 62), [1, 90]).matrix, frame.corr(), atol=1e-10)


def test_values_outside_the_shared_rows_cost_no_digits(rng):
    frame = tangled(rng, columns=3)
    frame.loc[::2, "c1"] = np.nan
    expected = frame.corr().loc["c0", "c1"]
    frame.loc[::2, "c0"] = 1e200
    assert in_batches(frame, [77]).matrix[0, 1] == pytest.approx(expected, abs=1e-10)


def test_what_cannot_be_judged_is_kept():
    frame = pd.DataFrame(
        {
            "rounding": [0.3, 0.3, 0.1 + 0.2, 0.1 + 0.2],
            "rising": [1.0, 1, 2, 2],
            "two_rows": [1, None, 2, None],
            "empty": np.nan,
        }
    )
    assert es.FeatureMap().fit(frame).map_.kept == list(frame)


@pytest.mark.parametrize("labels", [np.array(["a", "b", "c"]), np.array([7, 1, 4])])
def test_relevance_to_classes_is_the_correlation_ratio(rng, labels):
    frame = tangled(rng, gaps=0.1)
    y = labels[np.digitize(frame.c0, [-0.5, 0.5])]
    expected = []
    for _, column in frame.items():
        statistic = f_oneway(*(column[y == label].dropna() for label in labels)).statistic
        expected.append(np.sqrt(2 * statistic / (2 * statistic + column.count() - 3)))
    assert_allclose(in_batches(frame.assign(y=y), [0, 2, 90], "y").relevance, expected)


def test_whole_numbers_turn_out_to_be_amounts(rng):
    frame = tangled(rng)
    frame = frame.assign(y=(frame.c0 * 10).round()).sort_values("y")
    assert_allclose(in_batches(frame, range(5, 200, 5), "y").relevance, frame.corr().y[:-1].abs())


@given(st.integers(1, 9), st.floats(0.1, 0.8), st.integers(0, 999))
def test_sizes_and_ties_equal_an_exhaustive_search(size, density, seed):
    graph, relevance = nx.gnp_random_graph(size, density, seed), np.random.default_rng(seed).random(size)
    valid = [set(own) for count in range(size) for own in combinations(graph, count + 1) if is_valid(graph, own)]
    expected = {
        "independent": max(valid, key=lambda own: (len(own), relevance[list(own)].sum())),
        "fewest": max(valid, key=lambda own: (-len(own), relevance[list(own)].sum())),
        "cover": set(graph) - max(valid, key=lambda own: (len(own), -relevance[list(own)].sum())),
    }
    expected["cover"] |= set(nx.isolates(graph))
    for keep in RULES:
        found = of_graph(graph, keep, relevance)
        assert (set(map(int, found.kept)), found.proven) == (expected[keep], True)
        assert all(graph.has_edge(int(name), int(by.name)) for name, by in found.stand_ins.items())


@pytest.mark.parametrize("keep", ["independent", "fewest"])
@pytest.mark.parametrize("seed", range(3))
def test_each_fallback_gives_a_valid_set_and_claims_only_what_it_proved(monkeypatch, keep, seed):
    graph = nx.gnp_random_graph(30, 0.15, seed)
    exact = of_graph(graph, keep).kept
    monkeypatch.setattr(independent, "_VISITS", 0)
    programmed = of_graph(graph, keep)
    assert (len(programmed.kept), programmed.proven) == (len(exact), True)
    monkeypatch.setattr(independent, "_EDGES", 0)
    greedy = of_graph(graph, keep)
    assert not greedy.proven
    assert "not proven minimum" in repr(greedy)
    assert all(is_valid(graph, list(map(int, found.kept))) for found in (programmed, greedy))


def test_a_chain_longer_than_the_search_can_go():
    found = of_graph(nx.path_graph(1201), "independent")
    assert (len(found.kept), found.proven) == (601, True)


@pytest.mark.skipif(not AUTOMOBILES.exists(), reason="the automobile data is not here")
def test_automobiles():
    cars = pd.read_csv(AUTOMOBILES, na_values="?").drop(columns="symboling")
    maps = [es.FeatureMap(keep=keep).fit(cars).map_ for keep in RULES]
    assert [(len(own.edges), len(own.kept)) for own in maps] == [(27, 9), (27, 12), (27, 7)]


@pytest.mark.parametrize("keep", RULES)
def test_neither_names_nor_order_settle_ties(rng, keep):
    frame = tangled(rng, columns=12)
    kept = es.FeatureMap(keep=keep).fit(frame).get_support()
    assert not kept.all()
    assert_array_equal(es.FeatureMap(keep=keep).fit(frame.to_numpy()[:, ::-1]).get_support()[::-1], kept)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_relevance_comes_before_fewer_gaps(rng, method):
    y = rng.normal(size=100)
    frame = pd.DataFrame({"close": np.r_[np.nan, y[1:]], "full": y + rng.normal(0, 0.3, 100)})
    selector = es.FeatureMap(method=method)
    assert selector.fit(frame).map_.kept == ["full"]
    assert selector.fit(frame, y).map_.kept == ["close"]
    assert list(selector.fit_transform(frame.assign(y=y), "y")) == ["close", "y"]


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_frames_keep_their_kind_and_their_other_columns(people, container):
    people = people.assign(rank=np.arange(60.0), months=people.age * 12.0)
    people.loc[0, "months"] = np.nan
    selector = es.FeatureMap().fit(container(people))
    assert selector.map_.stand_ins == {"months": ("age", 1.0)}  # The identifier does not stand in for the rank.
    backwards = people[people.columns[::-1]]
    for later in (backwards, backwards.drop(columns="months")):
        assert selector.transform(container(later)).equals(container(backwards.drop(columns="months")))
    with pytest.raises(es.EvenscaleError, match="lacks 'age'"):
        selector.transform(container(people.drop(columns="age")))


def test_batches_and_merging_equal_one_fit(rng):
    frame = tangled(rng, gaps=0.1).assign(room_no=np.arange(200) % 50)
    whole, batched = es.FeatureMap().fit(frame), es.FeatureMap()
    for batch in (frame[:0], frame[:1], frame[1:120][frame.columns[::-1]], frame[:3] * np.nan):
        batched.partial_fit(batch)
    merged = batched.merge(es.FeatureMap().fit(frame[120:][frame.columns[::-1]]))
    assert_allclose(merged.map_.correlations.matrix, whole.map_.correlations.matrix, atol=1e-11)
    assert merged.map_.kept == whole.map_.kept
    assert batched.map_.correlations.rows == 123


@pytest.mark.parametrize("engine", ["polars", "dask", "spark"])
def test_an_engine_gives_the_map_of_one_fit(rng, request, engine):
    frame = tangled(rng, gaps=0.1).assign(y=np.resize(["a", "b", "b"], 200))
    if engine == "polars":
        lazy, collect = pl.from_pandas(frame).lazy(), lambda result: result.collect().to_pandas()
    elif engine == "dask":
        lazy, collect = pytest.importorskip("dask.dataframe").from_pandas(frame, 5), lambda result: result.compute()
    else:
        lazy, collect = request.getfixturevalue("spark").createDataFrame(frame), lambda own: own.toArrow().to_pandas()
    whole, selector = es.FeatureMap().fit(frame, "y"), es.FeatureMap()
    result = collect(selector.fit_transform(lazy, "y"))
    pd.testing.assert_frame_equal(result, whole.transform(frame), check_dtype=False)
    assert_allclose(selector.map_.correlations.matrix, whole.map_.correlations.matrix, atol=1e-11)
    assert_allclose(selector.map_.correlations.relevance, whole.map_.correlations.relevance)


def test_the_result_as_a_graph_as_data_and_as_text(rng):
    frame = tangled(rng)
    found, expected = es.FeatureMap().fit(frame).map_, frame.corr()
    graph = found.graph()
    pairs = {pair: expected.loc[pair] for pair in combinations(frame, 2) if abs(expected.loc[pair]) > 0.67}
    assert nx.get_edge_attributes(graph, "weight") == pytest.approx(pairs)
    assert [name for name, kept in graph.nodes(data="kept") if kept] == found.kept
    for name, entry in json.loads(json.dumps(found.to_dict()))["dropped"].items():
        assert entry["stand_in"] == graph.nodes[name]["stand_in"] == expected[name][found.kept].abs().idxmax()
        assert f"{entry['correlation']:+.3f}" in repr(found)


def test_a_plan_drops_the_redundant_columns(people):
    people = people.assign(months=np.where(people.index == 0, -200, people.age * -12))
    plan, table = es.Scaler(missing=-200).fit(people).plan_, as_table(people)
    plan = without_redundant(plan, Redundancy(correlate(table, planned_features(plan), missing=plan.missing)))
    assert plan.columns[-1].reason == "redundant: 'age' stands in for it, with a Pearson correlation of -1.000"
    assert Applier(plan).transform(table).equals(es.Scaler(missing=-200).fit_transform(people).drop(columns="months"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: es.FeatureMap(67).fit(x), "threshold is 67"),
        (lambda x: es.FeatureMap(keep="all").fit(x), "keep is 'all'"),
        (lambda x: es.FeatureMap(method="kendall").fit(x), "'kendall'"),
        (lambda x: es.FeatureMap().fit(x, [1, 2]), "y has 2 rows"),
        (lambda x: es.FeatureMap().fit(x.assign(c2=np.inf)), "'c2', row 0"),
        (lambda x: es.FeatureMap().fit(x.astype(str) + "a"), "no numeric feature"),
        (lambda x: es.FeatureMap().fit(np.zeros((2, 10_001))), "10000 at most"),
        (lambda x: es.FeatureMap().fit(x).partial_fit(x, x.c0), "y with every batch"),
        (lambda x: es.FeatureMap().fit(x).merge(es.FeatureMap().fit(x.drop(columns="c3"))), "feature 'c3'"),
        (lambda x: es.FeatureMap(method="spearman").partial_fit(x), "all rows in memory"),
    ],
)
def test_errors(rng, call, message):
    with pytest.raises(es.EvenscaleError, match=message):
        call(tangled(rng))


def test_scikit_learn_checks():
    results = check_estimator(es.FeatureMap(), on_skip=None, on_fail=None)
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []
