"""What signals add to one another, and how to weigh them together.

Both work on a (dates, signals) matrix of IC and the signals' correlations with each other.
"""

import numpy as np

from evalkit.arrays import Floats
from evalkit.stats.interval import mean_intervals

RELEVANCE_STEPS = 4
NEGLIGIBLE = 1e-6  # of a signal's variance: correlations are stored in single precision


def contributions(ic: Floats, correlations: Floats) -> tuple[Floats, Floats]:
    """The IC that each signal keeps once its regression on the others is taken out of it, by date,
    and the share of its variance that is its own.

    What is left is not scaled up again. So a signal unlike the others keeps its whole IC, and a
    copy of another keeps none.
    """
    series, shares = np.empty(ic.shape), np.empty(len(correlations))
    for own in range(len(correlations)):
        others = np.arange(len(correlations)) != own
        among, towards = correlations[np.ix_(others, others)], correlations[others, own]
        slopes = np.linalg.lstsq(among, towards, rcond=NEGLIGIBLE)[0]
        shares[own] = max(0.0, 1 - slopes @ towards)
        left = ic[:, own] - np.nan_to_num(ic[:, others]) @ slopes
        series[:, own] = left * (shares[own] > NEGLIGIBLE)
    return series, shares


def blend_weights(ic: Floats, correlations: Floats, horizon: int) -> Floats:
    """Signed weights, whose sizes add up to one. They are equal until there is an IC to learn from.

    The mean ICs are C·w plus noise, so ridge regression gives w. Each signal has a prior variance
    of its own, which a few EM steps move towards its squared weight. So a signal that has shown
    nothing fades, and one that has is hardly shrunk.
    """
    count, filled = ic.shape[1], np.nan_to_num(ic[~np.isnan(ic).all(axis=1)])
    if len(filled) < 2 or not (means := filled.mean(axis=0)).any():
        return np.full(count, 1 / count)
    rough = filled.std(axis=0) * np.sqrt(horizon / len(filled))
    errors = [each.std_error for each in mean_intervals(filled, horizon)]
    noise = np.maximum([own or other for own, other in zip(errors, rough, strict=True)], 1e-9) ** 2
    priors = np.full(count, means @ means / np.sum(correlations**2))
    for _ in range(RELEVANCE_STEPS):
        inverse = np.linalg.inv(correlations + np.diag(noise / priors + NEGLIGIBLE))
        weights = inverse @ means
        priors = weights**2 + noise * np.diag(inverse)
    return weights / np.abs(weights).sum()
