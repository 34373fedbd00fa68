"""One grid of timestamps and symbols, on which the rows of all tables meet."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from evalkit.arrays import Floats, Ints
from evalkit.errors import EvalkitError
from evalkit.readers import limits
from evalkit.readers.table import Table
from evalkit.readers.times import common_type
from evalkit.samples.cells import IN_ORDER, Rows
from evalkit.scoring.cores import side_by_side
from evalkit.scoring.keys import refuse_duplicates
from evalkit.scoring.rows import carried, grouped

Reader = Callable[[], Floats]


@dataclass(frozen=True)
class Field:
    """A column on the grid: `read()[rows]` are its values at `cells`, which ascend."""

    cells: Ints
    rows: Rows
    read: Reader

    def at(self, cells: Ints) -> Floats:
        """The values at ascending cells, NaN where there is none."""
        values = self.read()[self.rows]
        return values if same(cells, self.cells) else carried(cells, self.cells, values, np.nan)

    def rows_at(self, cells: Ints) -> Rows:
        """The rows of cells that all have one."""
        if same(cells, self.cells):
            return self.rows
        rows = (
            np.arange(len(self.cells), dtype=np.uint32)
            if isinstance(self.rows, slice)
            else self.rows
        )
        return carried(cells, self.cells, rows, 0.0).astype(np.uint32)  # type: ignore[arg-type]


def readers(fields: Mapping[str, Field], cells: Ints) -> dict[str, Reader]:
    """For each field, a function that reads it at these cells and keeps no cells in memory."""
    layouts = {(id(each.cells), id(each.rows)): each for each in fields.values()}
    rows = {layout: each.rows_at(cells) for layout, each in layouts.items()}
    sources = {name: (f.read, rows[id(f.cells), id(f.rows)]) for name, f in fields.items()}

    def take(name: str) -> Floats:
        read, chosen = sources[name]
        return read()[chosen]

    return {name: partial(take, name) for name in sources}


def first_given(fields: Sequence[Field], cells: Ints) -> Floats:
    """At each cell, the value of the first field that has one."""
    values = fields[0].at(cells)
    for field in fields[1:]:
        if (absent := np.isnan(values)).any():
            values = np.where(absent, field.at(cells), values)
    return values


def same(cells: Ints, other: Ints) -> bool:
    return cells is other or np.array_equal(cells, other)


def union(all_cells: Iterable[Ints]) -> Ints:
    cells, *others = {id(each): each for each in all_cells}.values()
    for other in others:
        merged = np.sort(
            np.concatenate([cells, other]), kind="stable"
        )  # two runs merge in one pass
        cells = merged[np.append(True, merged[1:] != merged[:-1])]
    return cells


class Grid:
    """Cell `t * width + n` is symbol n at timestamp t, so ascending cells are in time order."""

    def __init__(self, tables: list[Table], symbols: pl.Series | None = None) -> None:
        times = common_type([(table.name, table.times["value"]) for table in tables])
        for table, column in zip(tables, times, strict=True):
            table.times = table.times.with_columns(value=column)
        self.calendar = pl.concat(times).unique().sort().alias("timestamp")
        spell_alike(tables)
        self.symbols = axis(table.symbols for table in tables) if symbols is None else symbols
        self.width = len(self.symbols)
        self._seen: list[Ints] = []

    def offsets(self, cells: Ints) -> Ints:
        """Where each timestamp of the calendar starts among ascending cells."""
        return np.searchsorted(cells, np.arange(len(self.calendar) + 1) * self.width)

    def describe(self, cells: Ints) -> str:
        dates, names = np.divmod(cells, self.width)
        pairs = zip(self.symbols.gather(names), self.calendar.gather(dates), strict=True)
        return "; ".join(f"{symbol} at {time}" for symbol, time in pairs)

    def place(self, table: Table, split: str | None = None) -> dict[str, tuple[Ints, Rows]]:
        """A table's cells and the rows that fill them, for each value of the column `split`."""
        dates = table.codes(table.time, table.times, self.calendar)
        names = table.codes(table.entity, table.symbols, self.symbols)
        if split is None:
            cells, rows = self._in_order(table, dates, names)
            return {
                "": (self.shared(cells), rows if isinstance(rows, slice) else self.shared(rows))
            }

        def part(rows: Ints) -> tuple[Ints, Ints]:
            cells, order = self._in_order(table, dates[rows], names[rows])
            return cells, rows[order]

        parts = _split(table, split, np.arange(len(dates), dtype=np.uint32))
        placed = side_by_side(part, parts.values(), max(map(len, parts.values())))
        return {
            name: (self.shared(cells), self.shared(rows))
            for name, (cells, rows) in zip(parts, placed, strict=True)
        }

    def _in_order(self, table: Table, dates: Ints, names: Ints) -> tuple[Ints, Rows]:
        cells = np.multiply(dates, self.width, dtype=np.int64)
        cells += names
        if (cells[1:] > cells[:-1]).all():
            return cells, IN_ORDER
        rows, _ = grouped(np.arange(len(cells), dtype=np.uint32), names, self.width)
        rows, _ = grouped(rows, dates, len(self.calendar))
        return self._unique(table, cells[rows]), rows

    def _unique(self, table: Table, cells: Ints) -> Ints:
        if len(repeats := cells[1:][cells[1:] == cells[:-1]]):
            dates, names = np.divmod(np.concatenate([np.unique(repeats), repeats]), self.width)
            with table.blame():
                refuse_duplicates(
                    self.calendar.gather(dates).alias(table.time),
                    self.symbols.gather(names).alias(table.entity),
                    of_models=table.role == "prediction",
                )
        return cells

    def shared(self, array: Ints) -> Ints:
        """An equal array seen lately, if there is one, so that many models cost one copy."""
        found = next((each for each in self._seen if same(array, each)), array)
        self._seen = [found, *(each for each in self._seen[:5] if each is not found)]
        return found


def spell_alike(tables: list[Table]) -> None:
    """Match symbols across tables in any letter case, unless one table tells the cases apart."""
    key = pl.col("value").str.to_lowercase().alias("key")
    spellings = [table.symbols.select("value", key).unique() for table in tables]
    distinct = pl.concat([each["key"].filter(each["key"].is_duplicated()) for each in spellings])
    first = pl.concat(spellings).filter(~pl.col("key").is_in(distinct.implode()))
    first = first.unique("key", keep="first")
    for table in tables:
        spelled = key.replace_strict(first["key"], first["value"], default=pl.col("value"))
        table.symbols = table.symbols.with_columns(value=spelled)


def axis(meanings: Iterable[pl.DataFrame]) -> pl.Series:
    """The sorted names that occur in any of several columns."""
    return pl.concat([each["value"] for each in meanings]).unique().sort()


def _split(table: Table, column: str, rows: Ints) -> dict[str, Ints]:
    meanings = table.names(column)
    with table.blame():
        if meanings["value"].has_nulls():
            raise EvalkitError(
                f"Column '{column}' is empty in some rows. Fill them in or drop them."
            )
        names = axis([meanings])
        limits.check_count(len(names), limits.MOST_MODELS, "models")
    rows, offsets = grouped(rows, table.codes(column, meanings, names), len(names))
    return dict(zip(names, np.split(rows, offsets[1:-1]), strict=True))
