"""What is left of a score with the market hedged and the controls held fixed, and its placebo.

A date's neutral IC is the correlation between what the controls leave of the score's ranks and
what they leave of the hedged outcome's ranks. Its neutral return is what the rank-weighted
portfolio earns of the hedged outcome, once the controls' part is taken out. Betas drift, so each
series then loses its own slope on the market.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from evalkit.arrays import Categories, Floats, Ints
from evalkit.evidence.schema import FLOAT, INT, TEXT, TIME
from evalkit.scoring.blocks import IC_INTERVAL, ic_interval
from evalkit.scoring.buckets import bucket_count
from evalkit.scoring.cores import in_blocks
from evalkit.scoring.dealing import DEALS, Seating, dealt
from evalkit.scoring.diagnostics import Measured
from evalkit.scoring.hedge import Hedge, hedged
from evalkit.scoring.lazy import batches
from evalkit.scoring.moments import dots, moments
from evalkit.scoring.ranks import average_ranks, rank_weights, unit_ranks
from evalkit.scoring.residuals import left_by, terms
from evalkit.scoring.sample import Sample
from evalkit.scoring.traits import control_bins
from evalkit.scoring.weights import extreme_weights
from evalkit.stats.alpha import alpha_series, alpha_weights
from evalkit.stats.interval import mean_intervals, mean_of
from evalkit.stats.search import adjust_for_search

TABLES = {
    "neutral": {"label": TEXT, "model": TEXT, "timestamp": TIME, "ic": FLOAT, "gross": FLOAT},
    # The mean neutral return of the ledger's long-short portfolio, and the p-values of the two
    # series above, adjusted over the label's scored sets.
    "neutral_tests": {"label": TEXT, "model": TEXT}
    | dict.fromkeys(["spread", "ic_p_adjusted", "gross_p_adjusted"], FLOAT),
    # The IC left with one thing alone taken out. A null `control` is the market.
    "controls": {"label": TEXT, "model": TEXT, "control": TEXT, **IC_INTERVAL},
    # How many deviations each scored set lies above its own deals, on each of `STATISTICS`.
    "placebo": {"label": TEXT, "model": TEXT, "statistic": TEXT, "z": FLOAT},
    # The highest z of any scored set in each deal.
    "deals": {"label": TEXT, "statistic": TEXT, "deal": INT, "largest": FLOAT},
}
ON_EVERY_LABEL = True
FOR_THE_VERDICT = True

STATISTICS = ("ic", "neutral_ic", "neutral_return")


def measure(sample: Sample) -> Measured:
    if not sample.judged:
        return
    sections, overlap = sample.sections, sample.label.overlap
    hedge, seating = hedged(sections, overlap), Seating(sections)
    largest = np.full((len(STATISTICS), DEALS), -np.inf)
    left: dict[str, Floats] = {}
    judged, spreads = set(sample.judged), {}
    for ranks in batches(sample.ranks, sample.scores, len(sections.actual)):
        products, overlaps, series = _walk(sample, hedge, seating, ranks)
        deals = dealt(products, overlaps)
        largest = np.maximum(largest, deals.max(axis=0))
        unscored = np.isnan([sample.ic[model] for model in ranks])
        series[:, unscored] = np.nan
        series[:4] = alpha_series(series[:4], hedge.moves)
        # The ledger counts a date on which all names tie as flat, so this does too.
        series[2, unscored & (sections.sizes > 0)] = 0
        alone = [mean_intervals(each.T, overlap) for each in series[3:]]
        for index, model in enumerate(ranks):
            yield "placebo", dict(model=model, statistic=np.array(STATISTICS), z=deals[index, :, 0])
            ic, gross = left[model] = series[:2, index].copy()
            if model in judged:
                yield "neutral", dict(model=model, ic=ic, gross=gross)
                spreads[model] = mean_of(series[2, index])
                for control, intervals in zip([hedge.name, *sample.controls], alone, strict=True):
                    block = dict(model=model, control=control)
                    yield "controls", block | ic_interval(intervals[index])
    for statistic, values in zip(STATISTICS, largest, strict=True):
        yield "deals", dict(statistic=statistic, deal=np.arange(DEALS), largest=values)
    tests = (
        adjust_for_search(np.column_stack(each), overlap)
        for each in zip(*left.values(), strict=True)
    )
    for model, first, second in zip(left, *tests, strict=True):
        if model in spreads:
            p_values = dict(ic_p_adjusted=first.p_value, gross_p_adjusted=second.p_value)
            yield "neutral_tests", dict(model=model, spread=spreads[model]) | p_values


def _walk(
    sample: Sample, hedge: Hedge, seating: Seating, ranks: Mapping[str, Floats]
) -> tuple[Floats, Floats, Floats]:
    """The placebo's matrices for these sets, and their series as (series, sets, timestamps).

    The series are the neutral IC, return and spread, and then the IC that is left by the market
    and by each control.
    """
    offsets, seats = sample.sections.offsets, seating.seats
    series = np.empty((4 + len(sample.controls), len(ranks), len(offsets) - 1))
    weights = np.nan_to_num(alpha_weights(hedge.moves))
    sizes = bucket_count(sample.sections), control_bins(sample.sections)

    def work(first: int, stop: int) -> tuple[Floats, Floats]:
        own = [each[offsets[first] : offsets[stop]] for each in ranks.values()]
        block = _Block(sample, hedge, offsets[first : stop + 1], series[..., first:stop], *sizes)
        return block.measure(own, seating, weights[first:stop])

    products = np.zeros((len(ranks), len(STATISTICS), seats, seats))
    overlaps = np.zeros((seats, seats))
    for some_products, some_overlaps in in_blocks(offsets, work):
        products += some_products
        overlaps += some_overlaps
    return products, overlaps, series


class _Block:
    """Some consecutive timestamps, with all that their sets share. It fills in their `series`."""

    def __init__(
        self, sample: Sample, hedge: Hedge, offsets: Ints, series: Floats, buckets: int, bins: int
    ) -> None:
        rows = slice(offsets[0], offsets[-1])
        self.offsets, self.sizes = offsets - offsets[0], np.diff(offsets)
        self.series, self.buckets, self.bins = series, buckets, bins
        self.entities, self.hedged = sample.sections.entities[rows], hedge.outcomes[rows]
        self.controls = [
            Categories(each.codes[rows], each.names) if isinstance(each, Categories) else each[rows]
            for each in sample.controls.values()
        ]
        self.raw_units, self.hedged_units = (
            unit_ranks(self.offsets, average_ranks(self.offsets, each, np.float32))
            for each in (sample.sections.actual[rows], self.hedged)
        )

    def measure(
        self, ranks: Sequence[Floats], seating: Seating, weights: Floats
    ) -> tuple[Floats, Floats]:
        """The placebo's products for each set, and the count of rows behind them."""
        offsets, places = self.offsets, seating.places(self.sizes, self.entities)
        neutral, earned = self._controlled(ranks) if self.controls else self._uncontrolled()
        by_row = np.repeat(weights, self.sizes)
        outcomes = [self.raw_units, neutral * by_row, self._over(earned, self.sizes) * by_row]
        sides = np.hstack([seating.laid_out(places, each) for each in outcomes])
        products = np.empty((len(ranks), seating.seats, sides.shape[1]), np.float32)
        for index, own in enumerate(ranks):
            units = unit_ranks(offsets, own)
            products[index] = seating.laid_out(places, units).T @ sides
            self.series[1:4, index] = [
                dots(offsets, rank_weights(offsets, own), earned),
                dots(offsets, extreme_weights(offsets, own, self.buckets, 0), earned),
                dots(offsets, units, self.hedged_units),
            ]
        self.series[3][:, dots(offsets, self.hedged_units, self.hedged_units) == 0] = np.nan
        if not self.controls:
            self.series[0] = self.series[3]
        self.series[1:3, np.isnan(self.series[0])] = np.nan
        present = seating.laid_out(places, np.ones(len(places)))
        by_statistic = products.reshape(len(ranks), seating.seats, len(outcomes), -1).swapaxes(1, 2)
        return by_statistic, present.T @ present

    def _uncontrolled(self) -> tuple[Floats, Floats]:
        means = moments(self.offsets, self.hedged)[0]
        return self.hedged_units, self.hedged - np.repeat(means, self.sizes)

    def _controlled(self, ranks: Sequence[Floats]) -> tuple[Floats, Floats]:
        """What the controls leave of the hedged outcome's ranks, at unit length, and of itself."""
        offsets, scores = self.offsets, np.stack(ranks, axis=1, dtype=np.float64)
        alone, together = terms(offsets, self.controls, self.bins)
        for series, term in zip(self.series[4:], alone, strict=True):
            series[:] = left_by(offsets, [term], [self.raw_units], scores).correlations.T
        left = left_by(offsets, together, [self.hedged_units, self.hedged], scores)
        self.series[0], (neutral, earned) = left.correlations.T, left.outcomes
        # Each parameter and each unknown row takes its share of even an unrelated return.
        earned *= np.repeat((self.sizes - 1) / left.freedom.clip(1), self.sizes)
        return self._over(neutral, dots(offsets, neutral, neutral)), earned

    def _over(self, values: Floats, squares: Floats | Ints) -> Floats:
        """Values divided by the root of their timestamp's `squares`."""
        return values / np.repeat(np.sqrt(np.where(squares > 0, squares, 1)), self.sizes)
