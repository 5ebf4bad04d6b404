"""One row at a time, other libraries' arrays, and coefficients in the original units."""

import pickle
import runpy
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import array_api_strict as xp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

import evenscale as es
from evenscale import methods
from evenscale.exports.arrays import on_host
from evenscale.scaling.apply import Applier

METHODS = [row.method for row in runpy.run_path(str(Path(__file__).with_name("test_methods.py")))["TABLE"]]
every_method = pytest.mark.parametrize("method", METHODS, ids=str)
DEVICE = xp.Device("device1")  # NumPy cannot read an array that lives there.


def from_device(array):
    assert array.device == DEVICE
    return np.from_dlpack(array.to_device(xp.Device("CPU_DEVICE")))


@pytest.fixture
def no_general_path(monkeypatch):
    """Call it, and from then on only a fast path can answer."""
    return lambda: [monkeypatch.delattr(Applier, name) for name in ("transform", "inverse")]


@every_method
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_one_row_has_the_bits_of_its_batch(method, dtype, rng, no_general_path):
    x = rng.lognormal(1, 0.6, (300, 3)).astype(dtype)
    x[5, 1] = np.nan
    scaler = es.Scaler(method).fit(x[30:])
    scaled = scaler.transform(x)
    restored = scaler.inverse_transform(scaled)
    scaler.inverse_transform(scaler.transform(x[:1]))
    no_general_path()
    for row in range(30):
        assert_array_equal(scaler.transform(x[row : row + 1]), scaled[row : row + 1], strict=True)
        assert_array_equal(scaler.inverse_transform(scaled[row : row + 1]), restored[row : row + 1], strict=True)
        record = scaler.transform_one(dict(zip(["x0", "x1", "x2"], x[row], strict=True)))
        assert_array_equal(np.array(list(record.values()), dtype), scaled[row])


CHAINS = ["standard", "log", "square", "quantile-normal", ["yeo-johnson", "bins"], methods.MinMax(clip=True), "squash"]
FITTED = [es.Scaler(chain).fit(np.arange(1.0, 40) ** 2 / 300) for chain in CHAINS]


@given(st.sampled_from(FITTED), st.floats())
def test_any_float_gets_the_result_or_the_error_of_a_batch(scaler, value):
    def outcome(call):
        try:
            return repr(float(call()) + 0.0)
        except es.CellError as error:
            return str(error)

    expected = outcome(lambda: scaler.transform([[value], [1.0]])[0, 0])
    assert outcome(lambda: scaler.transform(np.array([[value]]))[0, 0]) == expected
    assert outcome(lambda: scaler.transform_one({"x0": value})["x0"]) == expected


def test_a_dict_is_a_row_of_the_table(people, no_general_path):
    scaler = es.Scaler("robust", columns={"age": methods.Bins(3, encode="onehot")}, by="sex").fit(people)
    expected = scaler.transform(people)
    no_general_path()
    rows = people.to_dict("records")
    assert_frame_equal(pd.DataFrame(map(scaler.transform_one, rows)), expected, check_exact=True)
    assert rows[0] == people.to_dict("records")[0]
    backwards = scaler.transform_one({"extra": [1], **dict(reversed(rows[0].items()))})
    assert list(backwards)[:4] == ["extra", "remark", "joined", "city_Cork"]


def test_a_dict_takes_any_kind_of_number_and_gap():
    scaler = es.Scaler("minmax", missing=[-200, "?"], keep="y").fit(pd.DataFrame({"x": [0, 4], "y": [1, 2]}))
    for one in (1, 1.0, True, np.int8(1), np.float16(1), np.float64(1), Decimal(1), "1"):
        assert scaler.transform_one({"x": one}) == {"x": 0.25}
    for gap in (None, -200, "?", pd.NA):
        assert scaler.transform_one({"x": gap, "y": "kept"}) == {"x": None, "y": "kept"}
    assert np.isnan(scaler.transform_one({"x": np.nan})["x"])
    assert scaler.transform_one(pd.Series({"x": 2})) == {"x": 0.5}
    assert es.Scaler("minmax").fit(pd.DataFrame([[0.0], [4.0]])).transform_one({0: 1}) == {0: 0.25}


