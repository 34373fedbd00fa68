"""Small dense parts of a sample, so that a check costs the same however many rows there are."""

import numpy as np

from evalkit.arrays import Floats, Ints
from evalkit.scoring.sample import Sample
from evalkit.scoring.sections import CrossSections

MOST_VALUES = 100_000
MOST_NAMES = 100
LONGEST_RUN = 2_000
SECONDS_A_YEAR = 365.25 * 86_400


def some_rows(count: int) -> Ints:
    """Rows from all over a column. A fixed stride could meet the same name each time."""
    if count <= MOST_VALUES:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).integers(count, size=MOST_VALUES))


def spread_out(values: Ints, most: int) -> Ints:
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).astype(np.int64)]


def names_on(sections: CrossSections, dates: Ints) -> Ints:
    """A row of codes for each date: some of the names that it has, and -1 after them."""
    names = np.full((len(dates), min(MOST_NAMES, sections.sizes.max())), -1)
    for row, date in zip(names, dates, strict=True):
        own = sections.entities[sections.offsets[date] : sections.offsets[date + 1]]
        row[: len(own)] = spread_out(own, len(row))
    return names


def run_of_rows(sections: CrossSections) -> Ints:
    """The rows of some names on consecutive dates, dates by names, and -1 where there is none."""
    dates = np.arange(len(sections.timestamps))[-LONGEST_RUN:]
    names = names_on(sections, dates[[sections.sizes[dates].argmax()]])
    return rows_at(sections, dates, names.repeat(len(dates), axis=0))


def rows_at(sections: CrossSections, dates: Ints, names: Ints) -> Ints:
    """The row of each of `names[i]` on `dates[i]`, and -1 where there is none."""
    offsets, entities = sections.offsets, sections.entities
    inside = dates.clip(0, len(offsets) - 2)
    start, stop = offsets[inside, None], offsets[inside + (dates == inside), None]
    # Every search is bisected at once. Names ascend within a date.
    rows = np.broadcast_to(start, names.shape).copy()
    for power in reversed(range(int((stop - start).max(initial=0)).bit_length())):
        trial = rows + (1 << power)
        rows += ((trial < stop) & (entities.take(trial, mode="clip") <= names)) << power
    return np.where((rows < stop) & (entities.take(rows, mode="clip") == names), rows, -1)


def take(values: Floats, rows: Ints) -> Floats:
    return np.where(rows < 0, np.nan, values[rows].astype(np.float64))


def years_per_bar(sample: Sample) -> float | None:
    """None where the timestamps are plain numbers, or there is only one."""
    times = sample.sections.timestamps
    if not times.dtype.is_temporal() or len(times) < 2:
        return None
    seconds = (times[-1] - times[0]).total_seconds()
    return float(seconds / SECONDS_A_YEAR / (sample.bars[-1] - sample.bars[0]))
