import numpy as np
import pytest
from arch.bootstrap import MCS, SPA
from pytest import approx
from scipy import stats

from evalkit.stats import rotation
from evalkit.stats.confidence_set import model_confidence_set
from evalkit.stats.interval import mean_interval, paired_difference
from evalkit.stats.monotonicity import monotonicity_test
from evalkit.stats.search import adjust_for_search, reality_check
from tests.stats.series import cosines, overlapping


def correlated(dates, horizon, sets):
    return overlapping(dates, horizon, sets) + overlapping(dates, horizon, 1, seed=1)


def t_after_full_rotations(matrix, count):
    """Each column's t after each of many explicit orthogonal rotations, and before any."""
    dates = len(matrix)
    coordinates = np.vstack([np.full(dates, dates**-0.5), cosines(dates, count)]) @ matrix
    turned = stats.ortho_group.rvs(count + 1, size=20_000, random_state=0) @ coordinates
    return [z[..., 0, :] / np.sqrt(np.mean(z[..., 1:, :] ** 2, -2)) for z in (turned, coordinates)]


def test_p_values_match_explicit_rotations():
    matrix = correlated(200, 10, 8) + np.linspace(0, 1.2, 8)
    null, observed = t_after_full_rotations(matrix, 10)
    expected = [np.mean(np.abs(null).max(axis=1) >= abs(t)) for t in observed]
    assert [each.p_value for each in adjust_for_search(matrix, 10)] == approx(expected, abs=0.02)


def test_adjustment_lies_between_none_and_bonferroni():
    matrix = correlated(600, 5, 12) + np.linspace(-1, 3, 12)
    matrix[:200, 3] = matrix[::3, 4] = matrix[300:, 11] = np.nan
    for column, each in enumerate(adjust_for_search(matrix, 5)):
        assert each.plain == mean_interval(matrix[:, column], 5)
        assert each.plain.p_value <= each.p_value <= min(1, 12 * each.plain.p_value)
        widest = mean_interval(matrix[:, column], 5, level=1 - 0.05 / 12)
        assert widest.low - 1e-12 <= each.low < each.plain.low


@pytest.mark.parametrize("copies", [1, 4])
def test_one_set_needs_no_adjustment(copies):
    result = adjust_for_search(np.tile(overlapping(300, 5, 1) + 0.2, copies), 5)[-1]
    assert (result.p_value, result.low) == approx((result.plain.p_value, result.plain.low))


def test_copies_order_and_untestable_sets_change_nothing():
    matrix = correlated(300, 5, 5) + 0.3
    padded = np.column_stack([matrix[:, ::-1], matrix, np.ones(300), np.full(300, np.nan)])
    results = adjust_for_search(padded, 5)
    for before, after in zip(adjust_for_search(matrix, 5), results[5:10], strict=True):
        assert (after.p_value, after.low) == approx((before.p_value, before.low))
    assert all(each.p_value is None and each.plain.reason for each in results[10:])


@pytest.mark.parametrize("unseen", [1, 9, 500])
def test_sets_whose_series_are_lost_are_charged_as_by_bonferroni(unseen):
    series = overlapping(300, 5) + 0.3
    (result,) = adjust_for_search(series[:, None], 5, unseen=unseen)
    widest = mean_interval(series, 5, level=1 - 0.05 / (1 + unseen))
    assert result.p_value == approx(min(1, (1 + unseen) * widest.p_value))
    assert (result.low, result.high) == approx((widest.low, widest.high))


def test_losing_a_series_never_helps_the_rest():
    matrix = correlated(600, 5, 12) + np.linspace(0.7, 0, 12)
    whole, lost = adjust_for_search(matrix, 5), adjust_for_search(matrix[:, :3], 5, unseen=9)
    for before, after in zip(whole[:3], lost, strict=True):
        assert before.p_value <= after.p_value <= 12 * after.plain.p_value + 1e-12
        assert after.low < before.low


def test_shared_skill_does_not_narrow_the_bound():
    matrix = correlated(300, 5, 20)
    without, shifted = adjust_for_search(matrix, 5)[0], adjust_for_search(matrix + 5, 5)[0]
    assert shifted.low == approx(without.low + 5)


