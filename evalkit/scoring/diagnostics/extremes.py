"""What is earned by trading only the scores that are unusually far from their date's mean."""

import math

import numpy as np
from numba import njit

from evalkit.arrays import Floats, Ints
from evalkit.evidence.schema import FLOAT, INT, TEXT, TIME
from evalkit.scoring.diagnostics import Measured
from evalkit.scoring.moments import moments
from evalkit.scoring.order_statistics import History, history, reveal, smallest
from evalkit.scoring.sample import Sample
from evalkit.scoring.sections import CrossSections

TABLES = {
    "extremes": {
        "model": TEXT,
        "percentile": INT,
        "timestamp": TIME,
        "positions": INT,
        "gross": FLOAT,  # the sum over positions of sign times excess outcome
    }
}
ON_EVERY_LABEL = False

PERCENTILES = (0, 50, 80, 90, 95, 99)


def measure(sample: Sample) -> Measured:
    models = sample.judged
    positions = sample.each(lambda m: extreme_positions(sample.sections, sample.scores[m]), models)
    for model, taken in zip(models, positions, strict=True):
        for percentile, count, gross in zip(PERCENTILES, *taken, strict=True):
            yield "extremes", dict(model=model, percentile=percentile, positions=count, gross=gross)


def extreme_positions(sections: CrossSections, scores: Floats) -> tuple[Ints, Floats]:
    """Positions taken, and the sum of their signed excess outcomes, as (percentiles, timestamps).

    A name is held when its absolute demeaned score is above that percentile of the values on all
    earlier dates. Percentile 0 holds every name off the mean; the others wait for a past.
    """
    demeaned = np.empty(len(scores), np.float32)
    means = np.repeat(moments(sections.offsets, scores)[0], sections.sizes)
    np.subtract(scores, means, out=demeaned, casting="same_kind")
    del means
    shape = len(PERCENTILES), len(sections.timestamps)
    positions, gross = np.zeros(shape, np.int64), np.zeros(shape)
    universe, past = sections.universe, history(np.abs(demeaned))
    _trade(sections.offsets, sections.actual, universe, demeaned, past, positions, gross)
    return positions, gross


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _trade(
    offsets: Ints,
    actual: Floats,
    universe: Floats,
    demeaned: Floats,
    past: History,
    positions: Ints,
    gross: Floats,
) -> None:
    for t in range(len(universe)):
        first, stop = offsets[t], offsets[t + 1]
        own, outcomes, mean = demeaned[first:stop], actual[first:stop], universe[t]
        for p in range(len(PERCENTILES) if first else 1):
            rank = math.ceil(first * PERCENTILES[p] / 100)
            bar, count, total = past.ordered[smallest(past, 0, rank)] if rank else 0.0, 0, 0.0
            for i in range(len(own)):
                excess = outcomes[i] - mean
                count += abs(own[i]) > bar
                total += excess if own[i] > bar else -excess if own[i] < -bar else 0.0
            positions[p, t], gross[p, t] = count, total
        for row in range(first, stop):
            reveal(past, 0, row)
