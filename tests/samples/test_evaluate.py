from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import spearmanr

import evalkit as ek
from tests.samples import frames
from tests.samples.frames import assert_same, evidence, predictions, refusal, weekdays

FRAME = predictions()
PRICES = frames.prices(weekdays(40))


def forward(horizon, lag, prices=PRICES):
    close = pl.col("close")
    change = close.shift(-lag - horizon) / close.shift(-lag) - 1
    return prices.select("timestamp", "symbol", actual=change.over("symbol"))


def dropped(found):
    return dict(found["dropped"]["reason", "rows"].rows())


@pytest.mark.parametrize("lag", [0, 2])
def test_outcomes_from_prices_start_after_the_lag(lag):
    scores, expected = FRAME.drop("actual"), evidence(FRAME, 3, outcomes=forward(3, lag))
    by_symbol = PRICES.pivot("symbol", index="timestamp", values="close")
    for options in ({"prices": PRICES}, {"prices": by_symbol}, {"price": "close"}):
        found = evidence(scores.with_columns(PRICES["close"]), 3, lag=lag, **options)
        assert_same(found, expected)
        assert dropped(found) == {"the outcome ends after the last price": 8 * (3 + lag)}
    longer = evidence(FRAME, 6, outcomes=forward(6, lag))["ic"]["ic"]
    decayed = found["horizons"].filter(horizon=6)["ic", "n_dates"].row(0)
    assert decayed == pytest.approx((longer.mean(), len(longer)), abs=1e-14)


def test_a_missing_price_serves_no_entry_and_an_exit_takes_the_one_before():
    holed = PRICES.with_columns(close=pl.when(pl.int_range(pl.len()) != 85).then("close"))
    found = evidence(FRAME, 3, prices=holed.drop_nulls())
    close = pl.col("close")
    change = (close.forward_fill().shift(-4) / close.shift(-1) - 1).over("symbol")
    assert_same(found, evidence(FRAME, 3, outcomes=holed.with_columns(actual=change)))
    assert dropped(found)["no positive price at entry"] == 1


def test_a_date_without_usable_rows_keeps_its_place():
    day = FRAME["timestamp"][80]
    blank = FRAME.with_columns(prediction=pl.when(pl.col("timestamp") != day).then("prediction"))
    for analysis in (
        ek.evaluate(blank, horizon=2, cost_bps=1),
        ek.evaluate(blank.drop_nulls(), horizon=2, prices=PRICES),
    ):
        assert analysis.dates()["n"].to_list()[9:12] == [8, 0, 8]
        spread = analysis.evidence["ledger"].filter(portfolio="long_short", weighting="equal")
        assert spread["timestamp"].equals(analysis.dates()["timestamp"])
        assert analysis.summary()["n_dates"].item() == analysis.dates().height - 1


def test_weekly_scores_on_daily_prices_overlap_by_weeks():
    mondays = FRAME.filter(pl.col("timestamp").dt.weekday() == 1)
    found = evidence(mondays, 10, prices=PRICES)
    assert (found.label().overlap, found.label().gap) == (2, 3)
    assert found["ic"]["ic"].equals(evidence(mondays, outcomes=forward(10, 1))["ic"]["ic"])


def test_a_short_outcome_does_not_cross_a_close():
    times = pl.Series([datetime(2024, 1, day, hour) for day in (2, 3, 4) for hour in range(9, 16)])
    found = evidence(predictions(times), 2, prices=frames.prices(times))
    assert found["dates"].filter(pl.col("n") > 0)["timestamp"].dt.hour().max() == 12
    assert dropped(found)["the outcome would cross a close"] == 2 * 3 * 8


def test_unequal_coverage_is_compared_on_shared_rows():
    late = predictions(seed=1).with_columns(FRAME["actual"]).slice(100)
    found = evidence({"a": FRAME, "b": late})
    assert_same(found, evidence({"a": FRAME.slice(100), "b": late}))
    ((reason, rows, examples),) = found["dropped"].rows()
    assert "shared rows" in reason
    assert (rows, examples.split("; ")[0]) == (100, "0700 at 2024-01-01")


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        (FRAME.slice(100).with_columns(prediction=1.0), "constant"),
        (FRAME.with_columns(prediction=np.nan), "no row has both"),
        (FRAME.head(16), "predicts only 16"),
        (
            FRAME.slice(8).with_columns(pl.col("prediction") * (pl.int_range(pl.len()) > 99)),
            "fold 0",
        ),
    ],
)
def test_a_broken_model_costs_the_others_no_rows(broken, words):
    found = evidence({"good": FRAME, "broken": broken})
    assert_same(found, evidence({"good": FRAME}))
    assert words in found["sets"].filter(model="broken", status="excluded")["reason"].item()


