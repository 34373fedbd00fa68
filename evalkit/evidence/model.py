"""Evidence: the few small tables between the rows of a study and its analysis."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import polars as pl
from pydantic import BaseModel, ConfigDict

from evalkit.evidence.schema import SCHEMAS
from evalkit.spec import CostSpec, Target

# By table, the functions that give the rest of its rows, among those of other tables.
PutOff = dict[str, list[Callable[[str | None], dict[str, pl.DataFrame]]]]


class LabelInfo(BaseModel):
    """The timing of a label. `horizon` and `lag` count bars; the others, scored timestamps."""

    model_config = ConfigDict(frozen=True)

    name: str
    horizon: int
    lag: int
    overlap: int  # consecutive timestamps that share part of one outcome
    gap: int  # timestamps until an outcome is known
    spacing: int | None = None  # the usual bars between timestamps; format 1 lacks it
    target: Target = "raw"
    diagnostic: bool = False

    @property
    def books(self) -> float:
        """How many positions are open at once, if one is opened at every timestamp."""
        return max(1, self.horizon / self.spacing) if self.spacing else self.overlap

    def over(self, horizon: int) -> Self:
        """The timing of the same label at another horizon, on the same timestamps."""
        overlap = math.ceil(horizon / (self.spacing or self.horizon / self.overlap))
        gap = self.gap - self.overlap + overlap + (self.spacing != 1)  # rounding may hide one
        return self.model_copy(update=dict(horizon=horizon, overlap=overlap, gap=gap))


class Design(BaseModel):
    """What a study is, apart from its results. The first label is the primary one."""

    model_config = ConfigDict(frozen=True)

    name: str
    title: str
    labels: list[LabelInfo]
    costs: CostSpec | None = None
    symbols: list[str] = []  # those ever in the universe
    features: dict[str, str] = {}  # each feature's group
    controls: list[str] = []  # held fixed, beside the market, in the neutral IC
    live_since: str | None = None  # the timestamp from which the signals were traded
    notes: dict[str, float] = {}  # counts of defects found and handled
    provenance: dict[str, Any] = {}  # spec, data digests, versions


@dataclass(frozen=True)
class Evidence:
    """A design and its tables, which `schema.py` describes."""

    design: Design
    tables: dict[str, pl.DataFrame] = field(repr=False)
    # Gives one set's dearer tables, where the rows are still at hand and these were put off.
    on_demand: Callable[[str], dict[str, pl.DataFrame]] | None = field(default=None, repr=False)
    put_off: PutOff = field(default_factory=dict, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """The rows do not travel with a pickle."""
        for name in list(self.put_off):
            self._complete(name)
        return vars(self) | {"on_demand": None}

    def __getitem__(self, name: str) -> pl.DataFrame:
        """A table; one that was never produced is empty."""
        if name in self.put_off:
            self._complete(name)
        if name in self.tables:
            return self.tables[name]
        return pl.DataFrame(schema=SCHEMAS.get(name)).cast({pl.Null: self.time_type})

    def of_sets(self, name: str, models: list[str]) -> pl.DataFrame:
        """Some sets' rows of a table. For one set, the others' stay put off."""
        if name in self.put_off and len(models) == 1:
            sources = [self.tables, *(tables(models[0]) for tables in self.put_off[name])]
            rows = pl.concat([each[name] for each in sources if name in each] or [self[name]])
        else:
            rows = self[name]
        return rows.filter(pl.col("model").is_in(models)) if rows.height else rows

    def _complete(self, name: str) -> None:
        sources = [self.tables, *(tables(None) for tables in self.put_off[name])]
        if parts := [each[name] for each in sources if name in each]:
            self.tables[name] = pl.concat(parts)
        del self.put_off[name]

    @property
    def time_type(self) -> pl.DataType:
        return self.tables["dates"].schema["timestamp"]

    def label(self, name: str | None = None) -> LabelInfo:
        """A label's timing; the primary label's by default."""
        labels = self.design.labels
        return labels[0] if name is None else {label.name: label for label in labels}[name]
