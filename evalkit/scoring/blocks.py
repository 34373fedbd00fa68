"""An evidence table, stacked from blocks of its columns."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeGuard

import numpy as np
import polars as pl

from evalkit.evidence.schema import FLOAT, INT, TIME
from evalkit.stats.interval import Interval

Block = dict[str, Any]  # arrays of one length, and single values to repeat beside them
Schema = Mapping[str, pl.DataType]

IC_INTERVAL = {"ic": FLOAT, "ci_low": FLOAT, "ci_high": FLOAT, "p_value": FLOAT, "n_dates": INT}


def stacked(
    schema: Schema, blocks: Iterable[Block], timestamps: pl.Series, label: str
) -> pl.DataFrame:
    """Blocks may leave out `label` and `timestamp`. NaN becomes null."""
    types = {column: timestamps.dtype if kind == TIME else kind for column, kind in schema.items()}
    whole: list[Block] = [{"timestamp": timestamps, "label": label} | block for block in blocks]
    lengths = [next((len(block[c]) for c in types if _is_array(block[c])), 1) for block in whole]
    return pl.DataFrame(
        _column([block[c] for block in whole], lengths, kind).alias(c) for c, kind in types.items()
    ).fill_nan(None)


def _is_array(value: object) -> TypeGuard[np.ndarray | pl.Series]:
    return isinstance(value, np.ndarray | pl.Series)


def _column(values: list[Any], lengths: list[int], kind: pl.DataType) -> pl.Series:
    if not any(map(_is_array, values)):
        once = pl.Series(
            [each.item() if isinstance(each, np.generic) else each for each in values], strict=False
        )
        return once.cast(kind).gather(np.repeat(np.arange(len(values)), lengths))
    if all(each is values[0] for each in values):
        return pl.concat([pl.Series(values[0]).cast(kind)] * len(values), rechunk=True)
    if all(isinstance(each, np.ndarray) for each in values):
        return pl.Series(np.concatenate(values)).cast(kind)
    parts = (
        pl.Series(each) if _is_array(each) else _column([each], [length], kind)
        for each, length in zip(values, lengths, strict=True)
    )
    return pl.concat([part.cast(kind) for part in parts], rechunk=True)


def ic_interval(result: Interval) -> Block:
    """The columns of `IC_INTERVAL`, for where a series would outweigh the rest of the evidence."""
    values = result.mean, result.low, result.high, result.p_value, result.n
    return dict(zip(IC_INTERVAL, values, strict=True))
