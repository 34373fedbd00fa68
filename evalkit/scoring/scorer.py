"""The one scorer: every table that comes from rows, for a study, a file or an imported log."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial
from types import ModuleType

import polars as pl

from evalkit import blas
from evalkit.evidence.model import PutOff
from evalkit.evidence.schema import SCHEMAS
from evalkit.scoring import diagnostics
from evalkit.scoring.blocks import Block, stacked
from evalkit.scoring.moments import moments
from evalkit.scoring.sample import Sample

Tables = dict[str, pl.DataFrame]


def score(sample: Sample, modules: Iterable[ModuleType] | None = None) -> Tables:
    """A label's tables, with those of every diagnostic unless some are chosen."""
    sections = sample.sections
    universe, dispersion = moments(sections.offsets, sections.actual)
    block = dict(fold=sample.folds, n=sections.sizes, universe=universe, dispersion=dispersion)
    dates = stacked(SCHEMAS["dates"], [block], sections.timestamps, sample.label.name)
    tables = {"sets": sample.sets, "dates": dates, "folds": _windows(dates), "ic": sample.ic_table}
    if sample.origin.dropped:
        tables["dropped"] = pl.DataFrame(
            [row[:3] for row in sample.origin.dropped], SCHEMAS["dropped"], orient="row"
        )
    return tables | diagnose(sample, diagnostics.modules() if modules is None else modules)


def score_on_demand(sample: Sample) -> tuple[Tables, Callable[[str], Tables], PutOff]:
    """The tables that a verdict needs, a function for one set's dear ones, and the others."""
    dear = list(filter(diagnostics.on_demand, diagnostics.modules()))
    usual = [each for each in diagnostics.modules() if each not in dear]
    now = list(filter(diagnostics.for_the_verdict, usual))
    if not sample.store.keeps_all:  # scores are then read from their source, which may go
        now = usual
    put_off: PutOff = defaultdict(list)
    for module in (each for each in usual if each not in now):
        tables = cache(partial(_diagnose_for, sample, [module]))
        for name in module.TABLES:
            put_off[name].append(tables)
    return score(sample, now), partial(_diagnose_for, sample, dear), dict(put_off)


def _diagnose_for(sample: Sample, modules: list[ModuleType], model: str | None) -> Tables:
    return diagnose(sample if model is None else sample.only(model), modules)


@blas.on_one_thread()
def diagnose(sample: Sample, modules: Iterable[ModuleType]) -> Tables:
    """The tables of some diagnostics. One without rows is left out."""
    blocks: dict[str, list[Block]] = defaultdict(list)
    for module in modules:
        for name, block in module.measure(sample):
            blocks[name].append(block)
    schemas, times = diagnostics.schemas(), sample.sections.timestamps
    return {name: stacked(schemas[name], blocks[name], times, sample.label.name) for name in blocks}


def joined(labels: Iterable[Tables]) -> Tables:
    """Several labels' tables as one of each name."""
    parts = defaultdict(list)
    for tables in labels:
        for name, table in tables.items():
            parts[name].append(table)
    return {name: pl.concat(frames, how="vertical_relaxed") for name, frames in parts.items()}


def _windows(dates: pl.DataFrame) -> pl.DataFrame:
    unknown = pl.lit(None, dates.schema["timestamp"])
    return dates.group_by("label", "fold", maintain_order=True).agg(
        split=pl.lit("validation"),
        train_start=unknown,
        train_end=unknown,
        score_start=pl.min("timestamp"),
        score_end=pl.max("timestamp"),
    )
