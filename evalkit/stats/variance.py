"""Estimators of the variance of a mean.

Each takes `residuals`, the demeaned series with zeros on null dates, so that those dates keep
their place in time, and `n`, the number of dates that are not null. Several series with the same
null dates may be rows of one array.
"""

from functools import lru_cache

import numpy as np

from evalkit.arrays import Floats, Ints, Mask


def cosine_count(dates: int, horizon: int) -> int:
    """ν = max(2, min(⌊0.4·T^(2/3)⌋, ⌊T/2h⌋)).

    The first term is the rule of Lazarus, Lewis, Stock and Watson (2018). The second keeps every
    cosine's period above four horizons, where the spectrum of overlapping outcomes is still flat.
    """
    return max(2, min(int(0.4 * np.cbrt(dates) ** 2 + 1e-9), dates // (2 * horizon)))


def cosine_coefficients(residuals: Floats, count: int) -> Floats:
    """Λ_j = √(2/T) Σ_t u_t cos(πj(t − ½)/T) for j = 1..count, along the last axis."""
    dates = residuals.shape[-1]
    folded = np.concatenate([residuals[..., ::2], residuals[..., 1::2][..., ::-1]], axis=-1)
    spectrum = np.fft.rfft(folded)  # Makhoul's reordering makes the cosine transform one FFT
    places, turns = _cosine_terms(dates, count)
    return (spectrum.take(places, axis=-1) * turns).real


@lru_cache(maxsize=64)
def _cosine_terms(dates: int, count: int) -> tuple[Ints, np.ndarray]:
    """Past its middle, the spectrum of a real series is its own conjugate, mirrored."""
    j = np.arange(1, count + 1)
    mirrored = j % dates > dates // 2
    turns = np.sqrt(2 / dates) * np.exp(np.where(mirrored, 0.5j, -0.5j) * np.pi * j / dates)
    return np.where(mirrored, -j, j) % dates, turns


def ewc_variance(residuals: Floats, observed: Mask, count: int) -> Floats:
    """The equal-weighted cosine estimator, ΣΛ_j² / (ν·n)."""
    power = np.square(cosine_coefficients(residuals, count)).sum(axis=-1)
    return power / (white_noise_power(observed, count) * np.count_nonzero(observed))


def white_noise_power(observed: Mask, count: int) -> float:
    """What ΣΛ_j² averages for demeaned white noise on the observed dates: ν, if none is null.

    With null dates the cosines lose part of their length and are no longer orthogonal to the mean.
    """
    dates, n = len(observed), np.count_nonzero(observed)
    if n == dates:
        return count
    mask = cosine_coefficients(observed.astype(np.float64), 2 * count)
    lengths = n / dates + mask[1::2] / np.sqrt(2 * dates)  # cos² x = (1 + cos 2x) / 2
    return float(np.sum(lengths - mask[:count] ** 2 / n))


def satterthwaite_dof(variances: Floats, dofs: Floats) -> float:
    """The degrees of freedom of a sum of independent variance estimates: (Σv)² / Σ(v²/ν)."""
    return float(1 / np.sum((variances / variances.sum()) ** 2 / dofs))


def newey_west_variance(residuals: Floats, n: int, lags: int) -> Floats:
    """The Bartlett kernel: lag i has weight 1 − i/(lags + 1)."""
    weights = np.maximum(0, 1 - np.arange(residuals.shape[-1]) / (lags + 1))
    return _kernel_variance(residuals, n, weights)


def stationary_bootstrap_variance(residuals: Floats, n: int, block: float) -> Floats:
    """The variance over all stationary-bootstrap resamples, which needs no draws.

    With q = 1 − 1/block, lag i has weight (1 − i/T)·q^i + (i/T)·q^(T−i) (Politis and Romano, 1994).
    """
    dates, stay = residuals.shape[-1], 1 - 1 / block
    lag = np.arange(dates)
    weights = (1 - lag / dates) * stay**lag + lag / dates * stay ** (dates - lag)
    return _kernel_variance(residuals, n, weights)


def _kernel_variance(residuals: Floats, n: int, weights: Floats) -> Floats:
    dates = residuals.shape[-1]
    products = np.fft.irfft(np.abs(np.fft.rfft(residuals, 2 * dates)) ** 2)[..., :dates]
    return (2 * products @ weights - products[..., 0]) / n**2
