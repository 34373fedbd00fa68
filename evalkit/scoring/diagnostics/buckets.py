"""The mean outcome in each bucket of a score."""

from evalkit.arrays import Floats
from evalkit.evidence.schema import FLOAT, INT, TEXT, TIME
from evalkit.scoring.buckets import bucket_count, bucket_means
from evalkit.scoring.diagnostics import Measured
from evalkit.scoring.sample import Sample

# Bucket 1 holds the lowest scores.
TABLES = {"buckets": {"model": TEXT, "bucket": INT, "timestamp": TIME, "outcome": FLOAT}}
ON_EVERY_LABEL = False


def measure(sample: Sample) -> Measured:
    sections, count = sample.sections, bucket_count(sample.sections)

    def means(model: str) -> Floats:
        return bucket_means(sections.offsets, sample.ranks[model], sections.actual, count)

    for model, outcomes in zip(sample.judged, sample.each(means, sample.judged), strict=True):
        for bucket, outcome in enumerate(outcomes.T, start=1):
            yield "buckets", dict(model=model, bucket=bucket, outcome=outcome)
