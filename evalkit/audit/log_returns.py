"""Results that hold only if the given outcomes are simple returns.

A log return is about half its variance below the simple one, so a score that prefers quiet names
seems to earn that gap. The values do not say which kind they are, so both readings are tried.
"""

from collections.abc import Iterator

import numpy as np

from evalkit.arrays import Floats
from evalkit.audit.defects import is_code
from evalkit.audit.finding import Finding
from evalkit.audit.influence import BPS
from evalkit.scoring.ranks import rank_weights
from evalkit.scoring.sample import Sample
from evalkit.stats.alpha import alpha_series
from evalkit.stats.interval import mean_interval

MOST_TAKEN = 0.5
LEVEL = 0.999  # so that a score unrelated to volatility does not lose its return by chance
LARGEST = 2.0  # one wild row must not swamp the gap of all the others


def check(sample: Sample) -> Iterator[Finding]:
    if "actual" not in sample.origin.columns or (sample.costs and sample.costs.expires):
        return
    sections, overlap = sample.sections, sample.label.overlap
    if not (models := sample.above_zero):
        return
    loss = -_convexity(sections.actual)

    def rank_returns(model: str) -> list[Floats]:
        weights = rank_weights(sections.offsets, sample.ranks[model])
        return [sections.earned(weights, each) for each in (sections.actual, loss)]

    for model, (given, losses) in zip(models, sample.each(rank_returns, models), strict=True):
        lost = mean_interval(losses, overlap, level=LEVEL)
        if not lost.above_zero:
            continue
        # Quiet names have low betas, so the market's swings may hide a return that the gate sees.
        hedged = alpha_series(given, sections.universe)
        earns = any(mean_interval(each, overlap).above_zero for each in (given, hedged))
        before, gap = np.nanmean(given), lost.mean or 0.0
        if earns and 0 < MOST_TAKEN * before < gap:
            text = (
                f"If the outcomes are log returns, the rank-weighted return of {model} is "
                f"{BPS * (before - gap):,.1f} bps and not {BPS * before:,.1f}, since it favours "
                "quiet names. Give simple returns, exp(r) - 1, or accept this check if they are "
                "simple already."
            )
            yield Finding("log_returns", text, "suspect", model)


def _convexity(actual: Floats) -> Floats:
    """What each outcome gains when it is read as a log return."""
    bounded = actual.clip(-LARGEST, LARGEST)
    far = np.flatnonzero(bounded != actual)
    bounded[far[is_code(actual[far])]] = 0
    return np.expm1(bounded) - bounded
