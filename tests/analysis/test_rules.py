"""Trading rules, costs that differ by name, and slices."""

import pickle

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.stats import rankdata

import evalkit as ek
from evalkit import experiments
from evalkit.analysis import NotRunError, pick
from evalkit.simulate import make_persistent
from tests.scoring.test_neutral import frame_of

DATES, NAMES, COST = 400, 40, 10


@pytest.fixture(scope="module")
def panel():
    rng = np.random.default_rng(0)
    score = make_persistent(rng.normal(size=(1, DATES, NAMES)), 0.8)[0]
    returns = 0.0005 * np.roll(score, 2, 0) + 0.01 * rng.normal(size=score.shape)
    return score, 50 * np.cumprod(1 + returns, axis=0)


def analysed(panel, **options):
    frame = frame_of(actual=panel[1], prediction=panel[0]).rename({"actual": "close"})
    return ek.evaluate(frame, horizon=2, price="close", **{"cost_bps": COST} | options)


def plain_account(score, prices, holding, smoothing, buffer, costs):
    """Each date's net return, from a book for each start day."""
    dates, size, net, books = DATES - 1 - holding, NAMES // 10, [], {}
    signal = np.zeros(NAMES)
    for t in range(dates):
        signal = (0.5 ** (1 / smoothing) if smoothing else 0) * signal + rankdata(score[t])
        place = rankdata(signal)
        held = books.get(t % holding, np.zeros(NAMES))
        long = place > NAMES - size * np.where(held > 0, 1 + buffer, 1)
        short = place <= size * np.where(held < 0, 1 + buffer, 1)
        weights, outcome = (
            long / long.sum() - short / short.sum(),
            prices[t + 1 + holding] / prices[t + 1] - 1,
        )
        closing = np.abs(weights * (1 + outcome)) * (t + holding >= dates)
        net.append(weights @ outcome - 1e-4 * (np.abs(weights - held) + closing) @ costs[t])
        books[t % holding] = weights * (1 + outcome) / (1 + weights @ outcome)
    return np.array(net)


def test_every_rule_matches_a_plain_loop(panel):
    rules = analysed(panel, horizons=[4, 8]).trading_rules().filter(pl.col("smoothing") != 1)
    assert rules.height == 3 * 2 * 3
    for rule in rules.to_dicts():
        net = plain_account(
            *panel,
            rule["holding"],
            rule["smoothing"],
            rule["buffer"],
            np.full((DATES, NAMES), COST),
        )
        net = net[: DATES - 1 - 8]
        assert rule["net_bps"] == approx(1e4 * net.mean() * 2 / rule["holding"]), rule
        assert rule["sharpe"] == approx(net.mean() / net.std(ddof=1) * np.sqrt(2 / rule["holding"]))
        assert rule["gross_bps"] - rule["net_bps"] == approx(4 * COST * rule["turnover"])


def test_each_control_cuts_turnover_and_the_plain_rule_is_the_ledgers(panel):
    analysis = analysed(panel, horizons=[2])
    rules = analysis.trading_rules()
    plain = pick(rules, smoothing=0, buffer=0)
    assert plain.net_bps == approx(analysis.leader().net_spread_bps)
    assert rules.filter(smoothing=0)["turnover"].is_sorted(descending=True)
    assert rules.filter(buffer=0)["turnover"].is_sorted(descending=True)
    assert pick(analysis.chosen_rule()).n_rules == 9
    assert analysis.plot_frontier().alt


def test_the_chosen_rule_nears_the_best_and_makes_no_profit_of_noise():
    real = dict(experiments.trading(0.03, 10, 10, draws=2)["method", "value"].rows())
    assert real["Chosen rule"] >= 0.9 * real["Best rule in hindsight"] > 0 > real["Plain rule"]
    noise = dict(experiments.trading(0, 10, 1, draws=4)["method", "value"].rows())
    assert noise["Profit above zero"] == 0
    assert noise["Chosen rule"] < noise["Best rule in hindsight"]


def test_rules_need_a_cost_and_do_not_stop_a_pickle(panel):
    with pytest.raises(NotRunError, match="need a cost"):
        analysed(panel, cost_bps=None).trading_rules()
    analysis = analysed(panel)
    assert pickle.loads(pickle.dumps(analysis)).summary().equals(analysis.summary())


