"""What ten times the input costs, and which results take longest."""

import inspect
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import polars as pl

import evalkit as ek
from benchmarks.rows import skilled
from benchmarks.timing import Timing, fastest
from evalkit.analysis.subjects import questions

TENFOLD = [
    ("dates", (2800, 150, 4), (28_000, 150, 4)),
    ("names", (260, 1700, 4), (260, 17_000, 4)),
    ("models", (640, 55, 110), (640, 55, 1100)),
    ("models", (1300, 800, 16), (1300, 800, 160)),  # more scores than are held in memory
]


def _evaluate(frame: pl.DataFrame) -> ek.Analysis:
    return ek.evaluate(frame, horizon=5, cost_bps=5, prediction=frame.columns[3:])


def tenfold() -> Iterator[Timing]:
    results = {"Every gate": lambda a: a.summary(), "A report": lambda a: a.report().html()}
    _evaluate(skilled(300, 40, 3)).report()
    for grown, *shapes in TENFOLD:
        frames = [skilled(*shape) for shape in shapes]
        size = "{:,} × {:,} × {} models".format(*shapes[1])
        for work, result in results.items():
            small, large = (
                fastest(partial(_result_of, result, frame), warm=False, least=2)[0]
                for frame in frames
            )
            yield Timing(work, size, f"a tenth of the {grown}", small, large, 1 / 12)


def _result_of(result: Callable[[ek.Analysis], object], frame: pl.DataFrame) -> object:
    return result(_evaluate(frame))


def slowest(shown: int = 8) -> str:
    """Each result, table and figure in turn. What several share counts towards the first."""
    _evaluate(skilled(300, 40, 3)).report()
    lines = []
    for name, analysis in {
        "us_listings": ek.study("us_listings"),
        "40 models of 1M rows": _evaluate(skilled(1400, 800, 40)),
    }.items():
        seconds = {}
        for member in (each for asked in questions(type(analysis)) for each in asked.members):
            if inspect.isfunction(method := getattr(type(analysis), member)):
                start = time.perf_counter()
                with suppress(TypeError, ek.EvalkitError):  # it takes arguments, or lacks its input
                    getattr(method(analysis), "html", str)()
                    seconds[member] = time.perf_counter() - start
        worst = sorted(seconds, key=seconds.get, reverse=True)[:shown]
        listed = ", ".join(f"{member} {seconds[member]:.2f}" for member in worst)
        lines.append(f"{name}: {len(seconds)} results in {sum(seconds.values()):.1f} s; {listed}")
    return "\n".join(lines)
