"""The one ledger: weights become gross returns and trades, and every net figure comes from those.

A position is opened at every scored timestamp and held for the horizon. So there are as many
books as start days, and a mean over timestamps is a mean over the books.
"""

import numpy as np
from numba import njit

from evalkit.arrays import Floats, Ints, Mask
from evalkit.scoring.blocks import Block
from evalkit.scoring.moments import moments
from evalkit.scoring.ranks import rank_weights
from evalkit.scoring.sample import Sample
from evalkit.scoring.weights import Portfolio, equal_weights, tilt
from evalkit.sessions import crosses_close, session_length, session_numbers, spacing

# Months differ in length, so a position may end this share of its horizon before the next begins.
LONGEST_PAUSE = 0.2


class Ledger:
    """The position of timestamp t is `rolled` into that of t + `step`, or else closed in full."""

    def __init__(self, sample: Sample) -> None:
        self.sample, costs = sample, sample.costs
        self.expires = bool(costs and costs.expires)
        self.step, self.rolled = _schedule(sample)
        if self.expires or (costs and costs.round_trip):
            self.rolled[:] = False

    def account(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each position's gross return, and the weight traded to open it and to close it.

        Both are NaN on a timestamp without rows. Where rows differ in cost, each trade counts in
        proportion to its own.
        """
        sections = self.sample.sections
        held = np.zeros(len(self.sample.symbols))
        rows = sections.offsets, sections.entities, sections.actual
        relative = self.sample.relative_costs
        dearness = np.empty(0, np.float32) if relative is None else relative
        gross, traded = np.full((2, len(self.rolled)), np.nan)
        schedule = self.step, self.rolled, self.expires
        _account(*rows, weights, dearness, *schedule, held, gross, traded)
        return gross, traded

    def block(
        self, model: str, portfolio: Portfolio, weighting: str, widths: Floats | None = None
    ) -> Block:
        """One portfolio's rows of the `ledger` table. `widths` are conformal ones."""
        sections, ranks = self.sample.sections, self.sample.ranks[model]
        if weighting == "rank":
            weights = rank_weights(sections.offsets, ranks)
        else:
            weights = equal_weights(sections, ranks, portfolio)
        if weighting == "score":
            tilt(sections.offsets, weights, self.sample.scores[model], False)
        elif widths is not None:
            tilt(sections.offsets, weights, widths, True)
        gross, traded = self.account(weights)
        if portfolio == "long_only":
            invested = moments(sections.offsets, weights)[0] * sections.sizes
            gross -= invested * sections.universe
        names = dict(model=model, portfolio=portfolio, weighting=weighting)
        return names | dict(gross=gross, traded=traded)


def _schedule(sample: Sample) -> tuple[int, Mask]:
    bars, horizon, times = sample.bars, sample.label.horizon, sample.sections.timestamps
    strides = np.diff(bars) if len(bars) > 1 else np.ones(1)
    shortest, stride, longest = np.percentile(strides, [10, 50, 90], method="nearest")
    step = max(1, min(len(bars), round(horizon / stride)))
    pause = bars[step:] - bars[:-step] - horizon
    rolled = pause <= min(LONGEST_PAUSE * horizon, longest - shortest)
    sessions = session_numbers(times, spacing(times))
    rolled &= ~crosses_close(sessions, step, session_length(sessions))[:-step]
    rolled &= sample.sections.sizes[step:] > 0
    return step, np.append(rolled, np.zeros(step, bool))


@njit(cache=True, nogil=True, error_model="numpy")
def _account(
    offsets: Ints,
    entities: Ints,
    actual: Floats,
    weights: Floats,
    dearness: Floats,  # empty where every row costs the same
    step: int,
    rolled: Mask,
    expires: bool,
    held: Floats,  # zeros, one for each name
    gross: Floats,
    traded: Floats,
) -> None:
    for t in range(len(rolled)):
        if offsets[t] == offsets[t + 1]:
            continue
        before = t - step
        carried = before >= 0 and rolled[before] and gross[before] > -1
        first, stop = (offsets[before], offsets[before + 1]) if carried else (0, 0)
        growth = 1 / (1 + gross[before]) if carried else 0.0
        for row in range(first, stop):
            held[entities[row]] = weights[row] * (1 + actual[row]) * growth
        earned = changed = worth = 0.0
        for row in range(offsets[t], offsets[t + 1]):
            cost = dearness[row] if len(dearness) else 1.0
            earned += weights[row] * actual[row]
            changed += cost * abs(weights[row] - held[entities[row]])
            worth += cost * abs(weights[row] * (1 + actual[row]))
            held[entities[row]] = 0
        for row in range(first, stop):  # names that have left are sold
            changed += (dearness[row] if len(dearness) else 1.0) * abs(held[entities[row]])
            held[entities[row]] = 0
        # A book that has lost its capital is closed, and starts again.
        closed = not expires and not (rolled[t] and earned > -1)
        gross[t], traded[t] = earned, changed + closed * worth
