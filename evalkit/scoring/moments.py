"""Sums, means, medians and spreads of values within each timestamp."""

import numpy as np
from numba import njit

from evalkit.arrays import Floats, Ints
from evalkit.scoring.cores import in_blocks


@njit(cache=True, nogil=True, error_model="numpy")
def moments(offsets: Ints, values: Floats) -> tuple[Floats, Floats]:
    """Each timestamp's mean and sample standard deviation, NaN where it has too few rows.

    Equal values give themselves back as their mean exactly, so that their deviations are zero.
    """
    means, deviations = np.empty(len(offsets) - 1), np.empty(len(offsets) - 1)
    for t in range(len(means)):
        first, n, total, squares = offsets[t], offsets[t + 1] - offsets[t], 0.0, 0.0
        for row in range(first, first + n):
            total += np.float64(values[row]) - values[first]
        mean = values[first] + total / n if n else np.nan
        for row in range(first, first + n):
            squares += (values[row] - mean) * (values[row] - mean)
        means[t], deviations[t] = mean, np.sqrt(squares / (n - 1)) if n > 1 else np.nan
    return means, deviations


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def dots(offsets: Ints, left: Floats, right: Floats) -> Floats:
    """Each timestamp's sum of products."""
    sums = np.empty(len(offsets) - 1)
    for t in range(len(sums)):
        x, y, total = left[offsets[t] : offsets[t + 1]], right[offsets[t] : offsets[t + 1]], 0.0
        for i in range(len(x)):
            total += x[i] * y[i]
        sums[t] = total
    return sums


def medians(offsets: Ints, values: Floats) -> tuple[Floats, Floats]:
    """Each timestamp's median of its finite values, and their median distance from it."""

    def work(first: int, stop: int) -> Floats:
        sizes, own = np.diff(offsets[first : stop + 1]), values[offsets[first] : offsets[stop]]
        padded = np.full((len(sizes), max(1, sizes.max())), np.inf)
        padded[np.arange(padded.shape[1]) < sizes[:, None]] = np.where(
            np.isfinite(own), own, np.inf
        )
        counts = np.count_nonzero(padded < np.inf, axis=1)
        middles = np.arange(len(sizes)), [(counts - 1) // 2, counts // 2]
        padded.sort(axis=1)
        centres = np.where(counts, padded[middles].mean(axis=0), np.nan)
        return np.array([centres, np.sort(abs(padded - centres[:, None]))[middles].mean(axis=0)])

    centres, distances = np.hstack([np.empty((2, 0)), *in_blocks(offsets, work)])
    return centres, distances
