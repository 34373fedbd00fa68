"""Stability across folds, and selection that looks only at earlier folds."""

from dataclasses import dataclass
from statistics import fmean, median

import numpy as np
from numpy.typing import ArrayLike

from evalkit.arrays import Floats
from evalkit.stats.checks import as_matrix, as_series, check_count, fold_rows, same_dates
from evalkit.stats.interval import Interval, mean_intervals


@dataclass(frozen=True)
class FoldStatistics:
    """A summary of the means of the folds that have one."""

    count: int = 0
    mean: float | None = None
    median: float | None = None
    worst: float | None = None
    share_positive: float | None = None
    reason: str | None = None
    best: float | None = None
    deviation: float | None = None  # needs two folds


@dataclass(frozen=True)
class WalkForward:
    """The two means cover the same dates: those on which both sets have a value."""

    choices: dict[int, int | None]  # each fold's column; None where no earlier date is usable
    series: Floats  # (dates,) the chosen column's values; NaN where there is no choice
    leader: int | None  # the column that is best over all dates, in hindsight
    leader_mean: float | None = None
    selected_mean: float | None = None
    reason: str | None = None

    @property
    def winners_curse(self) -> float | None:
        """How much hindsight adds to the leader's mean."""
        if self.leader_mean is None or self.selected_mean is None:
            return None
        return self.leader_mean - self.selected_mean


def fold_intervals(matrix: ArrayLike, folds: ArrayLike, horizon: int) -> dict[int, list[Interval]]:
    """Each fold's own interval for each column. `folds` gives each date's fold number."""
    values = as_matrix(matrix)
    same_dates(matrix=values, folds=as_series(folds, "folds"))
    return {fold: mean_intervals(values[rows], horizon) for fold, rows in fold_rows(folds).items()}


def fold_statistics(matrix: ArrayLike, folds: ArrayLike) -> list[FoldStatistics]:
    """Summarise each column of a (dates, sets) matrix by fold."""
    values = as_matrix(matrix)
    same_dates(matrix=values, folds=as_series(folds, "folds"))
    starts = [rows.start for rows in fold_rows(folds).values()]
    known = ~np.isnan(values)
    sums, counts = (
        np.add.reduceat(each, starts) for each in (np.where(known, values, 0), 1 * known)
    )
    return [_summary(total[n > 0] / n[n > 0]) for total, n in zip(sums.T, counts.T, strict=True)]


def _summary(means: Floats) -> FoldStatistics:
    if not (ordered := sorted(means.tolist())):
        return FoldStatistics(reason="no date has a value")
    count = len(ordered)
    return FoldStatistics(
        count,
        mean=fmean(ordered),
        median=median(ordered),
        worst=ordered[0],
        best=ordered[-1],
        share_positive=sum(each > 0 for each in ordered) / count,
        deviation=float(means.std(ddof=1)) if count > 1 else None,
    )


def walk_forward(ic: ArrayLike, folds: ArrayLike, gap: int) -> WalkForward:
    """For each fold, follow the column of a (dates, sets) matrix that led on the earlier folds.

    The last `gap` rows before a fold are left out of its choice, since their outcomes are not yet
    known when it starts. Ties go to the first column. The first fold has no choice.

    >>> ic = [[0.1, 0.0], [0.1, 0.0], [0.0, 0.3], [0.0, 0.3], [0.2, 0.1], [0.2, 0.1]]
    >>> result = walk_forward(ic, folds=[0, 0, 1, 1, 2, 2], gap=0)
    >>> result.choices, result.series.tolist()
    ({0: None, 1: 0, 2: 1}, [nan, nan, 0.0, 0.0, 0.1, 0.1])
    """
    check_count(gap, "gap", least=0)
    matrix = as_matrix(ic, "ic")
    same_dates(ic=matrix, folds=as_series(folds, "folds"))
    choices, series = {}, np.full(len(matrix), np.nan)
    for fold, rows in fold_rows(folds).items():
        choices[fold] = choice = best_column(matrix[: max(0, rows.start - gap)])
        if choice is not None:
            series[rows] = matrix[rows, choice]
    leader = best_column(matrix)
    if leader is None or not (shared := ~np.isnan(series + matrix[:, leader])).any():
        return WalkForward(choices, series, leader, reason="no scored fold has an earlier one")
    return WalkForward(
        choices, series, leader, float(matrix[shared, leader].mean()), float(series[shared].mean())
    )


def best_column(matrix: Floats) -> int | None:
    """The first column with the highest mean, or None if there is no value at all."""
    counts = np.sum(~np.isnan(matrix), axis=0)
    if not counts.any():
        return None
    means = np.nansum(matrix, axis=0) / np.maximum(counts, 1)
    # Rounding keeps the order of summation from deciding a tie.
    return int(np.where(counts > 0, means.round(12), -np.inf).argmax())
