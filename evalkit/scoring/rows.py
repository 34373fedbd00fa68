"""Ordering and matching rows by integer keys, in linear time."""

import numpy as np
from numba import njit

from evalkit.arrays import Floats, Ints

ROWS_AT_ONCE = 1 << 16


@njit(cache=True, nogil=True)
def carried(keys: Ints, other_keys: Ints, other: Floats, missing: float) -> Floats:
    """The other rows' values laid over these keys. Both lists of keys ascend."""
    values = np.empty(len(keys))
    j = 0
    for i in range(len(keys)):
        while j < len(other_keys) and other_keys[j] < keys[i]:
            j += 1
        values[i] = other[j] if j < len(other_keys) and other_keys[j] == keys[i] else missing
    return values


@njit(cache=True, nogil=True)
def grouped(rows: Ints, codes: Ints, count: int) -> tuple[Ints, Ints]:
    """`rows` in stable order of their codes, and where each of the `count` codes starts."""
    offsets = np.zeros(count + 1, np.int64)
    for code in codes:
        offsets[code + 1] += 1
    for code in range(count):
        offsets[code + 1] += offsets[code]
    ordered, free = np.empty_like(rows), offsets.copy()
    for row in rows:
        ordered[free[codes[row]]] = row
        free[codes[row]] += 1
    return ordered, offsets


def names_of(cells: Ints, width: int) -> Ints:
    """Each cell's name, without a 64-bit copy on the way."""
    return np.remainder(cells, width, out=np.empty(len(cells), np.int32), casting="unsafe")


def first_and_last(keys: Ints, width: int) -> Ints:
    """(2, width): the first and last row of each remainder of `keys`. The last is -1 if none."""
    spans = np.repeat([[len(keys)], [-1]], width, axis=1)
    for start in range(0, len(keys), ROWS_AT_ONCE):
        some = keys[start : start + ROWS_AT_ONCE]
        names, rows = some - some // width * width, np.arange(start, start + len(some))
        np.minimum.at(spans[0], names, rows)
        np.maximum.at(spans[1], names, rows)
    return spans
