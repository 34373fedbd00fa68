"""Simulated predictions for the timings."""

import numpy as np
import polars as pl


def predictions(dates: int, names: int, models: int = 1, missing: float = 0.02) -> pl.DataFrame:
    """Text symbols, a tenth of the rows absent, some values NaN, and ties on both sides."""
    rng = np.random.default_rng(dates + names)
    day, name = np.nonzero(rng.random((dates, names)) > 0.1)

    def column() -> np.ndarray:
        values = rng.standard_t(4, len(day)).round(3) / 100
        return np.where(rng.random(len(day)) < missing, np.nan, values)

    models_columns = (f"m{k:02}" for k in range(models))
    return pl.DataFrame(keys(day, name) | {each: column() for each in ("actual", *models_columns)})


def skilled(dates: int, names: int, models: int) -> pl.DataFrame:
    """No NaN. Every other model has skill, since the audit looks harder at those."""
    frame = predictions(dates, names, models, missing=0)
    return frame.with_columns(pl.col(frame.columns[3::2]) + 0.03 * pl.col("actual"))


def keys(day: np.ndarray, name: np.ndarray) -> dict[str, pl.Series]:
    return {
        "timestamp": pl.Series(day + 10_000, dtype=pl.Int32).cast(pl.Date),
        "symbol": pl.Series([f"S{code:05}" for code in range(name.max() + 1)]).gather(name),
    }
