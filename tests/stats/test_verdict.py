from dataclasses import replace

import pytest

from evalkit.stats.folds import fold_statistics
from evalkit.stats.interval import mean_interval, t_interval
from evalkit.stats.verdict import Measures, verdict


def folds(*means):
    return fold_statistics([[mean] for mean in means], range(len(means)))[0]


def interval(mean):
    return t_interval(mean, 0.01, 30, 500, 0.95)


def placebo(**changes):
    return {"placebo": dict.fromkeys(["ic", "neutral_ic", "neutral_return"], 0.01) | changes}


PASSING = Measures(
    ic=interval(0.04),
    p_adjusted=0.01,
    folds=folds(1, 1, 1, 1, -1),
    net_spread=0.001,
    neutral_ic=interval(0.035),
    neutral_return=interval(0.03),
    searched={"neutral_ic": 0.01, "neutral_return": 0.01},
    neutral_net_spread=0.0005,
    left_by={"the market": 0.038, "size": 0.036},
    **placebo(),
)
GONE = {"neutral_ic": interval(0.004)}


@pytest.mark.parametrize(
    ("change", "gate", "decision", "words"),
    [
        ({}, None, "advance", "positive in 4 of 5 folds"),
        ({"p_adjusted": 0.05}, "search", "watch", "does not survive the search"),
        ({"p_adjusted": None}, "search", "watch", "search was not assessed"),
        (placebo(ic=0.05), "placebo", "watch", "does not beat its scores dealt"),
        (placebo(ic=None), "placebo", "watch", "placebo was not assessed"),
        (placebo(neutral_ic=0.2), "neutral", "watch", "luck could give (placebo p = 0.200)"),
        (
            {"searched": {"neutral_ic": 0.05, "neutral_return": 0.01}},
            "neutral",
            "watch",
            "luck could give (adjusted p = 0.050)",
        ),
        (
            {"searched": {"neutral_ic": 0.01, "neutral_return": 0.3}},
            "return",
            "watch",
            "luck could give (adjusted p = 0.300)",
        ),
        ({"neutral_net_spread": -0.0003}, "costs", "watch", "exposures (-3.0 bps once neutral)"),
        ({"neutral_ic": None}, "neutral", "watch", "neutral IC was not assessed"),
        (
            GONE | {"left_by": {"the market": 0.03, "size": 0.01}},
            "neutral",
            "exposure",
            "size explains 75%",
        ),
        (GONE, "neutral", "exposure", "size and the market together take 90%"),
        ({"neutral_ic": mean_interval([0.0] * 9, 1)}, "neutral", "exposure", "is 0.000"),
        ({"neutral_return": interval(0.01)}, "return", "watch", "100.0 bps"),
        (placebo(neutral_return=0.2), "return", "watch", "luck could give"),
        ({"folds": folds(1, 1, 1, -1, -1)}, "folds", "watch", "only 3 of 5 folds"),
        ({"folds": folds(1, 1, 1, 1)}, "folds", "watch", "stability was not assessed"),
        ({"net_spread": 0.0}, "costs", "watch", "not positive after costs"),
        (
            {"net_spread": None, "why_no_spread": "prices are modelled"},
            "costs",
            "watch",
            "are modelled",
        ),
        ({"ic": interval(0.01)}, "interval", "drop", "would detect is 0.029"),
        ({"ic": mean_interval([0.5], 1)}, "interval", "inconclusive", "could not be tested"),
        ({"doubts": ["One row decides."]}, None, "suspect", "One row decides."),
    ],
)
def test_each_gate_decides_and_says_why(change, gate, decision, words):
    result = verdict(replace(PASSING, **change))
    assert result.decision == decision
    assert words in result.reason
    assert [each.name for each in result.gates if not each.passed] == [gate] * bool(gate)


def test_a_small_loss_is_blamed_on_no_exposure():
    result = verdict(
        replace(PASSING, ic=interval(0.021), neutral_ic=interval(0.019), left_by={"size": 0.02})
    )
    assert result.decision == "exposure"
    assert "size" not in result.reason


def test_a_reversed_score_says_so_and_survives_nothing():
    result = verdict(replace(PASSING, ic=interval(-0.04)))
    assert (result.decision, "works when reversed" in result.reason) == ("drop", True)
    assert [each.name for each in result.gates if not each.passed] == ["interval", "search"]
