"""What trading costs leave of a portfolio's return."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evalkit.arrays import Floats
from evalkit.errors import EvalkitError
from evalkit.stats.checks import as_series, same_dates
from evalkit.stats.interval import Interval, mean_intervals

BASIS_POINT = 1e-4


@dataclass(frozen=True)
class Account:
    """Per holding period, and averaged over all start days. Without a cost, `net` is gross."""

    gross: Interval
    net: Interval
    series: Floats  # each date's net return
    traded: float | None = None  # the sum of absolute weight changes; 4 replaces both legs
    cost: float | None = None
    edge_to_cost: float | None = None  # gross over cost; None where the cost is zero
    break_even_bps: float | None = None  # None where nothing is traded; negative if gross is


def net_returns(gross: Floats, traded: Floats, cost_bps: float | None) -> Floats:
    """Charge `cost_bps` for each unit bought or sold."""
    if cost_bps is not None and not 0 <= cost_bps < np.inf:
        raise EvalkitError(f"`cost_bps` is {cost_bps!r}. Give basis points of zero or more.")
    return gross - (cost_bps or 0) * BASIS_POINT * traded


def account(gross: ArrayLike, traded: ArrayLike, horizon: int, cost_bps: float | None) -> Account:
    """Sum up one portfolio of the ledger, which opens a position on every date."""
    returns, trades = as_series(gross, "gross"), as_series(traded, "traded")
    same_dates(gross=returns, traded=trades)
    series = net_returns(returns, trades, cost_bps)
    before, after = mean_intervals(np.array([returns, series]).T, horizon)
    if before.mean is None or after.mean is None:
        return Account(before, after, series)
    mean_traded = float(trades[~np.isnan(series)].mean())
    cost = None if cost_bps is None else cost_bps * BASIS_POINT * mean_traded
    edge_to_cost = before.mean / cost if cost else None
    break_even = before.mean / mean_traded / BASIS_POINT if mean_traded else None
    return Account(before, after, series, mean_traded, cost, edge_to_cost, break_even)


def start_day_range(values: Floats, horizon: int) -> tuple[float, float] | None:
    """The lowest and highest mean among the books that start on the first `horizon` dates."""
    rows = np.flatnonzero(~np.isnan(values))
    if not rows.size:
        return None
    counts = np.bincount(rows % horizon)
    means = np.bincount(rows % horizon, values[rows])[counts > 0] / counts[counts > 0]
    return float(means.min()), float(means.max())
