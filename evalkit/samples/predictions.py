"""The models in a user's tables: long, wide, or one table each."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

from evalkit.arrays import Ints, Mask
from evalkit.errors import EvalkitError
from evalkit.readers import limits
from evalkit.readers.columns import Reading
from evalkit.readers.table import Source, Table
from evalkit.readers.values import as_names
from evalkit.samples.cells import Rows, moved
from evalkit.samples.grid import Field, Grid, Reader


@dataclass(frozen=True)
class Model:
    family: str
    scores: Field
    column: str = ""  # where the scores came from


def open_tables(sources: Source, reading: Reading, *, wide: bool) -> dict[str, Table]:
    """The prediction tables by label: a mapping's key, a file's name, or empty for a lone one."""
    if not isinstance(sources, Mapping):
        sources = list(sources) if isinstance(sources, list | tuple) else [sources]
        sources = dict(zip(_labels(sources), sources, strict=True))
    if not sources:
        raise EvalkitError("No predictions were given. Pass a frame or the path of a file.")
    limits.check_count(len(sources), limits.MOST_MODELS, "models")
    return {
        str(label): Table(source, reading, "prediction", wide=wide)
        for label, source in sources.items()
    }


def _labels(sources: list[Source]) -> list[str]:
    if len(sources) <= 1:
        return [""] * len(sources)
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        raise EvalkitError("Frames in a list have no names. Pass a dict from model name to frame.")
    paths = [Path(source) for source in sources]
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    for labels in (stems, [path.parent.name for path in paths], list(map(str, paths))):
        if len(set(labels)) == len(paths) and all(labels):
            return list(labels)
    raise EvalkitError("The same file is given twice. Give each file once.")


class Placed:
    """A table's columns as fields on the grid, for each model that has rows in it."""

    def __init__(self, grid: Grid, table: Table, split: str | None = None) -> None:
        self.table, self.split = table, split
        self.layouts = grid.place(table, split)

    def move(self, grid: Grid, targets: Ints, columns: Sequence[str] = ()) -> list[Ints]:
        """Move each timestamp's rows to its target, and return the cells that are lost.

        Of rows that meet, the latest with a value in `columns` stays.
        """

        @cache
        def filled() -> Mask:
            return np.any([np.isfinite(self.table.numbers(each)) for each in columns], axis=0)

        def merit(rows: Rows) -> Mask:
            return filled()[rows]

        lost = []
        for name, (cells, rows) in self.layouts.items():
            new, kept = moved(cells, grid.width, targets, partial(merit, rows) if columns else None)
            if not isinstance(kept, slice):
                if columns and len(kept) < len(cells):
                    lost.append(np.delete(cells, kept)[np.delete(merit(rows), kept)])
                rows = grid.shared(kept if isinstance(rows, slice) else rows[kept])
            self.layouts[name] = grid.shared(new), rows
        return lost

    def numbers(self, column: str) -> dict[str, Field]:
        return self._fields(partial(self.table.numbers, column), reread=self.table.is_float(column))

    def names(self, column: str, names: pl.Series) -> dict[str, Field]:
        """A text column as positions in `names`, NaN where it is blank."""
        meanings = self.table.names(column).drop_nulls()
        codes = self.table.codes(column, meanings, names).astype(np.float64)
        codes[codes < 0] = np.nan
        return self._fields(lambda: codes, reread=True)

    def _fields(self, read: Reader, *, reread: bool) -> dict[str, Field]:
        if self.split is not None:  # the models share it, and would each read it on their own core
            read = partial(np.asarray, read())
        elif not reread:  # reading a column of floats again is cheaper than keeping it
            read = cache(read)
        return {name: Field(cells, rows, read) for name, (cells, rows) in self.layouts.items()}


def models_in(placed: dict[str, Placed], columns: Sequence[str]) -> dict[str, Model]:
    """Every model, named by as many of its table, `model` value and column as tell it apart."""
    named = [name for each in placed.values() for name in each.layouts]
    values_suffice = all(named) and len(set(named)) == len(named)
    models = {}
    for label, each in placed.items():
        families = _families(each)
        for wanted in columns or [""]:
            column = each.table.require("prediction", wanted)
            for value, field in each.numbers(column).items():
                parts = ["" if values_suffice else label, value, wanted if len(columns) > 1 else ""]
                name = "/".join(filter(None, parts)) or wanted or "prediction"
                if name in models:
                    raise EvalkitError(f"Two models are named '{name}'. Rename or leave out one.")
                models[name] = Model(families.get(value) or name, field, column)
        limits.check_count(len(models), limits.MOST_MODELS, "models")
    return dict(sorted(models.items()))


def _families(placed: Placed) -> dict[str, str]:
    table, split = placed.table, placed.split
    if not (column := table.find("family")) or column == split:
        return {}
    pairs = table.distinct(*filter(None, [split, column]))
    models = as_names(pairs[split]) if split else [""] * pairs.height
    families: dict[str, str] = {}
    for model, family in zip(models, as_names(pairs[column]), strict=True):
        if family and families.setdefault(model, family) != family:
            raise EvalkitError(
                f"In {table.name}, one model is in the families '{families[model]}' and "
                f"'{family}'. Give each model a name of its own in a `model` column."
            )
    return families


def folds_in(tables: Sequence[Table]) -> pl.DataFrame | None:
    """The distinct pairs of `timestamp` and `fold`, if any table has folds."""
    parts = []
    for table in tables:
        if column := table.find("fold"):
            raw, fold = table.distinct(table.time, column)
            times = raw.replace_strict(table.times["raw"], table.times["value"])
            parts.append(pl.DataFrame({"timestamp": times, "fold": as_names(fold)}))
    return pl.concat(parts) if parts else None
