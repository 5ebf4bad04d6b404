"""The table scaler: what it does to each kind of column, in each container."""

import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import evenscale as es
from evenscale import methods

CONTAINERS = {
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "pandas on arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
}
containers = pytest.mark.parametrize("make", CONTAINERS.values(), ids=CONTAINERS)


def as_polars(table):
    return pl.from_pandas(table) if isinstance(table, pd.DataFrame) else pl.DataFrame(table)


def z(values):
    return stats.zscore(np.array(values, float), nan_policy="omit")


@containers
def test_each_kind_of_column(people, make):
    scaler = es.Scaler("standard")
    result = scaler.fit_transform(make(people))
    assert type(result) is type(make(people))
    kinds = [row.kind for row in scaler.explain().values()]
    assert kinds == ["identifier", "number", "number", "flag", "category", "category", "date", "text"]

    result, source = as_polars(result), as_polars(make(people))
    assert result.columns == list(scaler.get_feature_names_out())
    assert result.columns[4:8] == ["sex", "city_Cork", "city_Oslo", "city_Rome"]
    assert result["person_id", "member", "joined", "remark"].equals(source["person_id", "member", "joined", "remark"])
    assert_allclose(result["income"], z(people.income))
    assert result["income"].null_count() == 6
    assert result["sex", "city_Cork", "city_Oslo"].rows()[:4] == [(0, 1, 0), (1, 0, 1), (1, 0, 0), (0, None, None)]


@containers
def test_the_inverse_restores_the_table(people, make):
    scaler = es.Scaler()
    back, source = (as_polars(scaler.inverse_transform(scaler.fit_transform(make(people)))), as_polars(make(people)))
    assert back.columns == source.columns
    assert back.drop("age", "income").equals(source.drop("age", "income"))
    assert_allclose(back["age", "income"], source["age", "income"])


@containers
def test_a_scaler_fitted_on_one_container_serves_another(people, make):
    scaler = es.Scaler().fit(people)
    assert as_polars(scaler.transform(make(people))).equals(as_polars(scaler.transform(people)))
    assert as_polars(scaler.transform(make(people.head(0)))).shape == (0, 10)


def test_index_order_and_input_are_kept(people):
    shuffled = people.sample(frac=1, random_state=0).iloc[:, ::-1].set_axis(list("ab") * 30)
    before = shuffled.copy()
    result = es.Scaler("standard").fit(people).transform(shuffled)
    assert result.index.equals(shuffled.index)
    assert list(result)[:3] == ["remark", "joined", "city_Cork"]
    assert_allclose(result.age, z(shuffled.age))
    result.iloc[0, -1] = -1
    pd.testing.assert_frame_equal(shuffled, before)


def test_the_inverse_takes_any_subset_by_name(people):
    scaler = es.Scaler()
    scaled = scaler.fit_transform(people)
    back = scaler.inverse_transform(scaled[["city_Rome", "income", "city_Cork", "city_Oslo"]])
    pd.testing.assert_frame_equal(back, people[["city", "income"]])
    pd.testing.assert_series_equal(scaler.inverse_transform(scaled.income), people.income)
    with pytest.raises(ValueError, match="lacks 'city_Oslo'"):
        scaler.inverse_transform(scaled[["city_Rome", "city_Cork"]])
    with pytest.raises(ValueError, match="Did you mean 'income'"):
        scaler.inverse_transform(pd.DataFrame({"incme": [1.0]}))


def test_a_missing_column_is_named_unless_it_is_kept(people):
    scaler = es.Scaler(keep=["income"]).fit(people)
    assert scaler.transform(people).income.equals(people.income)
    assert "income" not in scaler.transform(people.drop(columns="income"))
    with pytest.raises(ValueError, match="lacks 'age'"):
        scaler.transform(people.drop(columns="age"))


@containers
def test_an_unseen_category_is_all_zeros_and_reported(people, make):
    scaler = es.Scaler().fit(people)
    with pytest.warns(es.UnseenCategoryWarning, match="'city' has 'Lima' in 2 of its rows"):
        result = scaler.transform(make(people.head(2).assign(city="Lima")))
    assert as_polars(result)["city_Cork", "city_Oslo", "city_Rome"].rows() == [(0, 0, 0)] * 2
    assert as_polars(scaler.inverse_transform(result))["city"].to_list() == [None, None]


@pytest.mark.parametrize(("impute", "fill"), [("mean", 5.0), ("median", 3.5), ("most_frequent", 2.0), (0, 0.0)])
def test_impute_fills_with_training_values_that_do_not_shift_the_scale(impute, fill):
    train = pl.DataFrame({"x": [2, 2, 5, 11, None], "flag": [1, 1, 0, None, 1], "kind": ["a", "b", "b", "c", None]})
    result = es.Scaler("minmax", impute=impute).fit_transform(train)
    assert result["x"].to_list() == pytest.approx([0, 0, 1 / 3, 1, (fill - 2) / 9])
    assert result["flag"][3] == (impute != 0)
    assert result.row(4)[2:] == (0, 1, 0)


