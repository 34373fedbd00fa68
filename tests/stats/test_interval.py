import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from arch.bootstrap import StationaryBootstrap
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from evalkit.errors import EvalkitError
from evalkit.stats.interval import (
    mean_interval,
    mean_intervals,
    mean_of,
    paired_difference,
    period_difference,
)
from tests.stats.series import cosines, overlapping

METHODS = ["ewc", "newey_west", "bootstrap", "plain"]


@pytest.mark.parametrize(
    ("dates", "horizon", "dof"), [(1000, 1, 40), (2000, 21, 47), (251, 21, 5), (6, 1, 2)]
)
def test_default_is_the_cosine_estimator(dates, horizon, dof):
    x = overlapping(dates, horizon) + 0.1
    error = np.sqrt(np.mean((cosines(dates, dof) @ x) ** 2) / dates)
    result = mean_interval(x, horizon, level=0.9)
    assert (result.dof, result.n) == (dof, dates)
    assert (result.low, result.high) == approx(stats.t.interval(0.9, dof, x.mean(), error))
    assert result.p_value == approx(2 * stats.t.sf(abs(x.mean()) / error, dof))


@pytest.mark.parametrize("horizon", [1, 5, 21])
def test_newey_west_matches_statsmodels(horizon):
    x = overlapping(400, horizon)
    fit = sm.OLS(x, np.ones(400)).fit(cov_type="HAC", cov_kwds={"maxlags": horizon - 1})
    result = mean_interval(x, horizon, method="newey_west")
    assert [result.low, result.high] == approx(fit.conf_int()[0], rel=1e-10)
    assert result.p_value == approx(fit.pvalues[0], rel=1e-10)


def test_bootstrap_matches_arch():
    x = overlapping(300, 5)
    variance = StationaryBootstrap(10, x, seed=0).var(np.mean, reps=10_000)
    assert mean_interval(x, 5, method="bootstrap").std_error == approx(variance**0.5, rel=0.02)


def test_plain_matches_scipy():
    x = overlapping(80, 1)
    assert mean_interval(x, 1, method="plain").p_value == approx(stats.ttest_1samp(x, 0).pvalue)


def test_null_dates_keep_their_place():
    x = overlapping(500, 5)
    x[100:200] = x[::7] = np.nan
    span = x[1:]
    seen = ~np.isnan(span)
    basis = cosines(499, 25)[:, seen]
    basis -= basis.mean(axis=1, keepdims=True)
    error = np.sqrt(np.sum((basis @ span[seen]) ** 2) / np.sum(basis**2) / seen.sum())
    result = mean_interval(x, 5)
    assert result.std_error == approx(error)
    assert result.dof < 25
    assert result.std_error != approx(mean_interval(span[seen], 5).std_error, rel=0.01)


def test_a_series_seen_once_a_horizon_counts_each_value_as_a_period():
    x = np.full(210, np.nan)
    x[::21] = overlapping(10, 1)
    assert mean_interval(x, 21).reason is None


@pytest.mark.parametrize(
    "wrap", [tuple, pl.Series, pd.Series, lambda values: pd.Series(values, dtype="Float64")]
)
def test_any_series_with_nulls_gives_the_same_result(wrap):
    values = [0.3, 0.1, None, 0.4, 0.2, 0.0, 0.5, 0.6]
    assert mean_interval(wrap(values), 1) == mean_interval(values, 1)
    assert mean_interval(values, 1).n == 7


