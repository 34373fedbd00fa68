"""Intervals for the mean of a per-date series, and for differences of such means."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from evalkit.arrays import Floats, Mask
from evalkit.errors import EvalkitError
from evalkit.stats import variance
from evalkit.stats.checks import (
    as_matrix,
    as_series,
    by_gaps,
    check_count,
    check_share,
    each_varies,
    same_dates,
)

Method = Literal["ewc", "newey_west", "bootstrap", "plain"]
METHODS = get_args(Method)

MIN_PERIODS = 6
CONSTANT, REPEATING = "the series is constant", "the series repeats a pattern exactly"
SMALLEST_P = float(np.finfo(np.float64).tiny)


@dataclass(frozen=True)
class Interval:
    """An estimate with its interval and its two-sided p-value against zero.

    Where the data support no interval, `reason` says why and the interval's fields are None.
    """

    mean: float | None
    n: int  # dates that are not null
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    std_error: float | None = None
    dof: float | None = None  # infinite where the normal distribution is used
    level: float = 0.95
    reason: str | None = None

    @property
    def above_zero(self) -> bool:
        return self.low is not None and self.low > 0

    @property
    def excludes_zero(self) -> bool:
        return self.above_zero or (self.high is not None and self.high < 0)

    def smallest_detectable(self, power: float = 0.8) -> float | None:
        """The true mean that this test would detect with probability `power`.

        It is (t at (1 + level)/2, plus t at `power`) standard errors.
        """
        check_share(power, "power")
        if self.std_error is None:
            return None
        return sum(_t_quantile(self.dof, p) for p in ((1 + self.level) / 2, power)) * self.std_error


def mean_interval(
    series: ArrayLike, horizon: int, *, level: float = 0.95, method: Method = "ewc"
) -> Interval:
    """The mean of a per-date series, with an interval that allows for overlapping outcomes.

    Args:
        series: One value per date, in time order: a list, or a NumPy, polars or pandas series.
            Null dates keep their place in time.
        horizon: The number of rows that one outcome spans; 1 where outcomes do not overlap.
        level: The interval's coverage.
        method: `ewc` is the equal-weighted cosine estimator of Lazarus, Lewis, Stock and Watson
            (2018), with Student's t on ν = max(2, min(⌊0.4·T^(2/3)⌋, ⌊T/2h⌋)) degrees of freedom.
            The others are for comparison, and reject too often when outcomes overlap.
            `newey_west` uses h − 1 lags and `bootstrap` the stationary bootstrap's standard error
            with blocks of mean length max(2h, T^(1/3)), both with the normal distribution.
            `plain` is the t-test for independent dates.

    A series that is constant, or has under six non-overlapping periods, gets no interval.

    >>> result = mean_interval([0.03, 0.01, None, 0.04, 0.02, 0.00, 0.05, 0.06], horizon=1)
    >>> round(result.mean, 3), result.n
    (0.03, 7)
    >>> mean_interval([0.03, 0.01, 0.04], horizon=1).reason
    'an interval needs 6 non-overlapping periods, and the series has 3'
    """
    return mean_intervals(as_series(series)[:, None], horizon, level=level, method=method)[0]


def mean_intervals(
    matrix: ArrayLike, horizon: int, *, level: float = 0.95, method: Method = "ewc"
) -> list[Interval]:
    """`mean_interval` for each column of a (dates, series) matrix, at far less cost for each."""
    check_count(horizon, "horizon")
    check_share(level, "level")
    if method not in METHODS:
        raise EvalkitError(f"`method` is {method!r}. Choose from {', '.join(METHODS)}.")
    series = np.ascontiguousarray(as_matrix(matrix).T)
    found: dict[int, Interval] = {}
    for observed, alike in by_gaps(series):
        intervals = _Dates.of(observed.tobytes(), horizon).intervals(series[alike], level, method)
        found.update(zip(alike, intervals, strict=True))
    return [found[index] for index in range(len(series))]


def mean_of(series: ArrayLike) -> float | None:
    """The mean of the dates that are not null, as `mean_interval` gives it."""
    values = as_series(series)
    known = values[~np.isnan(values)]
    return float(known.sum() / len(known)) if len(known) else None


def covered_rows(observed: Mask, horizon: int) -> int:
    """The rows that a series covers. A run of nulls counts as far as the outcome before reaches."""
    return int(observed.any() + np.minimum(np.diff(np.flatnonzero(observed)), horizon).sum())


def paired_difference(
    first: ArrayLike, second: ArrayLike, horizon: int, *, level: float = 0.95
) -> Interval:
    """The mean of `first − second` over the dates on which both have a value."""
    a, b = as_series(first, "first"), as_series(second, "second")
    same_dates(first=a, second=b)
    return mean_interval(a - b, horizon, level=level)


def period_difference(
    later: ArrayLike, earlier: ArrayLike, horizon: int, *, level: float = 0.95
) -> Interval:
    """The mean of `later` minus that of `earlier`, for periods that share no outcome.

    The two variances add, and the degrees of freedom are Satterthwaite's.
    Holdout decay is the holdout's IC minus the validation IC.
    """
    a, b = (mean_interval(series, horizon, level=level) for series in (later, earlier))
    mean = None if a.mean is None or b.mean is None else a.mean - b.mean
    if mean is None or a.std_error is None or b.std_error is None:
        name, part = ("later", a) if a.reason else ("earlier", b)
        return Interval(mean, a.n + b.n, level=level, reason=f"in the {name} period, {part.reason}")
    variances = np.square([a.std_error, b.std_error])
    dof = variance.satterthwaite_dof(variances, np.array([a.dof, b.dof]))
    return t_interval(mean, float(variances.sum() ** 0.5), dof, a.n + b.n, level)


def t_interval(mean: float, std_error: float, dof: float, n: int, level: float) -> Interval:
    """Student's interval around an estimate. The p-value never rounds to zero."""
    half_width = _t_quantile(dof, (1 + level) / 2) * std_error
    p_value = max(2 * float(stdtr(dof, -abs(mean) / std_error)), SMALLEST_P)
    return Interval(mean, n, mean - half_width, mean + half_width, p_value, std_error, dof, level)


