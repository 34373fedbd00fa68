"""Exact average ranks and Spearman correlations within each timestamp.

NumPy sorts plain integers many times faster than anything argsorts floats. So each value
becomes one integer that orders as the value does, with its position in place of the lowest
bits. Values that then look equal are sorted again by the displaced bits, so no precision is lost.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from evalkit.arrays import Floats, Ints, Mask
from evalkit.scoring.cores import in_blocks

MIN_PAIRS = 5
EXACT_IN_SINGLE = 1 << 23  # half ranks up to here fit single precision

_ONE, _SIGN, _LAST = np.uint64(1), np.uint64(1 << 63), np.uint64(2**64 - 1)
_INF = np.float64(np.inf).view(np.uint64)  # its bits are all set in NaN too


def spearman(
    offsets: Ints, reference: Floats, scores: Sequence[Floats], order: Ints | None = None
) -> tuple[Floats, Ints]:
    """Correlate each array of scores with `reference`, which is ranked once for all of them.

    Timestamp t owns rows `offsets[t]` up to `offsets[t + 1]`, after `order` if one is given.
    Returns the correlations and the counts of finite pairs, both (scores, timestamps). A
    correlation is NaN with under five pairs, or with either side constant.
    """
    correlations = np.full((len(scores), len(offsets) - 1), np.nan)
    pairs = np.zeros(correlations.shape, dtype=np.int64)

    def score_block(first: int, stop: int) -> None:
        block = _Block(offsets[first : stop + 1], order)
        base = block.take(reference)
        base_ranks, base_counts = block.ranks(base, base, centred=True)
        for index, score in enumerate(scores):
            values = block.take(score)
            ranks, counts = block.ranks(values, base, centred=True)
            pairs[index, first:stop] = counts
            correlations[index, first:stop] = _correlate(
                block.offsets, values, ranks, counts, base, base_ranks, base_counts
            )

    list(in_blocks(offsets, score_block))
    return correlations, pairs


def average_ranks(offsets: Ints, values: Floats, dtype: type = np.float64) -> Floats:
    """Ranks from 1 within each timestamp. Ties share their mean; non-finite values get NaN."""
    result: Floats = np.empty(len(values), dtype)

    def rank_block(first: int, stop: int) -> None:
        block = _Block(offsets[first : stop + 1], None)
        taken = block.take(values)
        result[block.rows] = block.ranks(taken, taken, centred=False)[0]

    list(in_blocks(offsets, rank_block))
    return result


@njit(cache=True, nogil=True)
def rank_correlations(offsets: Ints, left: Floats, right: Floats) -> Floats:
    """`spearman` for two columns that are finite ranks already."""
    result = np.empty(len(offsets) - 1)
    for t in range(len(result)):
        first, stop = offsets[t], offsets[t + 1]
        result[t] = _cosine(left[first:stop], right[first:stop], (stop - first + 1) / 2)
        if stop - first < MIN_PAIRS:
            result[t] = np.nan
    return result


def unit_ranks(offsets: Ints, ranks: Floats) -> Floats:
    """Finite ranks, centred and scaled so that two sets' products sum to a date's correlation.

    They are zero on a date that has no correlation.
    """
    return _scaled(offsets, ranks, False)


def rank_weights(offsets: Ints, ranks: Floats) -> Floats:
    """Every name in proportion to its rank's distance from the middle, with one unit a side."""
    return _scaled(offsets, ranks, True)


@njit(cache=True, nogil=True, fastmath={"reassoc"}, error_model="numpy")
def _scaled(offsets: Ints, ranks: Floats, by_side: bool) -> Floats:
    result = np.empty(len(ranks))
    for t in range(len(offsets) - 1):
        own, scaled = ranks[offsets[t] : offsets[t + 1]], result[offsets[t] : offsets[t + 1]]
        middle, squares, side = (len(own) + 1) / 2, 0.0, 0.0
        for i in range(len(own)):
            squares += (own[i] - middle) * (own[i] - middle)
            side += abs(own[i] - middle) * 0.5
        length = side if by_side else np.sqrt(squares) * (len(own) >= MIN_PAIRS)
        scale = 1 / length if length else 0.0
        for i in range(len(own)):
            scaled[i] = (own[i] - middle) * scale
    return result


