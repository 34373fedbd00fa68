"""Tests and bounds that allow for having tried many sets and kept the best."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from evalkit.arrays import Floats
from evalkit.stats import rotation
from evalkit.stats.checks import as_matrix, check_count
from evalkit.stats.interval import Interval, mean_intervals


@dataclass(frozen=True)
class Adjusted:
    """One set's result after the search. The fields are None where `plain` has a reason."""

    plain: Interval
    p_value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class RealityCheck:
    p_value: float | None
    trials: int  # the strategies that could be tested
    reason: str | None = None


def adjust_for_search(
    ic: ArrayLike,
    horizon: int,
    *,
    unseen: int = 0,
    level: float = 0.95,
    draws: int = rotation.DRAWS,
    seed: int = 0,
) -> tuple[Adjusted, ...]:
    """A p-value and bounds for each column of a (dates, sets) matrix, adjusted over all columns.

    The p-value is the chance that the largest |t| among sets with no skill reaches this set's,
    under the rotations of `evalkit.stats.rotation`. Like the plain p-value it is two-sided, and it
    lies between that and Bonferroni's. A copy of a set adds nothing to the search.

    The bounds hold for all sets at once, so they hold for whichever is picked. Their critical
    value comes from rotating the cosine coefficients without the means: skill that the sets share
    would make them look more alike than their errors are. A bound and a p-value can therefore
    disagree in a close case.

    `unseen` more sets were tried, whose series are lost. Each is charged in full, as by Bonferroni.
    """
    check_count(draws, "draws")
    matrix = as_matrix(ic, "ic")
    plain, tested, vectors = _tested_columns(matrix, horizon, level)
    results = [Adjusted(interval) for interval in plain]
    if not tested:
        return tuple(results)
    distinct = _distinct(vectors)
    largest = np.abs(rotation.rotated(distinct, draws, seed)).max(axis=0)
    p_plain = np.array([plain[column].p_value for column in tested])
    p_values = rotation.share_at_least(largest, np.abs(vectors[:, 0]))
    p_values = np.clip(p_values, p_plain, len(distinct) * p_plain)
    p_values = np.minimum(1, p_values + unseen * p_plain)

    errors = _distinct(rotation.normalised(vectors[:, 1:]))
    critical = np.quantile(np.abs(rotation.rotated(errors, draws, seed)).max(axis=0), level)
    each = rotation.coordinate_p_value(float(critical), errors.shape[1] - 1)
    each = float(np.clip(each, (1 - level) / len(errors), 1 - level))
    each /= 1 + unseen * each / (1 - level)
    for column, p_value in zip(tested, p_values.tolist(), strict=True):
        own = plain[column]
        assert own.mean is not None and own.std_error is not None
        half_width = float(stdtrit(own.dof, 1 - each / 2)) * own.std_error
        results[column] = Adjusted(own, p_value, own.mean - half_width, own.mean + half_width)
    return tuple(results)


def placebo_p_value(z: float, largest: Floats, undealt: int = 0) -> float:
    """How often the best of all sets, with their histories dealt to other names, reaches this z.

    `largest` has that best for each deal, and its first entry is the sets as they are. The share is
    doubled, to read like the two-sided p-values. Each `undealt` set is charged as by Bonferroni.
    """
    share = float(rotation.share_at_least(largest[1:], z - 1e-5))  # z is stored in float32
    return min(1.0, 2 * (share + undealt * float(ndtr(-z))))


def reality_check(
    returns: ArrayLike, horizon: int, *, draws: int = rotation.DRAWS, seed: int = 0
) -> RealityCheck:
    """Test that no column of a (dates, strategies) matrix has a mean above zero.

    This is White's (2000) one-sided hypothesis with Hansen's (2005) statistic, the largest t. The
    null distribution comes from rotations, which hold the level as Hansen's bootstrap does and
    take a fraction of its time.
    """
    check_count(draws, "draws")
    plain, tested, vectors = _tested_columns(as_matrix(returns, "returns"), horizon, 0.95)
    if not tested:
        return RealityCheck(None, 0, plain[0].reason if plain else "no strategy was given")
    largest = rotation.rotated(vectors, draws, seed).max(axis=0)
    return RealityCheck(float(rotation.share_at_least(largest, vectors[:, 0].max())), len(tested))


def _tested_columns(
    matrix: Floats, horizon: int, level: float
) -> tuple[list[Interval], list[int], Floats]:
    """Every column's interval, the columns that have one, and those columns' unit vectors."""
    plain = mean_intervals(matrix, horizon, level=level)
    tested = [column for column, interval in enumerate(plain) if interval.reason is None]
    if not tested:
        return plain, tested, np.empty((0, 0))
    intervals = [plain[column] for column in tested]
    return plain, tested, rotation.unit_vectors(matrix[:, tested], horizon, intervals)


def _distinct(vectors: Floats) -> Floats:
    return np.unique(vectors.round(10), axis=0)