@containers
def test_missing_codes_are_remembered(make):
    train = make(pd.DataFrame({"x": [1, -200, 3], "kind": ["a", "unknown", "b"]}))
    result = as_polars(es.Scaler("standard", missing=[-200, "unknown"]).fit_transform(train))
    assert result.fill_nan(None).rows() == [(-1, 0), (None, None), (1, 1)]


def test_named_columns_override_the_rules(people):
    columns = {"member": "standard", "person_id": "minmax", "joined": "minmax", "age": "none", "sex": "none"}
    scaler = es.Scaler(columns=columns, categorical="keep")
    result = scaler.fit_transform(people)
    assert set(result.member) == {-1, 1}
    assert_allclose(result[["person_id", "joined"]].T, [np.linspace(0, 1, 60)] * 2)
    pd.testing.assert_frame_equal(result[["age", "sex", "city"]], people[["age", "sex", "city"]])
    assert scaler.inverse_transform(result).joined.equals(people.joined)


@containers
def test_numbers_can_be_categories(make):
    scaler = es.Scaler(columns={"class": "onehot"})
    result = scaler.fit_transform(make(pd.DataFrame({"class": [3, 1, 20, 3]})))
    assert as_polars(result).columns == ["class_1", "class_3", "class_20"]
    assert as_polars(scaler.inverse_transform(result))["class"].to_list() == [3, 1, 20, 3]


def test_columns_can_share_a_scale():
    table = pd.DataFrame({"x": [1.0, 3.0], "y": [5.0, 9.0], "z": [2.0, 4.0]})
    result = es.Scaler("standard", columns={("x", "y"): ["log", "minmax"]}).fit_transform(table)
    assert_allclose(result, np.c_[np.log(table[["x", "y"]]) / np.log(9), [-1, 1]], atol=1e-15)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("PassengerId", range(40), "identifier"),
        ("order_no", [f"A{number}" for number in range(8)], "identifier"),
        ("Unnamed: 0", range(40), "identifier"),
        ("store_id", [2, 3, 3], "number"),
        ("humid", range(40), "number"),
        ("price_index", range(40), "number"),
        ("x", [0.0, 1.0, np.nan], "flag"),
        ("x", [True, True], "flag"),
        ("x", [0.0, 1.0, 1e-30], "number"),
        ("x", ["2024-01-05", "2024-02-05"] * 3, "date"),
        ("x", ["11-aug-2003 10:00", "12-aug-2003 10:00"], "date"),
        ("x", [datetime.date(2024, 1, 5), None], "date"),
        ("x", [f"v{number}" for number in range(32)] * 40, "category"),
        ("x", ["a"] * 1500 + [f"v{number}" for number in range(32)], "text"),
        ("x", ["it was late and cold", "we would stay here again"], "text"),
        ("x", [[1], [2, 3]], "other"),
    ],
)
def test_what_a_column_is_taken_for(name, values, kind):
    assert es.Scaler().fit(pd.DataFrame({name: values})).explain()[name].kind == kind


@pytest.mark.parametrize("cells", [["1.5", "2.5", "?"], [1.5, 2.5, "n.d.", 4.0]])
def test_numbers_with_a_stray_word_never_become_categories(cells):
    with pytest.raises(es.CellError, match=r"'x', row 2: .* stands among numbers"):
        es.Scaler().fit(pd.DataFrame({"x": cells}))


def test_text_where_numbers_were_is_named():
    with pytest.raises(ValueError, match="'x', row 1: 'two' is not a number"):
        es.Scaler().fit(pd.DataFrame({"x": [1.0, 3.0]})).transform(pd.DataFrame({"x": ["1", "two"]}))


def test_indicator_names_never_overwrite_a_column():
    table = pd.DataFrame({"size": ["s", "m", "l"], "size_s": [5.0, 6.0, 7.0]})
    scaler = es.Scaler()
    assert list(scaler.fit_transform(table)) == ["size_l", "size_m", "size_s_2", "size_s"]
    pd.testing.assert_frame_equal(scaler.inverse_transform(scaler.transform(table)), table)


def test_lookalike_categories_are_pointed_out():
    assert (
        "'CORK', 'Cork'" in es.Scaler().fit(pd.DataFrame({"city": ["Cork", "CORK", "Oslo"]})).explain()["city"].reason
    )


