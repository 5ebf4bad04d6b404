"""Comparing scalings, against scikit-learn's own cross-validation and gradient descent that really runs."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.cluster import DBSCAN, KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import KFold, PredefinedSplit, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, RobustScaler, StandardScaler

import evenscale as es
from evenscale import methods
from evenscale.advice.comparing.compare import compare
from evenscale.advice.comparing.comparison import Comparison, Trial
from evenscale.advice.comparing.convergence import TOLERANCE, Convergence
from evenscale.advice.models import Target, default_splits
from evenscale.advice.tuning.tune import tune
from evenscale.scaling.apply import Applier
from evenscale.scaling.learn import learn
from evenscale.scaling.settings import Settings
from evenscale.tables.wrap import as_table

WINE = load_wine().data * ([1] * 12 + [100]), load_wine().target
FOLDS = KFold(4, shuffle=True, random_state=1)


def of_scores(**scores):
    descent = Convergence(1.0, 1, (0.0,), (1.0,))
    trials = {name: Trial(np.array(values), descent) for name, values in scores.items()}
    return Comparison(trials, {}, model="m", scoring="s", rows=100, overlap=0.25, notes=[])


@pytest.mark.parametrize(
    ("name", "scaler"),
    [("none", "passthrough"), ("standard", StandardScaler()), ("minmax", MinMaxScaler()), ("robust", RobustScaler())],
)
def test_fold_scores_equal_those_of_a_pipeline(name, scaler, people, rng):
    people = people.assign(age=people.age + rng.random(60), city=people.city.fillna("Bern"))
    y = people.age + rng.normal(size=60)
    columns = make_column_transformer(
        (make_pipeline(scaler, SimpleImputer(strategy="median")), ["age", "income"]),
        ("passthrough", ["member"]),
        (OneHotEncoder(drop="if_binary"), ["sex", "city"]),
    )
    # The scale is learned from the values that are present, and the median commutes with it.
    expected = cross_val_score(make_pipeline(columns, KNeighborsRegressor()), people, y, cv=FOLDS)
    result = compare(people, y, methods=[name], cv=FOLDS)
    assert result[name].fold_scores == pytest.approx(expected)
    assert result.notes == ["Not given to the model: 'person_id', 'joined', 'remark'."]


@pytest.mark.parametrize("model", ["knn", "centroid", "svm", "neural", "pca", "kmeans", PCA(3), KMeans(3)], ids=str)
def test_scaling_helps_the_models_that_need_it(model):
    result = compare(*WINE, model, methods=["standard"])
    assert result.verdict.startswith("Scaling helps: 'standard'")
    assert not result["none"].ties_with_best
    assert result.after.iterations * 1000 < result.before.iterations


@pytest.mark.parametrize("model", ["tree", "linear"])
def test_a_model_that_does_not_care_shows_no_difference(model, rng):
    x = rng.normal(size=(120, 2)) * [1, 1000]
    result = compare(x, x @ [1, 0.001] + rng.normal(size=120), model, methods=["standard"], cv=2)
    assert result["standard"].gain.within_noise
    assert result.verdict.startswith("Scaling makes no clear difference")


@pytest.mark.parametrize("model", ["pca", "kmeans"])
def test_a_huge_column_of_noise_is_no_structure(model, rng):
    clusters = rng.normal(size=(200, 4)) + 4 * rng.integers(0, 2, (200, 1))
    result = compare(np.c_[clusters, rng.normal(0, 1e6, (200, 2))], model=model, methods=["standard"], cv=3)
    assert result["none"].score < 0.4 < 0.5 < result["standard"].score


@pytest.mark.parametrize("model", ["svm", "neural"])
def test_the_unit_of_the_target_does_not_matter(model, rng):
    x = rng.normal(size=(60, 2))
    small, large = (compare(x, x[:, 0] * unit, model, methods=[], cv=2)["none"].score for unit in (1e-6, 1e6))
    assert small == pytest.approx(large, abs=1e-3)
    assert small > 0.7


def test_tuned_reads_the_target_of_the_training_fold_alone(rng):
    x = rng.normal(size=(120, 5))
    y = x[:, 0] + rng.normal(0, 0.2, 120)
    result = compare(x, y, methods=["tuned"], cv=KFold(2))
    tuning = tune(as_table(x[60:]), y[60:], Settings.of(model="knn"))
    scaled = Applier(tuning.finish(learn(as_table(x[60:]), tuning.settings))).transform(as_table(x))
    expected = KNeighborsRegressor().fit(scaled[60:], y[60:]).score(scaled[:60], y[:60])
    assert result["tuned"].fold_scores[0] == pytest.approx(expected)
    assert result["tuned"].gain.mean > 0.05
    assert "needs the target" in compare(x, methods=["tuned"], cv=2).failed["tuned"]


def test_intervals_are_corrected_for_overlapping_folds(rng):
    first, second = rng.normal(0.8, 0.05, (2, 10))
    gain = of_scores(none=first, standard=second)["standard"].gain
    plain = stats.ttest_rel(second, first).confidence_interval()
    assert gain.mean == pytest.approx((plain.high + plain.low) / 2)
    assert gain.margin == pytest.approx((plain.high - plain.low) / 2 * np.sqrt(1 + 10 * 0.25))


def test_verdicts():
    steady = np.linspace(0.7, 0.8, 5)
    assert of_scores(none=steady, log=steady + 1e-6).verdict.startswith("Scaling makes no clear")
    assert of_scores(none=steady, log=steady - 0.02).verdict.startswith("Scaling hurts")
    assert of_scores(none=[-1, -2, -900, -3, -1], log=steady).verdict.startswith("Scaling helps")
    assert of_scores(log=steady).verdict.startswith("The model fails without scaling")
    assert of_scores(none=steady, log=steady + 0.1).difference("none", "log").mean == pytest.approx(-0.1)


def test_convergence_is_that_of_real_gradient_descent(rng):
    x = rng.normal(size=(80, 3)) * [1, 6, 0.5] + [2, 0, 0]
    y = stats.zscore(x @ [1, 0.1, 2] + rng.normal(size=80))
    found = compare(x, y, "linear", methods=[], cv=2).before
    design = np.c_[np.ones(80), x]
    hessian, best = design.T @ design, design @ np.linalg.lstsq(design, y)[0]
    weights, errors = np.zeros(4), [1.0]
    while errors[-1] > TOLERANCE:
        weights -= design.T @ (design @ weights - y) / np.linalg.eigvalsh(hessian)[-1]
        errors.append(((design @ weights - best) ** 2).sum() / (best**2).sum())
    assert found.condition_number == pytest.approx(np.linalg.cond(hessian))
    assert found.iterations == len(errors) - 1
    assert found.errors == pytest.approx([errors[int(step)] for step in found.steps])


def test_redundant_and_extreme_columns_leave_convergence_finite(rng):
    x = rng.normal(size=(50, 2))
    assert Convergence.of(np.c_[x, x[:, 0], np.zeros(50), np.ones(50)], None).condition_number < 10
    assert 1e30 < Convergence.of(x * [1e300, 1e-300], x[:, :1]).condition_number < np.inf


def test_methods_that_cannot_take_the_data_are_reported(rng):
    x = rng.normal(size=(40, 2))
    chosen = ["log", ["arcsinh", "minmax"], methods.Bins(3, encode="onehot")]
    result = compare(x, x[:, 0] > 0, methods=chosen, cv=2)
    assert list(result) == ["none", "arcsinh > minmax", "bins(n_bins=3, encode=onehot)"]
    assert "Column 'x0'" in result.failed["log"]
    assert "'log' was not scored" in repr(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["methods"][1]["gain"].keys() >= {"within_noise"}


def test_the_same_result_on_every_run_and_in_every_container(people):
    frame = people.drop(columns="joined")
    runs = [
        compare(data, "sex", SGDClassifier(), methods=["standard"], cv=2) for data in (frame, pl.from_pandas(frame))
    ]
    assert runs[0].to_dict() == runs[1].to_dict()


def test_a_table_with_settings(rng):
    frame = pd.DataFrame({"a": rng.lognormal(size=60), "shop": np.arange(60) % 3, "kind": np.arange(60) % 4})
    frame = frame.assign(when=pd.date_range("2024-01-01", periods=60), y=frame.a + frame.kind, secret=frame.a)
    gaps = frame.mask(np.eye(60, 6, dtype=bool) & (frame.columns == "a")).assign(y=frame.y.where(frame.index != 9))
    options = {"columns": {"kind": "onehot", "when": "minmax"}, "by": "shop"}
    coded = compare(
        as_table(gaps.fillna(-200)), "y", "linear", settings=Settings.of(keep="secret", missing=-200, **options), cv=2
    )
    plain = compare(gaps.drop(columns="secret"), "y", "linear", settings=Settings.of(**options), cv=2)
    assert dict(coded) == dict(plain)
    assert (coded.rows, coded.failed) == (59, {})


def test_a_long_table_is_sampled_and_keeps_a_rare_class(rng):
    y = np.where(np.arange(5000) % 500 == 0, "yes", "no")
    scorer = make_scorer(f1_score, pos_label="yes")
    result = compare(rng.normal(size=5000) + 20 * (y == "yes"), y, methods=[], scoring=scorer, max_rows=100)
    assert (result.rows, result["none"].score) == (110, 1)
    assert "a sample of 5,000" in repr(result)


@pytest.mark.parametrize(
    "cv", [TimeSeriesSplit(3), PredefinedSplit(np.arange(50) % 3), list(FOLDS.split(np.arange(50)))], ids=type
)
def test_any_splitter_and_scorer(cv, rng):
    x, y = rng.normal(size=(50, 2)), rng.normal(size=50)
    options = {"cv": cv, "scoring": "neg_mean_absolute_error"}
    result = compare(x, y, Ridge(), methods=[], **options)
    assert result["none"].fold_scores == pytest.approx(cross_val_score(Ridge(), x, y, **options))


def test_a_group_stays_on_one_side(rng):
    groups = np.repeat(np.arange(20), 6)
    x, y = rng.normal(size=(20, 2))[groups], rng.normal(size=20)[groups]
    assert compare(x, y, methods=[], groups=groups)["none"].score < 0 < compare(x, y, methods=[])["none"].score
    assert all(not set(groups[train]) & set(groups[test]) for train, test in default_splits(120, None, groups))


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b", None] * 4, "classification"),
        ([0.5, 1.5] * 6, "classification"),
        ([1.0, 2.0, 3.0] * 4, "classification"),
        (list(range(12)), "regression"),
        ([0.1, 0.2, 0.3] * 4, "regression"),
    ],
)
def test_the_task_follows_the_target(y, task):
    assert Target.of(y, 12).task == task
    assert compare(np.arange(12.0), y, methods=[], cv=2).scoring == (
        "r2" if task == "regression" else "balanced_accuracy"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "svn"}, "Did you mean 'svm'"),
        ({"model": Ridge}, "an estimator such as"),
        ({"model": "centroid"}, "needs classes"),
        ({"model": "knn", "y": None}, "needs a target"),
        ({"model": DBSCAN(), "y": None}, "neither predict nor transform"),
        ({"y": [1, 2]}, "one value for each of the 20 rows"),
        ({"y": [1] * 20}, "nothing to predict"),
        ({"y": "price"}, "no column 'price'"),
        ({"X": ["a", "b"] * 10}, "no numeric column"),
        ({"X": [1.0] * 19 + [np.inf]}, "Column 'x0', row 19"),
        ({"X": [np.nan] * 20, "y": None}, "Every numeric column is empty"),
        ({"scoring": "r3"}, "no score 'r3'"),
        ({"cv": 1}, "2 folds or more"),
        ({"cv": KFold(20)}, "A fold of 1 rows scored nan"),
        ({"groups": [1] * 20}, "two groups"),
        ({"groups": [1, None] * 10}, "row 1: the group is missing"),
        ({"max_rows": 0}, "max_rows is 0"),
        ({"methods": {"none": "log"}}, "stands for no scaling"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(es.EvenscaleError, match=message):
        compare(**{"X": np.arange(20.0), "y": np.arange(20) / 3, "methods": []} | options)