def test_reality_check_agrees_with_arch_on_long_independent_returns():
    returns = correlated(4000, 1, 6) + 0.03
    spa = SPA(np.zeros(4000), -returns, block_size=2, reps=1000, seed=0)
    spa.compute()
    assert 0.01 < spa.pvalues["upper"] < 0.5
    assert reality_check(returns, 1).p_value == approx(spa.pvalues["upper"], abs=0.05)


def test_reality_check_is_one_sided():
    returns = correlated(300, 1, 6)
    assert reality_check(returns + 1, 1).p_value < 0.001
    assert reality_check(returns - 1, 1).p_value > 0.99


def test_confidence_set_agrees_with_arch_on_long_independent_series():
    ic = overlapping(3000, 1, 5) + np.array([0.3, 0.3, 0.28, 0.1, 0.0])
    mcs = MCS(-ic, size=0.05, reps=1000, block_size=2, method="max", seed=0)
    mcs.compute()
    result = model_confidence_set(ic, 1)
    assert np.flatnonzero(result.included).tolist() == mcs.included == [0, 1, 2]
    assert result.p_values == approx(mcs.pvalues.sort_index()["Pvalue"].tolist(), abs=0.08)


def test_confidence_set_of_two_is_the_paired_test():
    ic = overlapping(400, 5, 2) + np.array([0.3, 0.0])
    paired = paired_difference(*ic.T, 5)
    assert sorted(model_confidence_set(ic, 5).p_values) == approx([paired.p_value, 1], abs=0.01)


def test_confidence_set_treats_copies_alike():
    best, worse = (overlapping(400, 5, 2) + np.array([2, 0])).T
    result = model_confidence_set(np.column_stack([best, worse, best, worse, best]), 5)
    assert result.included == (True, False, True, False, True)
    assert model_confidence_set(best[:, None], 5).p_values == (1.0,)
    assert model_confidence_set(np.zeros((50, 3)), 1).included == (True,) * 3


def test_monotonicity_matches_explicit_rotations():
    buckets = overlapping(200, 10, 5) + 0.2 * np.arange(5)
    null, observed = t_after_full_rotations(np.diff(buckets), 10)
    result = monotonicity_test(buckets, 10, draws=100_000)
    assert result.p_value == approx(np.mean(null.min(axis=1) >= observed.min()), abs=0.012)
    assert result.p_every_step == approx(stats.t.sf(observed.min(), 10))


def test_monotonicity_tells_a_staircase_from_a_hump():
    noise = overlapping(1000, 1, 5)
    rising = monotonicity_test(noise + np.arange(5), 1)
    hump = monotonicity_test(noise + np.array([0, 1, 3, 2, 4]), 1)
    assert [sum(step.mean > 0 for step in each.steps) for each in (rising, hump)] == [4, 3]
    assert rising.p_value <= rising.p_every_step < 0.001
    assert hump.p_value > 0.99


@pytest.mark.parametrize(
    "matrix",
    [np.empty((0, 3)), np.empty((50, 0)), np.ones((1, 3)), np.full((200, 3), np.nan), np.eye(20)],
)
def test_too_little_data_gives_a_reason(matrix):
    assert all(e.p_value is None and e.plain.reason for e in adjust_for_search(matrix, 21))
    for result in (reality_check(matrix, 21), monotonicity_test(matrix, 21)):
        assert result.p_value is None and result.reason
    result = model_confidence_set(matrix, 21)
    assert result.included is None and result.reason


@pytest.mark.parametrize("seed", range(3))
def test_the_running_largest_equals_every_rotation_computed_afresh(seed):
    rng = np.random.default_rng(seed)
    vectors, rows = rotation.normalised(rng.normal(size=(60, 12))), np.arange(60)
    running, shares = rotation.RunningLargest(vectors, 2000, seed), set()
    while len(rows) > 1:
        rows = np.delete(rows, rng.integers(len(rows)))
        vectors = rotation.normalised(vectors + rng.normal(0, 0.01, vectors.shape))
        observed, afresh = rng.uniform(0.3, 0.8), rotation.rotated(vectors[rows], 2000, seed)
        shares.add(share := running.share_at_least(rows, vectors[rows], observed))
        assert share == rotation.share_at_least(afresh.max(axis=0), observed)
    assert min(shares) < 0.05 < 0.95 < max(shares)
