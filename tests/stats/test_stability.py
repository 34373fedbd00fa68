import numpy as np
import pytest
from pytest import approx
from statsmodels.stats.meta_analysis import combine_effects

from evalkit.errors import EvalkitError
from evalkit.stats.folds import fold_intervals, fold_statistics, walk_forward
from evalkit.stats.interval import Interval, mean_interval, t_interval
from evalkit.stats.pooling import random_effects
from evalkit.stats.regimes import regime_difference, same_period_regime, trailing_regime
from tests.stats.series import cosines, overlapping

FOLDS = np.repeat([4, 3, 2, 1], 50)  # time order is the rows', whatever the numbers


def test_fold_statistics_skip_an_empty_fold():
    x = overlapping(200, 5)
    x[50:100] = np.nan
    means = [x[:50].mean(), x[100:150].mean(), x[150:].mean()]
    both = np.column_stack([x, np.full(200, np.nan)])
    (result, empty), intervals = fold_statistics(both, FOLDS), fold_intervals(both, FOLDS, 5)
    assert list(intervals) == [4, 3, 2, 1]
    assert intervals[2][0] == mean_interval(x[100:150], 5)
    assert (result.count, result.mean, result.median, result.worst) == approx(
        (3, np.mean(means), np.median(means), min(means))
    )
    assert result.share_positive == approx(sum(mean > 0 for mean in means) / 3)
    assert empty.reason and fold_statistics(np.empty((0, 1)), [])[0].reason


@pytest.mark.parametrize("folds", [[0, 1, 0], [0, None, 1], [0, 0.5, 1], [0, 1]])
def test_bad_folds_are_refused(folds):
    with pytest.raises(EvalkitError, match="folds"):
        fold_statistics([[1], [2], [3]], folds)


def test_walk_forward_matches_a_loop():
    ic = overlapping(200, 5, 30)
    result = walk_forward(ic, FOLDS, 6)
    choices = {FOLDS[start]: ic[: start - 6].mean(axis=0).argmax() for start in (50, 100, 150)}
    expected = np.array([ic[row, choices[FOLDS[row]]] for row in range(50, 200)])
    assert result.choices == {4: None, **choices}
    np.testing.assert_array_equal(result.series, np.r_[np.full(50, np.nan), expected])
    assert result.leader == ic.mean(axis=0).argmax()
    assert result.winners_curse == approx(ic[50:, result.leader].mean() - expected.mean())


def test_walk_forward_cannot_see_the_purged_rows():
    ic = overlapping(200, 5, 4)
    choice = walk_forward(ic, FOLDS, 6).choices[2]
    other = (choice + 1) % 4
    ic[94:, other] = 1000
    assert walk_forward(ic, FOLDS, 6).choices[2] == choice
    assert walk_forward(ic, FOLDS, 5).choices[2] == other


@pytest.mark.parametrize(("dates", "gap"), [(0, 1), (1, 1), (50, 1), (200, 500)])
def test_walk_forward_without_history_gives_a_reason(dates, gap):
    result = walk_forward(np.ones((dates, 2)), FOLDS[:dates], gap)
    assert result.winners_curse is None and result.reason


@pytest.mark.parametrize("gap", [0, 6, 400])
def test_trailing_regime_matches_a_loop_over_what_is_known(gap):
    dispersion = overlapping(300, 5).round(1)
    dispersion[::11] = np.nan
    expected = np.full(300, np.nan)
    for row in range(gap, 300):
        known = dispersion[: row - gap + 1][-40:]
        if np.isfinite(known).sum() >= 12 and np.isfinite(known[-1]):
            expected[row] = known[-1] > np.nanmedian(known)
    np.testing.assert_array_equal(trailing_regime(dispersion, gap, window=40), expected)


def test_same_period_regime_splits_at_the_median():
    np.testing.assert_array_equal(same_period_regime([1, None, 4, 2, 3]), [0, np.nan, 1, 0, 1])
    assert same_period_regime([]).size == trailing_regime([], 1).size == 0


def test_regime_difference_matches_the_regression_written_out():
    high = overlapping(500, 20, seed=1) > 0.3
    x = overlapping(500, 5) + high
    design = np.column_stack([np.ones(500), high])
    solve = np.linalg.pinv(design)
    transform = (cosines(500, 25) * solve[1]) @ (np.eye(500) - design @ solve)
    variance = np.sum((transform @ x) ** 2) / np.sum(transform**2) * np.sum(solve[1] ** 2)
    result = regime_difference(x, high, 5)
    assert [result.low.mean, result.difference.mean] == approx(solve @ x)
    assert result.difference.std_error == approx(np.sqrt(variance))
    assert result.difference.above_zero


def test_regime_difference_needs_both_regimes():
    x = overlapping(100, 1)
    assert "low regime" in regime_difference(x, np.ones(100), 1).difference.reason
    assert regime_difference([], [], 1).difference.mean is None
    with pytest.raises(EvalkitError, match="regime"):
        regime_difference(x, x, 1)


def studies(effects, errors):
    return [t_interval(y, se, 20, 100, 0.95) for y, se in zip(effects, errors, strict=True)]


def test_pool_matches_statsmodels():
    effects, errors = np.array([0.1, 0.9, -0.4, 0.5, 2.0]), np.array([0.1, 0.2, 0.15, 0.3, 0.4])
    reference = combine_effects(effects, errors**2, method_re="dl", use_t=True)
    assert reference.scale_hksj_re > 1
    result = random_effects(studies(effects, errors))
    assert result.between_sd**2 == approx(reference.tau2)
    assert [result.interval.low, result.interval.high] == approx(reference.conf_int()[3])


def test_studies_that_agree_by_chance_do_not_shrink_the_pool():
    assert random_effects(studies([1.0] * 4, [0.2] * 4)).interval.std_error == approx(0.1)


def test_a_cluster_counts_once():
    separate = studies([0.1, 0.5, 0.3], [0.1, 0.2, 0.1])
    repeated = [*separate, separate[0], Interval(9.0, 3, reason="too short")]
    result = random_effects(repeated, ["us", "fx", "etf", "us", "crypto"])
    assert (result.interval, result.studies) == (random_effects(separate).interval, 4)
    assert random_effects(separate, ["us"] * 3).interval.reason
    assert random_effects([]).interval.mean is None
