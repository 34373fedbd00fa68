from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.stats import rankdata, spearmanr

import evalkit as ek
from evalkit.scoring.ranks import average_ranks

AWKWARD = [0.0, -0.0, 1.0, -1.0, np.nan, np.inf, -np.inf, 5e-324, -5e-324, 1.7e308, None]
NEIGHBOURS = [sign * (1 + step * 2.0**-52) for step in range(40) for sign in (1, -1)]
values = st.one_of(st.sampled_from(AWKWARD), st.sampled_from(NEIGHBOURS), st.floats())


def by_scipy(frame, column="prediction"):
    expected = []
    for (_,), rows in frame.sort("timestamp").group_by("timestamp", maintain_order=True):
        x, y = (rows[name].cast(pl.Float64).to_numpy() for name in (column, "actual"))
        both = np.isfinite(x) & np.isfinite(y)
        defined = both.sum() >= 5 and len(set(x[both])) > 1 and len(set(y[both])) > 1
        expected.append((spearmanr(x[both], y[both])[0] if defined else np.nan, both.sum()))
    return np.array(expected).reshape(-1, 2).T


def assert_matches_scipy(result, frame, column="prediction"):
    ic, n = by_scipy(frame, column)
    np.testing.assert_allclose(result["ic"].to_numpy(), ic, atol=1e-10, rtol=0)
    np.testing.assert_array_equal(result["n"], n)
    assert not result["ic"].is_nan().any()


def ragged_panel(dates=150, names=700, seed=0):
    rng = np.random.default_rng(seed)
    day, name = np.nonzero(rng.random((dates, names)) < rng.random((dates, 1)))

    def column(decimals):
        drawn = rng.standard_normal(len(day)).round(decimals)
        return np.where(rng.random(len(day)) < 0.05, np.nan, drawn)

    return pl.DataFrame(
        {
            "timestamp": [date(2020, 1, 1) + timedelta(int(offset)) for offset in day],
            "symbol": [f"S{code}" for code in name],
            "a": column(1),
            "b": column(12).astype(np.float32),
            "actual": column(2),
        }
    )


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), values, values), min_size=20, max_size=70))
def test_matches_scipy_with_ties_neighbouring_floats_and_non_finite_values(rows):
    schema = {"timestamp": pl.Int64, "prediction": pl.Float64, "actual": pl.Float64}
    frame = pl.DataFrame(rows, schema, orient="row").with_row_index("symbol")
    assert_matches_scipy(ek.rank_ic(frame), frame)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(values, max_size=60))
def test_average_ranks_match_scipy(drawn):
    array = np.array(drawn, dtype=float)
    expected = rankdata(np.where(np.isfinite(array), array, np.nan), nan_policy="omit")
    np.testing.assert_array_equal(average_ranks(np.array([0, len(array)]), array), expected)


def test_many_blocks_and_models_match_scipy():
    frame = ragged_panel()
    result = ek.rank_ic(frame, prediction=["b", "a"])
    assert result.columns == ["timestamp", "model", "ic", "n"]
    assert result["timestamp"].is_sorted()
    for model in "ab":
        assert_matches_scipy(result.filter(model=model), frame, model)


def test_values_that_differ_only_in_their_lowest_bits_are_told_apart():
    rng = np.random.default_rng(1)
    steps = rng.integers(0, 3000, 40_000)
    frame = pl.DataFrame(
        {"timestamp": 0, "prediction": 1 + steps * 2.0**-52, "actual": steps + rng.random(40_000)}
    ).with_row_index("symbol")
    assert_matches_scipy(ek.rank_ic(frame), frame)


def test_row_order_and_layout_change_nothing():
    frame = ragged_panel(40, 60)
    wide = ek.rank_ic(frame, prediction=["a", "b"])
    long = frame.unpivot(
        ["a", "b"], index=["timestamp", "symbol", "actual"], variable_name="model", value_name="y"
    )
    for rows in (long, long.sort("symbol"), long.sample(fraction=1, shuffle=True, seed=1)):
        assert_frame_equal(ek.rank_ic(rows, prediction="y"), wide, check_exact=True)


