"""Leakage, in data that scikit-learn and plain NumPy have scaled rightly and wrongly."""

import json
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import preprocessing as sk
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import evenscale as es
from evenscale.advice.leakage.check import check_leakage


def quantiles(rows, **options):
    # scikit-learn 1.10's rule. The looser one of 1.9 may get "cannot tell".
    return es.QuantileTransformer(n_quantiles=min(len(rows), 1000), **options).fit(rows).transform


def fitted(make):
    return lambda rows: make().fit(rows).transform


def sample_deviation(rows):
    return lambda x: (x - np.nanmean(rows, axis=0)) / np.nanstd(rows, axis=0, ddof=1)


SCALERS = {
    "standard": fitted(sk.StandardScaler),
    "ddof 1": sample_deviation,
    "imputed": fitted(lambda: make_pipeline(SimpleImputer(), sk.StandardScaler())),
    "minmax": fitted(sk.MinMaxScaler),
    "any range": fitted(partial(sk.MinMaxScaler, (-2.5, 7))),
    "clipped": fitted(partial(sk.MinMaxScaler, clip=True)),
    "maxabs": fitted(sk.MaxAbsScaler),
    "robust": fitted(sk.RobustScaler),
    "power": fitted(es.PowerTransformer),
    "uniform": quantiles,
    "normal": partial(quantiles, output_distribution="normal"),
}
STORED = {
    "float64": lambda x: x,
    "float32": lambda x: x.astype(np.float32),
    "4 decimals": lambda x: x.round(4),
    "6 digits": np.vectorize(lambda value: float(f"{value:.6g}")),
}


def statuses(fit, train, test, mistake=None, store=lambda x: x, **options):
    first = fit(np.vstack([train, test]) if mistake == "leaked" else train)
    second = fit(test) if mistake == "refitted" else first
    result = check_leakage(train, store(first(train)), test, store(second(test)), **options)
    return [finding.status for finding in result.values()]


@pytest.fixture
def split(rng):
    """The test rows reach a little further than the training rows, and some values are missing."""
    x = np.c_[rng.normal(50, 9, 400), rng.lognormal(8, 0.7, 400), rng.integers(-70, 90, 400)]
    x[-1] = x.max(axis=0) * 1.137
    x[:-1][rng.random((399, 3)) < 0.05] = np.nan
    return x[:300], x[300:]


@pytest.mark.parametrize("stored", STORED)
@pytest.mark.parametrize("scaler", SCALERS)
def test_tells_right_from_both_mistakes(scaler, stored, split):
    for mistake in ("fine", "refitted", "leaked"):
        assert statuses(SCALERS[scaler], *split, mistake, STORED[stored]) == [mistake] * 3


@given(
    st.sampled_from(list(SCALERS)),
    st.sampled_from([*STORED.values(), lambda x: x.round(2)]),
    st.sampled_from([3, 8, 40, 200]),
    st.sampled_from([2, 5, 60]),
    st.integers(0, 10_000),
)
def test_never_accuses_or_clears_wrongly(scaler, store, train_rows, test_rows, seed):
    rng, rows, fit = np.random.default_rng(seed), train_rows + test_rows, SCALERS[scaler]
    x = np.c_[rng.standard_cauchy(rows), rng.poisson(3, rows), rng.integers(1, 3, rows), rng.normal(1e4, 1, rows)]
    x[:2, 1:3] = x[-2:, 1:3] = [[1, 1], [4, 2]]
    train, test = x[:train_rows], x[train_rows:]
    assert set(statuses(fit, train, test, store=store)) <= {"fine", "cannot tell", "unscaled"}
    for mistake, source in (("refitted", test), ("leaked", x)):
        harmless = np.isclose(store(fit(source)(test)), store(fit(train)(test)), atol=1e-3).all(axis=0)
        assert not (np.equal(statuses(fit, train, test, mistake, store), "fine") & ~harmless).any()


@pytest.mark.parametrize("unit", [1e-140, 1e-9, 1e140])
def test_no_unit_matters(unit, split):
    for mistake in ("fine", "refitted", "leaked"):
        assert statuses(sample_deviation, split[0] * unit, split[1] * unit, mistake) == [mistake] * 3


