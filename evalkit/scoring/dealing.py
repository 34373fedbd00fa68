"""The placebo: each name's whole history of scores, dealt to another name.

Names sit at tables of up to 32, among those that were listed at about the same time. One
permutation of the seats deals the histories at every table and for every set. So a set's
statistic under any deal is a sum over one small matrix of seats by seats.
"""

from functools import lru_cache

import numpy as np

from evalkit.arrays import Floats, Ints
from evalkit.scoring.rows import first_and_last
from evalkit.scoring.sections import CrossSections

MOST_SEATS = 32
DEALS = 2000  # the first leaves every history with its own name


class Seating:
    def __init__(self, sections: CrossSections) -> None:
        rows = first_and_last(sections.entities, int(sections.entities.max()) + 1)
        spans = np.searchsorted(sections.offsets, rows.T, side="right") - 1  # as timestamps
        # Shuffled, so that names listed throughout are not seated by their spelling.
        names = np.random.default_rng(0).permutation(np.flatnonzero(spans[:, 1] >= 0))
        tables = [names]
        while max(map(len, tables)) > MOST_SEATS:
            tables = [half for table in tables for half in _halves(table, spans)]
        self.seats, self.tables = max(map(len, tables)), len(tables)
        self._table, self._seat = np.zeros((2, len(spans)), np.int64)
        for number, table in enumerate(tables):
            self._table[table], self._seat[table] = number, np.arange(len(table))

    def places(self, sizes: Ints, entities: Ints) -> Ints:
        """Each row's place in a flat array with a line of seats for each date and table in use."""
        lines = np.repeat(np.arange(len(sizes)) * self.tables, sizes) + self._table[entities]
        numbers = np.cumsum(np.bincount(lines) > 0) - 1
        return numbers[lines] * self.seats + self._seat[entities]

    def laid_out(self, places: Ints, values: Floats) -> Floats:
        """Values as (lines, seats), with zero in an empty seat."""
        lines = np.zeros((places.max(initial=0) // self.seats + 1, self.seats), np.float32)
        lines.reshape(-1)[places] = values
        return lines


def dealt(products: Floats, overlaps: Floats) -> Floats:
    """Each deal's mean product, standardised over the deals.

    `products` is (..., score's seat, outcome's seat), and `overlaps` counts the rows behind each
    entry. A deal matches fewer rows where names enter and leave, so it is a mean over those.
    """
    deals = _deals(len(overlaps))
    entries = np.ascontiguousarray(products.reshape(-1, overlaps.size).T)
    totals = sum((entries[seat] for seat in deals.T), np.zeros((DEALS, entries.shape[1])))
    means = np.ascontiguousarray(totals.T) / np.maximum(overlaps.ravel()[deals].sum(axis=1), 1)
    means -= means.mean(axis=1, keepdims=True)
    spread = means.std(axis=1, keepdims=True)
    return (means / np.where(spread > 0, spread, np.inf)).reshape(*products.shape[:-2], DEALS)


def _halves(names: Ints, spans: Ints) -> list[Ints]:
    """Split by first date or by last, whichever differs more."""
    dates = spans[names, spans[names].std(axis=0).argmax()]
    return np.array_split(names[np.argsort(dates, kind="stable")], 2)


@lru_cache(maxsize=4)
def _deals(seats: int) -> Ints:
    """Each deal's entries in a flattened matrix of seats by seats."""
    deals = np.random.default_rng(0).permuted(np.tile(np.arange(seats), (DEALS, 1)), axis=1)
    deals[0] = np.arange(seats)
    return np.arange(seats) * seats + deals
