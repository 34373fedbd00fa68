"""The whole verdict beside bare polars, ml4t-diagnostic and skfolio, on simulated rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from ml4t.diagnostic.signal import analyze_signal
from skfolio.alpha import alpha_forecast_evaluation
from skfolio.containers import AssetPanel
from sklearn.base import BaseEstimator

import evalkit as ek
from benchmarks.rows import keys, skilled
from benchmarks.scoring import by_polars
from benchmarks.timing import Timing, fastest
from evalkit.readers.columns import Reading
from evalkit.samples.build import build_sample
from evalkit.samples.request import Request, Settings
from evalkit.scoring.diagnostics import horizons, portfolios, spreads
from evalkit.scoring.scorer import score


def _summary(frame: pl.DataFrame, **options: Any) -> pl.DataFrame:
    return ek.evaluate(frame, horizon=5, cost_bps=5, **options).summary()


def verdict() -> Iterator[Timing]:
    for count, dates, names, target in [
        (24, 630, 25, None),
        (20, 2600, 430, 1),
        (40, 700, 1600, 1),
    ]:
        frame = skilled(dates, names, count)
        models = frame.columns[3:]
        seconds, _ = fastest(partial(_summary, frame, prediction=models))
        peer_seconds, _ = fastest(partial(by_polars, frame, models))
        work, size = f"Every gate, {count} models", f"{dates:,} × {names:,}"
        yield Timing(work, size, "bare polars, IC alone", peer_seconds, seconds, target)


def _from_prices(scores: pl.DataFrame, prices: pl.DataFrame) -> None:
    columns = dict(time="date", entity="asset", prediction="factor", horizons=[1, 5, 21])
    analysis = ek.evaluate(scores, prices=prices, horizon=5, cost_bps=5, **columns)
    for result in (analysis.summary, analysis.horizons, analysis.buckets, analysis.costs):
        result()


def from_prices() -> Iterator[Timing]:
    for dates, names in [(500, 120), (800, 600)]:
        rng = np.random.default_rng(names)
        rows = pl.DataFrame(keys(*np.indices((dates, names)).reshape(2, -1)))
        rows = rows.rename({"timestamp": "date", "symbol": "asset"})
        walks = np.exp(rng.normal(0, 0.01, (dates, names)).cumsum(axis=0))
        scores = rows.with_columns(factor=rng.standard_normal(len(rows)))
        prices = rows.with_columns(price=100 * walks.ravel())
        seconds, _ = fastest(partial(_from_prices, scores, prices))
        peer_seconds, _ = fastest(partial(analyze_signal, scores, prices, quantiles=10), warm=False)
        size = f"{dates:,} × {names:,}"
        yield Timing(
            "An evaluation from prices", size, "ml4t-diagnostic", peer_seconds, seconds, 40
        )


class _Given(BaseEstimator):
    """skfolio evaluates an estimator, so this one hands over the panel's own scores."""

    def fit_transform(self, panel: AssetPanel) -> np.ndarray:
        return panel["score"]


def _shared_with_skfolio(frame: pl.DataFrame) -> None:
    given = dict(horizon=5, lag=1, horizons=[5, 10, 15], round_trip=False, accept=[])
    request = Request(
        predictions=frame,
        second={},
        reading=Reading({"returns": "return"}),
        columns=[],
        groups=[],
        controls=[],
        settings=Settings(**dict.fromkeys(Settings.model_fields) | given),
    )
    assert {"horizons", "ledger"} <= score(
        build_sample(request), [horizons, portfolios, spreads]
    ).keys()


def _from_returns(frame: pl.DataFrame) -> None:
    analysis = ek.evaluate(frame, return_column="return", horizon=5, horizons=[5, 10, 15])
    for result in (analysis.summary, analysis.horizons, analysis.spreads):
        result()


def from_returns() -> Iterator[Timing]:
    for dates, names in [(850, 70), (1450, 1500)]:
        rng = np.random.default_rng(names)
        fields = {"score": rng.standard_normal((dates, names))}
        fields["return"] = rng.normal(0, 0.01, (dates, names))
        rows = keys(*np.indices((dates, names)).reshape(2, -1))
        frame = pl.DataFrame(rows | {name: values.ravel() for name, values in fields.items()})
        panel = AssetPanel(fields, np.arange(dates), frame["symbol"][:names].to_numpy())
        options = dict(target="return", holding_period=5, evaluation_step=1, n_forward_periods=3)
        seconds, _ = fastest(partial(_shared_with_skfolio, frame))
        peer_seconds, _ = fastest(
            partial(alpha_forecast_evaluation, _Given(), panel, **options), warm=False
        )
        size = f"{dates:,} × {names:,}"
        yield Timing(
            "IC, decay and portfolios from returns", size, "skfolio", peer_seconds, seconds, 10
        )
        in_full, _ = fastest(partial(_from_returns, frame))
        yield Timing("An evaluation from returns", size, "skfolio", peer_seconds, in_full, None)
