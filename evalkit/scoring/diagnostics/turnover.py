"""How much a ranking changes from one rebalance to the next."""

import numpy as np
from numba import njit

from evalkit.arrays import Floats, Ints
from evalkit.evidence.schema import FLOAT, TEXT, TIME
from evalkit.scoring.blocks import Block
from evalkit.scoring.buckets import bucket_count, extreme_shares
from evalkit.scoring.diagnostics import Measured
from evalkit.scoring.ledger import Ledger
from evalkit.scoring.ranks import spearman
from evalkit.scoring.rows import carried
from evalkit.scoring.sample import Sample
from evalkit.scoring.sections import CrossSections

# The share of each extreme bucket that is new since the position before.
TABLES = {
    "turnover": {"model": TEXT, "timestamp": TIME}
    | dict.fromkeys(["long", "short", "rank_autocorrelation"], FLOAT)
}
ON_EVERY_LABEL = False


def measure(sample: Sample) -> Measured:
    sections, count, ledger = sample.sections, bucket_count(sample.sections), Ledger(sample)
    from_flat = ~np.roll(ledger.rolled, ledger.step)

    def block(model: str) -> tuple[str, Block]:
        ranks = sample.ranks[model]
        new = bucket_turnover(sections.offsets, sections.entities, ranks, count, ledger.step)
        long, short = np.where(from_flat & ~np.isnan(new), 1.0, new)
        kept = rank_autocorrelation(sections, ranks, ledger.step)
        return "turnover", dict(model=model, long=long, short=short, rank_autocorrelation=kept)

    return sample.each(block, sample.judged)


@njit(cache=True, nogil=True)
def bucket_turnover(offsets: Ints, entities: Ints, ranks: Floats, count: int, step: int) -> Floats:
    """The share of the top and of the bottom bucket that is new since `step` dates before.

    The result is (2, timestamps), NaN where there is no earlier date or no position.
    """
    dates = len(offsets) - 1
    new = np.empty((2, dates))
    for start in range(min(step, dates)):
        held_names, held = entities[:0], extreme_shares(ranks[:0], 0.0)
        for t in range(start, dates, step):
            names = entities[offsets[t] : offsets[t + 1]]
            shares = extreme_shares(ranks[offsets[t] : offsets[t + 1]], len(names) / count)
            for side in range(2):
                now, before = shares[side], carried(names, held_names, held[side], 0.0)
                size = entered = 0.0
                for i in range(len(names)):
                    size, entered = size + now[i], entered + max(0.0, now[i] - before[i])
                new[side, t] = entered / size if size > 0 and len(held_names) else np.nan
            held_names, held = names, shares
    return new


def rank_autocorrelation(sections: CrossSections, ranks: Floats, step: int) -> Floats:
    """Spearman between the scores and those `step` dates before, over the names in both."""
    earlier = _lagged(sections.offsets, sections.entities, ranks, step)
    return spearman(sections.offsets, ranks, [earlier])[0][0]


@njit(cache=True, nogil=True)
def _lagged(offsets: Ints, entities: Ints, ranks: Floats, step: int) -> Floats:
    earlier = np.full(len(ranks), np.nan, np.float32)  # exact for ranks up to 8 million
    for t in range(step, len(offsets) - 1):
        now, then = (
            slice(offsets[t], offsets[t + 1]),
            slice(offsets[t - step], offsets[t - step + 1]),
        )
        for i, rank in enumerate(carried(entities[now], entities[then], ranks[then], np.nan)):
            earlier[offsets[t] + i] = rank
    return earlier
