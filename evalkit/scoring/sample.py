"""The sample: scores, outcomes and what is known of them, on the rows of one label.

A study, a user's file and an ML4T log each only build one. The scorer does the rest.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl

from evalkit.arrays import Categories, Floats, Ints
from evalkit.evidence.admission import exclusions
from evalkit.evidence.leaders import candidates, judged, ranked
from evalkit.evidence.model import LabelInfo
from evalkit.evidence.schema import SCHEMAS
from evalkit.scoring.blocks import stacked
from evalkit.scoring.cores import side_by_side
from evalkit.scoring.lazy import Lazy, batches
from evalkit.scoring.ranks import average_ranks, rank_correlations, spearman
from evalkit.scoring.sections import CrossSections
from evalkit.scoring.store import Store
from evalkit.spec import CostSpec
from evalkit.stats.interval import Interval, mean_intervals

Result = TypeVar("Result")
Described = dict[str, Any]  # columns of the `sets` table; a `reason` excludes the set


class Dropped(NamedTuple):
    reason: str
    rows: int
    examples: str
    by_design: bool = False  # true of a loss that is no fault of the input, as the last horizon


@dataclass(frozen=True)
class Origin:
    """How the rows were arrived at, for the audit."""

    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by role
    rivals: Mapping[str, Sequence[str]] = field(default_factory=dict)  # passed over, by role
    dropped: Sequence[Dropped] = ()
    own_folds: bool = True  # false where blocks of the calendar stand in
    notes: Sequence[str] = ()  # sentences on what was done to align the rows
    unmatched: Sequence[str] = ()  # scored symbols that the second table lacks
    unscored: Sequence[str] = ()  # the second table's symbols that no score has
    # The prices as given, in `actual`, on the bars that `horizon` counts. Codes are the sample's.
    prices: Callable[[], CrossSections] | None = None
    accepted: Sequence[str] = ()  # checks whose findings the user has waived


@dataclass(frozen=True)
class Sample:
    """Every column has one value for each row of `sections`."""

    label: LabelInfo
    sections: CrossSections
    symbols: Sequence[str]  # by entity code
    bars: Ints  # each timestamp's position among the bars that `horizon` counts
    folds: Ints  # each timestamp's fold
    described: Mapping[str, Described]  # every set, scored or not
    scores: Lazy[str]  # finite
    costs: CostSpec | None = None
    relative_costs: Floats | None = None  # each row's cost over `costs.low_bps`, if they differ
    controls: Mapping[str, Floats | Categories] = field(default_factory=dict)
    groups: Mapping[str, Categories] = field(default_factory=dict)
    features: Mapping[str, Floats] = field(default_factory=dict)
    horizons: Mapping[int, Floats] = field(default_factory=dict)  # outcomes, NaN where unknown
    classes: Floats | None = None  # 0 or 1, where scores are the chance of a class
    origin: Origin = field(default_factory=Origin)
    # Both are shared by copies.
    store: Store = field(default_factory=Store, repr=False)
    _known_ic: dict[str, Floats] = field(default_factory=dict, repr=False)

    def adding(
        self, described: Mapping[str, Described], scores: Mapping[str, Callable[[], Floats]]
    ) -> Self:
        """The same rows with more sets."""
        readers = {**self.scores.readers, **scores}
        return replace(self, described={**self.described, **described}, scores=Lazy(readers))

    def only(self, model: str) -> Self:
        """The same rows with one set."""
        return replace(
            self,
            described={model: self.described[model]},
            scores=Lazy({model: self.scores.readers[model]}),
        )

    def on_rows(self, rows: Ints, actual: Floats | None = None) -> "Sample":
        """The sets and costs of some rows, which ascend, with other outcomes if they are given."""
        sections = self.sections
        part = CrossSections(
            sections.timestamps,
            np.searchsorted(rows, sections.offsets),
            sections.entities[rows],
            (sections.actual if actual is None else actual)[rows].astype(np.float64),
        )
        scores = Lazy({model: partial(_at, self.ranks, model, rows) for model in self.scores})
        relative = None if self.relative_costs is None else self.relative_costs[rows]
        return Sample(
            self.label,
            part,
            self.symbols,
            self.bars,
            self.folds,
            self.described,
            scores,
            self.costs,
            relative,
        )

    def held_for(self, horizon: int) -> "Sample":
        """The rows that have an outcome at one of `horizons`."""
        actual = self.horizons[horizon]
        part = self.on_rows(np.flatnonzero(np.isfinite(actual)), actual)
        return replace(part, label=self.label.over(horizon))

    @cached_property
    def ranks(self) -> Lazy[str]:
        """Each set's ranks within its dates, which single precision holds exactly."""
        # A bound method would tie the sample to its own cache, and keep both alive.
        readers = {m: partial(_ranks, self.sections, self.scores, m) for m in self.scores}
        return Lazy(readers).kept_in(self.store, "ranks")

    @cached_property
    def ic(self) -> dict[str, Floats]:
        """Each scored set's rank IC at each timestamp."""
        if fresh := [model for model in self.scores if model not in self._known_ic]:
            offsets = self.sections.offsets
            actual = average_ranks(offsets, self.sections.actual, np.float32)
            series = self.each(lambda m: rank_correlations(offsets, self.ranks[m], actual), fresh)
            self._known_ic.update(zip(fresh, series, strict=True))
        return {model: self._known_ic[model] for model in self.scores}

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """The mean IC of each set that gets a verdict, best first."""
        matrix = np.reshape([self.ic[model] for model in self.judged], (-1, len(self.folds))).T
        return dict(zip(self.judged, mean_intervals(matrix, self.label.overlap), strict=True))

    @property
    def above_zero(self) -> list[str]:
        """Those of them whose interval is above zero."""
        return [model for model, interval in self.intervals.items() if interval.above_zero]

    @cached_property
    def ic_table(self) -> pl.DataFrame:
        blocks = (dict(model=model, ic=series) for model, series in self.ic.items())
        return stacked(SCHEMAS["ic"], blocks, self.sections.timestamps, self.label.name)

    @cached_property
    def faults(self) -> dict[str, str]:
        """The scored sets that cannot be compared with the others, and why."""
        return exclusions(self.ic, self.folds)

    @cached_property
    def sets(self) -> pl.DataFrame:
        return sets_table(self.label.name, self.described, self.faults)

    @cached_property
    def competing(self) -> list[str]:
        """The sets that enter rankings."""
        return candidates(self.sets)["model"].to_list()

    @cached_property
    def judged(self) -> list[str]:
        """The sets that get a verdict, best first."""
        return judged(ranked(self.sets, self.ic_table))["model"].to_list()

    def each(self, work: Callable[[str], Result], models: Iterable[str]) -> Iterator[Result]:
        """`work` for each of these sets in turn, on all cores."""
        return side_by_side(work, models, len(self.sections.actual))

    def correlations(
        self, reference: Floats, models: Iterable[str], columns: Mapping[str, Floats] | None = None
    ) -> Iterator[tuple[str, Floats]]:
        """The rank correlation of each set, or other column, with `reference` at each timestamp."""
        for batch in batches(self.ranks if columns is None else columns, models, len(reference)):
            series, _ = spearman(self.sections.offsets, reference, list(batch.values()))
            yield from zip(batch, series, strict=True)

    def scored_symbols(self) -> list[str]:
        counts = pl.Series(self.sections.entities).unique().sort()
        return [self.symbols[code] for code in counts]


def sets_table(
    label: str, described: Mapping[str, Described], faults: Mapping[str, str]
) -> pl.DataFrame:
    """A row for each described set, with its status."""
    rows = []
    for model, columns in described.items():
        reason = columns.get("reason") or faults.get(model)
        status = "excluded" if reason else "admitted"
        rows.append(columns | dict(label=label, model=model, reason=reason, status=status))
    return pl.DataFrame(rows, schema=SCHEMAS["sets"])


def _ranks(sections: CrossSections, scores: Mapping[str, Floats], model: str) -> Floats:
    return average_ranks(sections.offsets, scores[model], np.float32)


def _at(columns: Mapping[str, Floats], name: str, rows: Ints) -> Floats:
    return columns[name][rows]
