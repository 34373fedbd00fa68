"""Realised outcomes: given in a column, or computed from prices."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from evalkit.arrays import Floats, Ints, Mask
from evalkit.errors import EvalkitError
from evalkit.forward import Held
from evalkit.samples.grid import Grid
from evalkit.samples.predictions import Placed
from evalkit.samples.prices import Priced
from evalkit.samples.request import Settings
from evalkit.scoring.sections import CrossSections
from evalkit.sessions import crosses_close, session_length, session_numbers, spacing

PERIOD = r"(\d+[Dhms])+"  # how Alphalens names a forward return
TOO_LATE = "the outcome ends after the last price"
OVER_A_CLOSE = "the outcome would cross a close"


class Outcomes(Protocol):
    bars: Ints  # each timestamp's position among the bars that `horizon` and `lag` count

    def at(self, cells: Ints, horizon: int) -> Floats:
        """The outcome of each cell, not finite where there is none."""

    def causes(self, cells: Ints, horizon: int) -> dict[str, Mask]:
        """Why these cells have no outcome; the first cause that applies is the one reported."""


class GivenOutcomes:
    """Outcomes in a column of one table or of several, which must then agree."""

    def __init__(
        self,
        grid: Grid,
        columns: Mapping[int, Sequence[tuple[Placed, str]]],
        bars: Ints | None = None,
    ) -> None:
        self.grid, self.columns = grid, columns
        self.bars: Ints = np.arange(len(grid.calendar)) if bars is None else bars

    def at(self, cells: Ints, horizon: int) -> Floats:
        merged = None
        for placed, column in self.columns[horizon]:
            for model, field in placed.numbers(column).items():
                values = field.at(cells)
                if merged is None:
                    merged = values
                elif not np.array_equal(merged, values, equal_nan=True):
                    self._check_agreement(cells, merged, values, model or placed.table.name)
                    merged = np.where(np.isfinite(merged), merged, values)
        return np.full(len(cells), np.nan) if merged is None else merged

    def causes(self, cells: Ints, horizon: int) -> dict[str, Mask]:
        return {"the outcome is missing or not finite": np.ones(len(cells), bool)}

    def _check_agreement(self, cells: Ints, first: Floats, second: Floats, name: str) -> None:
        rounding = np.isclose(first, second, rtol=1e-4, atol=1e-6)
        if len(rows := np.flatnonzero(np.isfinite(first) & np.isfinite(second) & ~rounding)):
            raise EvalkitError(
                f"The outcomes of {name} differ from another model's in {len(rows):,} rows: for "
                f"{self.grid.describe(cells[rows[:1]])} they are {second[rows[0]]:g} and "
                f"{first[rows[0]]:g}. Evaluate each label by itself, or give one table of outcomes."
            )


class PriceOutcomes:
    """The simple return from `lag` bars after a decision, held for the horizon."""

    def __init__(self, grid: Grid, priced: Priced, settings: Settings, scored: Ints) -> None:
        self.grid, self.priced, self.settings = grid, priced, settings
        self.bars: Ints = np.arange(len(grid.calendar))
        self.sessions = session_numbers(grid.calendar, spacing(grid.calendar))
        self.deciding = np.diff(grid.offsets(scored)) > 0

    def at(self, cells: Ints, horizon: int) -> Floats:
        outcomes = self._held(cells, horizon).returns
        outcomes[self._per_cell(self._crosses_close(horizon), cells)] = np.nan
        return outcomes

    def causes(self, cells: Ints, horizon: int) -> dict[str, Mask]:
        too_late = self.bars + self.settings.lag + horizon >= len(self.bars)
        priced = np.zeros(self.grid.width, bool)
        priced[self.priced.history.cells % self.grid.width] = True
        return {
            "the symbol has no prices": ~priced[cells % self.grid.width],
            TOO_LATE: self._per_cell(too_late, cells),
            OVER_A_CLOSE: self._per_cell(self._crosses_close(horizon), cells),
            "no positive price at entry": np.ones(len(cells), bool),
        }

    def notes(self, cells: Ints) -> list[str]:
        """What was done to the prices, and to the positions at these cells."""
        held, calendar = self._held(cells, self.settings.horizon), self.priced.calendar
        notes = ["The returns are in per cent, and were divided by 100."] * self.priced.in_per_cent
        if count := self.priced.impossible_returns:
            notes.append(f"{count:,} returns are codes or below -100%, and were taken as missing.")
        if len(ignored := calendar.stamps.filter(calendar.ignored)):
            notes.append(
                f"{len(ignored):,} timestamps of the prices (as {ignored[0]}) were ignored, being "
                "outside regular hours or priced for few of the symbols."
            )
        if len(short := cells[held.cut_short]):
            notes.append(
                f"{len(short):,} positions (as {self.grid.describe(short[:1])}) had no price at "
                "their exit, and were held to the last price before it."
            )
        if len(left := cells[held.left]):
            stated = self.settings.delisting_return or 0
            notes.append(
                f"{len(left):,} positions in {len(np.unique(left % self.grid.width)):,} symbols "
                f"that never trade again were given a delisting return of {stated:.1%}."
            )
        return notes

    def sections(self) -> CrossSections:
        """The prices themselves."""
        grid, history = self.grid, self.priced.history
        return CrossSections(
            grid.calendar, grid.offsets(history.cells), history.names, history.prices
        )

    def _held(self, cells: Ints, horizon: int) -> Held:
        lag, delisting_return = self.settings.lag, self.settings.delisting_return or 0
        return self.priced.history.held(cells, lag, horizon, delisting_return)

    def _crosses_close(self, horizon: int) -> Mask:
        span, sessions = self.settings.lag + horizon, self.sessions
        crosses = crosses_close(sessions, span, session_length(sessions))
        # One decision a session, too near the close to end before it, is meant for the night.
        once = np.median(np.unique(sessions[self.deciding], return_counts=True)[1]) == 1
        return crosses & ~(once and crosses[self.deciding].mean() > 0.5)

    def _per_cell(self, by_date: Mask, cells: Ints) -> Mask:
        return np.repeat(by_date, np.diff(self.grid.offsets(cells)))
