"""How a pair of timings is taken and shown."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
SECONDS_EACH = 2.0


@dataclass(frozen=True)
class Timing:
    work: str
    size: str
    peer: str
    peer_seconds: float
    seconds: float
    target: float | None  # the least speed, as a multiple of the peer's

    def row(self) -> str:
        ratio = self.peer_seconds / self.seconds
        cells = [self.work, self.size, self.peer, f"{self.peer_seconds:.3g}", f"{self.seconds:.3g}"]
        if self.target is None:
            goal, shown = "", f"{ratio:.1f}×"
        elif self.target < 1:
            goal, shown = f"at most {1 / self.target:g}×", f"{1 / ratio:.2f}× as long"
        else:
            goal, shown = f"{self.target:g}×", f"{ratio:.1f}×"
        missed = self.target is not None and ratio < self.target
        return f"| {' | '.join(cells)} | {shown} | {goal}{' **missed**' * missed} |"


HEADER = """\
| Work | Input | Peer | Peer (s) | evalkit (s) | Ratio | Target |
|:----|:----|:---|--:|--:|--:|:--|"""


def fastest(
    work: Callable[[], Any],
    *,
    warm: bool = True,
    least: int = 1,
    clock: Callable[[], float] = time.perf_counter,
) -> tuple[float, Any]:
    """The best time of as many calls as fit in two seconds, or of `least`, and the result."""
    if warm:
        work()
    times: list[float] = []
    while len(times) < least or (sum(times) < SECONDS_EACH and len(times) < 25):
        start = clock()
        result = work()
        times.append(clock() - start)
    return min(times), result