def test_far_tail_p_value_is_not_zero():
    x = overlapping(2500, 1)
    assert 0 < mean_interval(x + 1, 1).p_value < 1e-40
    assert mean_interval(x + 100, 1, method="newey_west").p_value > 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("series", "horizon", "mean", "reason"),
    [
        ([], 1, None, "no date"),
        ([None, None], 1, None, "no date"),
        ([0.2], 1, 0.2, "has 1"),
        ([0.1] * 50, 1, 0.1, "constant"),
        (range(11), 21, 5, "has 0"),
        (range(125), 21, 62, "has 5"),
    ],
)
def test_no_interval_comes_with_a_reason(series, horizon, mean, reason, method):
    result = mean_interval(series, horizon, method=method)
    assert result.mean == approx(mean)
    assert reason in result.reason
    assert result.low is result.high is result.p_value is result.smallest_detectable() is None
    assert not result.excludes_zero


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"horizon": 0}, "horizon"),
        ({"horizon": None}, "horizon"),
        ({"horizon": 2.5}, "horizon"),
        ({"level": 95}, "level"),
        ({"method": "hac"}, "method"),
        ({"series": ["a"]}, "not numeric"),
        ({"series": [[1, 2]]}, "shape"),
        ({"series": [1, np.inf]}, "infinite"),
    ],
)
def test_bad_arguments_are_named(change, named):
    with pytest.raises(EvalkitError, match=named):
        mean_interval(**{"series": [1.0, 2.0], "horizon": 1, **change})


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.none() | st.integers(-50, 50), max_size=60),
    st.integers(1, 4),
    st.sampled_from(METHODS),
)
def test_interval_follows_shift_scale_and_time_reversal(values, horizon, method):
    x = np.array(values, dtype=float)
    result = mean_interval(x, horizon, method=method)
    moved = mean_interval(np.r_[np.nan, 3 - 2 * x[::-1]], horizon, method=method)
    assert moved.reason == result.reason
    if result.reason is None:
        assert result.low < result.mean < result.high
        assert moved.low == approx(3 - 2 * result.high, abs=1e-8)
        assert result.excludes_zero == (result.p_value < 0.05)


def test_smallest_detectable_has_the_stated_power():
    result = mean_interval(overlapping(1000, 5), 5)
    shift = result.smallest_detectable() / result.std_error
    assert stats.nct.sf(stats.t.ppf(0.975, 40), 40, shift) == approx(0.8, abs=0.005)


def test_paired_difference_uses_shared_dates():
    common, noise = overlapping(300, 5, 2).T
    first, second = common + 0.02 + 0.01 * noise, common.copy()
    first[:10], second[:10] = 99, np.nan
    result = paired_difference(first, second, 5)
    assert result.n == 290
    assert 0.01 < result.low < result.high < 0.03
    with pytest.raises(EvalkitError, match="differ in length"):
        paired_difference(first, second[1:], 5)


def test_period_difference_is_welch_on_the_two_intervals():
    later, earlier = overlapping(200, 5, seed=1), overlapping(900, 5) + 0.5
    a, b = mean_interval(later, 5), mean_interval(earlier, 5)
    samples = [(r.mean, r.std_error * np.sqrt(r.dof + 1), r.dof + 1) for r in (a, b)]
    welch = stats.ttest_ind_from_stats(*samples[0], *samples[1], equal_var=False)
    result = period_difference(later, earlier, 5)
    assert (result.mean, result.p_value) == approx((a.mean - b.mean, welch.pvalue))
    assert "later period" in period_difference(later[:20], earlier, 5).reason
    assert period_difference(later, [], 5).mean is None


@pytest.mark.parametrize("method", ["ewc", "newey_west", "bootstrap", "plain"])
def test_many_series_get_the_intervals_that_each_gets_alone(method):
    matrix = np.random.default_rng(0).normal(size=(121, 8))
    matrix[:7, 1] = matrix[40:60, [2, 5]] = matrix[:, 3] = matrix[9:, 6] = np.nan
    matrix[:, 4] = 0.1
    together = mean_intervals(matrix, 3, method=method)
    for found, column in zip(together, matrix.T, strict=True):
        assert vars(found) == pytest.approx(vars(mean_interval(column, 3, method=method)))
        assert found.mean == mean_of(column)
    assert [each.reason is None for each in together] == [1, 1, 1, 0, 0, 1, 0, 1]
