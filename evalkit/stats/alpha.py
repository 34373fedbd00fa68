"""The part of a series' mean that its slopes on the market do not explain.

`market` is one value for each date, or a row of them.
"""

import numpy as np

from evalkit.arrays import Floats
from evalkit.stats.checks import by_gaps, varies


def alpha_weights(market: Floats) -> Floats:
    """The weights that make any series' weighted mean its intercept on `market`.

    With one regressor they are 1 − m̄·(m − m̄)/var(m). They are NaN where the market is.
    """
    known = ~np.isnan(market.reshape(len(market), -1)).any(axis=1)
    weights = np.where(known, 1.0, np.nan)
    if known.any() and (design := _design(market[known])).shape[1] > 1:
        weights[known] = len(design) * np.linalg.pinv(design)[0]
    return weights


def alpha_series(series: Floats, market: Floats) -> Floats:
    """A series whose mean is the intercept of `series` on `market`; or one for each row of them.

    It is the intercept plus each residual times its weight in the intercept. So its interval
    allows for the slopes having been estimated.
    """
    result = np.array(series, np.float64).reshape(-1, len(market))
    has_market = ~np.isnan(market.reshape(len(market), -1)).any(axis=1)
    for observed, alike in by_gaps(result):
        known = observed & has_market
        if known.any() and (design := _design(market[known])).shape[1] > 1:
            y, estimator = result[alike][:, known], np.linalg.pinv(design)
            # Not BLAS, whose rounding would depend on how many series there are.
            fit = np.einsum("kt,st->sk", estimator, y)
            residuals = y - np.einsum("tk,sk->st", design, fit)
            result[alike] = np.nan
            result[np.array(alike)[:, None], known] = (
                fit[:, :1] + len(design) * estimator[0] * residuals
            )
    return result.reshape(np.shape(series))


def _design(market: Floats) -> Floats:
    """A constant, and each regressor that varies, if the dates are enough to leave a residual."""
    columns = [each / each.std() for each in market.reshape(len(market), -1).T if varies(each)]
    return np.column_stack([np.ones(len(market)), *columns[: max(0, len(market) - 2)]])
