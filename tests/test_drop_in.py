"""The eight classes against scikit-learn's own, and its estimator checks."""

import inspect
import pickle
import tracemalloc

import array_api_strict
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import preprocessing
from sklearn.base import clone
from sklearn.utils import estimator_checks, get_tags

import evenscale as es

CASES = [
    es.StandardScaler(),
    es.StandardScaler(with_mean=False),
    es.MinMaxScaler(),
    es.MinMaxScaler((-2, 3), clip=True),
    es.MaxAbsScaler(),
    es.RobustScaler(),
    es.RobustScaler(with_centering=False, quantile_range=(10, 80), unit_variance=True),
    es.PowerTransformer(),
    es.PowerTransformer(standardize=False),
    es.QuantileTransformer(),
    es.QuantileTransformer(n_quantiles=50, output_distribution="normal"),
    es.KBinsDiscretizer(4),
    es.KBinsDiscretizer(3, encode="ordinal", strategy="uniform"),
    es.KBinsDiscretizer(3, encode="onehot-dense", strategy="kmeans"),
    es.Normalizer(),
    es.Normalizer("l1"),
    es.Normalizer("max"),
]
LEARNERS = [case for case in CASES if not isinstance(case, es.Normalizer)]
BEFORE_1_10 = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 10)
NAME_CHECKS = [
    estimator_checks.check_dataframe_column_names_consistency,
    estimator_checks.check_get_feature_names_out_error,
    estimator_checks.check_transformer_get_feature_names_out,
    estimator_checks.check_transformer_get_feature_names_out_pandas,
    estimator_checks.check_set_output_transform,
    estimator_checks.check_set_output_transform_pandas,
    estimator_checks.check_set_output_transform_polars,
    estimator_checks.check_global_output_transform_pandas,
    estimator_checks.check_global_set_output_transform_polars,
]


def each(cases):
    return pytest.mark.parametrize("ours", cases, ids=repr)


def dense(result):
    return result.toarray() if sparse.issparse(result) else result


@each(CASES)
@pytest.mark.filterwarnings("ignore")
def test_passes_the_estimator_checks(ours):
    results = estimator_checks.check_estimator(ours, on_skip=None, on_fail=None)
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []
    for check in NAME_CHECKS:
        if get_tags(ours).requires_fit or "error" not in check.__name__:
            check(type(ours).__name__, clone(ours))


@each([*CASES, es.PowerTransformer("box-cox"), es.QuantileTransformer(n_quantiles=9, subsample=99, random_state=3)])
def test_has_the_parameters_attributes_and_numbers_of_scikit_learn(ours, rng):
    if BEFORE_1_10 and isinstance(ours, es.QuantileTransformer):
        pytest.skip("scikit-learn changed its quantile rule in 1.10")
    kind = getattr(preprocessing, type(ours).__name__)
    assert list(inspect.signature(type(ours)).parameters) == list(inspect.signature(kind).parameters)
    train, test = (pd.DataFrame(rng.lognormal(size=(301, 3)), columns=list("abc")) for _ in range(2))
    train["c"] = train["c"] if isinstance(ours, es.KBinsDiscretizer) else train["c"].round(1) + 0.1
    ours, theirs = clone(ours).fit(train), kind(**ours.get_params()).fit(train)
    for name in (name for name in vars(theirs) if name.endswith("_") and name != "feature_names_in_"):
        assert_allclose(
            *(np.array(np.asarray(getattr(one, name)).tolist(), float) for one in (ours, theirs)),
            atol=1e-6,
            err_msg=name,
        )
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    scaled = theirs.transform(test)
    assert type(ours.transform(test)) is type(scaled)
    assert_allclose(dense(ours.transform(test)), dense(scaled), atol=1e-6)
    if hasattr(theirs, "inverse_transform"):
        assert_allclose(ours.inverse_transform(scaled), theirs.inverse_transform(scaled), rtol=1e-5, atol=1e-6)


@each(LEARNERS)
def test_whole_weights_are_repeated_rows(ours, rng):
    x, weights = rng.lognormal(size=(80, 2)), rng.integers(0, 4, 80)
    weighted, repeated = clone(ours).fit(x, sample_weight=weights), clone(ours).fit(np.repeat(x, weights, 0))
    assert_allclose(dense(weighted.transform(x)), dense(repeated.transform(x)), atol=1e-7)


@each([case for case in CASES if get_tags(case).input_tags.sparse])
@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_matrix])
def test_sparse_input_gives_the_dense_result(ours, container, rng):
    x = rng.lognormal(size=(90, 4)) * (rng.random((90, 4)) < 0.6)
    weights = {} if isinstance(ours, es.Normalizer) else {"sample_weight": rng.integers(0, 3, 90)}
    for extra in ({}, weights):
        result = clone(ours).fit(container(x), **extra).transform(container(x))
        assert sparse.issparse(result)
        assert_allclose(result.toarray()[x > 0], clone(ours).fit(x, **extra).transform(x)[x > 0], atol=1e-7)


