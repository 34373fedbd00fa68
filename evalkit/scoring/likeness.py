"""The rank correlations among many sets at once."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from evalkit import blas
from evalkit.arrays import Floats, Ints
from evalkit.scoring.cores import in_blocks
from evalkit.scoring.lazy import batches
from evalkit.scoring.ranks import unit_ranks


@blas.on_one_thread()
def correlation_sums(
    offsets: Ints, ranks: Mapping[str, Floats], models: Sequence[str], edges: Sequence[int]
) -> Floats:
    """(stretches, sets, sets): the sum of the per-date correlations between each pair of `edges`.

    A date on which a set has no ranking adds nothing.
    """
    sums, first = np.zeros((len(edges) - 1, len(models), len(models))), 0
    for left in batches(ranks, models, offsets[-1]):
        rows, second = slice(first, first + len(left)), first
        for right in batches(ranks, models[first:], offsets[-1]):
            columns = slice(second, second + len(right))
            for stretch, (start, stop) in zip(sums, pairwise(edges), strict=True):
                stretch[rows, columns] = _products(offsets[start : stop + 1], left, right)
                stretch[columns, rows] = stretch[rows, columns].T
            second += len(right)
        first += len(left)
    return sums


def _products(offsets: Ints, left: Mapping[str, Floats], right: Mapping[str, Floats]) -> Floats:
    def work(first: int, stop: int) -> Floats:
        rows, own = slice(offsets[first], offsets[stop]), offsets[first : stop + 1] - offsets[first]
        units = {name: unit_ranks(own, each[rows]) for name, each in {**left, **right}.items()}
        return np.array([units[m] for m in left]) @ np.array([units[m] for m in right]).T

    return sum(in_blocks(offsets, work), np.zeros((len(left), len(right))))
