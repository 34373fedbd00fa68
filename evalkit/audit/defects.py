"""Rows that stand apart: missing-value codes, jumps like splits, and other outliers."""

from typing import NamedTuple

import numpy as np
from numba import njit

from evalkit.arrays import Floats, Ints, Mask
from evalkit.audit import probe
from evalkit.audit.finding import EXAMPLES
from evalkit.scoring.cores import in_blocks
from evalkit.scoring.moments import medians
from evalkit.scoring.sample import Sample
from evalkit.scoring.sections import CrossSections

NINES = [99, 999, 9999, 99999, 999999, 9999999, 9.99, 99.9, 99.99, 999.9, 999.99, 9999.99]
# CRSP's codes, and French's -99.99 once it has been divided by 100.
CODES = np.array([*NINES, *(-each for each in NINES), -9, -44, -55, -66, -77, -88, -0.9999])
LOWEST_PRICE_CODE = 999  # 9.99 and 99.99 are ordinary prices
SPLITS = np.log([1.5, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100, 1000])
WIDEST_MISS = 0.1  # beyond this, every large move is near some ratio

# Multiples of the tail, the 99th percentile of moves against the market, so that they widen with
# fat tails. For normal returns they are 10 and 26 deviations. A ratio or a code is evidence itself.
JUMP, OUTLIER = 4, 10
MEDIANS_IN_A_TAIL = 4
MOST_JUMPS = 1_000


class Defects(NamedTuple):
    """Events of one kind, and the rows of the sample whose outcomes they touch."""

    rows: Ints
    total: int
    examples: list[str]


class Moves:
    """Each row's value against its date's median, in tails. A turbulent date has a longer tail."""

    def __init__(self, offsets: Ints, values: Floats, span: int = 1) -> None:
        self.offsets, self.values = offsets, values
        self.medians, spreads = medians(offsets, values)
        rows = probe.some_rows(len(values))
        sizes = abs(self.excess(rows))
        sizes = sizes[np.isfinite(sizes) & ~is_code(values[rows])]
        # One event shows in `span` rows, which must not set the tail of a small sample.
        level = np.clip(1 - 2 * span / max(1, len(values)), 0.9, 0.99)
        self.tail = float(np.quantile(sizes, level)) if len(sizes) else 0.0
        self.tails = np.fmax(self.tail, MEDIANS_IN_A_TAIL * spreads)

    def excess(self, rows: Ints) -> Floats:
        return self.values[rows] - self.medians[dates_of(self.offsets, rows)]

    def beyond(self, tails: float) -> Ints:
        bounds = tails * self.tails if self.tail else np.full(len(self.tails), np.inf)

        def work(first: int, stop: int) -> Ints:
            offsets = self.offsets[first : stop + 1]
            centre, bound = (
                np.repeat(a[first:stop], np.diff(offsets)) for a in (self.medians, bounds)
            )
            return offsets[0] + np.flatnonzero(
                abs(self.values[offsets[0] : offsets[-1]] - centre) > bound
            )

        return np.concatenate([np.empty(0, np.int64), *in_blocks(self.offsets, work)])


def is_code(values: Floats) -> Mask:
    return np.isin(values.clip(-1e9, 1e9).astype(np.float32), CODES.astype(np.float32))


def dates_of(offsets: Ints, rows: Ints) -> Ints:
    return np.searchsorted(offsets, rows, side="right") - 1


def when(sections: CrossSections, date: int) -> str:
    return str(sections.timestamps[date]).removesuffix(" 00:00:00")


def place(sample: Sample, sections: CrossSections, row: int) -> str:
    """A row's name and date."""
    date = int(dates_of(sections.offsets, np.array(row)))
    return f"{sample.symbols[sections.entities[row]]} on {when(sections, date)}"


def in_outcomes(sample: Sample, moves: Moves) -> dict[str, Defects]:
    """The codes and splits among outcomes that were given."""
    sections, actual = sample.sections, sample.sections.actual
    far = np.flatnonzero((actual > JUMP * moves.tail) | (actual < -JUMP * moves.tail))
    codes = far[is_code(actual[far])]
    jumps = np.setdiff1d(moves.beyond(JUMP), codes)
    with np.errstate(all="ignore"):
        market = moves.medians[dates_of(sections.offsets, jumps)]
        splits = jumps[_near_a_split(np.log1p(actual[jumps]) - np.log1p(market), moves.tail)]
    found = {}
    for kind, rows in {"codes": codes, "splits": splits}.items():
        firsts = rows if kind == "codes" else rows[np.unique(events(sample, rows), True)[1]]
        shown = [f"{place(sample, sections, r)} ({actual[r]:.4g})" for r in firsts[:EXAMPLES]]
        found[kind] = Defects(rows, len(firsts), shown)
    return found