def test_ic_by_group_and_neutral_match_scipy():
    frame = predictions(weekdays(3), [f"S{n:02}" for n in range(15)])
    frame = frame.with_columns(sector=np.tile(["x", "y", "y"], 15))
    frame = frame.with_columns(
        neutral=pl.col("actual") - pl.mean("actual").over("timestamp", "sector")
    )
    groups = evidence(frame.sample(fraction=1, shuffle=True, seed=0))["groups"]
    assert groups["by", "group"].rows() == [("sector", None), ("sector", "x"), ("sector", "y")]
    for group, ic in groups["group", "ic"].rows():
        days = (frame.filter(sector=group) if group else frame).partition_by("timestamp")
        expected = [
            spearmanr(d["prediction"], d["actual" if group else "neutral"])[0] for d in days
        ]
        assert ic == pytest.approx(np.mean(expected), abs=1e-12)


def test_only_forecasts_of_size_get_conformal_intervals():
    score = pl.col("prediction")
    frame = FRAME.with_columns(sized=0.004 * score, chance=1 / (1 + (-score).exp()))
    names = ["prediction", "sized", "chance"]
    for stated, expected in ((None, {"sized"}), (True, set(names)), (False, set())):
        found = evidence(frame, prediction=names, in_outcome_units=stated)
        assert {row["model"] for row in found["conformal"].to_dicts()} == expected


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (FRAME.clear(), {}, "No row has"),
        (FRAME.filter(symbol="GE"), {}, "under five names"),
        (FRAME.with_columns(prediction=0), {}, "constant"),
        (FRAME, {"horizon": 99, "prices": PRICES}, "ends after the last price"),
        (FRAME, {"horizon": 0}, "horizon"),
        (FRAME, {"horizon": 1.5}, "horizon"),
        (FRAME, {"lag": -1}, "lag"),
        (FRAME, {"cost_bps": float("nan")}, "cost_bps"),
        (FRAME, {"group": "industry"}, "no column 'industry'"),
        (FRAME, {"horizons": [5]}, "Give prices"),
        (FRAME, {"prices": PRICES, "outcomes": FRAME}, "Give one"),
        (FRAME, {"time": "decided"}, "no column 'decided'"),
        (FRAME.to_numpy(), {}, "is no table"),
        ("absent.csv", {}, "no such file"),
    ],
)
def test_what_cannot_be_scored_says_why(frame, options, words):
    assert words in refusal(frame, **options)


@pytest.mark.parametrize(("frame", "horizon"), [(FRAME.head(8), 1), (FRAME, 99)])
def test_too_short_a_sample_has_no_interval_and_says_so(frame, horizon):
    (row,) = ek.evaluate(frame, horizon=horizon, cost_bps=5).summary().to_dicts()
    assert (row["ci_low"], row["p_value"], row["verdict"]) == (None, None, "inconclusive")
    assert "periods" in row["reason"]
    assert all(value == value for value in row.values())


@pytest.mark.parametrize("memory", [10**9, 50_000, 0])
def test_tables_that_were_put_off_are_those_of_scoring_at_once_and_outlive_the_file(
    tmp_path, monkeypatch, memory
):
    rng = np.random.default_rng(0)
    day, name = np.divmod(np.arange(120 * 30), 30)
    columns = {key: rng.normal(0, 0.01, len(day)) for key in ("a", "b", "actual", "later")}
    frame = pl.DataFrame({"timestamp": day, "symbol": name.astype(str)} | columns)
    frame.write_parquet(path := tmp_path / "scores.parquet")
    options = dict(horizon=1, cost_bps=5, prediction=["a", "b"], horizons={2: "later"})
    with monkeypatch.context() as no_room:
        no_room.setattr("evalkit.scoring.store.HELD_BYTES", 0)
        no_room.setattr("evalkit.scoring.store.LEAST_FREE_BYTES", float("inf"))
        at_once = ek.evaluate(path, **options).evidence
    monkeypatch.setattr("evalkit.scoring.store.HELD_BYTES", memory)
    put_off = ek.evaluate(path, **options).evidence
    path.unlink()

    assert "buckets" in put_off.put_off
    assert not at_once.put_off
    for name in ("ledger", "extremes"):
        assert_frame_equal(
            put_off.of_sets(name, ["b"]), at_once[name].filter(model="b"), check_row_order=False
        )
        assert name in put_off.put_off
    for name, table in at_once.tables.items():
        assert_frame_equal(put_off[name], table, check_row_order=False)


def test_a_full_disk_only_makes_a_large_evaluation_slower(monkeypatch):
    expected = ek.evaluate(FRAME, horizon=1, cost_bps=5).portfolios()
    monkeypatch.setattr("evalkit.scoring.store.HELD_BYTES", 0)
    if not (full := Path("/dev/full")).exists():
        pytest.skip("this system has no device that is always full")
    monkeypatch.setattr("tempfile.TemporaryFile", partial(full.open, "r+b"))
    assert ek.evaluate(FRAME, horizon=1, cost_bps=5).portfolios().equals(expected)