def test_a_column_of_costs_charges_each_trade_its_own(panel):
    costs = np.random.default_rng(1).uniform(0, 5, (DATES, NAMES)) + 30 * (np.abs(panel[0]) > 1)
    frame = frame_of(actual=panel[1], prediction=panel[0], spread=costs).rename({"actual": "close"})
    found = ek.evaluate(frame, horizon=2, price="close", cost_bps="spread").leader()
    assert found.net_spread_bps == approx(
        1e4 * plain_account(*panel, 2, 0, 0, costs).mean(), rel=1e-5
    )
    assert found.net_spread_bps < analysed(panel, cost_bps=costs.mean()).leader().net_spread_bps - 5
    with pytest.raises(ek.EvalkitError, match="a negative number"):
        ek.evaluate(frame, horizon=2, price="close", cost_bps="prediction")


def test_slices_show_a_signal_that_lives_in_small_dear_names():
    score, size, shock = np.random.default_rng(2).normal(size=(3, 500, 90))
    small = rankdata(size, axis=1) <= 30
    size, small = np.broadcast_to(size[0], size.shape), np.broadcast_to(small[0], size.shape)
    columns = dict(prediction=score, size=np.exp(size), cost=np.where(small, 20.0, 2.0))
    frame = frame_of(actual=0.01 * (shock + 0.1 * score * small), **columns)
    analysis = ek.evaluate(frame, horizon=1, cost_bps="cost", group="size")
    rows = analysis.slices()
    low, _, high = (pick(rows, group=name) for name in rows["group"])
    assert (low.group, low.n_names, high.group) == ("1 (low)", 30, "3 (high)")
    assert low.ic_ci_low < 0.093 < low.ic_ci_high and high.ic_ci_low < 0 < high.ic_ci_high
    order = np.argsort(score[:, small[0]], axis=1)
    earned = np.take_along_axis((shock + 0.1 * score)[:, small[0]], order, axis=1)
    assert low.spread_bps == approx(100 * (earned[:, -3:].mean() - earned[:, :3].mean()))
    assert (low.cost_bps, high.cost_bps) == approx((3.6 * 20, 3.6 * 2), rel=0.03)
    assert low.ci_high < 0

    gaps = analysis.slice_gaps()
    in_small, _, in_large = (pick(gaps, group=name) for name in rows["group"])
    assert in_small.ic_gap == approx(low.ic - analysis.leader().ic, abs=1e-6)
    assert in_small.ic_gap_ci_low > 0 > in_large.ic_gap_ci_high
    assert in_small.earned_ci_low > 0 and in_large.earned_ci_low < 0 < in_large.earned_ci_high
    assert gaps["earned_bps"].sum() == approx(low.spread_bps - in_small.spread_gap_bps, abs=1e-3)
    assert gaps["weight"].to_list() == approx([1 / 3] * 3, abs=0.02)


def test_a_file_that_changes_before_a_late_result_is_not_read_again(panel, tmp_path, monkeypatch):
    frame = frame_of(
        actual=np.random.default_rng(3).normal(0, 0.01, panel[0].shape), prediction=panel[0]
    )
    frame.with_columns(later="actual").write_parquet(tmp_path / "p.parquet")
    options = dict(horizon=1, cost_bps=1, horizons={2: "later"})
    expected = ek.evaluate(tmp_path / "p.parquet", **options).trading_rules()
    held = ek.evaluate(tmp_path / "p.parquet", **options)
    monkeypatch.setattr("evalkit.scoring.store.HELD_BYTES", 0)
    on_disk = ek.evaluate(tmp_path / "p.parquet", **options)
    monkeypatch.setattr("evalkit.scoring.store.LEAST_FREE_BYTES", float("inf"))
    too_large = ek.evaluate(tmp_path / "p.parquet", **options)
    frame.with_columns(later=-pl.col("actual")).head(100).write_parquet(tmp_path / "p.parquet")
    assert held.trading_rules().equals(expected) and on_disk.trading_rules().equals(expected)
    with pytest.raises(ek.EvalkitError, match="has changed since"):
        too_large.trading_rules()
