"""Drift: what is caught, what is not called drift, and tallies in batches."""

import json
import pickle
import subprocess
import sys
from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

import evenscale as es
from evenscale.advice.drift.chance import chance_of_excess
from evenscale.advice.drift.judge import check_drift, judge_drift
from evenscale.advice.drift.tally import Tally
from evenscale.tables.wrap import as_table


def check(train, new, **options):
    return check_drift(es.Scaler("standard", **options).fit(train).profile_, as_table(new))


def weather(rng, rows):
    return pd.DataFrame(
        {
            "warmth": rng.normal(12, 5, rows).round(1),
            "rain": rng.lognormal(1, 0.5, rows),
            "sky": rng.choice(["clear", "cloud", "fog"], rows, p=[0.5, 0.4, 0.1]),
            "windy": rng.random(rows) < 0.3,
        }
    )


def awkward(rng, rows, repeats):
    """Heavy tails, ties, mostly zeros, gaps, and one wild value to a column."""
    shape = (rows, repeats)
    wild = rng.normal(size=shape)
    wild[rng.integers(0, rows, repeats), np.arange(repeats)] = -9999
    gaps = np.where(rng.random(shape) < 0.4, np.nan, rng.normal(size=shape))
    zeros = rng.pareto(0.7, shape) * (rng.random(shape) < 0.05)
    return np.hstack([rng.standard_cauchy(shape), rng.poisson(1, shape), zeros, gaps, wild])


@given(st.integers(1, 300), st.integers(1, 3000), st.floats(0, 1), st.floats(0, 1))
def test_the_chance_is_a_close_bound_on_fishers(new, old, new_share, old_share):
    found, known = round(new * new_share), round(old * old_share)
    exact = fisher_exact([[found, new - found], [known, old - known]], "greater").pvalue
    bound = chance_of_excess(found, new, known, old)
    assert bound >= exact * (1 - 1e-9) - 1e-300
    assert exact > 0.01 or bound <= 1.2 * exact + 1e-300


@pytest.mark.parametrize(
    ("old", "new", "repeats"), [(5, 5, 1), (30, 3000, 1), (300, 1, 1), (3000, 1, 4), (800, 12, 1), (400, 100, 8)]
)
def test_random_splits_seldom_raise_an_alarm(old, new, repeats, rng):
    tables = (awkward(rng, old + new, repeats) for _ in range(60))
    assert sum(check(x[:old], x[old:]).drifted for x in tables) < 3


def test_rare_categories_are_expected_to_bring_new_ones(rng):
    tables = (pd.DataFrame({"k": rng.zipf(1.6, 400)}) for _ in range(40))
    results = [check(x[:300], x[300:], columns={"k": "onehot"}) for x in tables]
    assert sum(result["k"].unseen for result in results) > 100
    assert sum(result.drifted for result in results) < 2


def test_a_negligible_change_in_a_huge_table_is_no_drift(rng):
    train, new = rng.normal(size=(2, 300_000))
    new[::500] = np.nan
    assert not check(train, new + 0.05).drifted
    assert check(train, new + 0.5).drifted


@pytest.mark.parametrize(
    ("column", "change", "alarms"),
    [
        ("warmth", lambda x: x + 3, {"distribution"}),
        ("warmth", lambda x: x.mask(x.index % 5 == 0, 12), {"distribution"}),
        ("warmth", lambda x: x.mask(x.index % 25 == 0, 40), {"range"}),
        ("warmth", lambda x: x.mask(x.index % 100 == 0, -9999), {"range"}),
        ("rain", lambda x: x.mask(x.index % 10 == 0), {"missing"}),
        ("rain", lambda x: None, {"missing"}),
        ("sky", lambda x: x.mask(x.index % 20 == 0, "hail"), {"unseen"}),
        ("sky", lambda x: x.replace({"clear": "fog"}), {"distribution"}),
        ("windy", lambda x: ~x, {"distribution"}),
    ],
)
def test_each_kind_of_drift_is_found_in_its_column(column, change, alarms, rng):
    train, new = weather(rng, 3000), weather(rng, 500)
    result = check(train, new.assign(**{column: change(new[column])}))
    assert result.drifted_columns == [column]
    assert result[column].alarms.keys() == alarms
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["drifted"] is True
    assert repr(result).endswith(f"Drift in 1 of 4 columns: {column!r}.")


