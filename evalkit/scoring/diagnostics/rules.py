"""A set's long-short portfolio under each trading rule, and the rule chosen on earlier folds.

Returns are put on one footing: what the capital earns while the label's own position is held.
"""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl

from evalkit.evidence.schema import FLOAT, INT, TEXT, TIME
from evalkit.scoring.blocks import Block
from evalkit.scoring.buckets import bucket_count
from evalkit.scoring.cores import side_by_side
from evalkit.scoring.diagnostics import Measured
from evalkit.scoring.ledger import Ledger
from evalkit.scoring.ranks import average_ranks
from evalkit.scoring.rules import buffered_weights, smoothed
from evalkit.scoring.sample import Sample
from evalkit.stats.costs import net_returns
from evalkit.stats.folds import walk_forward
from evalkit.stats.interval import MIN_PERIODS
from evalkit.stats.search import adjust_for_search
from evalkit.stats.sharpe import sharpe_ratio

TABLES = {
    # `smoothing` is a half-life in timestamps, and `buffer` counts buckets. `sharpe` is per
    # timestamp, and `p_adjusted` allows for the set's other rules.
    "rules": {"model": TEXT}
    | dict.fromkeys(["rule", "holding", "smoothing", "buffer"], INT)
    | dict.fromkeys(["gross", "traded", "net", "ci_low", "ci_high", "sharpe", "p_adjusted"], FLOAT),
    # The rule that led on the earlier folds, beside the plain rule and the best in hindsight.
    "chosen_rule": {"model": TEXT, "timestamp": TIME, "rule": INT, "overlap": INT}
    | dict.fromkeys(["net", "plain", "hindsight"], FLOAT),
}
ON_EVERY_LABEL = False
ON_DEMAND = True

HALF_LIVES = (0, 1, 4)  # in quarters of the label's holding period, and at least in timestamps
BUFFERS = (0, 1, 2)
SWITCH_TRADES = 4  # a change of rule is charged for closing both legs and opening both again


def measure(sample: Sample) -> Measured:
    if sample.costs is None or sample.costs.expires:
        return
    cost, own = sample.costs.low_bps, sample.label.horizon
    for model in sample.judged:
        if not (rules := _rules(sample, model)):
            continue
        # Rules are compared up to the last date on which every one has an outcome.
        end = min(np.flatnonzero(~np.isnan(rule["gross"]))[-1] for rule in rules) + 1
        gross, traded = (
            np.nan_to_num([r[key][:end] for r in rules]).T for key in ("gross", "traded")
        )
        net, overlap = net_returns(gross, traded, cost), max(rule["overlap"] for rule in rules)
        for number, (rule, test) in enumerate(
            zip(rules, adjust_for_search(net, overlap), strict=True)
        ):
            sharpe = sharpe_ratio(net[:, number], 1 / rule["books"])
            block = rule | dict(model=model, rule=number, sharpe=sharpe, p_adjusted=test.p_value)
            block |= dict(gross=gross[:, number].mean(), traded=traded[:, number].mean())
            yield (
                "rules",
                block | dict(net=test.plain.mean, ci_low=test.plain.low, ci_high=test.plain.high),
            )

        walk = walk_forward(net, sample.folds[:end], max(rule["gap"] for rule in rules))
        chosen = np.array([walk.choices[fold] for fold in sample.folds[:end]], np.float64)
        switches = np.abs(np.diff(chosen, prepend=np.nan)) > 0
        earned = net_returns(walk.series, SWITCH_TRADES * sample.label.books * switches, cost)
        plain = [rule["holding"] for rule in rules].index(own)
        block = dict(model=model, timestamp=sample.sections.timestamps[:end], overlap=overlap)
        block |= dict(rule=pl.Series(chosen, nan_to_null=True), net=earned, plain=net[:, plain])
        yield "chosen_rule", block | dict(hindsight=net[:, walk.leader])


def _rules(sample: Sample, model: str) -> list[Block]:
    """Each rule with its series, or none if the sample is too short for the label's own horizon."""
    holdings = sorted({sample.label.horizon, *sample.horizons})
    found = list(
        side_by_side(
            lambda holding: list(_held_for(sample, model, holding)),
            holdings,
            len(sample.sections.actual),
        )
    )
    return list(chain(*found)) if found[holdings.index(sample.label.horizon)] else []


def _held_for(sample: Sample, model: str, holding: int) -> Iterator[Block]:
    label = sample.label
    held = sample if holding == label.horizon else sample.held_for(holding)
    ledger, timing = Ledger(held), held.label
    if np.count_nonzero(held.sections.sizes) < 2 * MIN_PERIODS * timing.overlap:
        return
    rows, buckets = (held.sections.offsets, held.sections.entities), bucket_count(sample.sections)
    for smoothing in (each * math.ceil(label.overlap / 4) for each in HALF_LIVES):
        ranks = held.ranks[model]
        if smoothing:
            ranks = average_ranks(rows[0], smoothed(*rows, ranks, smoothing), np.float32)
        for buffer in BUFFERS:
            weights = buffered_weights(*rows, ranks, buckets, buffer, ledger.step, ledger.rolled)
            gross, traded = np.multiply(ledger.account(weights), label.books / timing.books)
            rule = dict(holding=holding, smoothing=smoothing, buffer=buffer, books=timing.books)
            yield rule | dict(gross=gross, traded=traded, overlap=timing.overlap, gap=timing.gap)
