"""The ledger against an account of cash and shares that is kept day by day."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.stats import rankdata

from evalkit.scoring.diagnostics import buckets, conformal_sizing, portfolios, spreads
from evalkit.scoring.ledger import Ledger
from evalkit.spec import CostSpec
from evalkit.stats.costs import account
from tests.scoring.panels import by_date, measured, ragged, sample_of, sections_of

NAMES, LISTED, LEG, CAPITAL = 26, 20, 4, 1000.0
VARIANTS = [
    *((p, w) for p in ("long_short", "long_only") for w in ("equal", "score", "conformal")),
    ("long_short", "rank"),
]


@dataclass
class Schedule:
    """Position t is bought on the bar `opens[t]`, and its outcome ends on `ends[t]`."""

    opens: np.ndarray
    horizon: int
    books: int
    ends: np.ndarray = None
    terms: dict = field(default_factory=dict)
    empty: tuple = ()
    times: pl.Series = None
    bars: np.ndarray = None  # as the ledger is told them, where that differs from `opens`

    def __post_init__(self):
        self.ends = self.opens + self.horizon if self.ends is None else self.ends


def intraday(*, gaps_shown):
    """Four sessions of nine half-hourly bars. No outcome crosses a close."""
    slots = [(day, bar) for day in range(4) for bar in range(7)]
    times = [datetime(2024, 3, 4 + day, 10) + timedelta(minutes=30 * bar) for day, bar in slots]
    opens = np.array([9 * day + bar for day, bar in slots])
    bars = opens if gaps_shown else np.arange(len(opens))
    return Schedule(opens, 2, 2, times=pl.Series(times), bars=bars)


MONTH_ENDS = np.cumsum([0, 21, 19, 23, 21, 22, 20, 21, 23, 19, 21])
SCHEDULES = {
    "daily": Schedule(np.arange(12), 1, 1),
    "rolled": Schedule(np.arange(20), 3, 3),
    "every fifth bar, held for ten": Schedule(5 * np.arange(11), 10, 2),
    "held for 5 bars of every 21": Schedule(21 * np.arange(8), 5, 1),
    "flat for one bar of every 21": Schedule(21 * np.arange(8), 20, 1),
    "uneven months": Schedule(MONTH_ENDS[:-1], 21, 1, ends=MONTH_ENDS[1:]),
    "a break in the signal": Schedule(np.r_[0:9, 30:39], 3, 3),
    "sessions": intraday(gaps_shown=True),
    "sessions known by the clock alone": intraday(gaps_shown=False),
    "round trip": Schedule(np.arange(14), 3, 3, terms={"round_trip": True}),
    "expires": Schedule(np.arange(14), 3, 3, terms={"expires": True}),
    "empty dates": Schedule(np.arange(20), 3, 3, empty=(0, 7, 8, 11, 19)),
}


def market(schedule, rng):
    """Prices by bar, and the names that can be bought on each date.

    Two names list late. Two delist, at a loss of 30% and of everything, and keep that last value.
    """
    length = schedule.ends[-1] + 1
    prices = 50 * np.exp(np.cumsum(0.02 * rng.normal(size=(length, NAMES)), axis=0))
    live = np.ones(prices.shape, bool)
    live[: length // 2, 2:4] = False
    for name, last, loss in [(0, length // 3, 0.3), (1, 2 * length // 3, 1.0)]:
        prices[last + 1 :, name], live[last + 1 :, name] = prices[last, name] * (1 - loss), False
    listed = np.zeros((len(schedule.opens), NAMES), bool)
    for t, bar in enumerate(schedule.opens):
        if t not in schedule.empty:
            order = [*range(4), *4 + rng.permutation(NAMES - 4)]
            listed[t, [name for name in order if live[bar, name]][:LISTED]] = True
    return prices, listed


def target_weights(scores, widths, portfolio, weighting):
    order, mean = sorted(scores, key=scores.get), np.mean(list(scores.values()))
    tilt = {
        "equal": lambda name: 1.0,
        "score": lambda name: abs(scores[name] - mean),
        "conformal": lambda name: 1 / float(widths[name]),
        "rank": lambda name: abs(order.index(name) - (LISTED - 1) / 2),
    }[weighting]
    size, weights = LISTED // 2 if weighting == "rank" else LEG, np.zeros(NAMES)
    legs = {1: order[-size:], -1: order[:size] if portfolio == "long_short" else []}
    for side, leg in legs.items():
        weights[leg] = [side * tilt(name) / sum(map(tilt, leg)) for name in leg]
    return weights


def kept_by_hand(schedule, prices, targets):
    """Each position's return and its trades, over the wealth with which it was opened.

    Shares stay in the account only if the next position is bought on the bar that theirs ends.
    """
    gross, traded = np.full((2, len(schedule.opens)), np.nan)
    for start in range(schedule.books):
        due = {schedule.opens[t]: t for t in list(targets) if t % schedule.books == start}
        cash, shares, held, stake = CAPITAL, np.zeros(NAMES), None, None
        for bar, price in enumerate(prices):
            if held is not None and bar == schedule.ends[held]:
                gross[held] = (cash + shares @ price) / stake - 1
                if bar not in due or schedule.terms or gross[held] <= -1:
                    if not schedule.terms.get("expires"):
                        traded[held] += np.abs(shares) @ price / stake
                    cash, shares = cash + shares @ price, np.zeros(NAMES)
                    cash = cash if cash > 0 else CAPITAL
                held = None
            if bar in due:
                assert held is None
                held, stake = due[bar], cash + shares @ price
                wanted = targets[held] * stake / np.where(price > 0, price, np.inf)
                traded[held] = np.abs(wanted - shares) @ price / stake
                cash, shares = cash - (wanted - shares) @ price, wanted
    return gross, traded


def both_ways(schedule, portfolio, weighting, shock=1.0):
    rng = np.random.default_rng(0)
    prices, listed = market(schedule, rng)
    prices[len(prices) // 2 :, 2] *= shock
    prices[len(prices) // 2 + 4 :, 2] *= shock
    bought = np.where(listed, prices[schedule.opens], np.nan)
    outcomes = prices[schedule.ends] / bought - 1
    sections = sections_of(outcomes)
    if schedule.times is not None:
        sections = replace(sections, timestamps=schedule.times)
    # The names that come and go are the ones most wanted, on one side or the other.
    liking = np.r_[2.5, 2.5, -2.5, 2.5, np.sin(np.arange(NAMES - 4))]
    scores = liking[sections.entities] + 0.4 * rng.normal(size=len(sections.actual))
    widths = rng.uniform(0.5, 2, len(scores)).astype(np.float32)
    dates = enumerate(zip(by_date(sections, scores), by_date(sections, widths), strict=True))
    targets = {t: target_weights(*date, portfolio, weighting) for t, date in dates if date[0]}
    gross, traded = kept_by_hand(schedule, prices, targets)
    if portfolio == "long_only":
        gross -= kept_by_hand(schedule, prices, {t: listed[t] / LISTED for t in targets})[0]

    sample = sample_of(
        sections,
        {"m": scores},
        schedule.horizon,
        overlap=schedule.books,
        bars=schedule.opens if schedule.bars is None else schedule.bars,
        costs=CostSpec(low_bps=5, high_bps=5, **schedule.terms),
    )
    sizing = widths if weighting == "conformal" else None
    block = Ledger(sample).block("m", portfolio, weighting, sizing)
    return np.array([block["gross"], block["traded"]]), np.array([gross, traded])


@pytest.mark.parametrize(("portfolio", "weighting"), VARIANTS)
@pytest.mark.parametrize("name", SCHEDULES)
def test_the_ledger_equals_a_day_by_day_account(name, portfolio, weighting):
    found, expected = both_ways(SCHEDULES[name], portfolio, weighting)
    assert np.flatnonzero(np.isnan(expected[0])).tolist() == list(SCHEDULES[name].empty)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize(("portfolio", "weighting"), VARIANTS)
def test_a_short_squeeze_ruins_both_accounts_alike(portfolio, weighting):
    found, expected = both_ways(SCHEDULES["rolled"], portfolio, weighting, shock=40)
    assert expected[0].min() < -1
    np.testing.assert_allclose(found, expected, atol=1e-5)


def plain_block(outcomes, scores, portfolio="long_short", **more):
    sample = sample_of(sections_of(np.array(outcomes)), {"m": np.array(scores, float)}, **more)
    block = Ledger(sample).block("m", portfolio, "equal")
    return block["gross"].tolist(), block["traded"].tolist()


def test_a_ruined_book_is_closed_and_starts_again():
    # The short leg costs 4 to buy back, and the long one sells for 1.
    assert plain_block([[3.0, 0], [0, 0]], [0, 1, 0, 1]) == ([-3, 0], [2 + 5, 2 + 2])


def test_a_delisted_name_takes_its_loss_and_is_sold_for_what_is_left():
    gross, traded = plain_block([[0, -0.5, np.nan], [0, np.nan, 0]], [0, 1, 0, 1])
    # On half the capital: the rest of the name is 1, the short has doubled, and the entrant is 1.
    assert (gross, traded) == ([-0.5, 0], [2, 3 + 2])


def test_an_expiring_position_pays_for_both_legs_every_time():
    costs = CostSpec(low_bps=100, high_bps=100, expires=True)
    gross, traded = plain_block([[0, 0.1]] * 3, [0, 1] * 3, costs=costs)
    assert account(gross, traded, 1, 100).series == pytest.approx([0.08] * 3)


@pytest.mark.parametrize("ties", [False, True])
def test_long_short_earns_the_bucket_spread(ties):
    sections, scores = ragged(2, names=47, ties=ties)
    made = measured(sample_of(sections, {"m": scores}, 2), buckets, spreads, portfolios)
    top, bottom = (made["buckets"].filter(bucket=b)["outcome"] for b in (10, 1))
    rows = made["ledger"].filter(portfolio="long_short", weighting="equal")
    assert rows["timestamp"].to_list() == list(range(12))
    np.testing.assert_allclose(rows["gross"], top - bottom, atol=1e-14)


def test_tied_names_share_a_rank_weight():
    sections, scores = ragged(5, ties=True)
    gross = Ledger(sample_of(sections, {"m": scores})).block("m", "long_short", "rank")["gross"]
    dates = zip(by_date(sections, scores), by_date(sections, sections.actual), strict=True)
    for found, (score, outcome) in zip(gross, dates, strict=True):
        if score:
            weights = rankdata(list(score.values())) - (len(score) + 1) / 2
            expected = weights @ list(outcome.values()) / weights.clip(0).sum()
            assert found == pytest.approx(expected)


def test_a_wide_panel_holds_its_best_twenty_names_long_only():
    outcomes = np.arange(400.0)[None] / 1000
    gross, _ = plain_block(outcomes, np.arange(400), "long_only")
    assert gross == pytest.approx([0.3895 - 0.1995])


@pytest.mark.parametrize(
    ("portfolio", "weighting"), [("long_short", "equal"), *portfolios.VARIANTS]
)
def test_constant_scores_take_no_position(portfolio, weighting):
    sections, scores = ragged(3)
    ledger = Ledger(sample_of(sections, {"m": np.full_like(scores, 0.1)}))
    block, nothing = ledger.block("m", portfolio, weighting), np.where(sections.sizes, 0, np.nan)
    np.testing.assert_array_equal([block["gross"], block["traded"]], [nothing, nothing])


def test_a_date_without_widths_is_weighted_equally():
    sections, scores = ragged(4)
    ledger = Ledger(sample_of(sections, {"m": scores}))
    sized = ledger.block("m", "long_short", "conformal", np.full(len(scores), np.nan, np.float32))
    for column in ("gross", "traded"):
        np.testing.assert_array_equal(
            sized[column], ledger.block("m", "long_short", "equal")[column]
        )


def test_conformal_weights_favour_the_name_that_is_easier_to_forecast():
    signs = np.resize([1.0, -1], (40, 1))
    sections = sections_of(np.array([0, 0, 0.01, 0.03]) * signs)
    sample = sample_of(sections, {"m": 1e-9 * sections.entities}, in_units=["m"])
    rows = measured(sample, conformal_sizing)["ledger"].filter(portfolio="long_only")
    # Weights of 3/4 and 1/4 earn 1.5%, against the universe's 1%.
    np.testing.assert_allclose(rows["gross"][32:], 0.005 * signs[32:, 0], rtol=1e-4)
