"""Types and habits that one container has and the others lack."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

import evenscale as es

FINE_TIMES = pl.DataFrame({"key": pl.Series([1, 10**9] * 4 + [2, 10**9]).cast(pl.Datetime("ns"))})


@pytest.mark.parametrize("name", [None, "key"])
def test_a_pandas_index_in_an_arrow_table_comes_back_as_the_index(name):
    frame = pd.DataFrame({"b": pd.array([4, 0, 2], "Int64")}, pd.Index([7, 3, 5], name=name))
    scaler = es.Scaler("minmax").fit(pa.Table.from_pandas(frame))
    expected = pd.DataFrame({"b": [1, 0, 0.5]}, frame.index)
    pd.testing.assert_frame_equal(scaler.transform(pa.Table.from_pandas(frame)).to_pandas(), expected)
    assert scaler.transform(pa.table({"b": [1]})).to_pydict() == {"b": [0.25]}


@pytest.mark.parametrize(
    "column",
    [
        pa.array([Decimal("1.5"), Decimal("2.5")], pa.decimal64(8, 2)),
        pa.array([Decimal("1.5"), Decimal("2.5")], pa.decimal32(4, 1)),
        pa.array([0, 86_400_000], pa.date64()),
    ],
    ids=lambda column: str(column.type),
)
def test_arrows_narrow_decimals_and_wide_dates_are_scaled(column):
    assert es.Scaler(columns={"c": "minmax"}).fit_transform(pa.table({"c": column}))["c"].to_pylist() == [0, 1]


@pytest.mark.parametrize(
    "table", [pa.table({"key": pa.array([2**63 + 5, 7] * 5, pa.uint64())}), FINE_TIMES, FINE_TIMES.to_arrow()]
)
def test_hashes_and_fine_times_name_groups(table):
    values = np.arange(10.0)
    table = table.with_columns(x=values) if isinstance(table, pl.DataFrame) else table.append_column("x", [values])
    assert_allclose(es.Scaler("minmax", by="key").fit_transform(table)["x"], values // 2 / 4)


def test_a_nested_arrow_key_is_refused_by_name():
    with pytest.raises(es.EvenscaleError, match="'key' has a type"):
        es.Scaler(by="key").fit(pa.table({"key": [[1], [2]], "x": [1.0, 2.0]}))


def test_the_largest_integer_inverts():
    values = np.array([[2**63 - 1], [2**63 - 5]])
    scaler = es.Scaler("minmax").fit(values)
    assert_array_equal(scaler.inverse_transform(scaler.transform(values)), values)


def test_a_missing_code_survives_widening_from_float32_but_hides_no_whole_number():
    narrow = pd.DataFrame({"v": np.float32([18, 20, -999.9])})
    scaler = es.Scaler("minmax", missing=[-999.9, 99_999_999]).fit(narrow)
    assert pd.isna(scaler.transform_one(narrow.to_dict("records")[-1])["v"])
    wide = pl.DataFrame({"v": [float(narrow["v"][2]), 1e8]})
    assert scaler.transform(wide)["v"].fill_nan(None).is_null().to_list() == [True, False]
    assert wide.select(scaler.to_polars())["v"].is_null().to_list() == [True, False]


def test_unscale_takes_the_names_that_a_model_saw(rng):
    table = pd.DataFrame({"area": rng.normal(100, 20, 50), "rooms": rng.integers(1, 6, 50)})
    table.insert(0, "price", 3 * table["area"] + 50 * table["rooms"])
    scaler = es.Scaler("standard", keep="rooms").fit(table)
    model = LinearRegression().fit(scaler.transform(table).drop(columns="price"), table["price"])
    assert_allclose(scaler.unscale(model)[0], [3, 50])
