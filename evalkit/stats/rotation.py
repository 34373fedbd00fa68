"""Rotation tests (Langsrud, 2005): the joint null distribution of many cosine t-statistics.

With no skill, a series' scaled mean and its ν cosine coefficients are close to ν + 1 independent
normal draws of one variance, and each of the ν + 1 has the same correlation across series. So
rotating every series' coordinates by one random rotation leaves their joint distribution
unchanged, whatever that correlation is and however many series there are. Only the first
coordinate after the rotation matters, and that is a projection on a random direction.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import stdtr, stdtrit

from evalkit.arrays import Floats, Ints
from evalkit.stats.interval import Interval
from evalkit.stats.variance import cosine_coefficients, cosine_count

DRAWS = 10_000
ROUNDING = 1e-6  # of a coordinate in single precision


def unit_vectors(matrix: Floats, horizon: int, intervals: Sequence[Interval]) -> Floats:
    """Each column's scaled mean and cosine coefficients, as a (K, ν + 1) array of unit rows.

    The first coordinate is t/√(t² + ν). A column with null dates has fewer degrees of freedom
    than ν, so it takes the t that has its own p-value on ν.
    """
    rows = np.flatnonzero(~np.isnan(matrix).all(axis=1))
    means = np.array([interval.mean for interval in intervals])
    residuals = matrix[rows[0] : rows[-1] + 1].T - means[:, None]
    residuals[np.isnan(residuals)] = 0
    count = cosine_count(residuals.shape[1], horizon)
    # Past this floor a vector equals the first axis to within rounding.
    tails = np.maximum([interval.p_value / 2 for interval in intervals if interval.p_value], 1e-100)
    first = -np.sign(means) * stdtrit(count, tails) / np.sqrt(count)
    return normalised(np.column_stack([first, normalised(cosine_coefficients(residuals, count))]))


def rotated(vectors: Floats, draws: int, seed: int) -> Floats:
    """The first coordinate of each row of `vectors` after each rotation, as (K, draws)."""
    return vectors.astype(np.float32) @ _directions(vectors.shape[1], draws, seed)


class RunningLargest:
    """`share_at_least` for the largest of some unit vectors, as they drift and drop out.

    No coordinate moves further than its vector does. So a rotation is computed again only if its
    largest has dropped out or could have crossed the observed value, and the share is exact.
    """

    def __init__(self, vectors: Floats, draws: int, seed: int) -> None:
        self.vectors, self.directions = vectors.copy(), _directions(vectors.shape[1], draws, seed)
        self.largest, self.holder = np.zeros(draws), np.zeros(draws, np.int64)
        self.slack = np.full(draws, np.inf)

    def share_at_least(self, rows: Ints, vectors: Floats, observed: float) -> float:
        """`vectors` are those of the `rows` that are left."""
        self.slack += np.linalg.norm(vectors - self.vectors[rows], axis=1).max() + ROUNDING
        self.vectors[rows] = vectors
        surely_above = (self.largest - self.slack >= observed) & np.isin(self.holder, rows)
        unsure = np.flatnonzero(~surely_above & (self.largest + self.slack >= observed))
        coordinates = self.directions.T[unsure] @ vectors.astype(np.float32).T
        self.largest[unsure], self.slack[unsure] = coordinates.max(axis=1), 0
        self.holder[unsure] = rows[coordinates.argmax(axis=1)]
        return (1 + np.count_nonzero(self.largest >= observed)) / (1 + len(self.largest))


def share_at_least(null: Floats, observed: Floats | float) -> Floats:
    """The Monte Carlo p-value, (1 + draws at or above the observed value) / (1 + draws)."""
    return (1 + len(null) - np.searchsorted(np.sort(null), observed)) / (1 + len(null))


def coordinate_p_value(coordinate: float, dof: int) -> float:
    """The two-sided p-value of one coordinate of a random unit vector in dof + 1 dimensions."""
    return 2 * float(stdtr(dof, -coordinate * np.sqrt(dof / max(1 - coordinate**2, 1e-12))))


def normalised(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


@lru_cache(maxsize=4)
def _directions(dimensions: int, draws: int, seed: int) -> Floats:
    normal = np.random.default_rng(seed).standard_normal((draws, dimensions), dtype=np.float32)
    return normalised(normal).T
