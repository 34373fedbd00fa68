"""Whether outcomes rise from each score bucket to the next."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from evalkit.stats import rotation
from evalkit.stats.checks import as_matrix, check_count
from evalkit.stats.interval import SMALLEST_P, Interval, mean_intervals


@dataclass(frozen=True)
class Monotonicity:
    steps: tuple[Interval, ...]  # each bucket minus the one below it
    p_value: float | None = None  # one-sided, against a flat or falling pattern
    p_every_step: float | None = None  # one-sided, against any one step that does not rise
    reason: str | None = None


def monotonicity_test(
    buckets: ArrayLike, horizon: int, *, draws: int = rotation.DRAWS, seed: int = 0
) -> Monotonicity:
    """Test a (dates, buckets) matrix of outcomes, lowest scores first, for a rising pattern.

    `p_value` is the monotonic relation test of Patton and Timmermann (2010): the smallest t among
    the steps, against its distribution under rotations when all buckets are alike. It can be small
    when most steps rise and one is flat. `p_every_step`, the largest of the steps' own one-sided
    p-values, supports the stronger claim that every step rises, and needs far more data.
    """
    check_count(draws, "draws")
    differences = np.diff(as_matrix(buckets, "buckets"), axis=1)
    steps = tuple(mean_intervals(differences, horizon))
    if not steps:
        return Monotonicity(steps, reason="a pattern needs two buckets")
    for lower, step in enumerate(steps, start=1):
        if step.reason:
            return Monotonicity(steps, reason=f"from bucket {lower} to {lower + 1}, {step.reason}")
    vectors = rotation.unit_vectors(differences, horizon, steps)
    smallest = rotation.rotated(vectors, draws, seed).min(axis=0)
    mean, error, dof = np.array([(step.mean, step.std_error, step.dof) for step in steps]).T
    p_every_step = max(float(stdtr(dof, -mean / error).max()), SMALLEST_P)
    p_value = float(rotation.share_at_least(smallest, vectors[:, 0].min()))
    return Monotonicity(steps, min(p_value, p_every_step), p_every_step)
