"""Outcomes with the market's part taken out.

The hedge uses the whole sample. It attributes a result, and forecasts nothing.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from evalkit.arrays import Floats, Ints
from evalkit.scoring.moments import moments
from evalkit.scoring.sections import CrossSections
from evalkit.stats.checks import varies

MOST_BY_CHANCE = 0.5  # of the mean outcome's variance, if it is to count as a market
# No market's premium is this many of its own deviations. Such a mean is a level, as that of 1 + r,
# of ranks or of cash, and a hedge would carry every slope far outside the data to reach zero.
MOST_PREMIUM = 1.5
COMPONENT_STEPS = 8
FACTOR = "the outcomes' first principal component"


@dataclass(frozen=True)
class Hedge:
    outcomes: Floats  # each row's outcome less its name's beta times the market
    # (T, 2): the market's return, and that over the dispersion of the hedged outcomes. What is left
    # of a bet on the market moves a return with the first, and a correlation with the second.
    moves: Floats
    name: str | None  # None for the mean outcome


def hedged(sections: CrossSections, overlap: int) -> Hedge:
    """The market is the mean outcome, or the first principal component where that is no market.

    Excess returns have no mean to hedge, and still hold each name's beta less one.
    """
    mean, dispersion = moments(sections.offsets, sections.actual)
    common = _share_by_chance(sections, mean, dispersion) <= MOST_BY_CHANCE
    common = common and abs(np.nanmean(mean)) <= MOST_PREMIUM * np.nanstd(mean)
    market = mean if common else _first_component(sections, mean)
    outcomes = betas(sections, market, overlap, None if common else mean)[sections.entities]
    outcomes *= -np.repeat(market, sections.sizes)
    outcomes += sections.actual
    dispersion = moments(sections.offsets, outcomes)[1]
    moves = np.column_stack([market, market / np.where(dispersion > 0, dispersion, np.nan)])
    if common and (known := ~np.isnan(moves[:, 1])).any():
        # Noise in the mean flattens every slope on it, so the premium is raised to make up for it.
        noise = min(_share_by_chance(sections, mean, dispersion), MOST_BY_CHANCE)
        moves += moves[known].mean(axis=0) * noise / (1 - noise)
    return Hedge(outcomes, moves, None if common else FACTOR)


def _share_by_chance(sections: CrossSections, mean: Floats, dispersion: Floats) -> float:
    """The share of the mean outcome's variance that unrelated names of this dispersion give."""
    known = ~np.isnan(dispersion)
    if not varies(mean[known]):
        return 1.0
    return float(np.mean(dispersion[known] ** 2 / sections.sizes[known]) / mean[known].var())


def _first_component(sections: CrossSections, mean: Floats) -> Floats:
    component: Floats = np.random.default_rng(0).standard_normal(len(mean))
    for _ in range(COMPONENT_STEPS):
        _, _, products, _ = _centred_sums(sections, mean, component)
        loadings = products / (np.abs(products).max() or 1)
        component = _projected(*_rows(sections), mean, loadings)
    return component


def betas(
    sections: CrossSections, market: Floats, overlap: int, less: Floats | None = None
) -> Floats:
    """Each name's slope on the market, drawn towards the mean slope by as much as it is uncertain.

    This is Vasicek's adjustment. The slopes' true variance is what their standard errors leave.
    `less` is taken from each date's outcomes first.
    """
    less = np.zeros(len(market)) if less is None else less
    rows, squares, products, totals = _centred_sums(sections, less, market)
    usable = (rows > 2 * overlap) & (squares > 0)
    if not usable.any():
        return np.zeros(len(rows))
    rows, squares, products, totals = (each[usable] for each in (rows, squares, products, totals))
    slopes, centre = products / squares, products.sum() / squares.sum()
    errors = np.maximum(totals - slopes * products, 0) / (rows / overlap - 2) / squares
    spread = np.average((slopes - centre) ** 2 - errors, weights=squares)
    result = np.full(len(usable), centre)
    if spread > 0:
        result[usable] += (slopes - centre) * spread / (spread + errors)
    return result


def _rows(sections: CrossSections) -> tuple[Ints, Ints, Floats]:
    return sections.offsets, sections.entities, sections.actual


def _centred_sums(sections: CrossSections, less: Floats, x: Floats) -> tuple[Floats, ...]:
    """For each name: its rows, and the sums xx, xy and yy about its means. y is `actual - less`."""
    sums = np.zeros((sections.entities.max() + 1, 6))
    _add_sums(*_rows(sections), less, x, sums)
    rows, xx, xy, yy, total_x, total_y = sums.T
    count = rows.clip(1)
    return rows, xx - total_x**2 / count, xy - total_x * total_y / count, yy - total_y**2 / count


@njit(cache=True, nogil=True)
def _add_sums(
    offsets: Ints, entities: Ints, actual: Floats, less: Floats, x: Floats, sums: Floats
) -> None:
    for t in range(len(x)):
        for row in range(offsets[t], offsets[t + 1]):
            y, own = actual[row] - less[t], entities[row]
            terms = 1.0, x[t] * x[t], x[t] * y, y * y, x[t], y
            for column in range(len(terms)):
                sums[own, column] += terms[column]


@njit(cache=True, nogil=True)
def _projected(
    offsets: Ints, entities: Ints, actual: Floats, mean: Floats, loadings: Floats
) -> Floats:
    component = np.empty(len(mean))
    for t in range(len(mean)):
        total = 0.0
        for row in range(offsets[t], offsets[t + 1]):
            total += loadings[entities[row]] * (actual[row] - mean[t])
        component[t] = total / (offsets[t + 1] - offsets[t]) if total else 0.0
    return component
