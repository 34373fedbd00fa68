"""Finding one set's rows in the evidence, without a pass over a table for each set."""

from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
import polars as pl

from evalkit.arrays import Floats
from evalkit.evidence.model import Evidence

P = ParamSpec("P")
Result = TypeVar("Result")
Row = dict[str, Any]
Arrays = dict[str, Floats]


def remembered(method: Callable[P, Result]) -> Callable[P, Result]:
    """Compute a method's result once for each analysis and arguments."""

    @wraps(method)
    def recalled(self: Any, *args: Any, **named: Any) -> Result:
        if (key := (method.__name__, repr((args, named)))) not in self._remembered:
            self._remembered[key] = method(self, *args, **named)
        result = self._remembered[key]
        # A caller may change a frame in place.
        return result.clone() if isinstance(result, pl.DataFrame) else result  # type: ignore[return-value]

    return recalled  # type: ignore[return-value]


def arrays_by(rows: pl.DataFrame, *keys: str) -> dict[tuple[Any, ...], Arrays]:
    """The other numeric columns for each value of `keys`, in order of appearance. Null is NaN."""
    if rows.is_empty():
        return {}
    columns = {c.name: c.to_numpy() for c in rows.drop(keys) if c.dtype.is_numeric()}
    groups = rows.select(keys).with_row_index().group_by(keys, maintain_order=True).agg("index")
    order = groups["index"].explode().to_numpy()
    members = np.split(order, groups["index"].list.len().cum_sum().to_numpy()[:-1])
    return {
        key: {name: values[own] for name, values in columns.items()}
        for key, own in zip(groups.select(keys).rows(), members, strict=True)
    }


class Lookup:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._remembered: dict[tuple[object, ...], Any] = {}

    def _of(self, table: str, **equal: object) -> pl.DataFrame:
        rows = self.evidence[table]
        if not (rows.height and equal):
            return rows
        part = self._parts(table, *equal).get(tuple(equal.values()))
        return rows.clear() if part is None else part.clone()  # a caller may change it in place

    @remembered
    def _parts(self, table: str, *keys: str) -> dict[tuple[object, ...], pl.DataFrame]:
        return self.evidence[table].partition_by(*keys, as_dict=True)

    def _rows(self, table: str, **equal: object) -> list[Row]:
        """`_of` as plain rows, for a small table that is asked once for each set."""
        return self._rows_by(table, *equal).get(tuple(equal.values()), [])

    @remembered
    def _rows_by(self, table: str, *keys: str) -> dict[tuple[object, ...], list[Row]]:
        groups: dict[tuple[object, ...], list[Row]] = {}
        for row in self.evidence[table].to_dicts():
            groups.setdefault(tuple(row[key] for key in keys), []).append(row)
        return groups

    @remembered
    def _series(self, table: str, *keys: str) -> dict[str, dict[tuple[Any, ...], Arrays]]:
        """A per-date table's numbers, by model and then by `keys`."""
        models: dict[str, dict[tuple[Any, ...], Arrays]] = defaultdict(dict)
        for (model, *rest), arrays in arrays_by(self.evidence[table], "model", *keys).items():
            models[model][tuple(rest)] = arrays
        return models