def test_a_dict_with_what_only_the_general_path_knows():
    frame = pd.DataFrame(
        {"t": pd.date_range("2024-01-01", periods=5), "n": np.arange(5) + 2**62, "x": [1.0, 2, 2, 2, 3]}
    )
    scaler = es.Scaler("minmax", columns={"t": "minmax", "x": methods.Bins(2, ties="jitter")}).fit(frame)
    row = {"t": datetime(2024, 1, 2), "n": 2**62 + 3, "x": 3}
    assert scaler.transform_one(row) == {"t": 0.25, "n": 0.75, "x": 1}
    assert scaler.transform_one(row | {"t": None})["t"] is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"income": np.inf}, "'income', row 0: the value is inf"),
        ({"income": -3}, "'income', row 0: the value is -3.0, but log"),
        ({"income": "lots"}, "'income', row 0: 'lots' is not a number"),
        ({"income": [1.0]}, "'income', row 0: the value is a list"),
        ({"income": ...}, "lacks 'income'"),
        ({"remark": ...}, "lacks 'remark'"),
        ({"member": -np.inf}, "'member', row 0"),
        ({"city_Oslo": 1}, "already has 'city_Oslo'"),
        ({"sex": 1}, "groups were learned as 'f'"),
    ],
)
def test_a_dict_keeps_the_checks(people, change, message):
    scaler = es.Scaler(columns={"income": "log", "age": "standard"}, by="sex").fit(people)
    row = {name: value for name, value in (people.to_dict("records")[0] | change).items() if value is not ...}
    for mapping in (row, defaultdict(float, row)):
        with pytest.raises(es.EvenscaleError, match=message):
            scaler.transform_one(mapping)


def test_a_new_category_warns_and_a_list_is_no_row(people):
    scaler = es.Scaler().fit(people)
    with pytest.warns(es.UnseenCategoryWarning, match="'Lima'"):
        result = scaler.transform_one(people.to_dict("records")[0] | {"city": "Lima"})
    assert [result[f"city_{name}"] for name in ("Cork", "Oslo", "Rome")] == [0, 0, 0]
    with pytest.raises(es.EvenscaleError, match="not list"):
        scaler.transform_one([1, 2])


def test_names_never_become_code():
    name = "'] + 1/0 + row['\n{0}"
    assert es.Scaler("minmax").fit(pd.DataFrame({name: [0, 0.5, 4]})).transform_one({name: 1}) == {name: 0.25}


def test_a_frame_of_one_row(people, no_general_path):
    frame = people[["age", "income"]].set_index(people["remark"])
    scaler = es.Scaler("standard").fit(frame)
    scaled, swapped = scaler.transform(frame), frame.iloc[[2], ::-1]
    assert_frame_equal(scaler.transform(swapped), scaled.iloc[[2], ::-1])
    flags = es.Scaler("standard").fit(people[["age", "member"]])
    assert flags.transform(people[["age", "member"]][:1])["member"].dtype == np.int64
    assert isinstance(scaler.set_output(transform="pandas").transform(frame.to_numpy()[:1]), pd.DataFrame)
    no_general_path()
    for row in (2, 3):
        assert_frame_equal(scaler.transform(frame[row : row + 1]), scaled[row : row + 1], check_exact=True)
    assert_frame_equal(scaler.inverse_transform(scaled[:1]), frame[:1].astype(float))


