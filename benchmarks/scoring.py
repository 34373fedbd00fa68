"""Scoring beside ml4t-diagnostic, polars, Alphalens and pandas, on simulated rows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from alphalens import performance, utils
from ml4t.diagnostic.metrics import cross_sectional_ic_series

import evalkit as ek
from benchmarks.rows import predictions
from benchmarks.timing import Timing, fastest
from evalkit.evidence.model import LabelInfo
from evalkit.scoring.diagnostics import buckets, turnover
from evalkit.scoring.diagnostics.conformal import LEVELS, calibrate
from evalkit.scoring.keys import time_order
from evalkit.scoring.lazy import Lazy
from evalkit.scoring.sample import Sample
from evalkit.scoring.scorer import diagnose
from evalkit.scoring.sections import CrossSections

LAYOUTS = {"time": "", "symbol": ", by symbol", "model": ", long", "mixed": ", long by date"}
KEYS = ["timestamp", "symbol"]


def by_ml4t(frame: pl.DataFrame, models: list[str]) -> np.ndarray:
    options = {"ret_col": "actual", "date_col": "timestamp", "entity_col": "symbol", "min_obs": 5}
    series = [cross_sectional_ic_series(frame, frame, pred_col=name, **options) for name in models]
    return np.column_stack([each["ic"] for each in series])


def by_polars(frame: pl.DataFrame, models: list[str], *keys: str) -> pl.DataFrame:
    """The bare query: it checks no key and does not treat NaN as missing."""
    spearman = (pl.corr(name, "actual", method="spearman") for name in models)
    return frame.group_by("timestamp", *keys).agg(spearman).sort("timestamp", *keys)


def rank_ic() -> Iterator[Timing]:
    shapes = [(2500, 100, "time"), (2500, 500, "time"), (1500, 3000, "time"), (2500, 500, "symbol")]
    cases = [(1, *shape) for shape in shapes]
    cases += [(40, 2500, 100, "time"), (40, 400, 3000, "time"), (40, 1150, 440, "model")]
    cases += [(40, 1150, 440, "mixed")]
    for count, dates, names, order in cases:
        frame = predictions(dates, names, count)
        frame = frame.sort("symbol", "timestamp") if order == "symbol" else frame
        models = frame.columns[3:]
        ours = partial(ek.rank_ic, frame, prediction=models)
        peers = {"ml4t-diagnostic": partial(by_ml4t, frame, models)}
        peers["bare polars"] = partial(by_polars, frame, models)
        if order in ("model", "mixed"):
            index = [*KEYS, "actual"]
            long = frame.unpivot(index=index, variable_name="model", value_name="prediction")
            long = (
                long.sort("timestamp", maintain_order=True) if order == "mixed" else long.rechunk()
            )
            ours = partial(ek.rank_ic, long)
            peers["bare polars"] = partial(by_polars, long, ["prediction"], "model")
        seconds, result = fastest(ours)
        work = "Rank IC, one model" if count == 1 else f"Rank IC, {count} models"
        size = f"{dates:,} × {names:,}" + LAYOUTS[order]
        for (peer, call), target in zip(
            peers.items(), (10, 2) if count == 1 else (40, 10), strict=True
        ):
            peer_seconds, theirs = fastest(call, warm=count == 1)
            if peer == "ml4t-diagnostic":
                np.testing.assert_allclose(result["ic"].to_numpy(), theirs.ravel(), atol=1e-10)
            yield Timing(work, size, peer, peer_seconds, seconds, target)


def _sections(frame: pl.DataFrame) -> CrossSections:
    keys = time_order(frame["timestamp"], frame["symbol"])
    codes = frame["symbol"].cast(pl.Enum(frame["symbol"].unique().sort())).to_physical()
    return CrossSections(
        keys.timestamps, keys.offsets, codes.cast(pl.Int32).to_numpy(), frame["actual"].to_numpy()
    )


def _factor_tables(frame: pl.DataFrame) -> pl.DataFrame:
    sections = _sections(frame)
    bars = np.arange(len(sections.timestamps))
    sample = Sample(
        label=LabelInfo(name="return", horizon=1, lag=1, overlap=1, gap=2),
        sections=sections,
        symbols=[str(code) for code in range(sections.entities.max() + 1)],
        bars=bars,
        folds=np.zeros_like(bars),
        described={"factor": {"family": "factor"}},
        scores=Lazy({"factor": frame["m00"].to_numpy}),
    )
    diagnose(sample, [buckets, turnover])
    return sample.ic_table


def _by_alphalens(factor_data: pd.DataFrame) -> pd.DataFrame:
    data = factor_data.assign(factor_quantile=utils.quantize_factor(factor_data, quantiles=10))
    performance.mean_return_by_quantile(data, by_date=True, demeaned=False)
    for quantile in (1, 10):
        performance.quantile_turnover(data["factor_quantile"], quantile)
    return performance.factor_information_coefficient(data)


def one_factor() -> Iterator[Timing]:
    for dates, names in [(1000, 100), (1000, 2000)]:
        frame = predictions(dates, names, missing=0)
        renamed = {"timestamp": "date", "symbol": "asset", "m00": "factor", "actual": "1D"}
        factor_data = frame.rename(renamed).to_pandas().set_index(["date", "asset"])
        factor_data.index.levels[0].freq = "D"
        peer_seconds, theirs = fastest(partial(_by_alphalens, factor_data), warm=False)
        seconds, ours = fastest(partial(_factor_tables, frame))
        np.testing.assert_allclose(ours["ic"], theirs["1D"], atol=1e-10)
        size = f"{dates:,} × {names:,}"
        yield Timing("IC, buckets, turnover", size, "alphalens-reloaded", peer_seconds, seconds, 20)


def _by_pandas(residuals: pd.DataFrame) -> list[pd.Series]:
    known = residuals.groupby("symbol")["residual"].shift(2).groupby(residuals["symbol"])
    return [known.expanding(30).quantile(level / 100, interpolation="higher") for level in LEVELS]


def _widths(frame: pl.DataFrame) -> object:
    return calibrate(_sections(frame), frame["m00"].to_numpy(), 2, adaptive=False, keep=LEVELS)


def conformal() -> Iterator[Timing]:
    for dates, names in [(2000, 100), (2500, 1000)]:
        frame = predictions(dates, names, missing=0)
        residuals = frame.select("symbol", residual=(pl.col("actual") - pl.col("m00")).abs())
        peer_seconds, _ = fastest(partial(_by_pandas, residuals.to_pandas()), warm=False)
        seconds, _ = fastest(partial(_widths, frame))
        size = f"{dates:,} × {names:,}"
        yield Timing("Conformal widths, three levels", size, "pandas", peer_seconds, seconds, 5)