@lru_cache(maxsize=256)
def _t_quantile(dof: float, share: float) -> float:
    return float(stdtrit(dof, share))


class _Dates:
    """All that an interval takes from which dates have a value."""

    def __init__(self, observed: Mask, horizon: int) -> None:
        self.rows, self.horizon = np.flatnonzero(observed), horizon
        self.covered = covered_rows(observed, horizon)
        self.span = slice(self.rows[0], self.rows[-1] + 1) if len(self.rows) else slice(0)
        self.observed = observed[self.span]

    @staticmethod
    @lru_cache(maxsize=64)
    def of(observed: bytes, horizon: int) -> "_Dates":
        return _Dates(np.frombuffer(observed, bool), horizon)

    def intervals(self, series: Floats, level: float, method: Method) -> list[Interval]:
        """An interval for each row of `series`."""
        if not (n := len(self.rows)):
            return [Interval(None, 0, level=level, reason="no date has a value")] * len(series)
        values = series if n == series.shape[1] else series.take(self.rows, axis=1)
        means = values.sum(axis=1) / n
        if (periods := self.covered // self.horizon) < MIN_PERIODS:
            few = f"an interval needs {MIN_PERIODS} non-overlapping periods, and the series has "
            return [Interval(m, n, level=level, reason=f"{few}{periods}") for m in means.tolist()]
        residuals = np.where(self.observed, series[:, self.span] - means[:, None], 0.0)
        squares = np.square(residuals).sum(axis=1)
        squared_errors, dof = self._variances(residuals, squares, method)
        reasons = [
            None if noisy and moves else REPEATING if moves else CONSTANT
            for moves, noisy in zip(
                each_varies(values), squared_errors > 1e-20 * squares / n, strict=True
            )
        ]
        return [
            Interval(mean, n, level=level, reason=why)
            if why
            else t_interval(mean, squared**0.5, dof, n, level)
            for mean, squared, why in zip(
                means.tolist(), squared_errors.tolist(), reasons, strict=True
            )
        ]

    def _variances(
        self, residuals: Floats, squares: Floats, method: Method
    ) -> tuple[Floats, float]:
        """The variances of the means, and their degrees of freedom."""
        dates, n, horizon = len(self.observed), len(self.rows), self.horizon
        if method == "plain":
            return squares / (n * (n - 1)), n - 1
        if method == "newey_west":
            return variance.newey_west_variance(residuals, n, horizon - 1), np.inf
        if method == "bootstrap":
            block = max(2 * horizon, dates ** (1 / 3))
            return variance.stationary_bootstrap_variance(residuals, n, block), np.inf
        count = variance.cosine_count(dates, horizon)
        # Cosines that fall in a hole of the series carry no information.
        dof = min(max(2, round(count * self.covered / dates)), n - 1)
        return variance.ewc_variance(residuals, self.observed, count), dof