@containers
@pytest.mark.parametrize("dtype", ["Int64", "UInt64"])
def test_large_integers_keep_their_differences(make, dtype):
    first = 1_718_000_000_123_456_789 + (dtype == "UInt64") * 2**63
    stamps = [first, first + 1, None, first + 5]
    scaler = es.Scaler("minmax")
    result = scaler.fit_transform(make(pd.DataFrame({"stamp": pd.array(stamps, dtype)})))
    assert as_polars(result)["stamp"].to_list() == [0, 0.2, None, 1]
    assert as_polars(scaler.inverse_transform(result))["stamp"].to_list() == stamps


@containers
@pytest.mark.parametrize("zone", [None, "Europe/Oslo"])
def test_a_missing_date_is_never_a_number(make, zone):
    times = pd.Series(
        pd.to_datetime(["2024-06-01 00:00:00.000000001", None, "2024-06-01 00:00:00.000000003"])
    ).dt.tz_localize(zone)
    table = make(pd.DataFrame({"at": times}))
    scaler = es.Scaler(columns={"at": "standard"})
    result = scaler.fit_transform(table)
    assert as_polars(result)["at"].to_list() == [-1, None, 1]
    assert as_polars(scaler.inverse_transform(result)).equals(as_polars(table))


def test_times_in_another_unit_are_scaled_alike():
    days = np.array(["2024-01-01", "2024-01-03"], "M8[D]")
    scaler = es.Scaler(columns={0: "minmax"}).fit(days)
    assert scaler.transform(np.array(["2024-01-01T12"], "M8[ns]")) == 0.25


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_decimals(make):
    result = es.Scaler("minmax").fit_transform(make({"x": [decimal.Decimal("1.10"), None, decimal.Decimal("3.10")]}))
    assert as_polars(result)["x"].to_list() == [0, None, 1]


def test_nan_and_null_each_stay_what_they_were():
    result = es.Scaler("minmax").fit_transform(pl.DataFrame({"x": pl.Series([2, None, np.nan, 4], dtype=pl.Float32)}))
    assert result["x"].dtype == pl.Float32
    assert str(result["x"].to_list()) == "[0.0, None, nan, 1.0]"


def test_masked_cells_are_missing_whatever_lies_under_them():
    result = es.Scaler("minmax").fit_transform(np.ma.masked_invalid([[2.0], [np.inf], [4.0]]))
    assert result.tolist() == [[0], [None], [1]]


def test_arrays_of_more_dimensions_have_features_last(rng):
    images = rng.integers(0, 255, (4, 5, 6, 3), np.uint8)
    scaler = es.Scaler("standard")
    result = scaler.fit_transform(images)
    assert_allclose(result, (images - images.mean((0, 1, 2))) / images.std((0, 1, 2)))
    assert_allclose(scaler.inverse_transform(result), images, atol=1e-12)


def test_array_columns_go_by_position(rng):
    x = rng.lognormal(size=(9, 6))[:, ::2].astype(">f8")
    scaler = es.Scaler("standard", columns={1: "log"}, keep=[-1]).fit(x)
    assert_allclose(scaler.transform(x), np.c_[z(x[:, 0]), np.log(x[:, 1]), x[:, 2]])
    with pytest.raises(ValueError, match="1 features"):
        scaler.transform(x[:, :1])


def test_mixed_rows_as_lists():
    scaler = es.Scaler("minmax")
    result = scaler.fit_transform([[2.0, "a"], [4.0, "b"], [None, "c"]])
    assert_array_equal(result, [[0, 1, 0, 0], [1, 0, 1, 0], [np.nan, 0, 0, 1]])
    assert scaler.inverse_transform(result)[:2].tolist() == [[2, "a"], [4, "b"]]


def test_column_labels_that_are_not_text_are_kept():
    result = es.Scaler("minmax", keep=[5]).fit_transform(pd.DataFrame({5: [7, 9], 0: [2, 4]}))
    assert result.to_dict("list") == {5: [7, 9], 0: [0, 1]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "standrd"}, "Did you mean 'standard'"),
        ({"keep": ["Incom"]}, "Did you mean 'income'"),
        ({"columns": {"age": "log"}, "keep": "age"}, "named twice"),
        ({"columns": ["age"]}, "Give a dict"),
        ({"impute": "average"}, "impute is 'average'"),
        ({"method": methods.Bins}, "is not a method"),
    ],
)
def test_wrong_settings_say_what_to_do(people, settings, message):
    with pytest.raises(es.SettingsError, match=message):
        es.Scaler(**settings).fit(people)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.empty((0, 2)), "nothing to learn"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "More than one column is called 'a'"),
        (sparse.eye(2), "sparse"),
        (np.array([1j]), "real numbers"),
        ([1e307, -1e307], "the limit is"),
    ],
)
def test_unusable_data_is_refused(data, message):
    with pytest.raises(es.EvenscaleError, match=message):
        es.Scaler().fit(data)


