"""From scores to portfolio weights."""

from typing import Literal

import numpy as np
from numba import njit

from evalkit.arrays import Floats, Ints
from evalkit.scoring.buckets import add_shares, bucket_count, typical_size
from evalkit.scoring.sections import CrossSections

Portfolio = Literal["long_short", "long_only"]

MOST_HOLDINGS = 20
NARROWEST_WIDTH = 1e-12


def top_k(sections: CrossSections) -> int:
    """How many names the long-only portfolio holds: a typical bucket, and at most 20."""
    return min(MOST_HOLDINGS, max(1, typical_size(sections) // bucket_count(sections)))


def equal_weights(sections: CrossSections, ranks: Floats, portfolio: Portfolio) -> Floats:
    """Long-short is one unit in the top bucket against one in the bottom. Long-only is one unit
    in the top k.
    """
    holdings = top_k(sections) if portfolio == "long_only" else 0
    return extreme_weights(sections.offsets, ranks, bucket_count(sections), holdings)


@njit(cache=True, nogil=True)
def tilt(offsets: Ints, weights: Floats, values: Floats, by_width: bool) -> None:
    """Share each leg out by the values' distance from their date's mean, or by their inverse.

    A leg keeps its size, and stays as it is where the values are NaN.
    """
    for t in range(len(offsets) - 1):
        leg, own = weights[offsets[t] : offsets[t + 1]], values[offsets[t] : offsets[t + 1]]
        held = np.flatnonzero(leg)
        mean = own.mean() if len(held) and not by_width else 0.0
        for side in (1.0, -1.0):
            size = tilted = 0.0
            for i in held:
                share = max(0.0, side * leg[i])
                size, tilted = size + share, tilted + share * _pull(own[i], mean, side, by_width)
            for i in held:
                if tilted > 0 and side * leg[i] > 0:
                    leg[i] *= _pull(own[i], mean, side, by_width) * size / tilted


@njit(cache=True, inline="always")
def _pull(value: float, mean: float, side: float, by_width: bool) -> float:
    if np.isnan(value):
        return 0.0
    return 1 / max(value, NARROWEST_WIDTH) if by_width else max(0.0, side * (value - mean))


def extreme_weights(offsets: Ints, ranks: Floats, buckets: int, holdings: int) -> Floats:
    """The top bucket against the bottom one, or the top `holdings` alone if there are any."""
    weights, names = np.zeros(len(ranks)), np.diff(offsets)
    places = names.clip(max=holdings).astype(float) if holdings else names / buckets
    for side in (1,) if holdings else (1, -1):
        _add_leg(offsets, ranks, places, side, weights)
    return weights


@njit(cache=True, nogil=True)
def _add_leg(offsets: Ints, ranks: Floats, places: Floats, side: int, weights: Floats) -> None:
    for t in range(len(places)):
        rows = slice(offsets[t], offsets[t + 1])
        add_shares(ranks[rows], places[t], side, side * places[t], weights[rows])