def test_fast_paths_follow_the_plan_and_survive_pickling():
    def results(scaler):
        row = np.array([[2.0]])
        return {
            scaler.transform_one({"x0": 2})["x0"],
            scaler.transform(row)[0, 0],
            float(scaler.transform(xp.asarray(row))[0, 0]),
        }

    scaler = es.Scaler("minmax").fit([[0.0], [4.0]])
    assert results(scaler) == {0.5}
    assert results(scaler.partial_fit([[8.0]])) == {0.25}
    assert results(pickle.loads(pickle.dumps(scaler))) == {0.25}
    assert results(scaler.fit([[0.0], [2.0]])) == {1}


def test_many_threads_share_the_fast_paths(rng):
    x = rng.lognormal(size=(600, 2))
    scaler = es.Scaler(columns={0: "yeo-johnson", 1: "quantile"}).fit(x)

    def both(row):
        return [*scaler.transform(row[None])[0], *scaler.transform_one({"x0": row[0], "x1": row[1]}).values()]

    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(list(pool.map(both, x)), np.tile(scaler.transform(x), 2))


@pytest.mark.parametrize(
    "call",
    [("transform_one", {}), ("to_sql", "t"), ("to_onnx",), ("to_polars",), ("unscale", [1.0])],
    ids=lambda c: c[0],
)
def test_nothing_is_served_before_fit(call):
    with pytest.raises(NotFittedError):
        getattr(es.Scaler(), call[0])(*call[1:])


