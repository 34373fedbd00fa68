"""Forward returns from prices, for a user's tables and for studies alike.

Cell `t * width + n` is name n at bar t. Only cells that have a price are stored.
"""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit

from evalkit.arrays import Floats, Ints, Mask
from evalkit.scoring.rows import names_of

# A name that is missing only from the table's last days may be on holiday.
LONGEST_HOLIDAY = timedelta(days=5)


class Held(NamedTuple):
    returns: Floats  # NaN without a price at entry, or where the exit is after the last bar
    cut_short: Mask  # there was no price at the exit, so an earlier one served
    left: Mask  # cut short, and the name never trades again


@dataclass(frozen=True)
class PriceHistory:
    cells: Ints  # ascending
    prices: Floats  # finite; one that is not positive is no price
    width: int
    bars: int
    last_to_leave: int  # a name whose prices end after this bar is not known to have left
    zero_is_ruin: bool = False  # as in an index compounded from a return of -100%

    @cached_property
    def names(self) -> Ints:
        return names_of(self.cells, self.width)

    def held(self, decided: Ints, lag: int, horizon: int, delisting_return: float = 0) -> Held:
        """Enter `lag` bars after each of some ascending cells, and hold for `horizon` bars.

        The exit is at the name's last price by then. Here the second name stops at 8:

        >>> history = PriceHistory(np.arange(5), np.array([4.0, 16, 5, 8, 6]), 2, 3, 2)
        >>> history.held(np.arange(2), lag=0, horizon=2, delisting_return=-0.5).returns
        array([ 0.5 , -0.75])
        """
        rules = self.width, self.bars, self.last_to_leave, self.zero_is_ruin
        held = Held(*_held(self.cells, self.names, self.prices, decided, lag, horizon, *rules))
        if delisting_return:
            held.returns[held.left] = (1 + held.returns[held.left]) * (1 + delisting_return) - 1
        return held


def last_to_leave(times: pl.Series) -> int:
    """The last bar after which the table runs on for longer than a holiday."""
    if not times.dtype.is_temporal():
        return len(times) - 1
    return int((times < times[-1] - LONGEST_HOLIDAY).sum()) - 1


@njit(cache=True, nogil=True)
def _held(
    cells: Ints,
    names: Ints,
    prices: Floats,
    decided: Ints,
    lag: int,
    horizon: int,
    width: int,
    bars: int,
    last_to_leave: int,
    zero_is_ruin: bool,
) -> tuple[Floats, Mask, Mask]:
    valid = prices >= 0 if zero_is_ruin else prices > 0
    final = np.full(width, -1)  # each name's last row of all
    for row in range(len(cells)):
        if valid[row]:
            final[names[row]] = row
    returns = np.full(len(decided), np.nan)
    cut_short, left = np.zeros(len(decided), np.bool_), np.zeros(len(decided), np.bool_)
    latest = np.full(width, -1)  # each name's last row by the exit
    entry = read = bar = 0
    for i in range(len(decided)):
        while decided[i] >= (bar + 1) * width:  # several times faster than a division
            bar += 1
        exit_bar = bar + lag + horizon
        if exit_bar >= bars:
            break
        while read < len(cells) and cells[read] < (exit_bar + 1) * width:
            if valid[read]:
                latest[names[read]] = read
            read += 1
        while entry < len(cells) and cells[entry] < decided[i] + lag * width:
            entry += 1
        if entry < len(cells) and cells[entry] == decided[i] + lag * width and prices[entry] > 0:
            name = names[entry]
            sold = latest[name]
            returns[i] = prices[sold] / prices[entry] - 1
            cut_short[i] = cells[sold] < exit_bar * width
            left[i] = cut_short[i] and sold == final[name] and cells[sold] // width <= last_to_leave
    return returns, cut_short, left
