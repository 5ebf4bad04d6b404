import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import evenscale as es
from evenscale import methods


@pytest.fixture
def sales(rng):
    store = rng.integers(3, 9, 600)
    return pd.DataFrame({"store": store, "shift": rng.choice(["day", "night"], 600), "sold": rng.lognormal(store)})


@pytest.mark.parametrize(
    "method", ["standard", "robust", methods.MinMax((2, 5), clip=True), "quantile", ["log", "minmax"]]
)
@pytest.mark.parametrize("by", [["store"], ["store", "shift"]])
@pytest.mark.parametrize("make", [pd.DataFrame, pl.from_pandas])
def test_each_group_is_scaled_as_if_alone(sales, method, by, make, tmp_path):
    scaler = es.Scaler(method, by=by)
    result = scaler.fit_transform(make(sales))
    alone = sales.groupby(by).sold.transform(lambda sold: es.Scaler(method).fit_transform(sold))
    assert_allclose(result["sold"], alone, atol=1e-12)
    assert list(result["store"]) == list(sales.store)
    scaler.save(tmp_path / "scaler.json")
    assert_allclose(es.load(tmp_path / "scaler.json").inverse_transform(result)["sold"], sales.sold)


def test_unseen_tiny_and_missing_groups_get_the_overall_scale(sales):
    sales.loc[:1, "store"] = 99
    later = pd.DataFrame({"store": [99, 1234, np.nan], "shift": "day", "sold": 5.0})
    overall = (5 - sales.sold.mean()) / sales.sold.std(ddof=0)
    assert_allclose(es.Scaler("standard", by="store").fit(sales).transform(later).sold, overall)
    assert es.Scaler("standard", by="store", min_group_size=2).fit(sales).transform(later).sold[0] != pytest.approx(
        overall
    )


def test_groups_of_very_different_size_of_value():
    x = np.c_[np.repeat([0, 1, 2], 6), np.outer([1e-200, 1, 1e200], [1, 1, 1, 3, 3, 3]).ravel()]
    assert_allclose(es.Scaler("standard", by=0).fit_transform(x)[:, 1], [-1, -1, -1, 1, 1, 1] * 3)


def test_errors_name_the_row_of_the_whole_table(sales):
    scaler = es.Scaler(["log", "standard"], by="store").fit(sales)
    sales.loc[400, "sold"] = -1
    with pytest.raises(es.CellError, match="'sold', row 400"):
        scaler.transform(sales)
    with pytest.raises(ValueError, match="lacks 'store'"):
        scaler.inverse_transform(sales[["sold"]])


def test_a_shared_scale_and_imputation_by_group():
    table = pd.DataFrame({"g": list("aabb"), "x": [0, 2, 10, np.nan], "y": [4, 8, 20, 30]})
    result = es.Scaler(columns={("x", "y"): "minmax"}, by="g", impute=15, min_group_size=2).fit_transform(table)
    assert_allclose(result[["x", "y"]], [[0, 0.5], [0.25, 1], [0, 0.5], [0.25, 1]])


def test_groups_of_another_type_are_refused(sales):
    with pytest.raises(ValueError, match=r"'store' holds values such as '.', but its groups were learned as 3"):
        es.Scaler(by="store").fit(sales).transform(sales.astype({"store": str}))
