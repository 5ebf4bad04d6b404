import json
import warnings
from functools import reduce
from operator import getitem
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import evenscale as es
from evenscale import methods
from evenscale.scaling import saved

TABLE = pd.DataFrame(
    {
        "site": list("aaabbb"),
        "kind": ["x", "y", "z", "x", None, "y"],
        "size": [1.0, 2.0, 4.0, 10.0, 20.0, 40.0],
        "rank": [3.0, 1.0, 2.0, 9.0, 7.0, 8.0],
        "skew": [0.5, 1.0, 9.0, 2.0, 3.0, 30.0],
        "band": [5.0, 5.0, 6.0, 1.0, 2.0, 3.0],
        "stamp": [2**60 + step for step in (0, 1, 2, 10, 20, 30)],
    }
)


def fitted():
    columns = {
        "size": ["log", methods.MinMax((-1.0, 1.0), clip=True)],
        "rank": methods.Quantile("normal", 5),
        "skew": ["yeo-johnson", "squash"],
        "band": methods.Bins(2, encode="onehot", ties="jitter"),
    }
    return es.Scaler("minmax", columns=columns, by="site", impute="median", missing=-200, min_group_size=3).fit(TABLE)


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "scaler.json"
    fitted().save(path)
    return path.read_text()


def test_everything_comes_back(text, tmp_path):
    (tmp_path / "scaler.json").write_text("\ufeff" + text, "utf-8")
    loaded = es.load(tmp_path / "scaler.json")
    assert loaded.plan_ == fitted().plan_
    assert loaded.transform(TABLE).equals(fitted().transform(TABLE))
    assert loaded.fit(TABLE).plan_ == fitted().plan_


def test_a_file_of_format_1_still_opens():
    result = es.load(Path(__file__).with_name("saved") / "format-1.json").transform(TABLE)
    assert_allclose(result["size"], [-1, 0, 1] * 2, atol=1e-15)
    assert_allclose(result["stamp"], [0, 0.5, 1] * 2)
    assert_allclose(result.drop(columns="site"), fitted().transform(TABLE).drop(columns="site"), atol=1e-6)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: '{"a": 1}', "not a saved scaler"),
        (lambda text: text.replace('"version": 1', '"version": 2, "new": []'), "version 2, from a newer evenscale"),
        (lambda text: text.replace('"softclip"', '"eval"'), "damaged.*eval"),
        (lambda text: text.replace('"bound": 3.0', '"bound": 0'), "damaged.*bound"),
        (lambda text: text.replace('"bound": 3.0', '"bound": 1e999'), "damaged"),
        (lambda text: '{"a": ' + "[" * 200_000, "damaged"),
    ],
)
def test_a_damaged_or_newer_file_gets_a_clear_error(text, tmp_path, spoil, message):
    (tmp_path / "scaler.json").write_text(spoil(text))
    with pytest.raises(es.SavedScalerError, match=message):
        es.load(tmp_path / "scaler.json")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "scaler.json").open("wb") as file:
        file.truncate(saved.MOST_BYTES + 1)
    with pytest.raises(es.SavedScalerError, match="larger than"):
        es.load(tmp_path / "scaler.json")


def places(node, path=()):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    return [found for key, child in children for found in [(*path, key), *places(child, (*path, key))]]


@settings(max_examples=1500)
@given(st.data())
def test_a_mutated_file_is_a_valid_plan_or_is_refused(text, tmp_path, data):
    document = json.loads(text)
    *route, key = data.draw(st.sampled_from(places(document)))
    values = ["delete", None, True, 0, -1, 2**70, 1e308, -1e308, 1e-320, "", "size", "number", "category", [], [0], {}]
    parent, value = reduce(getitem, route, document), data.draw(st.sampled_from(values))
    if value == "delete":
        del parent[key]
    else:
        parent[key] = value
    (tmp_path / "scaler.json").write_text(json.dumps(document))
    try:
        scaler = es.load(tmp_path / "scaler.json")
        assert len(str(scaler.explain()).splitlines()) == 1 + scaler.n_features_in_
        with warnings.catch_warnings(action="ignore", category=es.UnseenCategoryWarning):
            assert len(scaler.inverse_transform(scaler.transform(TABLE))) == len(TABLE)
    except es.EvenscaleError as error:
        assert str(error).endswith((".", "?"))
