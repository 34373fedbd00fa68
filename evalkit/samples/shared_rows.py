"""The rows on which models are compared, and an account of the rows left out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalkit.arrays import Floats, Ints, Mask
from evalkit.errors import EvalkitError
from evalkit.evidence.admission import ALONE
from evalkit.samples import timeline
from evalkit.samples.grid import Field, Grid, readers, union
from evalkit.samples.outcomes import OVER_A_CLOSE, TOO_LATE, Outcomes
from evalkit.scoring.cores import side_by_side
from evalkit.scoring.lazy import Lazy
from evalkit.scoring.rows import names_of
from evalkit.scoring.sample import Dropped, Origin, Sample
from evalkit.scoring.sections import CrossSections
from evalkit.scoring.store import Store

# A model that would leave less than this share of the widest model's rows is set aside, so
# that no model loses most of its rows to a peer.
LEAST_SHARED = 0.5
EXAMPLES = 3
NO_SCORE = "the prediction is missing or not finite"
NOT_SHARED = "not every model predicts the row, and models are compared on shared rows"
BY_DESIGN = {NO_SCORE, NOT_SHARED, TOO_LATE, OVER_A_CLOSE}


class NothingToScoreError(EvalkitError):
    """Every model is excluded."""

    def __init__(self, excluded: dict[str, str], dropped: Sequence[Dropped] = ()) -> None:
        self.excluded = excluded
        reasons = "; ".join(f"'{model}': {reason}" for model, reason in list(excluded.items())[:5])
        lost = "".join(f"{describe(row)} " for row in dropped)
        super().__init__(
            f"No model can be scored ({reasons}). {lost}Give varying predictions and outcomes "
            "for five or more symbols on a date, and a horizon shorter than the sample."
        )


def describe(dropped: Sequence[Any]) -> str:
    reason, rows, examples = dropped[:3]
    return f"Dropped {rows:,} row{'s' * (rows > 1)}: {reason} (as {examples})."


class Sampler:
    """Finds the rows that have an outcome and a prediction from every admissible model."""

    def __init__(
        self,
        grid: Grid,
        models: Mapping[str, Field],
        outcomes: Outcomes,
        folds: pl.DataFrame | None,
        timing: tuple[str, int, int],  # the label's name, horizon and lag
    ) -> None:
        self.grid, self.models, self.outcomes = grid, models, outcomes
        self.folds, self.timing = folds, timing
        self.cells = union(each.cells for each in models.values())
        self.actual = outcomes.at(self.cells, timing[1])
        self.realised = np.isfinite(self.actual)
        # Packed, so that hundreds of models cost little.
        finite = side_by_side(
            lambda each: np.packbits(np.isfinite(each.at(self.cells))),
            models.values(),
            len(self.cells),
        )
        self.predicts = dict(zip(models, finite, strict=True))

    def draw(self) -> tuple[Sample, Ints]:
        """The sample and its cells. An excluded model has no say in which rows are shared."""
        excluded: dict[str, str] = {}
        while True:
            shared, narrow = self._shared([model for model in self.models if model not in excluded])
            admitted = [model for model in self.models if model not in excluded | narrow]
            if not admitted:
                raise NothingToScoreError(excluded | narrow, self._dropped(shared))
            cells = self.cells if shared.all() else self.cells[shared]
            sample = self._score(
                cells, self.actual if shared.all() else self.actual[shared], admitted
            )
            if not sample.faults:
                reasons = excluded | narrow
                described = {model: {"reason": reasons.get(model)} for model in self.models}
                origin = replace(sample.origin, dropped=self._dropped(shared, admitted))
                return replace(sample, described=described, origin=origin), cells
            for model, fault in sample.faults.items():
                excluded[model] = fault + ALONE * bool(np.isfinite(sample.ic[model]).any())

    def _shared(self, models: list[str]) -> tuple[Mask, dict[str, str]]:
        realised = np.packbits(self.realised)
        counts = {model: _count(self.predicts[model] & realised) for model in models}
        shared, narrow, most = realised, {}, max(counts.values(), default=0)
        for model in sorted(models, key=lambda model: -counts[model]):
            left = _count(shared & self.predicts[model])
            if counts[model] == 0:
                narrow[model] = "no row has both a finite prediction and an outcome"
            elif left < LEAST_SHARED * most:
                narrow[model] = (
                    f"predicts only {left:,} of the {_count(shared):,} rows of its peers{ALONE}"
                )
            else:
                shared = shared & self.predicts[model]
        return self._unpacked(shared), narrow

    def _score(self, cells: Ints, actual: Floats, models: list[str]) -> Sample:
        grid = self.grid
        offsets = grid.offsets(cells)
        predicted = np.flatnonzero(np.diff(grid.offsets(self.cells)))
        first, last = np.flatnonzero(np.diff(offsets))[[0, -1]]
        scored = timeline.scored_bars(predicted, first, last)
        entities = names_of(cells, grid.width)
        times = grid.calendar.gather(scored)
        sections = CrossSections(times, np.append(offsets[scored], len(cells)), entities, actual)
        bars = self.outcomes.bars[scored]
        label = timeline.label_info(*self.timing, bars)
        given = None if self.folds is None else timeline.given_folds(times, self.folds)
        folds = timeline.calendar_blocks(times, label.overlap) if given is None else given
        store, fields = Store(), {model: self.models[model] for model in models}
        scores = Lazy(readers(fields, cells)).kept_in(store, "scores")
        origin = Origin(own_folds=given is not None)
        symbols = grid.symbols.to_list()
        return Sample(label, sections, symbols, bars, folds, {}, scores, origin=origin, store=store)

    def _dropped(self, shared: Mask, admitted: list[str] | None = None) -> list[Dropped]:
        predicted = np.zeros((len(shared) + 7) // 8, np.uint8)
        for model in admitted or self.models:
            predicted |= self.predicts[model]
        lost = ~shared
        cells, realised = self.cells[lost], self.realised[lost]
        causes = {NO_SCORE: ~self._unpacked(predicted)[lost]}
        for cause, applies in self.outcomes.causes(cells, self.timing[1]).items():
            causes[cause] = applies & ~realised
        causes[NOT_SHARED] = realised
        dropped, unexplained = [], np.ones(len(cells), bool)
        for cause, applies in causes.items():
            if len(rows := np.flatnonzero(applies & unexplained)):
                examples = self.grid.describe(cells[rows[:EXAMPLES]])
                dropped.append(Dropped(cause, len(rows), examples, cause in BY_DESIGN))
            unexplained &= ~applies
        return dropped

    def _unpacked(self, bits: NDArray[np.uint8]) -> Mask:
        return np.unpackbits(bits, count=len(self.cells)).view(bool)


def _count(bits: Ints) -> int:
    return int(np.bitwise_count(bits).sum())
