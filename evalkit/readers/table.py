"""A user's table, from a file or from memory, with its keys understood."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from evalkit.arrays import Floats, Ints
from evalkit.errors import EvalkitError
from evalkit.readers import limits
from evalkit.readers.arrow import with_period_ends
from evalkit.readers.columns import CRSP_PRICES, KNOWN_NAMES, UNNAMED_LEVEL, Reading, match, plain
from evalkit.readers.files import read_file, version
from evalkit.readers.frames import from_pandas
from evalkit.readers.levels import one_level
from evalkit.readers.times import as_times
from evalkit.readers.values import as_names, as_numbers

Source = Any  # a path, a polars or pandas frame, or an Arrow table


class Table:
    """Rows keyed by timestamp and symbol. Columns are read one at a time, to bound memory.

    Keys are interpreted on their distinct values: `times` and `symbols` map `raw` to `value`.
    A table that may be `wide` can instead have a column for each symbol, which holds `role`.
    """

    def __init__(self, source: Source, reading: Reading, role: str, *, wide: bool = False) -> None:
        is_path = isinstance(source, str | os.PathLike)
        self.name = str(source) if is_path else f"the {role} table"
        self.reading, self.role = reading, role
        self._path = Path(source).expanduser().absolute() if is_path else None
        self._version = self._path and version(self._path)
        self._is_query = isinstance(source, pl.LazyFrame)
        with self.blame():
            self.frame = self._open(self._path or source)
            self.columns = self.frame.collect_schema().names()
            limits.check_rows(self._count(self.frame))
            if not (time := self._key("time", 0)):
                raise reading.missing(self.columns, "time")
            self.time, entity = time, self._key("entity", 1)
            if not entity and not (wide and self._is_wide()):
                raise reading.missing(self.columns, "entity")
            self.entity = entity or self._lengthen()
            self.keyless: list[tuple[str, int, str]] = []  # a row of the `dropped` table, or none
            self._read_keys()

    @contextmanager
    def blame(self) -> Iterator[None]:
        """Name this table in any error raised meanwhile."""
        try:
            yield
        except EvalkitError as error:
            raise EvalkitError(f"In {self.name}: {error}") from None
        except (pl.exceptions.PolarsError, OSError) as error:
            reason = str(error).splitlines()[0].rstrip(".")
            raise EvalkitError(
                f"Could not read {self.name}: {reason}. Check that it is whole, or export it again."
            ) from None

    def find(self, role: str) -> str | None:
        return self.reading.find(self.columns, role)

    def rivals(self, role: str) -> list[str]:
        """The other columns whose names fit a role, such as `label` beside `actual`."""
        return self.reading.rivals(self.columns, role)

    def require(self, role: str, name: str | None = None) -> str:
        """The column in a role, or the one of this name."""
        reading = Reading({role: name}) if name else self.reading
        with self.blame():
            if column := reading.find(self.columns, role):
                return column
            raise reading.missing(self.columns, role)

    @staticmethod
    def is_unnamed(column: str) -> bool:
        return bool(re.fullmatch("|".join(UNNAMED_LEVEL).replace("{}", r"\d+"), column))

    def is_float(self, column: str) -> bool:
        return self._types[column].is_float()

    @cached_property
    def _types(self) -> pl.Schema:
        return self.frame.collect_schema()

    def numbers(self, column: str) -> Floats:
        """A column as floats, NaN where missing."""
        with self.blame():
            given = self._floats.get(column)
            numbers = as_numbers(self._collect(_column(column)) if given is None else given)
        numbers = numbers.cast(pl.Float64)
        return (numbers.abs() if plain(column) in CRSP_PRICES else numbers).to_numpy(writable=True)

    @cached_property
    def _floats(self) -> dict[str, pl.Series]:
        """The columns of floats, if they are in memory. A query for each would look at them all."""
        if self._version or self._is_query:
            return {}
        return self.frame.select(pl.selectors.float()).collect().to_dict()

    def keep_rows(self, wanted: pl.Expr) -> None:
        self.frame = self.frame.filter(wanted)
        vars(self).pop("_floats", None)

    def distinct(self, *columns: str) -> pl.DataFrame:
        with self.blame():
            chosen = self.frame.select(map(_column, columns))
            return chosen.unique().collect(engine="streaming").sort(pl.all())

    def names(self, column: str) -> pl.DataFrame:
        """A text column's distinct values, as they stand (`raw`) and tidied (`value`)."""
        raw = self.distinct(column).to_series()
        return pl.DataFrame({"raw": raw, "value": as_names(raw)})

    def codes(self, column: str, meanings: pl.DataFrame, axis: pl.Series) -> Ints:
        """Each row's position on a sorted `axis`, by its `raw` and `value`; -1 without one."""
        positions = axis.search_sorted(meanings["value"]).cast(pl.Int32)
        with self.blame():
            coded = _column(column).replace_strict(meanings["raw"], positions, default=-1)
            return self._collect(coded.cast(pl.Int32)).to_numpy(writable=True)

    def _collect(self, column: pl.Expr) -> pl.Series:
        if self._path and version(self._path) != self._version:  # columns are read as needed
            raise EvalkitError("It has changed since it was first read. Evaluate it again.")
        return self.frame.select(column).collect(engine="streaming").to_series()

    @staticmethod
    def _count(frame: pl.LazyFrame) -> int:
        return frame.select(pl.len()).collect().item()

    def _open(self, source: Source) -> pl.LazyFrame:
        if isinstance(source, Path):
            frame = read_file(source, self.reading.header_words())
        elif isinstance(source, pl.DataFrame | pl.LazyFrame):
            frame = with_period_ends(source.lazy())
        elif type(source).__module__.startswith("pandas"):
            frame = from_pandas(source, self._role_name, self.reading).lazy()
        elif hasattr(source, "__arrow_c_stream__"):
            frame = with_period_ends(pl.DataFrame(source).lazy())
        else:
            raise EvalkitError(
                f"A {type(source).__name__} is no table. Give a polars or pandas frame, "
                "an Arrow table or a path."
            )
        return one_level(frame, self.reading).cast({pl.Categorical: pl.String, pl.Enum: pl.String})

    @property
    def _role_name(self) -> str:
        return self.reading.named.get(self.role) or self.role

    def _key(self, role: str, level: int) -> str | None:
        if (found := self.find(role)) and not self._is_month_of_year(found):
            return found
        for name in (pattern.format(level) for pattern in UNNAMED_LEVEL):
            if name in self.columns:
                first = as_names(self._collect(_column(name).drop_nulls().head(1)))
                if first.len() and (level or not self._is_row_number(name, first[0] or "")):
                    return name
        return None

    def _is_month_of_year(self, column: str) -> bool:
        """A `month` of 1 to 12 is a feature or a partition, unless the user named it."""
        if plain(column) != "month" or plain(self.reading.named.get("time") or "") == "month":
            return False
        return self._names(column).cast(pl.Int64, strict=False).fill_null(13).le(12).all()

    def _is_row_number(self, column: str, first: str) -> bool:
        if not first.isdigit():
            return False
        names = self._names(column)
        return as_times(names.filter(names.str.contains(r"^[0-9]{1,18}$")), None).dtype != pl.Date

    def _names(self, column: str) -> pl.Series:
        return as_names(self._collect(_column(column).unique())).drop_nulls()

    def _is_wide(self) -> bool:
        """Without a column in its role. `PRC` and `RET` are tickers too, if no time is repeated."""
        if not (column := self.find(self.role)):
            return True
        return column in ("PRC", "RET") and self._collect(_column(self.time)).is_unique().all()

    def _lengthen(self) -> str:
        symbols = [name for name in self.columns if name != self.time and not self.is_unnamed(name)]
        limits.check_rows(self._count(self.frame) * len(symbols))
        entity, wide = KNOWN_NAMES["entity"][0], self.frame.collect()
        if wide.is_empty():
            raise EvalkitError("No row has any values. Give a table with data in it.")
        notes = wide.select(pl.col(pl.String).str.contains(r"\d").any().not_())
        symbols = [name for name in symbols if name not in notes or not notes[name].item()]
        if not symbols:
            raise self.reading.missing(self.columns, "entity")
        self.columns = [self.time, entity, self._role_name]
        long = wide[[self.time, *symbols]].unpivot(
            index=self.time, variable_name=entity, value_name=self._role_name
        )
        self.frame = long.filter(_column(self._role_name).is_not_null()).lazy()
        return entity

    def _read_keys(self) -> None:
        keys = {key: self.names(key) for key in (self.time, self.entity)}
        if any(meanings["value"].has_nulls() for meanings in keys.values()):
            whole = pl.all_horizontal(
                _column(key).is_in(meanings.drop_nulls()["raw"].implode()).fill_null(False)
                for key, meanings in keys.items()
            )
            self._count_keyless(self.frame.filter(~whole).collect())
            self.keep_rows(whole)
            keys = {key: self.names(key) for key in keys}
        raw, self.symbols = keys[self.time]["raw"], keys[self.entity]
        if raw.is_empty():
            raise EvalkitError(
                f"No row has both a {self.time} and a {self.entity}. Give a table with data in it."
            )
        times = as_times(raw.alias(self.time), self.reading.date_order)
        self.times = pl.DataFrame({"raw": raw, "value": times})

    def _count_keyless(self, rows: pl.DataFrame) -> None:
        cells = pl.DataFrame([as_names(each) for each in rows if not each.dtype.is_nested()])
        filled = cells.filter(pl.any_horizontal(pl.all().is_not_null()))  # an empty row is no row
        examples = (", ".join(cell or "" for cell in row[:6]) for row in filled.head(3).rows())
        if filled.height:
            reason = f"no timestamp or no symbol in {Path(self.name).name}"
            self.keyless.append((reason, filled.height, "; ".join(examples)))


def check_named_columns(tables: list[Table]) -> None:
    """Refuse a column that the user named and no table has, even if another could stand in."""
    first = tables[0]
    for role, name in first.reading.named.items():
        if name and not any(match(table.columns, name) for table in tables):
            with first.blame():
                raise first.reading.missing(first.columns, role)


def _column(name: str) -> pl.Expr:
    """A column by its exact name. To `pl.col`, `*` and `^...$` are patterns."""
    return pl.col(name) if name != "*" and name[:1] != "^" else pl.col(f"^{pl.escape_regex(name)}$")
