"""Power transforms: the exponent, and columns on which it goes wrong elsewhere."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import evenscale as es

SHAPES = {
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "incomes": lambda rng, n: rng.lognormal(10, 1, n).round(-2),
    "uniform": lambda rng, n: rng.uniform(0.01, 1, n),
    "counts": lambda rng, n: rng.poisson(3, n) + 1.0,
    "wide": lambda rng, n: rng.lognormal(0, 8, n),
    "left tail": lambda rng, n: 100 - rng.gamma(4, 2, n),
    "both signs": lambda rng, n: rng.gamma(2, 3, n) - 4,
    "negative": lambda rng, n: -rng.gamma(2, 3, n),
    "heavy tails": lambda rng, n: rng.standard_t(3, n) * 50,
}
HARD = {
    "years": lambda rng, n: 2024 - rng.exponential(6, n).round(),
    "longitudes": lambda rng, n: -124 + rng.gamma(2, 1, n),
    "body temperatures": lambda rng, n: 36.3 + rng.exponential(0.5, n),
    "epoch milliseconds": lambda rng, n: 1.7e12 + rng.exponential(1e6, n).round(),
    "narrow band below 1": lambda rng, n: 0.5 + rng.exponential(1e-4, n),
    "tiny": lambda rng, n: rng.lognormal(size=n) * 1e-200,
    "huge": lambda rng, n: rng.lognormal(size=n) * 1e200,
    "mostly zero": lambda rng, n: np.where(np.arange(n) % 50, 0, rng.uniform(100, 900, n)),
    "one far outlier": lambda rng, n: np.append(rng.normal(37, 0.3, n - 1), 99999),
    "one low outlier": lambda rng, n: np.append(rng.normal(2000, 5, n - 1), -1),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rows", [300, 60_000])
def test_lambda_is_the_maximum_likelihood_value(shape, rows, rng):
    x = SHAPES[shape](rng, rows)
    assert es.PowerTransformer().fit(x[:, None]).lambdas_[0] == pytest.approx(
        stats.yeojohnson(x)[1], abs=1e-6, rel=2e-7
    )
    if x.min() > 0:
        assert es.PowerTransformer("box-cox").fit(x[:, None]).lambdas_[0] == pytest.approx(
            stats.boxcox(x)[1], abs=1e-6, rel=2e-7
        )


@pytest.mark.parametrize("shape", SHAPES | HARD)
@pytest.mark.parametrize("rows", [100, 60_000])
@pytest.mark.parametrize("standardize", [True, False])
def test_never_collapses_or_overflows(shape, rows, standardize, rng):
    x = np.sort((SHAPES | HARD)[shape](rng, rows))[:, None]
    for method in ["yeo-johnson", "box-cox"] if x.min() > 0 else ["yeo-johnson"]:
        scaler = es.PowerTransformer(method, standardize=standardize)
        y = scaler.fit_transform(x)
        assert (np.diff(y[:, 0]) >= 0).all()
        assert_allclose(scaler.inverse_transform(y), x, rtol=1e-8 * (not standardize), atol=1e-8 * np.ptp(x))
        if standardize:
            assert_allclose([y.mean(), y.std()], [0, 1], atol=1e-7)


@pytest.mark.parametrize("sign", [1, -1])
def test_later_values_of_the_other_sign_follow_the_textbook_curve(sign, rng):
    x, later = sign * rng.gamma(3, 4, 400), np.linspace(-20, 20, 41)
    scaler = es.PowerTransformer().fit(x[:, None])
    textbook = stats.yeojohnson(x, scaler.lambdas_[0])
    result = scaler.transform(later[:, None])
    assert_allclose(result[:, 0], (stats.yeojohnson(later, scaler.lambdas_[0]) - textbook.mean()) / textbook.std())
    assert_allclose(scaler.inverse_transform(result)[:, 0], later, atol=1e-10)


@pytest.mark.parametrize("shape", ["years", "longitudes", "body temperatures", "mostly zero"])
@pytest.mark.parametrize("standardize", [True, False])
def test_float32_keeps_enough_digits_to_invert(shape, standardize, rng):
    x = HARD[shape](rng, 500).astype(np.float32)[:, None]
    scaler = es.PowerTransformer(standardize=standardize)
    assert_allclose(scaler.inverse_transform(scaler.fit_transform(x)), x, atol=3e-3 * np.ptp(x))
