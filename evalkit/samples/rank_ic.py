"""Rank IC per timestamp, straight from a frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from evalkit.arrays import Floats
from evalkit.errors import EvalkitError
from evalkit.readers.frames import from_pandas
from evalkit.readers.times import as_times
from evalkit.samples.stacked import groups_sharing_rows
from evalkit.scoring.keys import time_order
from evalkit.scoring.ranks import spearman


def rank_ic(
    frame: Any,
    *,
    time: str = "timestamp",
    entity: str = "symbol",
    prediction: str | Sequence[str] = "prediction",
    actual: str = "actual",
) -> pl.DataFrame:
    """Spearman correlation between predictions and outcomes at each timestamp.

    `frame` is a polars or pandas frame, and its timestamps may be text.
    Several models arrive long, with a `model` column, or wide, as a list of `prediction`
    columns. Only pairs with both values finite count, and ties get their average rank. `ic`
    is null with under five pairs or with either side constant. The result has the columns
    `timestamp`, `model`, `ic` and `n`, ordered by time and then by model.

    >>> frame = pl.DataFrame(
    ...     {
    ...         "timestamp": [1] * 5,
    ...         "symbol": list("ABCDE"),
    ...         "prediction": [1, 2, 3, 4, 5],
    ...         "actual": [0.02, 0.01, 0.03, 0.04, 0.05],
    ...     }
    ... )
    >>> rank_ic(frame).rows()
    [(1, 'prediction', 0.9, 5)]
    """
    frame = _as_polars(frame)
    columns = [prediction] if isinstance(prediction, str) else list(prediction)
    _check_columns(
        frame, {"time": [time], "entity": [entity], "prediction": columns, "actual": [actual]}
    )
    if frame[time].dtype in (pl.String, pl.Categorical):
        text = frame[time].drop_nulls().unique().cast(pl.String)
        frame = frame.with_columns(
            frame[time].cast(pl.String).replace_strict(text, as_times(text, None))
        )
    results = []
    for rows, scores in _scores_by_rows(frame, [time, entity, actual], columns):
        keys = time_order(rows[time], rows[entity])
        names = sorted(scores)
        ic, pairs = spearman(
            keys.offsets,
            _floats(rows[actual]),
            [_floats(scores[name]) for name in names],
            keys.order,
        )
        date_of, model_of = np.indices(ic.T.shape).reshape(2, -1)
        result = {
            "timestamp": keys.timestamps.gather(date_of),
            "model": pl.Series(names, dtype=pl.String).gather(model_of),
            "ic": pl.Series(ic.T.ravel(), nan_to_null=True),
            "n": pairs.T.ravel(),
        }
        results.append(pl.DataFrame(result))
    return results[0] if len(results) == 1 else pl.concat(results).sort("timestamp", "model")


def _as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame if isinstance(frame, pl.DataFrame) else frame.collect()
    if type(frame).__module__.startswith("pandas"):
        return from_pandas(frame, "prediction")
    raise EvalkitError(f"`frame` is a {type(frame).__name__}. Give a polars or pandas frame.")


def _check_columns(frame: pl.DataFrame, roles: dict[str, list[str]]) -> None:
    for keyword, names in roles.items():
        for name in names:
            if name not in frame.columns:
                raise EvalkitError(
                    f"There is no column '{name}' among {frame.columns}. Name the right one with "
                    f"`{keyword}=`."
                )
    if not roles["prediction"]:
        raise EvalkitError("`prediction=` lists no column. Name at least one.")


def _scores_by_rows(
    frame: pl.DataFrame, shared: list[str], columns: list[str]
) -> list[tuple[pl.DataFrame, dict[str, pl.Series]]]:
    """Models with the same keys and outcomes, which are then checked and ranked once."""
    if "model" not in frame.columns or "model" in (*shared, *columns) or frame.is_empty():
        return [(frame, {name: frame[name] for name in columns})]
    keys, own = (frame[list(dict.fromkeys(names))] for names in (shared, columns))
    return [
        (
            rows,
            {
                model if len(columns) == 1 else f"{model}/{c}": values[c]
                for model, values in members.items()
                for c in columns
            },
        )
        for rows, members in groups_sharing_rows(frame["model"], keys, own)
    ]


def _floats(column: pl.Series) -> Floats:
    if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
        raise EvalkitError(f"Column '{column.name}' holds {column.dtype}. Convert it to numbers.")
    return (column if column.dtype.is_float() else column.cast(pl.Float64)).to_numpy()
