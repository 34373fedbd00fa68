"""Scores whose IC only a leak gives.

A large IC is not enough. An exposure such as beta has one in a rising market, but it comes and goes
with the market. A leak is there on every date, so its IC varies by little more than sampling noise.
Predictions of the training period are such a leak on a stretch of the dates.
"""

from collections.abc import Iterator

import numpy as np

from evalkit.arrays import Floats, Ints
from evalkit.audit import probe, stretches
from evalkit.audit.defects import when
from evalkit.audit.finding import Finding
from evalkit.scoring.ranks import MIN_PAIRS, average_ranks
from evalkit.scoring.sample import Sample
from evalkit.stats.interval import mean_interval

# Good forecasts reach 0.1 from a day to a month. Order flow reaches twice that within the day, and
# slow characteristics add up over longer horizons.
HONEST_IC, HONEST_INTRADAY_IC = 0.15, 0.3
ANY_EXPOSURE = 0.5  # no exposure is surely above this
PERFECT, FEWEST_PAIRS = 0.9, 50
STEADY = 2  # the mean IC over its deviation from date to date, sampling noise aside
LEVEL = 0.999  # many sets and bars are tried
MOST_DATES, MOST_BARS = 200, 64
REMEDY = "Check that it uses nothing from after its timestamp, and that the lag is right."


def check(sample: Sample) -> Iterator[Finding]:
    sizes, label = sample.sections.sizes, sample.label
    skilled, limit = [], honest_limit(sample, label.horizon)
    for model in sample.judged:
        if ic := leaked_ic(sample.ic[model], sizes, label.overlap, limit):
            text = f"The IC of {model} is {ic:.2f}, date after date, which only a leak gives."
            yield Finding("leak", f"{text} {REMEDY}", "suspect", model)
        elif found := _in_a_stretch(sample, model, limit):
            yield found
        elif sample.intervals[model].excludes_zero:
            skilled.append(model)
    if skilled and sample.origin.prices and label.horizon > 1:
        yield from _in_one_bar(sample, skilled)


def honest_limit(sample: Sample, bars: int) -> float:
    """The largest steady IC that a forecast over so many bars may have."""
    days = 365.25 * bars * (probe.years_per_bar(sample) or 0)
    if 0 < days < 0.5:
        return HONEST_INTRADAY_IC
    return float(min(ANY_EXPOSURE, HONEST_IC * max(1, days / 31) ** 0.25))


def leaked_ic(series: Floats, sizes: Ints, overlap: int, limit: float) -> float | None:
    """The mean of an IC series that is too good, of either sign. `sizes` are its dates' names."""
    known = np.isfinite(series)
    if sizes[known].sum() < FEWEST_PAIRS or abs(mean := float(series[known].mean())) <= limit:
        return None
    if abs(mean) > PERFECT:
        return mean
    interval = mean_interval(np.sign(mean) * series, overlap, level=LEVEL)
    return (
        mean if (interval.low or 0) > (limit if _steady(series, sizes) else ANY_EXPOSURE) else None
    )


def _steady(series: Floats, sizes: Ints) -> bool:
    known = np.isfinite(series)
    noise = np.mean(1 / (sizes[known] - 1))
    return bool(series[known].mean() ** 2 > STEADY**2 * (series[known].var() - noise))


def _in_a_stretch(sample: Sample, model: str, limit: float) -> Finding | None:
    """Only a steady IC counts here, since an exposure's best run may be of any size."""
    series, sizes, overlap = sample.ic[model], sample.sections.sizes, sample.label.overlap
    for run in stretches.standing_out(series, limit, overlap):
        if _steady(series[run], sizes[run]) and (
            ic := leaked_ic(series[run], sizes[run], overlap, limit)
        ):
            rest = np.nanmean(np.delete(series, run))
            first, last = (when(sample.sections, date) for date in (run.start, run.stop - 1))
            text = (
                f"The IC of {model} is {ic:.2f} from {first} to {last}, date after date, which "
                f"only a leak gives. On the other dates it is {rest:.2f}. "
                "If the model was trained on that period, give only its out-of-sample predictions."
            )
            return Finding("leak", text, "suspect", model)
    return None


def _in_one_bar(sample: Sample, models: list[str]) -> Iterator[Finding]:
    """One leaked bar is lost in the IC of a long outcome, and plain in that bar's own."""
    assert sample.origin.prices
    sections, label, prices = sample.sections, sample.label, sample.origin.prices()
    dates = probe.spread_out(np.flatnonzero(sections.sizes >= MIN_PAIRS), MOST_DATES)
    names, entries = probe.names_on(sections, dates), sample.bars[dates] + label.lag

    def price(bar: int) -> Floats:
        found = probe.take(prices.actual, probe.rows_at(prices, entries + bar, names))
        return np.where(found > 0, found, np.nan)

    bars = sorted({*range(1, min(label.horizon, MOST_BARS)), label.horizon})
    returns = np.stack([_unit_ranks(price(bar) / price(bar - 1)) for bar in bars])
    rows, limit = probe.rows_at(sections, dates, names), honest_limit(sample, 1)
    sizes = (rows >= 0).sum(axis=1)
    for model in models:
        ics = np.einsum("bdn,dn->bd", returns, _unit_ranks(probe.take(sample.ranks[model], rows)))
        best = abs(ics.mean(axis=1)).argmax()
        if ic := leaked_ic(ics[best], sizes, 1, limit):
            text = (
                f"The IC of {model} with bar {bars[best]} of its outcome alone is {ic:.2f}, "
                "which only a leak gives."
            )
            yield Finding("leak", f"{text} {REMEDY}", "suspect", model)


def _unit_ranks(values: Floats) -> Floats:
    """Each row's ranks, centred and of unit length, so that a product is a correlation."""
    offsets = np.arange(len(values) + 1) * values.shape[1]
    ranks = average_ranks(offsets, values.ravel()).reshape(values.shape)
    centred = np.nan_to_num(ranks - (np.isfinite(ranks).sum(axis=1, keepdims=True) + 1) / 2)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
