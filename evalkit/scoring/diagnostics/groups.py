"""Rank IC within groups, such as sectors, and with the groups' own moves taken out."""

import numpy as np

from evalkit.evidence.schema import TEXT
from evalkit.scoring.blocks import IC_INTERVAL, ic_interval
from evalkit.scoring.diagnostics import Measured
from evalkit.scoring.lazy import batches
from evalkit.scoring.moments import moments
from evalkit.scoring.ranks import average_ranks, rank_correlations, spearman
from evalkit.scoring.rows import grouped
from evalkit.scoring.sample import Sample
from evalkit.stats.interval import mean_intervals

# A null `group` holds the IC against outcomes less their group's mean.
TABLES = {"groups": {"model": TEXT, "by": TEXT, "group": TEXT, **IC_INTERVAL}}
ON_EVERY_LABEL = False


def measure(sample: Sample) -> Measured:
    sections, dates = sample.sections, len(sample.sections.timestamps)
    for column, (members, names) in sample.groups.items():
        codes = np.repeat(np.arange(dates) * len(names), sections.sizes) + members
        order, offsets = grouped(np.arange(len(codes), dtype=np.uint32), codes, dates * len(names))
        excess = sections.actual - moments(offsets, sections.actual[order])[0][codes]
        present = np.flatnonzero(np.diff(offsets).reshape(dates, -1).any(axis=0)).tolist()
        excess_ranks = average_ranks(sections.offsets, excess, np.float32)
        groups = [None, *(names[code] for code in present)]
        for ranks in batches(sample.ranks, sample.competing, len(codes)):
            within, _ = spearman(offsets, sections.actual, list(ranks.values()), order)
            for model, each in zip(ranks, within, strict=True):
                across = rank_correlations(sections.offsets, ranks[model], excess_ranks)
                series = np.column_stack([across, each.reshape(dates, -1)[:, present]])
                intervals = mean_intervals(series, sample.label.overlap)
                for group, interval in zip(groups, intervals, strict=True):
                    yield (
                        "groups",
                        dict(model=model, by=column, group=group) | ic_interval(interval),
                    )
