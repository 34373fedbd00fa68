"""The model confidence set: the models that cannot be told from the best."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evalkit.stats import rotation
from evalkit.stats.checks import as_matrix, check_count, check_share
from evalkit.stats.interval import MIN_PERIODS
from evalkit.stats.variance import cosine_coefficients, cosine_count


@dataclass(frozen=True)
class ConfidenceSet:
    """One entry per column. Both tuples are None, with a reason, where nothing can be tested."""

    included: tuple[bool, ...] | None
    p_values: tuple[float, ...] | None  # a model stays in the set while this is above 1 - level
    n: int  # the dates that all models share
    reason: str | None = None


def model_confidence_set(
    ic: ArrayLike, horizon: int, *, level: float = 0.95, draws: int = rotation.DRAWS, seed: int = 0
) -> ConfidenceSet:
    """The columns of a (dates, models) matrix that hold the best with probability `level`.

    Higher is better. This is the elimination of Hansen, Lunde and Nason (2011) with their T_max
    statistic: test whether any model falls short of the average of those left, remove the one that
    falls furthest, and repeat. A model's p-value is the largest met up to its removal. The null
    distribution comes from rotations, because their bootstrap rejects too often when outcomes
    overlap. Dates that any model lacks are removed, which can only shorten the overlap.
    """
    check_count(horizon, "horizon")
    check_count(draws, "draws")
    check_share(level, "level")
    matrix = as_matrix(ic, "ic")
    shared = matrix[~np.isnan(matrix).any(axis=1)].T
    models, dates = shared.shape
    if models == 0:
        return ConfidenceSet(None, None, dates, "no model was given")
    if (periods := dates // horizon) < MIN_PERIODS:
        reason = (
            f"a test needs {MIN_PERIODS} non-overlapping periods, and the models share {periods}"
        )
        return ConfidenceSet(None, None, dates, reason)

    cosines = cosine_coefficients(shared, cosine_count(dates, horizon))
    vectors = np.column_stack([np.sqrt(dates) * shared.mean(axis=1), cosines])
    negligible = 1e-9 * np.abs(vectors).max()
    left, p_values, p_value = np.arange(models), np.ones(models), 0.0
    null = rotation.RunningLargest(vectors, draws, seed)
    while len(left) > 1:
        shortfalls = vectors[left].mean(axis=0) - vectors[left]
        shortfalls[np.abs(shortfalls).max(axis=1) <= negligible] = 0
        shortfalls = rotation.normalised(shortfalls)
        worst = shortfalls[:, 0].argmax()
        p_value = max(p_value, null.share_at_least(left, shortfalls, shortfalls[worst, 0]))
        # Copies of a model share its fate.
        removed = np.abs(vectors[left] - vectors[left[worst]]).max(axis=1) <= negligible
        p_values[left[removed]] = p_value
        left = left[~removed]
    return ConfidenceSet(tuple((p_values > 1 - level).tolist()), tuple(p_values.tolist()), dates)