class _Block:
    """Consecutive timestamps, padded to one width so that a single call sorts them all."""

    def __init__(self, offsets: Ints, order: Ints | None) -> None:
        span = slice(offsets[0], offsets[-1])
        self.rows = span if order is None else order[span]
        self.offsets = (offsets - offsets[0]).astype(np.int64)
        width = int(np.diff(offsets).max())
        self.position_bits = np.uint64(width.bit_length())
        self.keys = np.empty((len(offsets) - 1, width), dtype=np.uint64)

    def take(self, values: Floats) -> Floats:
        return np.add(values[self.rows], 0.0, dtype=np.float64)  # adding zero turns -0.0 into 0.0

    def ranks(self, values: Floats, partner: Floats, *, centred: bool) -> tuple[Floats, Ints]:
        """The ranks where both arrays are finite, and each timestamp's count of them.

        `centred` ranks have a mean of zero, which the other rows get too. Or else they get NaN.
        """
        bits, shift, keys = values.view(np.uint64), self.position_bits, self.keys
        counts, inexact = np.empty(len(keys), np.int64), np.empty(len(keys), bool)
        _pack(self.offsets, bits, partner.view(np.uint64), shift, keys, counts)
        keys.sort(axis=1)
        kind = np.float32 if keys.shape[1] < EXACT_IN_SINGLE else np.float64
        ranks: Floats = np.full(len(values), 0 if centred else np.nan, kind)
        lowest = (1 - counts) / 2 if centred else np.ones(len(counts))
        _unpack(self.offsets, bits, counts, lowest, shift, keys, ranks, inexact)
        if inexact.any():
            sizes = np.diff(self.offsets)
            rows, again = (
                np.repeat(inexact, sizes),
                _Block(np.append(0, sizes[inexact].cumsum()), None),
            )
            finer = self._finer(values[rows], ranks[rows])
            ranks[rows] = again.ranks(finer, partner[rows], centred=centred)[0]
        return ranks, counts

    def _finer(self, values: Floats, ranks: Floats) -> Floats:
        """Numbers in the values' order, made of their rank so far and then their displaced bits."""
        bits, shift, width = values.view(np.uint64), self.position_bits, self.keys.shape[1]
        place = (2 * np.fmax(ranks, -width, dtype=np.float64) + 2 * width).astype(np.uint64)
        displaced = np.where(bits & _SIGN, ~bits, bits) & ((_ONE << shift) - _ONE)
        finer = (place << shift | displaced) << (60 - 2 * shift)  # so the top two bits stay clear
        return np.where(np.isfinite(values), finer.view(np.float64), np.nan)


@njit(cache=True, nogil=True)
def _pack(
    offsets: Ints, bits: Ints, partner: Ints, shift: np.uint64, keys: Ints, counts: Ints
) -> None:
    for row in range(len(keys)):
        own, other = bits[offsets[row] : offsets[row + 1]], partner[offsets[row] : offsets[row + 1]]
        packed, count = keys[row], 0
        for position in range(len(own)):
            usable = (own[position] & _INF != _INF) & (other[position] & _INF != _INF)
            # A float's bits, as an integer that sorts as the float does.
            ordered = ~own[position] if own[position] & _SIGN else own[position] | _SIGN
            key = (ordered >> shift << shift) | np.uint64(position)
            packed[position] = key if usable else _LAST
            count += usable
        for position in range(len(own), len(packed)):
            packed[position] = _LAST
        counts[row] = count


@njit(cache=True, nogil=True)
def _unpack(
    offsets: Ints,
    bits: Ints,
    counts: Ints,
    lowest: Floats,
    shift: np.uint64,
    keys: Ints,
    ranks: Floats,
    inexact: Mask,
) -> None:
    """Rank sorted keys, tying those with equal high bits. Mark where unequal values were tied."""
    low = (_ONE << shift) - _ONE
    for row in range(len(keys)):
        rows = slice(offsets[row], offsets[row + 1])
        packed, given, own, count, start = keys[row], bits[rows], ranks[rows], counts[row], 0
        blurred = False
        while start < count:
            head, stop = packed[start], start + 1
            while stop < count and packed[stop] ^ head <= low:
                stop += 1
            rank = lowest[row] + (start + stop - 1) * 0.5
            own[head & low] = rank
            for index in range(start + 1, stop):
                own[packed[index] & low] = rank
                blurred |= given[packed[index] & low] != given[head & low]
            start = stop
        inexact[row] = blurred


@njit(cache=True, nogil=True)
def _correlate(
    offsets: Ints,
    values: Floats,
    ranks: Floats,
    counts: Ints,
    base: Floats,
    base_ranks: Floats,
    base_counts: Ints,
) -> Floats:
    result = np.full(len(counts), np.nan)
    for row in range(len(counts)):
        if counts[row] < MIN_PAIRS:
            continue
        span = slice(offsets[row], offsets[row + 1])
        left, right = ranks[span], base_ranks[span]
        if counts[row] < base_counts[row]:
            right = _ranks_among(right, values[span], base[span], counts[row])
        result[row] = _cosine(left, right, 0.0)
    return result


# The sums are of whole or half numbers, so their order, which `reassoc` frees, does not matter.
@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _cosine(left: Floats, right: Floats, middle: float) -> float:
    cross = left_square = right_square = 0.0
    for index in range(len(left)):
        x, y = left[index] - middle, right[index] - middle
        cross += x * y
        left_square += x * x
        right_square += y * y
    lengths = np.sqrt(left_square * right_square)
    return cross / lengths if lengths else np.nan


@njit(cache=True)
def _ranks_among(ranks: Floats, values: Floats, base: Floats, count: int) -> Floats:
    """Rank again, by counting and without a sort, among the rows where both are finite."""
    size = len(ranks)
    below = np.zeros(2 * size + 1, dtype=np.int32)
    for index in range(size):
        usable = np.isfinite(values[index]) & np.isfinite(base[index])
        below[int(2 * ranks[index]) + size + 1] += usable
    for slot in range(1, len(below)):
        below[slot] += below[slot - 1]
    result = np.empty_like(ranks)
    for index in range(size):
        slot = int(2 * ranks[index]) + size
        usable = np.isfinite(values[index]) & np.isfinite(base[index])
        result[index] = usable * (below[slot] + below[slot + 1] - count) * 0.5
    return result