def in_prices(sample: Sample, prices: CrossSections) -> dict[str, Defects]:
    """The codes and splits among prices. A price that is not positive makes no outcome."""
    values = prices.actual
    steps = _log_steps(prices.entities, values, len(sample.symbols))
    moves = Moves(prices.offsets, steps)
    jumps = moves.beyond(JUMP)
    jumps = jumps[np.argsort(-abs(steps[jumps]), kind="stable")]
    enters = _is_price_code(values[jumps])
    coded = enters | _is_price_code(values[jumps] / np.exp(steps[jumps]))
    splits = jumps[~coded & _near_a_split(moves.excess(jumps), moves.tail)]
    splits, touched = _spanning(sample, prices, splits)
    codes = np.concatenate([jumps[enters], np.flatnonzero(values <= 0)])
    return {
        "codes": Defects(
            _spanning(sample, prices, jumps[coded])[1],
            len(codes),
            [f"{place(sample, prices, r)} (a price of {values[r]:g})" for r in codes[:EXAMPLES]],
        ),
        "splits": Defects(
            touched,
            len(splits),
            [f"{place(sample, prices, r)} (×{np.exp(steps[r]):.3g})" for r in splits[:EXAMPLES]],
        ),
    }


def events(sample: Sample, rows: Ints) -> Ints:
    """Number the rows so that those of one name, with outcomes that overlap, share a number."""
    names, dates = sample.sections.entities[rows], dates_of(sample.sections.offsets, rows)
    order = np.lexsort((dates, names))
    starts = np.ones(len(rows), bool)
    starts[1:] = (np.diff(names[order]) != 0) | (np.diff(dates[order]) >= sample.label.overlap)
    numbers = np.empty(len(rows), np.int64)
    numbers[order] = starts.cumsum() - 1
    return numbers


def _is_price_code(prices: Floats) -> Mask:
    codes = CODES[CODES >= LOWEST_PRICE_CODE]
    return np.isclose(prices[:, None], codes, rtol=1e-5).any(axis=1)


def _near_a_split(log_moves: Floats, tail: float) -> Mask:
    """Whether a move is a simple ratio, give or take an ordinary move.

    Where ordinary moves blur the ratios, as a small coin's do, it must also be an outlier.
    """
    misses = abs(abs(log_moves)[:, None] - SPLITS).min(axis=1, initial=np.inf)
    telling = (tail < WIDEST_MISS) | (abs(log_moves) > OUTLIER * tail)
    return telling & (misses < min(1.5 * tail, WIDEST_MISS))


def _spanning(sample: Sample, prices: CrossSections, jumps: Ints) -> tuple[Ints, Ints]:
    """The jumps that some outcome is held across, and the rows of those outcomes."""
    entries, jumps = sample.bars + sample.label.lag, jumps[:MOST_JUMPS]
    touched = []
    for bar, name in zip(dates_of(prices.offsets, jumps), prices.entities[jumps], strict=True):
        dates = np.arange(*np.searchsorted(entries, [bar - sample.label.horizon, bar]))
        rows = probe.rows_at(sample.sections, dates, np.full((len(dates), 1), name, np.int64))
        touched.append(rows[rows >= 0])
    held = np.array([len(rows) > 0 for rows in touched], bool)
    return jumps[held], np.unique(np.concatenate([jumps[:0], *touched]))


@njit(cache=True, nogil=True)
def _log_steps(entities: Ints, prices: Floats, names: int) -> Floats:
    """Each price against its name's last positive one."""
    steps, last = np.full(len(prices), np.nan, np.float32), np.full(names, np.nan)
    for row in range(len(prices)):
        if 0 < prices[row] < np.inf:
            steps[row] = np.log(prices[row] / last[entities[row]])
            last[entities[row]] = prices[row]
    return steps