@each([es.StandardScaler(with_mean=False), es.RobustScaler(with_centering=False), es.MinMaxScaler(), es.Normalizer()])
def test_a_sparse_matrix_is_never_made_dense(ours, rng):
    x = sparse.random_array((2_000_000, 300), density=1e-5, format="csc", rng=rng)
    ours.fit_transform(x[:9])  # Compiling takes memory too.
    tracemalloc.start()
    assert ours.fit_transform(x).nnz == x.nnz
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6


def test_scaling_that_would_fill_a_sparse_matrix_is_refused():
    x = sparse.csr_array([[-1.0], [0.0], [3.0]])
    for scaler in (es.StandardScaler(), es.MinMaxScaler()):
        with pytest.raises(ValueError, match="dense"):
            scaler.fit_transform(x)
    with pytest.raises(es.CellError, match="'x0', row 2: the value is inf"):
        es.MaxAbsScaler().fit(x).transform(sparse.csc_array([[1.0], [0.0], [np.inf]]))


@each([es.StandardScaler(), es.MinMaxScaler(), es.MaxAbsScaler()])
def test_batches_equal_the_whole(ours, rng):
    x = rng.normal(1e12, 1, (50, 2))
    x[:10, 0] = np.nan
    batched = clone(ours)
    for batch in np.split(x, 5):
        batched.partial_fit(batch)
    assert_allclose(batched.transform(x), clone(ours).fit_transform(x), atol=1e-12)
    assert_array_equal(batched.n_samples_seen_, clone(ours).fit(x).n_samples_seen_)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_the_inverse_matches_columns_by_name(make):
    scaler = es.MinMaxScaler().fit(make({"a": [0, 10], "b": [0.0, 1000.0]}))
    assert scaler.inverse_transform(make({"b": [0.5], "a": [0.1]})).tolist() == [[500, 1]]
    with pytest.raises(ValueError, match="'c' was not seen"):
        scaler.inverse_transform(make({"c": [0.5], "a": [0.1]}))


def test_attributes_set_by_hand_take_effect():
    scaler = es.StandardScaler()
    scaler.mean_, scaler.scale_ = np.array([10.0]), np.array([2.0])
    assert scaler.transform([[14.0]]) == 2
    scaler.fit([[0.0], [2.0]]).scale_[0] = 4
    assert scaler.transform([[9.0]]) == 2
    assert es.MinMaxScaler().fit([[0.0], [2.0]]).set_params(clip=True).transform([[9.0]]) == 1


@each([es.StandardScaler(copy=False), es.PowerTransformer("box-cox", copy=False), es.Normalizer(copy=False)])
def test_copy_false_works_in_place_but_loses_nothing_on_an_error(ours, rng):
    x = rng.lognormal(size=(50_000, 2))
    expected = clone(ours).set_params(copy=True).fit_transform(x)
    spoilt = np.r_[x, [[1, -np.inf]]]
    with pytest.raises(es.CellError, match="row 50000"):
        ours.fit(x).transform(spoilt)
    assert_array_equal(spoilt[:-1], x)
    assert ours.transform(x) is x
    assert_array_equal(x, expected)


def test_awkward_containers():
    scaler = es.MinMaxScaler()
    assert scaler.fit_transform(np.array([[0], [1], [4]]) + 2**60).tolist() == [[0], [0.25], [1]]
    assert scaler.fit_transform(np.ma.masked_equal([[0], [99], [4]], 99)).tolist() == [[0], [None], [1]]
    assert scaler.fit_transform(np.arange(8).reshape(2, 2, 2))[1].tolist() == [[2 / 3, 2 / 3], [1, 1]]
    for column in (pd.array([1, None, 3]), pd.to_datetime(["2024-01-01", None, "2024-01-09"])):
        assert_array_equal(scaler.fit_transform(pd.DataFrame({"x": column})), [[0], [np.nan], [1]])


@pytest.mark.parametrize("unit", [1e-320, 1e-200, 1e200, 4e307])
def test_rows_reach_length_one_at_any_magnitude(unit):
    rows = np.array([[3, -4, np.nan], [0, 0, 0]]) * unit
    assert_allclose(
        es.Normalizer().transform(rows), [[0.6, -0.8, np.nan], [0, 0, 0]], rtol=1e-3 if unit < 1e-300 else 1e-15
    )


def test_a_sparse_pandas_frame_stays_sparse():
    assert sparse.issparse(
        es.MaxAbsScaler().fit_transform(pd.DataFrame({"a": pd.arrays.SparseArray([0, 2.0], fill_value=0)}))
    )


@pytest.mark.parametrize("make", [es.StandardScaler, es.PowerTransformer, es.QuantileTransformer])
def test_one_row_and_another_librarys_array_give_the_same_numbers(make, rng):
    x = rng.lognormal(size=(50, 3))
    scaler = make()
    scaled, expected = scaler.fit_transform(array_api_strict.asarray(x)), make().fit_transform(x)
    assert type(scaled) is type(array_api_strict.asarray(x))
    assert_allclose(np.from_dlpack(scaled), expected, atol=1e-12)
    assert_allclose(np.from_dlpack(scaler.inverse_transform(scaled)), x)
    for row in range(3):
        assert scaler.transform(x[row : row + 1]).tolist() == [expected[row].tolist()]
    assert pickle.loads(pickle.dumps(scaler)).transform(x[:1]).tolist() == expected[:1].tolist()
