"""The neutral IC and return, against plain least squares and on panels of known make-up."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import rankdata

import evalkit as ek
from evalkit.analysis import pick
from evalkit.scoring import cores, lazy


def frame_of(**columns):
    """A long frame from (dates, names) arrays. A name is absent where `actual` is NaN."""
    dates, names = np.nonzero(np.isfinite(columns["actual"]))
    values = {
        key: np.broadcast_to(each, columns["actual"].shape)[dates, names]
        for key, each in columns.items()
    }
    return pl.DataFrame({"timestamp": dates, "symbol": [f"S{n:03}" for n in names], **values})


def intercept(series, market):
    return np.linalg.lstsq(np.column_stack([np.ones(len(market)), market]), series)[0][0]


def shrunk_betas(actual, market, horizon):
    fits = []
    for column in actual.T:
        x, y = market[np.isfinite(column)], column[np.isfinite(column)]
        (slope, _), (squares,), *_ = np.polyfit(x, y, 1, full=True)
        spread = np.sum((x - x.mean()) ** 2)
        fits.append((slope, squares / (len(x) / horizon - 2) / spread, spread))
    slopes, errors, weights = np.array(fits).T
    centre = np.average(slopes, weights=weights)
    true_variance = np.average((slopes - centre) ** 2 - errors, weights=weights)
    return centre + (slopes - centre) * true_variance / (true_variance + errors)


@pytest.mark.parametrize("seed", range(3))
def test_neutral_ic_and_return_match_a_least_squares_loop(seed, monkeypatch):
    monkeypatch.setattr(lazy, "BATCH_ROWS", 1)
    rng, shape, horizon = np.random.default_rng(seed), (900, 45), 2
    assert np.prod(shape) > cores.BLOCK_CELLS
    size, noise, shock = rng.normal(size=(3, *shape))
    sector, region = rng.choice(list("abcd"), shape[1]), rng.choice(list("xyz"), shape)
    market = 0.004 + 0.02 * rng.normal(size=(shape[0], 1))
    actual = rng.uniform(0.3, 1.7, shape[1]) * market + 0.001 * (size + noise) + 0.02 * shock
    actual[rng.random(shape) < 0.1] = actual[:300, :5] = np.nan
    score, size = (size + noise + (sector == "a")).round(1), np.exp(size)
    size[rng.random(shape) < 0.05] = np.nan
    columns = dict(actual=actual, a=score, b=shock[::-1], size=size, sector=sector, region=region)
    controls = ["size", "region", "sector"]
    analysis = ek.evaluate(
        frame_of(**columns), horizon=horizon, prediction=["a", "b"], controls=controls
    )

    mean = np.nanmean(actual, axis=1)
    hedged = actual - mean[:, None] * shrunk_betas(actual, mean, horizon)
    ic, earned, by_sector = [], [], []
    for t, there in enumerate(np.isfinite(actual)):
        numeric = np.array([size[t, there], rankdata(size[t, there], nan_policy="omit")])
        sectors = [sector[there] == each for each in "abcd"]
        design = np.column_stack(
            [*numeric, *sectors, *(region[t, there] == each for each in "xyz")]
        )

        def left(values, design=design):
            known = np.isfinite(design).all(axis=1)
            fit = np.linalg.lstsq(design[known], values[known])[0]
            return np.where(known, values - design @ fit, 0)

        own, dummies = rankdata(score[t, there]), np.column_stack(sectors) * 1.0
        ic.append(np.corrcoef(left(own), left(rankdata(hedged[t, there])))[0, 1])
        raw = left(rankdata(actual[t, there]), dummies)
        by_sector.append(np.corrcoef(left(own, dummies), raw)[0, 1])
        weights = own - own.mean()
        known = design[np.isfinite(design).all(axis=1)]
        weights *= (
            (len(own) - 1)
            / (len(known) - np.linalg.matrix_rank(known))
            / weights[weights > 0].sum()
        )
        earned.append(weights @ left(hedged[t, there]))
    moves = np.column_stack([mean, mean / np.nanstd(hedged, axis=1, ddof=1)])
    noise = np.mean(np.nanvar(hedged, axis=1, ddof=1) / np.isfinite(hedged).sum(axis=1))
    moves += moves.mean(axis=0) * noise / (mean.var() - noise)
    found = analysis.leader("a")
    assert found.neutral_ic == pytest.approx(intercept(ic, moves), abs=1e-9)
    assert found.neutral_return_bps == pytest.approx(1e4 * intercept(earned, moves), abs=1e-6)
    alone = pick(analysis.controls(), family="a", control="sector")
    assert alone.ic == pytest.approx(np.mean(by_sector), abs=1e-9)


def leader(horizon=1, **options):
    columns = {
        key: options.pop(key) for key in list(options) if isinstance(options[key], np.ndarray)
    }
    return ek.evaluate(frame_of(**columns), horizon=horizon, cost_bps=0, **options).leader()


@pytest.mark.parametrize(
    ("drifting", "demeaned"),
    [(False, False), (True, False), (False, True)],
    ids=["fixed", "drifting", "excess returns"],
)
def test_beta_is_an_exposure_and_skill_beside_it_advances(drifting, demeaned):
    rng, shape = np.random.default_rng(1), (1500, 60)
    turns = np.linspace(0, 6 * np.pi * drifting, shape[0])[:, None]
    beta = 1 + 0.7 * np.sin(turns + rng.uniform(0, 2 * np.pi, shape[1]))
    own, shock = rng.normal(size=(2, *shape))
    market = 0.002 + 0.012 * rng.normal(size=(shape[0], 1))
    actual = beta * market + 0.01 * shock + 0.0006 * own
    actual -= demeaned * actual.mean(axis=1, keepdims=True)
    plain = leader(prediction=beta, actual=actual)
    assert plain.verdict == "exposure"
    assert f"{'principal component' if demeaned else 'the market'} explains" in plain.reason
    assert leader(prediction=beta + own, actual=actual).verdict == "advance"


def test_a_common_drift_without_a_market_takes_nothing_from_skill():
    own, shock = np.random.default_rng(2).normal(size=(2, 300, 200))
    found = leader(prediction=own, actual=0.01 + 0.01 * shock + 0.0005 * own)
    assert found.verdict == "advance"
    assert found.neutral_ic == pytest.approx(found.ic, abs=0.003)


@pytest.fixture(scope="module")
def styles():
    rng, shape = np.random.default_rng(3), (800, 90)
    size, value, own, shock = rng.normal(size=(4, *shape))
    code = 10 * (np.arange(shape[1]) % 5)
    premium = np.array([0, 1, -1, 1, -1])[code // 10]
    actual = 0.0005 * (size + value + own + premium) + 0.01 * shock
    known = dict(
        actual=actual,
        size=size,
        value=value,
        code=code,
        sector=code.astype(str).astype(object) + "x",
    )
    known["sector"] = known["sector"].astype(str)
    return known, own, premium + 0.1 * rng.normal(size=shape)


@pytest.mark.parametrize("column", ["sector", "code"])
def test_a_sector_bet_is_named_whether_sectors_are_words_or_codes(styles, column):
    known, _, bet = styles
    assert leader(prediction=bet, **known).verdict == "advance"
    found = leader(prediction=bet, **known, controls=["size", column])
    assert found.verdict == "exposure"
    assert f"{column} explains" in found.reason


def test_controls_are_held_fixed_jointly(styles):
    known, own, _ = styles
    blend, both = known["size"] + known["value"], ["size", "value"]
    assert leader(prediction=blend, **known, controls="size").verdict == "advance"
    assert leader(prediction=blend, **known, controls=both).verdict == "exposure"
    found = leader(prediction=blend + own, **known, controls=both)
    assert found.verdict == "advance"
    assert found.neutral_ci_low < 0.048 < found.neutral_ci_high


def test_a_model_may_be_the_control_of_the_others(styles):
    known, own, _ = styles
    wide = frame_of(actual=known["actual"], old=known["size"], copy=np.exp(known["size"]), new=own)
    long = wide.unpivot(
        index=["timestamp", "symbol", "actual"], variable_name="model", value_name="score"
    )
    summary = ek.evaluate(long, horizon=1, cost_bps=0, controls="old").summary()
    assert dict(summary["model", "verdict"].rows()) == dict(
        old="exposure", copy="exposure", new="advance"
    )
    assert pick(summary, model="copy").neutral_ic == 0
    assert "old explains 100%" in pick(summary, model="copy").reason


def test_controls_that_leave_no_freedom_cannot_pass_a_signal(styles):
    known, own, _ = styles
    found = leader(prediction=own, actual=known["actual"], controls="symbol")
    assert (found.verdict, found.neutral_ic) == ("watch", None)


@pytest.mark.parametrize(
    ("control", "words"),
    [("sise", "no column 'sise'"), ("empty", "no value"), ("typo", "'1.o', which is not a number")],
)
def test_a_bad_control_is_named(styles, control, words):
    known, own, _ = styles
    typo = pl.col("size").cast(pl.String).shift(1, fill_value="1.o")
    frame = frame_of(prediction=own, **known).head(900).with_columns(empty=np.nan, typo=typo)
    with pytest.raises(ek.EvalkitError, match=words):
        ek.evaluate(frame, horizon=1, controls=control)


@pytest.mark.parametrize("gap", ["scattered", "the first 40%", "a category"])
def test_a_control_with_gaps_still_explains_its_own_copy(gap):
    rng, shape = np.random.default_rng(3), (240, 90)
    size, own, shock = rng.normal(size=(3, *shape))
    lacking = np.arange(240)[:, None] < 96 if gap == "the first 40%" else rng.random(shape) < 0.3
    if gap == "a category":
        size = np.sign(size)
    actual = 0.04 * rng.normal(size=(240, 1)) + 0.08 * (0.06 * (size + own) + shock)
    given = dict(actual=actual, size=np.where(lacking, np.nan, size), controls="size")
    assert leader(prediction=size, **given).verdict == "exposure"
    honest = leader(prediction=size + own, **given)
    assert honest.verdict == "advance"
    assert "'size' is missing on" in honest.audit
    given["size"][:180] = np.nan
    assert leader(prediction=size + own, **given).verdict == "suspect"


def test_a_premium_in_the_lowest_fifth_of_a_control_is_that_controls():
    rng, shape = np.random.default_rng(4), (240, 200)
    size, value, own, shock = rng.normal(size=(4, *shape))
    small = 1.0 * (size < np.quantile(size, 0.2, axis=1, keepdims=True))
    actual = 0.04 * rng.normal(size=(240, 1)) + 0.012 * small + 0.004 * own + 0.08 * shock
    given = dict(actual=actual, size=size, value=value, controls=["size", "value"])
    assert leader(prediction=small, **given).neutral_ic == pytest.approx(0, abs=1e-6)
    assert leader(prediction=small + own, **given).verdict == "advance"


@pytest.mark.parametrize("outcome", ["gross", "class", "ranks", "cash"])
def test_outcomes_far_from_zero_keep_their_neutral_ic(outcome):
    rng, shape = np.random.default_rng(5), (520, 100)
    own, shock = rng.normal(size=(2, *shape))
    actual = rng.uniform(0.5, 1.5, 100) * rng.normal(0.002, 0.02, (520, 1))
    actual += 0.03 * (0.06 * own + shock)
    listed = np.where(np.arange(100) < np.linspace(70, 100, 520)[:, None], actual, np.nan)
    actual = {
        "gross": 1 + actual,
        "class": 1.0 * (actual > 0),
        "ranks": rankdata(listed, axis=1, nan_policy="omit"),
        "cash": 0.003 + actual / 40,
    }[outcome]
    found = ek.evaluate(frame_of(prediction=own, actual=actual), horizon=1).leader()
    # The hedge breaks a class label's ties at random, which costs about a fifth of its IC.
    assert found.neutral_ic == pytest.approx(
        found.ic * (0.8 if outcome == "class" else 1), abs=0.01
    )
    assert found.neutral_ci_low > 0.02


def test_the_markets_premium_does_not_pay_a_weak_signals_costs():
    rng, shape = np.random.default_rng(6), (1040, 100)
    own, shock = rng.normal(size=(2, *shape))
    beta, market = rng.uniform(0.4, 1.6, 100), rng.normal(0.004, 0.02, (1040, 1))
    frame = frame_of(prediction=own + 3 * beta, actual=beta * market + 0.02 * (0.035 * own + shock))
    dear, cheap = (ek.evaluate(frame, horizon=1, cost_bps=cost).leader() for cost in (10, 2))
    assert dear.net_spread_bps > 0
    assert dear.verdict == "watch"
    assert "only through its exposures" in dear.reason
    assert cheap.verdict == "advance"


def test_beta_does_not_carry_the_luckiest_of_many_sector_bets_through_the_search():
    advanced = lucky = 0
    for seed in range(6):
        rng, shape, sector = np.random.default_rng(seed), (360, 80), np.arange(80) % 8
        beta = rng.uniform(0.4, 1.6, 80)
        actual = beta * rng.normal(0.012, 0.04, (360, 1)) + 0.04 * rng.normal(size=shape)
        actual += 0.03 * rng.normal(size=(360, 8))[:, sector]
        bets = {f"m{k}": 3 * beta + rng.normal(size=(360, 8))[:, sector] for k in range(30)}
        frame = frame_of(actual=actual, **bets)
        summary = ek.evaluate(frame, horizon=1, cost_bps=2, prediction=list(bets)).summary()
        advanced += "advance" in summary["verdict"]
        lucky += summary["reason"].str.contains("luck could give (adjusted", literal=True).any()
    assert lucky >= 2
    assert advanced <= 1
