"""Work shared among the cores: by runs of timestamps, or by set. Results keep their order."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np
import polars as pl

from evalkit.arrays import Ints

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK_CELLS = 1 << 15  # a block's values, keys and ranks stay in one core's cache
# Sets are taken side by side between these sizes. Below, the threads wait for the interpreter.
# Above, the copies of a column that each one makes would add up.
FEWEST_ROWS, MOST_ROWS_AT_ONCE = 30_000, 10_000_000
THREAD_NAME = "evalkit-core"


def in_blocks(offsets: Ints, work: Callable[[int, int], Result]) -> Iterator[Result]:
    """`work(first, stop)` for runs of timestamps, which padded to one width fill a block."""
    sizes, edges = np.diff(offsets), [0]
    while edges[-1] < len(sizes):
        start = edges[-1]
        widths = np.maximum.accumulate(sizes[start : start + BLOCK_CELLS // max(1, sizes[start])])
        fitting = np.count_nonzero(widths * np.arange(1, len(widths) + 1) <= BLOCK_CELLS)
        edges.append(start + max(1, int(fitting)))
    return _mapped(lambda block: work(*block), list(pairwise(edges)), len(edges))


def side_by_side(
    work: Callable[[Item], Result], items: Iterable[Item], rows: int
) -> Iterator[Result]:
    """`work` for each set or column, which has so many `rows`."""
    return _mapped(work, list(items), MOST_ROWS_AT_ONCE // rows if rows >= FEWEST_ROWS else 1)


def _mapped(work: Callable[[Item], Result], items: list[Item], most: int) -> Iterator[Result]:
    threads = min(pl.thread_pool_size(), len(items), most)
    if threads < 2 or threading.current_thread().name.startswith(THREAD_NAME):
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads, THREAD_NAME) as pool:
        yield from pool.map(work, items)
