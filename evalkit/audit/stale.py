"""Scores whose IC comes from entering at prices that were carried forward.

Such a price catches up with what has happened since, which is easy to predict and cannot be traded.
"""

from collections.abc import Iterator

import numpy as np
from numba import njit

from evalkit.arrays import Floats, Ints, Mask
from evalkit.audit.finding import Finding
from evalkit.scoring.sample import Sample
from evalkit.stats.interval import paired_difference

LEAST_STALE = 0.005  # of the rows: fewer hardly move a rank IC
LEAST_KEPT = 0.5
LEVEL = 0.99  # leaving rows out moves a weak IC by chance


def check(sample: Sample) -> Iterator[Finding]:
    if not sample.origin.prices or (sample.costs and sample.costs.expires):
        return
    sections, overlap = sample.sections, sample.label.overlap
    if not (models := sample.above_zero):
        return
    prices = sample.origin.prices()
    stale = _repeats(
        (sections.offsets, sections.entities, sample.bars + sample.label.lag),
        (prices.offsets, prices.entities, prices.actual),
        len(sample.symbols),
    )
    if stale.mean() < LEAST_STALE:
        return
    for model, fresh in sample.correlations(np.where(stale, np.nan, sections.actual), models):
        if not paired_difference(sample.ic[model], fresh, overlap, level=LEVEL).above_zero:
            continue
        given, without = np.nanmean(sample.ic[model]), np.nanmean(fresh)
        if without < LEAST_KEPT * given:
            text = (
                f"Without the {stale.mean():.1%} of rows whose entry price repeats the bar before, "
                f"the IC of {model} is {without:.3f} and not {given:.3f}. A price that was carried "
                "forward cannot be traded. Leave prices empty where there was no trade."
            )
            yield Finding("stale_prices", text, "suspect", model)


@njit(cache=True, nogil=True)
def _repeats(rows: tuple[Ints, Ints, Ints], prices: tuple[Ints, Ints, Floats], names: int) -> Mask:
    """Whether each row's price on its date's entry bar is that of the bar before."""
    offsets, entities, entries = rows
    starts, priced, values = prices
    stale = np.zeros(len(entities), np.bool_)
    before, repeats = np.empty(names), np.empty(names, np.bool_)
    for t, bar in enumerate(entries):
        if 0 < bar < len(starts) - 1:
            before[:], repeats[:] = np.nan, False
            for row in range(starts[bar - 1], starts[bar]):
                before[priced[row]] = values[row]
            for row in range(starts[bar], starts[bar + 1]):
                repeats[priced[row]] = values[row] == before[priced[row]]
            for row in range(offsets[t], offsets[t + 1]):
                stale[row] = repeats[entities[row]]
    return stale
