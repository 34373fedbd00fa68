"""The verdict and the report beside those of the first release, each in a process of its own."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import evalkit as ek
from benchmarks.rows import skilled
from benchmarks.timing import ROOT, Timing, fastest

RELEASE = "694c136"


def _seconds(package: Path, *arguments: object) -> float:
    command = [sys.executable, "-P", "-m", "benchmarks.released", *map(str, arguments)]
    paths = {"PYTHONPATH": os.pathsep.join(map(str, [package, ROOT]))}
    return float(subprocess.check_output(command, env=os.environ | paths))


def released() -> Iterator[Timing]:
    archive = subprocess.check_output(["git", "archive", RELEASE, "evalkit"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder:
        tarfile.open(fileobj=io.BytesIO(archive)).extractall(folder, filter="data")  # noqa: SIM115
        for result, count, dates, names in [
            ("summary", 24, 630, 25),
            ("summary", 30, 420, 40),
            ("report", 200, 750, 60),
            ("report", 200, 560, 240),
        ]:
            before, now = (_seconds(Path(p), result, dates, names, count) for p in (folder, ROOT))
            work = (
                f"Every gate, {count} models"
                if result == "summary"
                else f"A report on {count} models, CPU time"
            )
            yield Timing(work, f"{dates} × {names}", "first release", before, now, 4)


def _measure(result: str, *shape: int) -> float:
    def work(frame: object) -> object:
        analysis = ek.evaluate(frame, horizon=5, cost_bps=5, prediction=frame.columns[3:])
        return analysis.summary() if result == "summary" else analysis.report().html()

    frame = skilled(*shape)
    work(frame[:, :6])
    if result == "summary":
        return fastest(lambda: work(frame))[0]
    return fastest(lambda: work(frame), warm=False, clock=time.process_time)[0]


if __name__ == "__main__":
    print(_measure(sys.argv[1], *map(int, sys.argv[2:])))
