"""Whole processes: the command line on a small file, and on very large ones."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.rows import predictions, skilled
from benchmarks.timing import Timing, fastest


def _evaluate(path: Path) -> list[str]:
    options = ["--horizon", "5", "--cost-bps", "5", "--json"]
    return [sys.executable, "-m", "evalkit", "evaluate", str(path), *options]


def _run(command: list[str], **variables: str) -> None:
    subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)


def _run_uncompiled(command: list[str]) -> None:
    with tempfile.TemporaryDirectory() as empty:
        _run(command, NUMBA_CACHE_DIR=empty)


def first_run() -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as folder:
        for dates, names in [(330, 70), (2100, 600)]:
            path = Path(folder) / "scores.csv"
            skilled(dates, names, 1).rename({"m00": "prediction"}).write_csv(path)
            later, _ = fastest(partial(_run, _evaluate(path)), least=3)
            first, _ = fastest(partial(_run_uncompiled, _evaluate(path)), warm=False, least=3)
            size = f"CSV, {dates:,} × {names}"
            yield Timing("The first `evalkit evaluate`", size, "a later one", later, first, 1 / 3)


def start_up() -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "small.csv"
        predictions(250, 50).rename({"m00": "prediction"}).write_csv(path)
        seconds, _ = fastest(partial(_run, _evaluate(path)))
    peer = [sys.executable, "-c", "import ml4t.diagnostic.metrics"]
    peer_seconds, _ = fastest(partial(_run, peer))
    yield Timing(
        "`evalkit evaluate`", "CSV, 250 × 50", "importing ml4t-diagnostic", peer_seconds, seconds, 2
    )


def write_rows(dates: str, names: str, path: str) -> None:
    predictions(int(dates), int(names)).rename({"m00": "prediction"}).write_parquet(path)


def scale() -> str:
    """A full evaluation of 5M and of 50M rows from Parquet: wall time and peak memory."""
    measured = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.parquet"
        for dates, names in [(100, 50), (1852, 3000), (18_519, 3000)]:  # the first only warms up
            _run([sys.executable, "-m", "benchmarks.processes", str(dates), str(names), str(path)])
            # A child's peak starts from its parent's size, so a small process stands between.
            watcher = (
                "import resource, subprocess, sys\n"
                "subprocess.run(sys.argv[1:], check=True, capture_output=True)\n"
                "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
            )
            start = time.perf_counter()
            peak = int(subprocess.check_output([sys.executable, "-c", watcher, *_evaluate(path)]))
            unit = 1 if os.uname().sysname == "Darwin" else 1024
            measured.append((time.perf_counter() - start, peak * unit / 1e9))
    _, (small, _), (large, gigabytes) = measured
    met = large <= 12 * small and gigabytes < 4
    return (
        f"Evaluating Parquet in full takes {small:.1f} s for 5M rows and {large:.1f} s for 50M, "
        f"which is {large / small:.1f} times as long, with a peak of {gigabytes:.1f} GB. "
        f"The target, at most 12 times and under 4 GB, is {'met' if met else '**missed**'}."
    )


if __name__ == "__main__":
    write_rows(*sys.argv[1:])
