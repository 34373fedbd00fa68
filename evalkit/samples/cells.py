"""Operations on ascending cells, where cell `t * width + n` is name n at timestamp t."""

from collections.abc import Callable

import numpy as np

from evalkit.arrays import Ints
from evalkit.scoring.rows import first_and_last

Rows = Ints | slice
IN_ORDER = slice(None)
PROBE_ROWS = 500_000


def sizes(cells: Ints, width: int, timestamps: int) -> Ints:
    """How many cells each timestamp has."""
    return np.diff(np.searchsorted(cells, np.arange(timestamps + 1) * width))


def moved(
    cells: Ints, width: int, targets: Ints, merit: Callable[[], np.ndarray] | None = None
) -> tuple[Ints, Rows]:
    """Cells with each timestamp t moved to `targets[t]`, and the positions that they came from.

    A target of -1 drops its cells. Of cells that meet, the one of most `merit` stays, and then
    the latest.

    >>> moved(np.array([0, 1, 2, 5]), 2, np.array([0, 0, -1]))
    (array([0, 1]), array([2, 1]))
    """
    counts = sizes(cells, width, len(targets))
    shifts = (targets - np.arange(len(targets))) * width
    if not shifts[counts > 0].any():
        return cells, IN_ORDER
    cells = np.repeat(shifts, counts) + cells
    if (targets[counts > 0] >= 0).all() and (cells[1:] > cells[:-1]).all():
        return cells, IN_ORDER
    kept = np.flatnonzero(cells >= 0)
    cells = cells[kept]
    if (cells[1:] > cells[:-1]).all():
        return cells, kept
    order = np.argsort(cells, kind="stable")  # linear, since the cells are in long runs
    cells, kept = cells[order], kept[order]
    if merit and (same := cells[1:] == cells[:-1]).any():
        met = np.flatnonzero(np.append(same, False) | np.append(False, same))
        kept[met] = kept[met][np.lexsort((merit()[kept[met]], cells[met]))]
    last = np.append(cells[1:] != cells[:-1], True)
    return cells[last], kept[last]


def successive(cells: Ints, width: int) -> tuple[Ints, Ints]:
    """Positions of cells from the middle of the table, and of the same names' next cells."""
    start = max(0, (len(cells) - PROBE_ROWS) // 2)
    names = cells[start : start + PROBE_ROWS] % width
    order = np.argsort(names, kind="stable")
    same = np.diff(names[order]) == 0
    return start + order[:-1][same], start + order[1:][same]


def ends(cells: Ints, width: int) -> tuple[Ints, Ints]:
    """The positions of the first and the last cell of each name that has any."""
    spans = first_and_last(cells, width)
    first, last = spans[:, spans[1] >= 0]
    return first, last
