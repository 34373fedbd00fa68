"""The neutral IC beside numerai-tools, on simulated rows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from numerai_tools.scoring import neutralize

import evalkit as ek
from benchmarks.rows import skilled
from benchmarks.timing import Timing, fastest
from evalkit import blas
from evalkit.scoring.cores import in_blocks
from evalkit.scoring.keys import time_order
from evalkit.scoring.ranks import average_ranks
from evalkit.scoring.residuals import Term, left_by

CONTROLS = [f"c{k}" for k in range(14)]


def _by_numerai(frame: pd.DataFrame, batches: list[list[str]]) -> np.ndarray:
    """Each date's ranks are neutralised with one call for each batch of models."""
    series = []
    for _, rows in frame.groupby("timestamp"):
        controls, ic = rows[CONTROLS], []
        for models in batches:
            left = neutralize(rows[["actual", *models]].rank(), controls).to_numpy()
            ic += list(np.corrcoef(left.T)[0, 1:])
        series.append(ic)
    return np.array(series)


@blas.on_one_thread()
def _on_values_alone(frame: pl.DataFrame, models: list[str]) -> np.ndarray:
    """The peer's regression, by the code that fits evalkit's larger one."""
    offsets = time_order(frame["timestamp"], frame["symbol"]).offsets
    columns = {name: frame[name].to_numpy() for name in ("actual", *models, *CONTROLS)}

    def work(first: int, stop: int) -> np.ndarray:
        rows, own = slice(offsets[first], offsets[stop]), offsets[first : stop + 1] - offsets[first]
        outcome, *scores = (average_ranks(own, columns[m][rows]) for m in ("actual", *models))
        none = np.zeros(len(outcome), np.int32)
        values = Term([columns[name][rows] for name in CONTROLS], none, 1, none > 0)
        return left_by(own, [values], [outcome], np.stack(scores, axis=1)).correlations

    return np.vstack(list(in_blocks(offsets, work)))


def _in_a_verdict(frame: pl.DataFrame, models: list[str]) -> pl.DataFrame:
    return ek.evaluate(frame, horizon=5, prediction=models, controls=CONTROLS).neutral()


def neutral() -> Iterator[Timing]:
    for count, dates, target in [(1, 60, 10), (1, 520, 10), (40, 130, 100)]:
        frame, rng = skilled(dates, 2222, count), np.random.default_rng(dates)
        models, size = frame.columns[3:], f"{dates} × 2,000"
        frame = frame.with_columns(pl.Series(c, rng.standard_t(5, len(frame))) for c in CONTROLS)
        seconds, ours = fastest(partial(_on_values_alone, frame, models))
        in_full, _ = fastest(partial(_in_a_verdict, frame, models))
        work = "14 controls, one model" if count == 1 else f"14 controls, {count} models"
        peers = {"numerai-tools": ([[model] for model in models], target)}
        peers |= {"numerai-tools, all at once": ([models], None)} if count > 1 else {}
        for peer, (batches, goal) in peers.items():
            call = partial(_by_numerai, frame.to_pandas(), batches)
            peer_seconds, theirs = fastest(call, warm=False)
            np.testing.assert_allclose(ours, theirs, atol=1e-9)
            yield Timing(f"One regression, {work}", size, peer, peer_seconds, seconds, goal)
            if goal:
                yield Timing(f"Neutral IC, {work}", size, peer, peer_seconds, in_full, goal)
