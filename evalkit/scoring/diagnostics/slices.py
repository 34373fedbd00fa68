"""The long-short portfolio formed within each group of names, such as a tercile of size."""

import numpy as np

from evalkit.arrays import Floats, Ints
from evalkit.evidence.schema import FLOAT, INT, TEXT
from evalkit.scoring.blocks import Block
from evalkit.scoring.buckets import typical_size
from evalkit.scoring.diagnostics import Measured
from evalkit.scoring.ledger import Ledger
from evalkit.scoring.ranks import MIN_PAIRS
from evalkit.scoring.rows import grouped
from evalkit.scoring.sample import Sample
from evalkit.scoring.weights import equal_weights
from evalkit.stats.costs import Account, account
from evalkit.stats.interval import mean_interval

# Means per holding period. The interval is that of `net`, which is gross where no cost is given.
TABLES = {
    "slices": {"model": TEXT, "by": TEXT, "group": TEXT, "n_names": INT}
    | dict.fromkeys(["gross", "cost", "net", "ci_low", "ci_high"], FLOAT),
    # `ic`, `gross` and `net` are the group's less those of all names, date by date. `earned` and
    # `weight` are its part in the portfolio of all names, with returns over the universe's mean.
    "slice_gaps": dict.fromkeys(["model", "by", "group", "statistic"], TEXT)
    | dict.fromkeys(["mean", "ci_low", "ci_high"], FLOAT),
}
ON_EVERY_LABEL = False
ON_DEMAND = True


def measure(sample: Sample) -> Measured:
    cost_bps, overlap = sample.costs.low_bps if sample.costs else None, sample.label.overlap
    whole = {m: _series(sample, m, cost_bps)[1] for m in sample.judged if sample.groups}
    for column, (codes, names) in sample.groups.items():
        order, offsets = grouped(np.arange(len(codes), dtype=np.uint32), codes, len(names))
        shares = {model: _shares(sample, model, codes, len(names)) for model in sample.judged}
        for index, rows in enumerate(np.split(order, offsets[1:-1])):
            part = sample.on_rows(rows)
            if (size := typical_size(part.sections)) < MIN_PAIRS:
                continue
            for model in sample.judged:
                key: Block = dict(model=model, by=column, group=names[index])
                result, own = _series(part, model, cost_bps)
                block: Block = dict(n_names=size, cost=result.cost, gross=result.gross.mean)
                block |= dict(net=result.net.mean, ci_low=result.net.low, ci_high=result.net.high)
                yield "slices", key | block
                series: dict[str, Floats] = {
                    name: values - whole[model][name] for name, values in own.items()
                }
                series |= {name: values[:, index] for name, values in shares[model].items()}
                for name, values in series.items():
                    gap = mean_interval(values, overlap)
                    block = dict(statistic=name, mean=gap.mean, ci_low=gap.low, ci_high=gap.high)
                    yield "slice_gaps", key | block


def _series(
    sample: Sample, model: str, cost_bps: float | None
) -> tuple[Account, dict[str, Floats]]:
    book = Ledger(sample).block(model, "long_short", "equal")
    result = account(book["gross"], book["traded"], sample.label.overlap, cost_bps)
    ic = dict(sample.correlations(sample.sections.actual, [model]))[model]
    return result, dict(ic=ic, gross=book["gross"], net=result.series)


def _shares(sample: Sample, model: str, codes: Ints, count: int) -> dict[str, Floats]:
    """(dates, groups): each group's part in the portfolio that is formed on all names."""
    sections = sample.sections
    weights = equal_weights(sections, sample.ranks[model], "long_short")
    universe = np.repeat(sections.universe, sections.sizes)
    cells = np.repeat(np.arange(len(sections.sizes)) * count, sections.sizes) + codes
    earned, held = (
        np.bincount(cells, values, len(sections.sizes) * count).astype(float).reshape(-1, count)
        for values in (weights * (sections.actual - universe), abs(weights))
    )
    total = held.sum(axis=1, keepdims=True)
    return dict(earned=earned, weight=held / np.where(total > 0, total, np.nan))
