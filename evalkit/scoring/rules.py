"""Ways to trade a score less: smoothing it, and a buffer around the cut-off."""

import numpy as np
from numba import njit

from evalkit.arrays import Floats, Ints, Mask
from evalkit.scoring.buckets import extreme_shares


@njit(cache=True, nogil=True)
def smoothed(offsets: Ints, entities: Ints, ranks: Floats, half_life: int) -> Floats:
    """Each name's exponential average of its centred ranks. An absent name fades to the middle."""
    state, seen = np.zeros(entities.max() + 1), np.zeros(entities.max() + 1, np.int64)
    result, keep = np.empty(len(ranks)), 0.5 ** (1 / half_life)
    for t in range(len(offsets) - 1):
        n = offsets[t + 1] - offsets[t]
        for row in range(offsets[t], offsets[t + 1]):
            name = entities[row]
            faded = keep if t - seen[name] == 1 else keep ** (t - seen[name])
            state[name] = faded * state[name] + (ranks[row] - (n + 1) / 2) / n
            result[row], seen[name] = state[name], t
    return result


@njit(cache=True, nogil=True, fastmath={"reassoc"}, error_model="numpy")
def buffered_weights(
    offsets: Ints, entities: Ints, ranks: Floats, buckets: int, buffer: int, step: int, rolled: Mask
) -> Floats:
    """One unit long and one short. A name enters from an extreme bucket, and stays for as long as
    it is within `buffer` more buckets and on its own side of the middle.
    """
    weights, held = np.empty(len(ranks)), np.zeros(entities.max() + 1)
    for t in range(len(offsets) - 1):
        first, n = offsets[t], offsets[t + 1] - offsets[t]
        before = t - step
        start, stop = (
            (offsets[before], offsets[before + 1]) if before >= 0 and rolled[before] else (0, 0)
        )
        for row in range(start, stop):
            held[entities[row]] = weights[row]
        own, names, result = (
            ranks[first : first + n],
            entities[first : first + n],
            weights[first : first + n],
        )
        top, bottom = extreme_shares(own, n / buckets)
        if buffer:
            high, low = extreme_shares(own, min(n / 2, (1 + buffer) * n / buckets))
            for i in range(n):
                # Products, because a branch on what is held cannot be predicted.
                was = held[names[i]]
                top[i] = (was > 0) * high[i] + (was <= 0) * top[i]
                bottom[i] = (was < 0) * low[i] + (was >= 0) * bottom[i]
        long = short = 0.0
        for i in range(n):
            long, short = long + top[i], short + bottom[i]
        for i in range(n):
            result[i] = top[i] / max(long, 1e-12) - bottom[i] / max(short, 1e-12)
        for row in range(start, stop):
            held[entities[row]] = 0
    return weights