@pytest.mark.parametrize(
    ("column", "factor", "offset", "unit"),
    [
        ("rain", 100, 0, "x100"),
        ("rain", 0.001, 0, "/1000"),
        ("rain", 2.54, 0, "x2.54, as from inches to centimetres"),
        ("warmth", 1.8, 32, "Celsius to Fahrenheit"),
        ("warmth", 1, 273.15, "Celsius to kelvin"),
        ("warmth", 1, 60, None),
        ("rain", 400, 0, None),
    ],
)
def test_a_change_of_unit_is_named(column, factor, offset, unit, rng):
    train, new = weather(rng, 3000), weather(rng, 500)
    finding = check(train, new.assign(**{column: new[column] * factor + offset}))[column]
    assert (finding.drifted, finding.unit) == (True, unit)


def test_the_measures_equal_plain_counts(rng):
    train, new = rng.normal(size=2000), rng.normal(0.4, 1.3, 5000)
    edges = [-np.inf, *np.quantile(train, np.arange(1, 20) / 20), np.inf]
    shares = np.histogram(new, edges)[0] / 5000
    finding = check(train, new)["x0"]
    assert finding.psi == pytest.approx((shares - 0.05) @ np.log(shares / 0.05), rel=0.05)
    assert finding.out_of_range == np.count_nonzero((new < train.min()) | (new > train.max()))
    assert check(train * 1e-200, new * 1e-200)["x0"][2:] == finding[2:]


def test_one_row_far_out_is_drift_and_one_just_out_is_not(rng):
    train = rng.uniform(20, 60, 1000)
    assert "reach 4000" in check(train, [4000.0])["x0"].alarms["range"]
    near = check(train, [61.0])
    assert (near.drifted, near["x0"].out_of_range) == (False, 1)
    assert "So few rows" in near.verdict


def test_another_type_or_spelling_of_the_same_values_is_no_drift(rng):
    train = weather(rng, 900).assign(step=np.resize([0.1, 0.2, 0.3], 900), same=0.7, big=np.arange(900) + 2**60)
    new = train.astype({"step": np.float32, "same": np.float32, "windy": str, "sky": "category"})
    result = check(train, pl.from_pandas(new[new.columns[::-1]]))
    assert {(finding.drifted, finding.out_of_range) for finding in result.values()} == {(False, 0)}
    coded = train.assign(rain=train.rain.mask(train.index % 3 == 0, -200))
    assert check(train, coded, missing=-200)["rain"].alarms.keys() == {"missing"}


@given(st.lists(st.integers(0, 200), max_size=4))
def test_batches_give_the_verdict_of_the_whole(ends):
    rng = np.random.default_rng(0)
    profile, new = es.Scaler("standard").fit(weather(rng, 300)).profile_, weather(rng, 200)
    new = new.assign(rain=new.rain * 100, sky=new.sky.mask(new.index % 9 == 0, new.index.astype(str)))
    ends = [0, *sorted(ends), 200]
    tallies = [Tally.of(profile, as_table(new[start:stop])) for start, stop in pairwise(ends)]
    merged = reduce(Tally.merge, pickle.loads(pickle.dumps(tallies[::-1])))
    assert judge_drift(profile, merged).to_dict() == check_drift(profile, as_table(new)).to_dict()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.drop(columns="rain"), "lacks 'rain'"),
        (lambda x: x[:0], "no new rows"),
        (lambda x: x.assign(rain=np.inf), "Column 'rain', row 0"),
        (lambda x: x.assign(rain="wet"), "'wet' is not a number"),
    ],
)
def test_bad_input_is_named(change, message, rng):
    with pytest.raises(es.EvenscaleError, match=message):
        check(weather(rng, 50), change(weather(rng, 50)))


def test_needs_no_scikit_learn():
    code = (
        "import sys, evenscale.advice.drift.judge, evenscale.advice.leakage.check; sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_unseen_groups_are_drift_and_a_result_is_no_truth_value(people):
    scaler = es.Scaler(by="sex").fit(people)
    assert not scaler.check(people).drifted
    assert list(scaler.check(people.assign(sex="new"))["sex"].alarms) == ["unseen"]
    with pytest.raises(TypeError, match="drifted"):
        bool(scaler.check(people))