@pytest.mark.parametrize("fault", [None, "actual", "symbol", "timestamp", "row", "turn"])
def test_models_that_take_turns_by_date_share_only_what_they_share(fault):
    wide = ragged_panel(12, 4000).sort("timestamp").with_columns(c=-pl.col("a"))
    long = wide.unpivot(
        ["a", "b", "c"], index=["timestamp", "symbol", "actual"], variable_name="model"
    ).sort("timestamp", maintain_order=True)
    last = pl.int_range(pl.len()) == pl.len() - 1
    other = {
        "actual": 99.0,
        "symbol": long["symbol"][-2],
        "timestamp": long["timestamp"][-1] + timedelta(1),
    }
    if fault in other:
        long = long.with_columns(
            pl.when(last).then(pl.lit(other[fault])).otherwise(fault).alias(fault)
        )
    elif fault == "row":
        long = long.filter(~last)
    elif fault == "turn":
        swapped = pl.col("model").replace({"a": "b", "b": "a"})
        late = pl.col("timestamp") == long["timestamp"][-1]
        long = long.with_columns(model=pl.when(late).then(swapped).otherwise("model"))
    if fault == "symbol":
        with pytest.raises(ek.EvalkitError, match="duplicate keys"):
            ek.rank_ic(long, prediction="value")
        return
    result = ek.rank_ic(long, prediction="value")
    for model in "abc":
        assert_matches_scipy(result.filter(model=model), long.filter(model=model), "value")


def test_long_models_keep_their_own_rows_and_outcomes():
    first = ragged_panel(20, 40, seed=1).with_columns(model=pl.lit("first"))
    second = first.with_columns(model=pl.lit("second"), actual=-pl.col("actual"))
    third = ragged_panel(25, 30, seed=2).with_columns(model=pl.lit("third"))
    result = ek.rank_ic(pl.concat([first, second, third]), prediction="a")
    for frame in (first, second, third):
        assert_matches_scipy(result.filter(model=frame["model"][0]), frame, "a")


def test_pandas_and_text_timestamps_give_the_same_result():
    frame = ragged_panel(40, 20)
    indexed = frame.to_pandas().set_index(["timestamp", "symbol"])
    spelled = frame.with_columns(pl.col("timestamp").dt.strftime("%d.%m.%Y"))
    for given_as in (indexed, spelled, frame.lazy()):
        result = ek.rank_ic(given_as, prediction="a").cast({"timestamp": pl.Date})
        assert_frame_equal(result, ek.rank_ic(frame, prediction="a"), check_exact=True)


def test_an_empty_frame_gives_an_empty_result():
    assert ek.rank_ic(ragged_panel(3, 9).clear(), prediction="a").shape == (0, 4)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: pl.concat([rows, rows.head(1)]), "2 rows have duplicate keys.*Keep one row"),
        (lambda rows: pl.concat([rows.head(1), rows]), "2 rows have duplicate keys"),
        (lambda rows: rows.drop("actual"), "no column 'actual'.*`actual=`"),
        (lambda rows: rows.with_columns(pl.col("symbol").shift()), "'symbol' is empty in 1 rows"),
        (lambda rows: rows.with_columns(a=pl.lit("high")), "'a'"),
    ],
)
def test_bad_input_is_refused_in_one_paragraph(spoil, message):
    with pytest.raises(ek.EvalkitError, match=message) as raised:
        ek.rank_ic(spoil(ragged_panel(5, 20)), prediction="a")
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("in_single", [1 << 23, 0])
def test_values_that_differ_only_in_their_last_bits_are_ranked_exactly(in_single, monkeypatch):
    monkeypatch.setattr("evalkit.scoring.ranks.EXACT_IN_SINGLE", in_single)
    frame, rng = ragged_panel(30, 900), np.random.default_rng(0)
    some_dates = (frame["timestamp"].dt.day() % 3 > 0).to_numpy()
    nudges = 1 + some_dates * rng.integers(2000, size=(2, len(frame))) * 2.0**-52
    frame = frame.with_columns(pl.col("a") * nudges[0], pl.col("actual") * nudges[1])
    assert_matches_scipy(ek.rank_ic(frame, prediction="a"), frame, "a")
