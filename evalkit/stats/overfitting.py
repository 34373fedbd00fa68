"""The probability of backtest overfitting."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from evalkit.arrays import Floats
from evalkit.errors import EvalkitError
from evalkit.stats.checks import as_matrix, check_count, varies

MIN_BLOCKS, MAX_BLOCKS = 4, 16
CELLS_AT_ONCE = 1 << 14  # of splits by strategies, which then stay in the processor's cache


@dataclass(frozen=True)
class Overfitting:
    probability: float | None
    splits: int = 0
    reason: str | None = None


def overfitting_probability(
    returns: ArrayLike, horizon: int = 1, *, blocks: int = MAX_BLOCKS
) -> Overfitting:
    """How often the best strategy in one half of the dates is below the median in the other.

    This is the combinatorially symmetric cross-validation of Bailey, Borwein, López de Prado and
    Zhu (2017) on a (dates, strategies) matrix in which a period spans `horizon` rows. The dates
    are cut into `blocks` runs, fewer if a run would be under two periods long, and every choice of
    half the runs is a split. A run drops the returns that reach into the next. Strategies are
    ranked by Sharpe ratio. Landing on the median counts as half, so that strategies of equal merit
    give one half on average, whether that merit is high or nil.
    """
    check_count(blocks, "blocks", least=MIN_BLOCKS)
    if blocks % 2 or blocks > MAX_BLOCKS:
        raise EvalkitError(f"`blocks` is {blocks}. Give an even number up to {MAX_BLOCKS}.")
    matrix = as_matrix(returns, "returns")
    matrix = matrix[:, [varies(column[~np.isnan(column)]) for column in matrix.T]]
    if (matrix.shape[1] < 2) or not np.nan_to_num(matrix - matrix[:, :1]).any():
        return Overfitting(
            None, reason="a choice needs two different strategies whose returns vary"
        )
    matrix = matrix[~np.isnan(matrix).all(axis=1)]
    blocks = min(blocks, len(matrix) // horizon // 4 * 2)
    if blocks < MIN_BLOCKS:
        reason = f"the splits need {2 * MIN_BLOCKS} periods, and there are {len(matrix) // horizon}"
        return Overfitting(None, reason=reason)

    starts = np.arange(blocks) * len(matrix) // blocks
    matrix[(starts[1:, None] - np.arange(1, horizon)).ravel()] = np.nan
    filled = np.nan_to_num(matrix)
    moments = np.array(
        [np.add.reduceat(m, starts) for m in (1.0 * ~np.isnan(matrix), filled, filled**2)]
    )
    splits, signs = _splits(blocks), 0
    for some in np.array_split(splits, 1 + len(splits) * matrix.shape[1] // CELLS_AT_ONCE):
        halves = _merit(some @ moments), _merit((1 - some) @ moments)
        for chosen_on, held_out in (halves, halves[::-1]):
            winner = np.take_along_axis(held_out, chosen_on.argmax(axis=1, keepdims=True), axis=1)
            signs += np.sign(np.sign(held_out - winner).sum(axis=1)).sum()
    return Overfitting(float(signs / (2 * len(splits)) + 1) / 2, 2 * len(splits))


@cache
def _splits(blocks: int) -> Floats:
    """A row of ones and zeros for each half of the blocks that holds the first."""
    others = np.array(list(combinations(range(1, blocks), blocks // 2)))
    halves = np.ones((len(others), blocks))
    np.put_along_axis(halves, others, 0, axis=1)
    return halves


def _merit(moments: Floats) -> Floats:
    """Mean over root mean square ranks as the Sharpe ratio does, and is defined for a constant."""
    count, total, squares = moments
    return (total / np.sqrt(np.maximum(count * squares, np.finfo(float).tiny))).round(12)
