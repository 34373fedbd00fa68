"""Time evalkit beside its peers: `python -m benchmarks [case ...]`.

A run of every case rewrites the table in the book's appendix.
"""

import os
import platform
import sys
from importlib.metadata import version

from benchmarks import (
    editing,
    fitting,
    growth,
    neutral,
    processes,
    released,
    scoring,
    verdict_speed,
)
from benchmarks.timing import HEADER, ROOT

TABLE = ROOT / "chapters" / "manual" / "_timings.md"
CASES = {
    case.__name__: case
    for case in (
        scoring.rank_ic,
        verdict_speed.verdict,
        released.released,
        neutral.neutral,
        verdict_speed.from_prices,
        verdict_speed.from_returns,
        scoring.one_factor,
        scoring.conformal,
        fitting.search,
        fitting.grids,
        fitting.seeds,
        processes.start_up,
        processes.first_run,
        editing.editing,
        growth.tenfold,
    )
}
LIBRARIES = ["ml4t-diagnostic", "alphalens-reloaded", "numerai-tools", "skfolio", "arch"]
LIBRARIES += ["polars", "pandas", "lightgbm", "torch"]


def main(chosen: list[str]) -> None:
    if unknown := set(chosen) - {*CASES, "scale", "slowest"}:
        sys.exit(
            f"There is no case {min(unknown)}. Choose from {', '.join(CASES)}, scale, slowest."
        )
    lines = [HEADER]
    print(HEADER)
    for name in chosen or CASES:
        for timing in CASES[name]() if name in CASES else ():
            lines.append(timing.row())
            print(lines[-1], flush=True)
    if "slowest" in chosen:
        print(growth.slowest())
    if not chosen or "scale" in chosen:
        print(scale := processes.scale())
    if not chosen:
        versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
        caption = (
            f": Wall time on {os.cpu_count()} {platform.machine()} cores with Python "
            f"{platform.python_version()}, {versions}. {{#tbl-timings}}"
        )
        TABLE.write_text("\n".join([*lines, "", caption, "", scale, ""]))


if __name__ == "__main__":
    main(sys.argv[1:])