@pytest.mark.parametrize("shape", [(40,), (40, 3), (4, 10, 3), (0, 3)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
def test_an_array_stays_on_its_device(shape, dtype, rng):
    x = rng.integers(1, 99, shape).astype(dtype)
    columns = {0: "quantile-normal", 1: ["log", "minmax"]} if len(shape) > 1 else None
    scaler = es.Scaler("standard", columns=columns, missing=7).fit(rng.integers(1, 99, (200, *shape[1:][-1:])))
    scaled = scaler.transform(xp.asarray(x, device=DEVICE))
    assert_allclose(from_device(scaled), scaler.transform(x), rtol=1e-6, strict=True)
    restored = from_device(scaler.inverse_transform(scaled))
    assert_allclose(restored, scaler.inverse_transform(from_device(scaled)), rtol=1e-6, strict=True)


def test_an_array_keeps_the_checks():
    x = np.array([[1.0, 2, 5], [2, 4, 6], [3, 9, 7]])
    for settings in ({}, {"columns": {2: "onehot"}}):
        scaler = es.Scaler("log", **settings).fit(x)
        for value, message in (
            (np.inf, "'x1', row 2: the value is inf"),
            (-1, "'x1', row 2: the value is -1.0, but log"),
        ):
            with pytest.raises(es.CellError, match=message):
                scaler.transform(xp.asarray(np.where(x == 9, value, x), device=DEVICE))
    with pytest.warns(es.UnseenCategoryWarning, match="'x2' has 8 in 1 of"):
        assert from_device(scaler.transform(xp.asarray(np.where(x == 6, 8, x), device=DEVICE)))[1, 2:].tolist() == [
            0,
            0,
            0,
        ]
    with pytest.raises(es.EvenscaleError, match="X has 2 features"):
        scaler.transform(xp.ones((4, 2)))
    with pytest.raises(es.EvenscaleError, match="real numbers"):
        scaler.transform(xp.ones((4, 3), dtype=xp.complex128))
    with pytest.raises(es.CellError, match=r"'x0', row 0.*too large"):
        es.Scaler("square").fit(x).transform(xp.full((1, 3), 1e30, dtype=xp.float32))


def test_learning_gets_a_numpy_array():
    assert_array_equal(on_host(xp.asarray([[1.0, 2.0]])), np.array([[1.0, 2.0]]), strict=True)
    assert on_host(rows := [[1.0]]) is rows


@every_method
def test_torch_gradients_equal_finite_differences(method, rng):
    torch = pytest.importorskip("torch")
    x = rng.lognormal(1, 0.6, (2000, 2))
    scaler = es.Scaler(method).fit(x[8:])
    rows = torch.tensor(x[:8], requires_grad=True)
    assert_allclose(on_host(scaler.transform(rows)), scaler.transform(x[:8]), rtol=1e-12, atol=1e-12)
    assert torch.autograd.gradcheck(scaler.transform, rows, eps=1e-8)
    assert torch.autograd.gradcheck(
        scaler.inverse_transform, scaler.transform(rows / 9).detach().requires_grad_(), eps=1e-8
    )


def test_torch_gradients_at_gaps_at_zero_and_across_groups(rng):
    torch = pytest.importorskip("torch")
    x = np.column_stack([np.arange(200) % 2, rng.lognormal(size=200) - 1])
    x[::2, 1] *= -1
    scaler = es.Scaler("yeo-johnson", by=0).fit(x)
    values = torch.tensor([0.0, 0.0, -2.0, np.nan], dtype=torch.float64, requires_grad=True)

    def scaled(values):
        return scaler.transform(torch.stack([torch.arange(len(values)) % 2, values], 1))[:, 1]

    assert torch.autograd.gradcheck(scaled, values[:3])
    scaled(values).nansum().backward()
    assert values.grad[3] == 0
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        assert scaler.transform(torch.ones(2, 2, dtype=dtype)).dtype == dtype
        assert on_host(torch.ones(2, dtype=dtype, requires_grad=True)).tolist() == [1, 1]


@pytest.mark.parametrize("method", ["standard", "robust", methods.MinMax((-1, 3)), ["maxabs", "mean"], "none"], ids=str)
@pytest.mark.parametrize("targets", [(), (3,)])
def test_unscale_gives_the_model_of_the_raw_columns(method, targets, rng):
    x, y = rng.normal([5, -300, 0.01], [1, 40, 0.02], (80, 3)), rng.normal(size=(80, *targets))
    scaler = es.Scaler(method, impute="mean").fit(x)
    model, raw = LinearRegression().fit(scaler.transform(x), y), LinearRegression().fit(x, y)
    coef, intercept = scaler.unscale(model.coef_, model.intercept_)
    assert_allclose(coef, raw.coef_, rtol=1e-8, strict=True)
    assert_allclose(intercept, raw.intercept_, rtol=1e-8, strict=True)


def test_unscale_finds_the_models_columns(people):
    people = people.dropna()
    scaler = es.Scaler("standard", keep="income").fit(people)
    names = ["age", "member", "sex", "city_Cork", "city_Oslo", "city_Rome"]
    weights, scaled = np.arange(1.0, 7), scaler.transform(people)[names]
    coef, intercept = scaler.unscale(weights, 2)
    assert_allclose(scaled.assign(age=people["age"]) @ coef + intercept, scaled @ weights + 2)
    named = {"sex": 3.0, "age": 1.0}
    assert scaler.unscale(named, 2) == ({"sex": 3, "age": coef[0]}, intercept)
    assert scaler.unscale(pd.Series(named), 2)[0].to_dict() == {"sex": 3, "age": coef[0]}
    assert scaler.unscale([3, 1], 2, columns=list(named))[0].tolist() == [3, coef[0]]
    with pytest.raises(es.EvenscaleError, match="there are 6 columns"):
        scaler.unscale([1, 2])
    with pytest.raises(es.EvenscaleError, match="Did you mean 'age'"):
        scaler.unscale({"agee": 1})


def test_unscale_names_what_is_not_linear(rng):
    frame = pd.DataFrame(rng.lognormal(size=(30, 3)), columns=list("abc")).assign(g=[0, 1] * 15)
    scaler = es.Scaler("standard", columns={"a": "log", "c": methods.MinMax(clip=True)}).fit(frame)
    with pytest.raises(es.EvenscaleError, match="for 'a', 'c', whose steps are not linear"):
        scaler.unscale(np.ones(4), 0)
    with pytest.raises(es.EvenscaleError, match=r"'a', 'b', 'c'.*a scale for each group"):
        es.Scaler("standard", by="g").fit(frame).unscale(np.ones(3), 0)
