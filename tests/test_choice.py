"""What "auto" and "tuned" choose, and that their choices are safe."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import ensemble
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import evenscale as es
from evenscale import methods
from evenscale.advice.tuning.tune import MOST_ROWS, tune
from evenscale.methods.families import family_of
from evenscale.scaling.apply import Applier
from evenscale.scaling.learn import learn
from evenscale.scaling.settings import Settings
from evenscale.tables.wrap import as_table

FAMILIES = [None, "knn", "svm", "linear", "neural", "pca", "kmeans"]
LONG_TAILED = {
    "right": lambda rng, rows: rng.lognormal(0, 1, rows),
    "left": lambda rng, rows: 100 - rng.lognormal(0, 1, rows),
    "both": lambda rng, rows: rng.standard_cauchy(rows),
    "mostly zeros": lambda rng, rows: rng.lognormal(3, 1, rows) * (rng.random(rows) < 0.1),
    "counts": lambda rng, rows: rng.zipf(2.5, rows).astype(float),
    "one outlier": lambda rng, rows: np.append(rng.normal(size=rows - 1), 1e6),
}
long_tailed = pytest.mark.parametrize("make", LONG_TAILED.values(), ids=LONG_TAILED)


def explained(x, **settings):
    return es.Scaler(**settings).fit(x).explain()["x0"]


@pytest.mark.parametrize("model", FAMILIES)
def test_well_behaved_columns_are_exactly_standard(rng, model):
    columns = [rng.normal(50, 3, 400), rng.random(400), rng.integers(1, 6, 400), np.repeat([3, 80], [390, 10])]
    x = np.column_stack([*columns, np.full(400, 7.31)])
    assert_array_equal(es.Scaler(model=model).fit_transform(x), es.Scaler("standard").fit_transform(x))


@pytest.mark.parametrize("rows", [5, 12, 30, 100])
def test_chance_rarely_bends_a_short_normal_column(rng, rows):
    plan = es.Scaler(model="svm").fit(rng.normal(size=(rows, 1000))).plan_
    assert sum(column.method != "standard" for column in plan.columns) < 10


@long_tailed
@pytest.mark.parametrize("rows", [2000, 300_000])
def test_long_tails_are_drawn_in_and_standardised(rng, make, rows):
    x = make(rng, rows)
    result = es.Scaler().fit_transform(x)
    assert explained(x).method == "taper"
    assert stats.kurtosis(result) < stats.kurtosis(x) / 2
    assert_allclose([result.mean(), result.std()], [0, 1], atol=1e-9)
    assert_array_equal(stats.rankdata(result), stats.rankdata(x))


@pytest.mark.parametrize(("model", "limit"), [("svm", 1.0), ("knn", 1.5), ("linear", 2.0)])
def test_the_curve_is_no_stronger_than_the_model_needs(rng, model, limit):
    result = es.Scaler(model=model).fit_transform(rng.lognormal(0, 0.8, 5000))
    assert stats.skew(result) == pytest.approx(limit, abs=0.05)


@pytest.mark.parametrize("outlier", [1e4, 1e9, 9.97e36])
def test_an_outlier_does_not_squeeze_the_rest(rng, outlier):
    assert stats.iqr(es.Scaler().fit_transform(np.append(rng.normal(size=999), outlier))) > 0.35


@long_tailed
def test_any_plausible_prediction_inverts_and_any_value_comes_back(rng, make):
    x = make(rng, 500)
    scaler, predictions = es.Scaler().fit(x), np.linspace(-50, 50, 101)
    assert (np.diff(scaler.inverse_transform(predictions)) > 0).all()
    later = np.append(x, [-1e100, 1e100])
    assert_allclose(scaler.inverse_transform(scaler.transform(later)), later, rtol=1e-11, atol=1e-11)


@long_tailed
def test_unit_origin_sign_and_row_order_do_not_matter(rng, make):
    x = make(rng, 10_000)
    scaler = es.Scaler().fit(x)
    result = scaler.transform(x)
    for unit, origin in [(1e-200, 0), (1e200, 0), (1.8, 32), (-1, 0)]:
        assert_allclose(es.Scaler().fit_transform(x * unit + origin), result * np.sign(unit), atol=1e-8)
    assert_allclose(es.Scaler().fit(np.sort(x)).transform(x), result, atol=1e-10)


@long_tailed
def test_batches_give_nearly_the_same_choice(rng, make):
    x, scaler = make(rng, 200_000), es.Scaler()
    for batch in np.split(x, 4):
        scaler.partial_fit(batch)
    assert_allclose(scaler.transform(x), es.Scaler().fit_transform(x), rtol=2e-3, atol=2e-3)


@given(
    st.lists(st.floats(-1e300, 1e300) | st.floats(-9, 9) | st.sampled_from([0.0, 1e-310]), min_size=1, max_size=30),
    st.integers(0, 200),
    st.sampled_from(FAMILIES),
)
def test_any_column_keeps_its_order_and_stays_finite(values, ties, model):
    x = np.sort(values + values[:1] * ties)
    scaler = es.Scaler(model=model).fit(x)
    result = scaler.transform(x)
    assert (np.diff(result) >= 0).all()
    assert_allclose(scaler.inverse_transform(result), x, rtol=1e-9, atol=1e-9 * np.ptp(x) + 1e-300)


def test_a_group_that_is_tiny_constant_or_even_gets_a_straight_line(rng):
    groups = {"skewed": rng.lognormal(0, 2, 300), "tiny": [1, 2, 3, 4, 90], "same": [5] * 9, "even": range(50)}
    table = pd.DataFrame([(name, float(x)) for name, values in groups.items() for x in values], columns=["g", "x"])
    result = es.Scaler(by="g").fit_transform(table).groupby("g")["x"]
    assert stats.skew(result.get_group("skewed")) < 1.6
    assert_array_equal(result.get_group("same"), 0)
    for name in ("tiny", "even"):
        assert_allclose(result.get_group(name), stats.zscore(groups[name]), atol=1e-12)


def test_trees_get_no_scaling(rng):
    x = rng.lognormal(size=(50, 2))
    assert_array_equal(es.Scaler(model=ensemble.RandomForestRegressor()).fit_transform(x), x)
    assert "order" in explained(x, model="tree").reason


def test_the_reason_gives_the_evidence(rng):
    x = LONG_TAILED["mostly zeros"](rng, 1000)
    assert explained(x).reason.startswith(f"skew {stats.skew(x):.1f} with {np.mean(x == 0):.0%} zeros: long tails")
    x = np.append(rng.normal(size=500), [-30, 30])
    assert f"kurtosis {stats.kurtosis(x, fisher=False):.1f}" in explained(x).reason


@pytest.mark.parametrize("model", [None, "tree"])
@pytest.mark.parametrize(
    ("code", "rows", "low", "high"),
    [(-200, 40, 2, 1479), (-200, 900, -2, 44), (-999.9, 1, 0, 30), (9999, 3, 0, 4000), (99, 5, 1, 7), (1e36, 1, 0, 9)],
)
def test_a_missing_value_code_is_pointed_out(rng, model, code, rows, low, high):
    x = np.append(rng.uniform(low, high, 100), [code] * rows)
    assert f"{code} in {rows} of {len(x):,} rows" in explained(x, model=model).reason
    assert f"missing={code}" in explained(x, model=model).reason
    assert "missing=" not in explained(x, missing=code).reason


@pytest.mark.parametrize(
    "values",
    [range(100), range(-200, 200), range(-9, 50), [1, 5, 30, 99], [0, 999], [1, 2, 3, 1000], [1e31, 2e31, 3e31, 9e32]],
)
def test_an_ordinary_extreme_is_no_code(values):
    x = np.array(values, float)
    assert "missing=" not in explained(x if len(x) == 4 else np.tile(x, 3)).reason


def foreign(module, name, **options):
    """Stands for an estimator of a library that is not installed."""
    return type(name, (), {"__module__": module, "fit": None, "get_params": lambda _: options})()


FOREST = ensemble.RandomForestClassifier()


@pytest.mark.parametrize(
    ("model", "family"),
    [
        (KNeighborsClassifier(), "knn"),
        (SVC(), "svm"),
        (LinearSVC(), "linear"),
        (MLPRegressor(), "neural"),
        (KMeans(), "kmeans"),
        (FOREST, "tree"),
        (ensemble.HistGradientBoostingRegressor(), "tree"),
        (ensemble.GradientBoostingRegressor(init=Ridge()), None),
        (ensemble.AdaBoostClassifier(), "tree"),
        (ensemble.AdaBoostClassifier(SVC()), "svm"),
        (ensemble.BaggingClassifier(), "tree"),
        (ensemble.BaggingClassifier(KNeighborsClassifier()), "knn"),
        (ensemble.VotingClassifier([("a", FOREST), ("b", SVC()), ("c", "drop")]), "svm"),
        (ensemble.VotingClassifier([("a", LinearSVC()), ("b", SVC())]), None),
        (ensemble.StackingClassifier([("a", FOREST)], SVC()), "tree"),
        (ensemble.StackingClassifier([("a", FOREST)], SVC(), passthrough=True), "svm"),
        (GridSearchCV(CalibratedClassifierCV(SVC()), {"cv": [2, 3]}), "svm"),
        (GridSearchCV(Pipeline([("last", FOREST)]), {"last": [FOREST, SVC()]}), "svm"),
        (TransformedTargetRegressor(Ridge()), "linear"),
        (make_pipeline(es.Scaler(), SimpleImputer(), "passthrough", FOREST), "tree"),
        (make_pipeline(PCA(), FOREST), "pca"),
        (make_pipeline(KNNImputer(), FOREST), None),
        (make_pipeline(es.Normalizer(), FOREST), None),
        (type("OwnTree", (DecisionTreeClassifier,), {})(), "tree"),
        (foreign("xgboost.sklearn", "XGBRegressor"), "tree"),
        (foreign("xgboost.sklearn", "XGBRegressor", booster="gblinear"), None),
        (foreign("lightgbm.sklearn", "LGBMClassifier"), "tree"),
        (foreign("mine", "BoostedForest"), None),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "fit") else str(value),
)
def test_an_estimator_has_a_family(model, family):
    assert family_of(model) == family


@pytest.mark.parametrize(("model", "remedy"), [("kn", "Did you mean 'knn'"), (SVC, r"SVC\(\)"), (3, "such as 'knn'")])
def test_a_model_that_is_none_is_refused(model, remedy):
    with pytest.raises(es.SettingsError, match=remedy):
        es.Scaler(model=model).fit([1.0, 2.0])


class Fitted:
    """The whole fit of "tuned", by the two calls that the scaler and the command line share."""

    def __init__(self, x, y, estimator=None, **settings):
        self.tuning = tune(as_table(x), y, Settings.of("tuned", **{"model": estimator} | settings), estimator)
        self.plan = self.tuning.finish(learn(as_table(x), self.tuning.settings))
        self.columns = {column.name: column for column in self.plan.columns}

    def transform(self, x):
        return Applier(self.plan).transform(as_table(x))

    def inverse_transform(self, x):
        return Applier(self.plan).inverse(as_table(x))


def needles(rng, rows, columns=10):
    """Only the first two columns say anything of the class."""
    x = rng.normal(size=(rows, columns))
    return x, np.where(x[:, 0] * x[:, 1] > 0, "same", "opposite")


def test_tuned_weights_the_columns_that_matter(rng):
    x, y = needles(rng, 1600)
    tuned, auto = Fitted(x[:600], y[:600], model="knn"), es.Scaler().fit(x[:600])
    scores = [
        KNeighborsClassifier().fit(scaler.transform(x[:600]), y[:600]).score(scaler.transform(x[600:]), y[600:])
        for scaler in (tuned, auto)
    ]
    assert scores[0] > scores[1] + 0.1
    deviations = tuned.transform(x[:600]).std(axis=0)
    assert deviations[:2].min() > 1.3 * deviations[2:].max()
    assert f"times {deviations[0]:.3g} for its relevance; in cross-validation of knn" in tuned.columns["x0"].reason
    assert_allclose(tuned.inverse_transform(tuned.transform(x)), x, atol=1e-12)
    assert Fitted(x[:600], y[:600], model="knn").plan == tuned.plan


def test_tuned_makes_room_for_a_flag_that_matters_and_leaves_it_as_it_is(rng):
    x = np.column_stack([rng.normal(size=(600, 12)), rng.integers(0, 2, 600)])
    result = Fitted(x, x[:, -1] + rng.normal(0, 0.2, 600), model="knn").transform(x)
    assert_array_equal(result[:, -1], x[:, -1])
    assert result[:, :-1].std(axis=0).max() < result[:, -1].std()


def test_tuned_gives_each_column_the_shape_that_a_linear_model_needs(rng):
    x = rng.lognormal(size=(600, 2))
    y = x[:, 0] + 3 * np.log(x[:, 1]) + rng.normal(0, 0.3, 600)
    tuned = Fitted(x, y, model="linear")
    assert [column.method for column in tuned.plan.columns] == ["standard", "taper"]
    assert Ridge().fit(tuned.transform(x), y).score(tuned.transform(x), y) > 0.95
    assert tuned.columns["x0"].reason.startswith(f"skew {stats.skew(x[:, 0]):.1f}; this shape suits the target")
    assert (np.diff(tuned.inverse_transform(np.linspace([-50, -50], [50, 50])), axis=0) > 0).all()
    assert Fitted(x * 1e-30, y * 1e200, model="linear").transform(x * 1e-30) == pytest.approx(tuned.transform(x))


def test_tuned_stays_with_auto_when_the_target_is_noise(rng):
    x = rng.lognormal(size=(600, 4))
    simple = es.Scaler().fit_transform(x)
    results = [Fitted(x, rng.normal(size=600), model="linear").transform(x) for _ in range(6)]
    assert sum(np.array_equal(result, es.Scaler(model="linear").fit_transform(x)) for result in results) >= 5
    unmoved = Fitted(x, x[:, 0] > 1, DummyClassifier())
    assert_array_equal(unmoved.transform(x), simple)
    assert "cross-validation of DummyClassifier on 600 rows found nothing" in unmoved.columns["x0"].reason


def test_tuned_scores_a_bounded_sample_and_never_the_rows_it_taught(rng):
    calls = []

    class Spy(ClassifierMixin, BaseEstimator):
        def fit(self, x, y):
            self.classes_, self.taught_ = np.unique(y), set(x[:, 2])
            return self

        def predict(self, x):
            calls.append((len(self.taught_ | set(x[:, 2])), len(self.taught_ & set(x[:, 2]))))
            return np.resize(self.classes_, len(x))

    x = np.column_stack([rng.normal(size=(9000, 2)), np.arange(9000)])
    Fitted(x, np.arange(9000) % 2, Spy(), columns={2: "none"}, model="linear")
    assert set(calls) == {(MOST_ROWS, 0)}


def test_tuned_takes_a_mixed_table_with_gaps_groups_and_a_lone_class(rng):
    x, y = needles(rng, 700, 6)
    table = pd.DataFrame(x, columns=list("abcdef")).assign(
        row_id=range(700), flag=np.arange(700) % 2, city=np.resize(["Cork", "Oslo", "Rome", None], 700), shop="A"
    )
    table.loc[::2, "shop"], table.loc[::9, "c"], table.loc[::7, "d"], table["same"] = "B", np.nan, -999, 4.0
    table.loc[1, "city"] = "Bern"
    target = pd.Series(y).mask(np.arange(700) % 20 == 0).mask(np.arange(700) == 1, "lone")
    settings = {"by": "shop", "missing": -999, "columns": {"f": "minmax"}, "model": "knn"}
    tuned = Fitted(table, target, **settings)
    result, simple = tuned.transform(table), es.Scaler(**settings).fit_transform(table)
    assert set(tuned.tuning.weights) == set("abcde")
    assert_allclose(result.groupby("shop")["a"].std(ddof=0), tuned.tuning.weights["a"])
    pd.testing.assert_frame_equal(result.drop(columns=list("abcde")), simple.drop(columns=list("abcde")))
    assert_array_equal(result.isna(), simple.isna())
    assert Fitted(pl.from_pandas(table), pl.from_pandas(target), **settings).tuning == tuned.tuning


@pytest.mark.parametrize("model", [*FAMILIES, "tree", LogisticRegression()], ids=str)
@pytest.mark.parametrize("y", [np.arange(12) % 2, np.arange(40) == 0], ids=["few rows", "one of a class"])
def test_tuned_falls_back_on_auto_without_enough_to_judge_by(rng, model, y):
    x = rng.lognormal(size=(len(y), 3))
    assert_array_equal(Fitted(x, y, model=model).transform(x), es.Scaler(model=model).fit_transform(x))


def test_tuned_leaves_out_rows_whose_target_is_a_missing_code(rng):
    x = rng.lognormal(size=(200, 2))
    y, gaps = np.log(x[:, 0]), np.arange(200) % 4 == 0
    tuning = Fitted(x, np.where(gaps, -999, y), model="linear", missing=-999).tuning
    assert "on 150 rows, tuning gained" in tuning.verdict
    assert tuning == Fitted(x[~gaps], y[~gaps], model="linear", missing=-999).tuning
    assert "on 200 rows" in Fitted(x, 1 * (y > 0), model="linear", missing=0).tuning.verdict


def test_tuned_weights_a_wide_table_from_fewer_rows(rng):
    x = rng.normal(size=(1500, 400))
    tuning = Fitted(x, x[:, 7] > 0, model="knn").tuning
    assert "on 500 rows" in tuning.verdict
    assert max(tuning.weights, key=tuning.weights.get) == "x7"
    assert min(tuning.weights.values()) > 0


def test_a_target_given_by_name_is_kept_and_is_no_input(rng, tmp_path):
    table = pd.DataFrame(rng.lognormal(size=(200, 4)), columns=list("abcd"))
    whole = table.assign(y=np.log(table["a"]) + rng.normal(0, 0.3, 200))
    es.Scaler("tuned", model="knn").fit(whole, "y").save(tmp_path / "scaler.json")
    loaded, apart = es.load(tmp_path / "scaler.json"), es.Scaler("tuned", model="knn").fit(table, whole["y"])
    pd.testing.assert_frame_equal(loaded.transform(whole), apart.transform(table).assign(y=whole["y"]))
    assert "tuning gained" in loaded.explain()["a"].reason
    assert loaded.method == "tuned"


def test_tuned_says_what_it_needs(rng):
    x, y = needles(rng, 50, 3)
    with pytest.raises(es.SettingsError, match="needs the target"):
        Fitted(x, None)
    with pytest.raises(es.EvenscaleError, match="each of the 50 rows"):
        Fitted(x, y[:9])
    with pytest.raises(es.EvenscaleError, match=r"KNeighborsClassifier failed.*model='knn'"):
        Fitted(x, y, KNeighborsClassifier(500))
    with pytest.raises(es.SettingsError, match="only as the main method"):
        es.Scaler("standard", columns={0: methods.Tuned()}).fit(x, y)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_any_finite_prediction_inverts_in_order(dtype, unit, rng):
    scaler = es.Scaler().fit((rng.lognormal(size=300) * unit).astype(dtype))
    far = np.geomspace(1, np.finfo(dtype).max / 10, 60)
    back = scaler.inverse_transform(np.concatenate([-far[::-1], far]).astype(dtype))
    assert scaler.explain()["x0"].method == "taper"
    assert np.isfinite(back).all()
    assert (back[1:] >= back[:-1]).all()


def test_a_fractional_code_is_noticed_in_float32():
    assert "missing=-999.9)" in es.Scaler().fit(np.float32([18, 19, 20, 21, 22, -999.9] * 5)).explain()["x0"].reason
