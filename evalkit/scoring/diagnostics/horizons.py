"""How IC decays with the outcome's horizon."""

from evalkit.arrays import Floats
from evalkit.evidence.schema import INT, TEXT
from evalkit.scoring.blocks import IC_INTERVAL, ic_interval
from evalkit.scoring.cores import side_by_side
from evalkit.scoring.diagnostics import Measured
from evalkit.scoring.sample import Sample
from evalkit.stats.interval import mean_interval

TABLES = {"horizons": {"model": TEXT, "horizon": INT, **IC_INTERVAL}}
ON_EVERY_LABEL = False


def measure(sample: Sample) -> Measured:
    def ics(horizon: int) -> dict[str, Floats]:
        return dict(sample.correlations(sample.horizons[horizon], sample.competing))

    horizons = sorted(sample.horizons) if len(sample.horizons) > 1 else []
    found = side_by_side(ics, horizons, len(sample.sections.actual) * max(1, len(sample.competing)))
    for horizon, ic in zip(horizons, found, strict=True):
        for model in sample.competing:
            interval = mean_interval(ic[model], sample.label.over(horizon).overlap)
            yield "horizons", dict(model=model, horizon=horizon) | ic_interval(interval)