def test_works_in_a_search_over_a_pipeline(people):
    features = people[["age", "income", "city"]]
    model = TransformedTargetRegressor(
        make_pipeline(es.Scaler(impute="median"), Ridge(1e-9)), transformer=es.Scaler("robust")
    )
    search = GridSearchCV(
        model, {"regressor__scaler__method": ["log", methods.MinMax(clip=False)]}, cv=3, error_score="raise"
    )
    assert_allclose(search.fit(features, people.age * 2).predict(features), people.age * 2, rtol=1e-6)


def test_clone_and_pickle(people):
    scaler = es.Scaler(columns={"age": methods.Bins(3)}, by="sex").set_output(transform="polars").fit(people)
    assert pickle.loads(pickle.dumps(scaler)).transform(people).equals(scaler.transform(people))
    with pytest.raises(NotFittedError):
        clone(scaler).transform(people)
    assert clone(scaler).fit_transform(people).equals(scaler.transform(people))


def test_set_output_never_mislabels_reordered_columns():
    table = pd.DataFrame({"a": [2.0, 4.0], "b": [30.0, 10.0], "y": [5, 6]})
    scaler = es.Scaler("minmax", keep="y").set_output(transform="pandas").fit(table)
    assert scaler.transform(table[["b", "a"]]).to_dict("list") == {"b": [1, 0], "a": [0, 1]}
    with sklearn.config_context(transform_output="pandas"):
        assert list(es.Scaler().fit_transform(table.to_numpy())) == ["x0", "x1", "x2"]


def test_explain_gives_the_numbers_and_prints_as_a_table():
    explanation = es.Scaler("standard").fit(pd.DataFrame({"a\x1b[2J": [2.0, 6.0]})).explain()
    assert explanation.to_dicts()[0]["parameters"] == {"steps": ({"step": "affine", "center": 4, "scale": 2},)}
    assert r"a\x1b[2J  number  standard  center=4 scale=2" in str(explanation)


def test_a_word_in_a_column_of_0_and_1_is_refused():
    with pytest.raises(ValueError, match="'flag', row 0: 'yes' is not a number"):
        es.Scaler().fit(pd.DataFrame({"flag": [0, 1]})).transform(pd.DataFrame({"flag": ["yes"]}))


@pytest.mark.parametrize("dtype", [np.int64, object])
def test_an_array_loses_no_digit_of_a_large_integer(dtype):
    x = np.array([[2**60 + 1, 2], [2**60 + 2, 6], [2**60 + 3, 10]], dtype)
    assert es.Scaler("minmax", keep=0).fit_transform(x).tolist() == [[2**60 + 1, 0], [2**60 + 2, 0.5], [2**60 + 3, 1]]
    scaler = es.Scaler("minmax").fit(x)
    assert scaler.transform(x)[:, 0].tolist() == [0, 0.5, 1]
    assert scaler.inverse_transform(scaler.transform(x)).tolist() == x.tolist()


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"x": [2, "?", 4]}),
        pd.DataFrame({"x": [2**70, None, 2**71]}),
        pl.DataFrame({"x": ["2", "?", "4"]}),
        pl.DataFrame({"x": pl.Series([2**60, None, 2**60 + 1], dtype=pl.Int128)}),
        np.array([[2], [pd.NA], [4]]),
    ],
)
def test_numbers_in_unusual_types(table):
    assert_array_equal(es.Scaler("minmax", missing="?").fit_transform(table), [[0], [np.nan], [1]])


def test_arrow_batches_dictionaries_and_views():
    batch = pa.record_batch({"n": pa.array([7, 9]).dictionary_encode(), "s": pa.array(["a", "b"], pa.string_view())})
    scaler = es.Scaler().fit(batch)
    result = scaler.transform(batch.select(["s", "n"]))
    assert isinstance(result, pa.RecordBatch)
    assert scaler.inverse_transform(result).to_pydict() == {"s": ["a", "b"], "n": [7, 9]}


def test_times_of_different_units_cannot_share_a_scale():
    table = pl.DataFrame({"a": [datetime.date(2020, 1, 1)], "b": [datetime.datetime(2020, 1, 1, 18)]})
    with pytest.raises(ValueError, match="cannot share a scale"):
        es.Scaler(columns={("a", "b"): "minmax"}).fit(table)


def test_known_bounds_apply_to_a_column_of_0_and_1():
    assert es.Scaler(methods.MinMax(bounds=np.uint8([0, 255]))).fit([0, 1]).transform([255]) == 1


def test_options_that_could_not_be_saved_are_refused_at_once():
    with pytest.raises(es.SettingsError, match="wrong type"):
        es.Scaler(methods.MinMax(clip=1)).fit([2.0])