def test_raw_values_that_were_rounded_after_scaling(split):
    train, test = split
    for source, status in ((train, "fine"), (np.vstack(split), "leaked")):
        scale = sample_deviation(source)
        result = check_leakage(*(x.round(3) for x in (train, scale(train), test, scale(test))))
        assert result.having(status) == ["x0", "x1", "x2"]


def test_cannot_tell_if_the_training_rows_hold_both_extremes(split):
    test, train = split
    train[0] = -1e5
    assert statuses(SCALERS["minmax"], train, test, "leaked") == ["cannot tell"] * 3


def test_one_column_needs_to_be_told_an_unusual_range(split):
    sides = [side[:, :1] for side in split]
    assert statuses(SCALERS["any range"], *sides, "leaked") == ["cannot tell"]
    assert statuses(SCALERS["any range"], *sides, "leaked", feature_range=(-2.5, 7)) == ["leaked"]


@pytest.mark.parametrize(
    ("top", "formula"),
    [
        (255, lambda x: x / 255),
        (255, lambda x: x / 127.5 - 1),
        (100, lambda x: x / 100),
        (99, lambda x: np.clip((x - 3.3) / 87.1, 0, 1)),
        (99, np.log1p),
        (99, lambda x: -x / 7),
    ],
)
def test_a_fixed_formula_is_not_accused(top, formula, rng):
    train, test = rng.integers(5, top - 20, 200), np.r_[0, top, rng.integers(0, top, 40)]
    (finding,) = check_leakage(train, formula(train), test, formula(test)).values()
    assert (finding.status, finding.same_map) == ("cannot tell", True)


def test_other_mistakes(split):
    train, test = split
    scale, theirs = sample_deviation(train), sample_deviation(test)
    assert "were not" in check_leakage(train, scale(train), test, test)["x0"].reason
    assert check_leakage(train, scale(train), test, scale(test) + 0.001).having("different") == ["x0", "x1", "x2"]
    assert "from the test rows" in check_leakage(train, theirs(train), test, theirs(test))["x0"].reason


def test_what_no_map_of_one_column_explains_is_not_judged(split, rng):
    train, test = map(np.nan_to_num, split)
    scale = sample_deviation(train)
    shuffled = check_leakage(train, scale(train), test, rng.permutation(scale(test)))
    by_row = check_leakage(train, sk.normalize(train), test, sk.normalize(test))
    assert {finding[1:3] for finding in [*shuffled.values(), *by_row.values()]} == {("cannot tell", None)}
    assert "cannot be ruled out" in shuffled.verdict


def test_constant_empty_and_untouched_columns():
    train, test = np.tile([5, np.nan, 1], (20, 1)), np.tile([5, 2, 0], (4, 1))
    result = check_leakage(train, train * [0, 1, 1], test, test * [0, 1, 1])
    assert [finding.status for finding in result.values()] == ["cannot tell", "cannot tell", "unscaled"]


def test_columns_are_matched_by_name_or_else_by_position(people):
    train, test = people[:45], people[45:]
    columns = ColumnTransformer([("z", sk.StandardScaler(), ["income", "age"])]).set_output(transform="pandas")
    result = check_leakage(train, columns.fit_transform(train), test, pl.from_pandas(columns.fit_transform(test)))
    assert (result.leaked, result.having("refitted")) == (True, ["age", "income"])
    assert "Call transform on them" in repr(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["left_out"][:2] == ["person_id", "member"]

    numbers = ["person_id", "age", "income", "member"]
    scale = sk.StandardScaler().fit(train[numbers]).transform
    result = check_leakage(train, pd.DataFrame(scale(train[numbers])), test, scale(test[numbers]))
    assert result.having("fine") == numbers
    assert result.verdict.startswith("No leak:")


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (([1, 2, 3], [4, 5], [1, 2, 3], [4, 5]), "in the order train, train_scaled"),
        (([[1, 2]], [[1, 2, 3]], [[1, 2]], [[1, 2]]), "train_scaled has 3"),
        ((["a"], ["a"], ["b"], ["b"]), "nothing to check"),
        (([1, 2], [1, 2], [1, 2], [1, np.inf]), "Column 'x0', row 1"),
    ],
)
def test_bad_input_is_named(tables, message):
    with pytest.raises(es.EvenscaleError, match=message):
        check_leakage(*tables)
