"""The k-th smallest of a growing set of values, in logarithmic time.

All values are sorted once. A value is then revealed by setting the bit at its sorted place, and
a Fenwick tree over the count of bits in each 64-bit word finds the k-th bit set. Values that are
not yet revealed fix the places only, so they cannot change an answer.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from evalkit.arrays import Floats, Ints

EACH_BYTE = 0x0101010101010101
# For each byte, the places of its set bits in order.
IN_A_BYTE = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.uint8)


class History(NamedTuple):
    """The values of some groups. Group g owns words `first_word[g]` up to `first_word[g + 1]`."""

    place: Ints  # per row, its slot in `ordered`
    ordered: Floats  # 64 slots to a word
    first_word: Ints
    bits: Ints
    tree: Ints
    revealed: Ints  # per group
    top_step: Ints  # per group, the highest power of two within its count of words


def history(values: Floats, groups: Ints | None = None) -> History:
    """A history of non-negative float32 values, in groups or all as one, with none revealed."""
    groups = np.zeros(0, np.int32) if groups is None else groups
    sizes = _group_sizes(groups, groups.max() + 1) if len(groups) else np.array([len(values)])
    words = sizes // 64 + 1
    first_word = np.concatenate([[0], np.cumsum(words)])
    starts = 64 * first_word
    keys = np.empty(starts[-1], np.int64)
    _pack(values.view(np.int32), groups, starts.copy(), keys)
    for start, size in zip(starts.tolist(), sizes.tolist(), strict=False):
        keys[start : start + size].sort()  # several times faster than an argsort
    place, ordered = np.empty(len(keys), np.uint32), np.empty(len(keys), np.int32)
    _unpack(keys, starts, sizes, place, ordered)
    del keys
    return History(
        _by_row(place, groups, starts) if len(groups) else place,
        ordered.view(np.float32),
        first_word,
        bits=np.zeros(first_word[-1], np.int64),
        tree=np.zeros(first_word[-1], np.int32),
        revealed=np.zeros(len(sizes), np.int64),
        top_step=2 ** np.log2(words).astype(np.int64),
    )


@njit(cache=True, nogil=True)
def _group_sizes(groups: Ints, count: int) -> Ints:
    sizes = np.zeros(count, np.int64)
    for group in groups:  # np.bincount would copy the rows to 64 bits
        sizes[group] += 1
    return sizes


@njit(cache=True, nogil=True)
def _pack(bits: Ints, groups: Ints, free: Ints, keys: Ints) -> None:
    """Give each value the next slot of its group, and put its bits above that slot's number."""
    for row in range(len(bits)):
        group = groups[row] if len(groups) else 0
        keys[free[group]] = (np.int64(bits[row]) << 32) | free[group]
        free[group] += 1


@njit(cache=True, nogil=True)
def _unpack(keys: Ints, starts: Ints, sizes: Ints, place: Ints, ordered: Ints) -> None:
    for group in range(len(sizes)):
        for slot in range(starts[group], starts[group] + sizes[group]):
            place[keys[slot] & 0xFFFFFFFF], ordered[slot] = slot, keys[slot] >> 32


@njit(cache=True, nogil=True)
def _by_row(slots: Ints, groups: Ints, free: Ints) -> Ints:
    rows = np.empty(len(groups), np.uint32)
    for row in range(len(groups)):
        rows[row] = slots[free[groups[row]]]
        free[groups[row]] += 1
    return rows


@njit(cache=True, nogil=True, forceinline=True)
def reveal(past: History, group: int, row: int) -> None:
    """Add a row's value to its group."""
    place, base = np.int64(past.place[row]), past.first_word[group] - 1
    past.bits[place >> 6] |= 1 << (place & 63)
    past.revealed[group] += 1
    node, nodes = (place >> 6) - base, past.first_word[group + 1] - base
    while node < nodes:
        past.tree[base + node] += 1
        node += node & -node


@njit(cache=True, nogil=True, forceinline=True)
def smallest(past: History, group: int, k: int) -> int:
    """The slot of the k-th smallest value revealed in a group, counting from 1."""
    word, before = word_of(past, group, k)
    return slot_in(past, word, k - before)


@njit(cache=True, nogil=True, forceinline=True)
def word_of(past: History, group: int, k: int) -> tuple[int, int]:
    """The word that holds that value, and how many of the group's lie before the word."""
    wanted = k
    word, last, step = past.first_word[group], past.first_word[group + 1] - 1, past.top_step[group]
    # The search multiplies by a condition because a branch here cannot be predicted.
    while step:
        node = word + step - 1
        count = past.tree[min(node, last)]
        beyond = (node <= last) & (count < k)
        word, k, step = word + step * beyond, k - count * beyond, step >> 1
    return word, wanted - k


@njit(cache=True, nogil=True, forceinline=True)
def slot_in(past: History, word: int, k: int) -> int:
    """The slot of a word's k-th value, or -1 if it has none."""
    bits = past.bits[word]
    return 64 * word + _kth_bit(bits, k) if 0 < k <= _bits_set(bits) else -1  # type: ignore[call-arg]


@njit(cache=True, nogil=True, forceinline=True)
def _kth_bit(bits: int, k: int) -> int:
    """The place of the k-th bit set. All eight bytes are counted at once."""
    pairs = bits - ((bits >> 1) & 0x5555555555555555)
    fours = (pairs & 0x3333333333333333) + ((pairs >> 2) & 0x3333333333333333)
    up_to = ((fours + (fours >> 4)) & 0x0F0F0F0F0F0F0F0F) * EACH_BYTE
    shift = 8 * _bits_set(((k + 63) * EACH_BYTE - up_to) & (64 * EACH_BYTE))  # type: ignore[call-arg]
    return shift + IN_A_BYTE[(bits >> shift) & 255, k - 1 - (((up_to << 8) >> shift) & 255)]


@intrinsic
def _bits_set(_context: Any, _word: Any) -> Any:
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.ctpop(args[0])
