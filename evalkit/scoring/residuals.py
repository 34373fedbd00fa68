"""What least squares leaves of scores and outcomes, within each timestamp, given some controls.

A date's columns are multiplied together once. Eliminating the controls from that small matrix
leaves the products of the residuals, so no score's own residuals are ever formed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from evalkit.arrays import Categories, Floats, Ints, Mask
from evalkit.scoring.ranks import average_ranks
from evalkit.scoring.traits import is_missing, quantile_codes

# Shares of a column's sum of squares. What is left below the first is rounding. A dummy counts
# above the second, and a column of numbers with less than the third left is taken row by row.
NEGLIGIBLE, REDUNDANT, DOUBTFUL = 1e-12, 1e-10, 1e-6
MOST_PASSES = 5

# A timestamp's numbers, each row's group, the groups' sizes, and each row's dummies.
Date = tuple[Floats, Ints, Floats, Ints]


class Term(NamedTuple):
    """How a control enters: as some columns of numbers, and as a dummy for each of its groups."""

    numbers: list[Floats]
    codes: Ints
    count: int  # type: ignore[assignment]
    unknown: Mask


class Left(NamedTuple):
    """What the controls leave. A row that lacks a control leaves nothing."""

    correlations: Floats  # (timestamps, scores), each with the first outcome
    outcomes: Floats  # (outcomes, rows)
    freedom: Floats  # each timestamp's known rows, less the parameters fitted to them


def terms(
    offsets: Ints, controls: Sequence[Floats | Categories], bins: int
) -> tuple[list[Term], list[Term]]:
    """The controls as each enters alone, and as all enter together, on the rows that have all.

    A numeric control enters as its value and as its rank, so that a score blended from either is
    wholly explained, and as a dummy for each of `bins` quantiles, for a premium that sits at one
    end. A row that lacks it is left out: filled in, it would keep its whole exposure.
    """

    def term(control: Floats | Categories, unknown: Mask) -> Term:
        if isinstance(control, Categories):
            return Term([], control.codes, len(control.names), unknown)
        ranks = average_ranks(offsets, np.where(unknown, np.nan, control))
        return Term([ranks, control], quantile_codes(offsets, ranks, bins), bins, unknown)

    alone = [term(each, is_missing(each)) for each in controls]
    unknown = np.any([each.unknown for each in alone], axis=0)
    return alone, [
        own if np.array_equal(own.unknown, unknown) else term(control, unknown)
        for own, control in zip(alone, controls, strict=True)
    ]


def left_by(
    offsets: Ints, controls: Sequence[Term], outcomes: Sequence[Floats], scores: Floats
) -> Left:
    """`scores` has a column of ranks for each set.

    A score that is wholly explained has a correlation of zero. An outcome that is, has none.
    """
    # The control with the most groups is taken out by its means, which needs no dummies.
    *others, largest = sorted(controls, key=lambda each: each.count)
    others = [each for each in others if each.count > 1]
    starts = np.cumsum([0, *(each.count for each in others)])
    dummies = np.empty((len(scores), len(others)), np.uint32)
    for index, each in enumerate(others):
        dummies[:, index] = each.codes + starts[index]
    groups = np.where(largest.unknown, -1, largest.codes).astype(np.int32)
    columns = [*(column for each in controls for column in each.numbers), *outcomes]
    numbers = np.stack(columns, axis=1, dtype=np.float64)
    dates = len(offsets) - 1
    left = Left(
        np.full((dates, scores.shape[1]), np.nan),
        np.zeros((len(outcomes), len(scores))),
        np.zeros(dates),
    )
    _each_date(offsets, groups, largest.count, dummies, int(starts[-1]), numbers, scores, left)
    return left


@njit(cache=True, nogil=True)
def _each_date(
    offsets: Ints,
    groups: Ints,  # -1 where a control is missing
    count: int,
    dummies: Ints,  # each row's column of the matrix, for each of the other groupings
    dummy_count: int,
    numbers: Floats,  # the numeric controls and then the outcomes
    scores: Floats,
    left: Left,
) -> None:
    known = dummy_count + numbers.shape[1]  # the columns that are no scores
    controls = known - len(left.outcomes)
    for t in range(len(offsets) - 1):
        rows = slice(offsets[t], offsets[t + 1])
        own, members, marks = numbers[rows], groups[rows], dummies[rows]
        sizes = np.zeros(count)
        for group in members:
            if group >= 0:
                sizes[group] += 1
        date = own, members, sizes, marks
        matrix, kept, squares = _eliminated(date, scores[rows], dummy_count, controls)
        left.freedom[t] = sizes.sum() - np.count_nonzero(sizes) - kept.sum()
        if left.freedom[t] < 1:  # the fit is perfect, and only rounding is left
            continue
        for k in range(controls, known):
            if matrix[k, k]:
                left.outcomes[k - controls, rows] = _residuals(matrix, kept, k, date)
        for k in range(len(squares) if matrix[controls, controls] else 0):
            lengths = np.sqrt(matrix[controls, controls] * squares[k])
            left.correlations[t, k] = matrix[controls, known + k] / lengths if lengths else 0


@njit(cache=True, nogil=True)
def _eliminated(
    date: Date, scores: Floats, dummy_count: int, controls: int
) -> tuple[Floats, Mask, Floats]:
    """The matrix less the controls, those that count, and the squares left of each score.

    Products lose half the digits of a column that is nearly explained. It is replaced by its own
    residual, which spans as much, and the products are taken again.
    """
    numbers, groups, sizes = date[:3]
    floors, known = NEGLIGIBLE * _centre(numbers, groups, sizes), dummy_count + numbers.shape[1]
    for _ in range(MOST_PASSES):
        matrix, squares, whole = _products(date, scores, dummy_count)
        least, settled = REDUNDANT * whole, True
        for k in range(dummy_count, known):
            least[k] = max(DOUBTFUL * matrix[k, k], floors[k - dummy_count])
        kept = _eliminate(matrix, squares, least, controls)
        for column, k in enumerate(range(dummy_count, known)):
            if least[k] and not matrix[k, k] > least[k]:
                residuals = _residuals(matrix, kept, k, date)
                is_left = residuals @ residuals > floors[column]
                for i, residual in enumerate(residuals):
                    numbers[i, column] = residual if is_left else 0
                matrix[k, k], settled = 0, settled and not is_left
        if settled:
            break
    return matrix, kept, squares * (squares > NEGLIGIBLE * whole[known:])


@njit(cache=True, nogil=True)
def _centre(values: Floats, groups: Ints, sizes: Floats) -> Floats:
    """Take each group's means from its rows. Returns each column's squares about its one mean.

    Values are measured from the first row, so that a constant column is exactly zero.
    """
    width = values.shape[1]
    means, squares = np.zeros((len(sizes), width)), np.zeros(width)
    origin = values[np.argmax(groups >= 0)].copy() if len(groups) else squares
    for i, group in enumerate(groups):
        for j in range(width if group >= 0 else 0):
            values[i, j] -= origin[j]
            means[group, j] += values[i, j]
            squares[j] += values[i, j] * values[i, j]
    squares -= means.sum(axis=0) ** 2 / max(1, sizes.sum())
    for group, size in enumerate(sizes):
        for j in range(width if size else 0):
            means[group, j] /= size
    for i, group in enumerate(groups):
        for j in range(width):
            values[i, j] = values[i, j] - means[group, j] if group >= 0 else 0
    return squares


@njit(cache=True, nogil=True)
def _products(date: Date, scores: Floats, dummy_count: int) -> tuple[Floats, Floats, Floats]:
    """Sums of products about the groups' means, of the dummies, numbers and scores in turn.

    Returns the upper triangle without the scores' rows, the scores' own squares, and the squares
    about zero of the dummies and the scores.
    """
    numbers, groups, sizes, dummies = date
    known = dummy_count + numbers.shape[1]
    width = known + scores.shape[1]
    matrix, sums, whole = np.zeros((known, width)), np.zeros((len(sizes), width)), np.zeros(width)
    for i, group in enumerate(groups):
        if group < 0:
            continue
        _add(sums[group, known:], scores[i], 1.0)
        for k in range(scores.shape[1]):
            whole[known + k] += scores[i, k] * scores[i, k]
        for place, dummy in enumerate(dummies[i]):
            row = matrix[dummy]
            sums[group, dummy] += 1
            for later in dummies[i, place:]:
                row[later] += 1
            _add(row[dummy_count:], numbers[i], 1.0)
            _add(row[known:], scores[i], 1.0)
    if len(groups):
        by_numbers, by_scores = numbers.T @ numbers, numbers.T @ scores
        for j in range(numbers.shape[1]):
            _add(matrix[dummy_count + j, dummy_count:], by_numbers[j], 1.0)
            _add(matrix[dummy_count + j, known:], by_scores[j], 1.0)
    squares = whole[known:].copy()
    for dummy in range(dummy_count):
        whole[dummy] = matrix[dummy, dummy]
    for group, size in enumerate(sizes):
        for dummy in range(dummy_count):
            if sums[group, dummy]:
                _add(matrix[dummy, dummy:], sums[group, dummy:], -sums[group, dummy] / size)
        for k in range(len(squares) if size else 0):
            squares[k] -= sums[group, known + k] ** 2 / size
    return matrix, squares, whole


@njit(cache=True, nogil=True)
def _eliminate(matrix: Floats, squares: Floats, floors: Floats, controls: int) -> Mask:
    """Take each control out of all later columns. Returns those that added to the ones before."""
    kept = np.zeros(controls, np.bool_)
    for k in range(controls):
        pivot = matrix[k]
        kept[k] = pivot[k] > floors[k]
        if kept[k]:
            for j in range(k + 1, len(matrix)):
                _add(matrix[j, j:], pivot[j:], -pivot[j] / pivot[k])
            for j in range(len(squares)):
                squares[j] -= pivot[len(matrix) + j] ** 2 / pivot[k]
    return kept


@njit(cache=True, nogil=True)
def _residuals(matrix: Floats, kept: Mask, column: int, date: Date) -> Floats:
    """What the controls before it leave of a column of numbers, row by row."""
    numbers, groups, sizes, dummies = date
    weights = np.zeros(len(matrix))  # one for the column, and minus each control's slope
    weights[column] = 1
    for k in range(len(kept) - 1, -1, -1):
        for j in range(k + 1, len(matrix) if kept[k] else 0):
            if weights[j]:
                weights[k] -= matrix[k, j] * weights[j] / matrix[k, k]
    numeric = numbers @ weights[len(matrix) - numbers.shape[1] :]
    result, means = np.zeros(len(groups)), np.zeros(len(sizes))
    for i, group in enumerate(groups):
        if group >= 0:
            result[i] = numeric[i]
            for dummy in dummies[i]:
                result[i] += weights[dummy]
            means[group] += result[i]
    for i, group in enumerate(groups):
        if group >= 0:
            result[i] -= means[group] / sizes[group]
    return result


@njit(cache=True, nogil=True, forceinline=True)
def _add(total: Floats, values: Floats, times: float) -> None:
    for i in range(len(values)):
        total[i] += times * values[i]
