"""How much of a score's IC a single feature would give, or would take away."""

import numpy as np

from evalkit.evidence.schema import FLOAT, TEXT
from evalkit.scoring.diagnostics import Measured
from evalkit.scoring.sample import Sample
from evalkit.stats.interval import mean_interval, mean_of

# A set's mean rank correlation with each feature, and its IC with that feature held fixed.
TABLES = {
    "exposures": {"model": TEXT, "feature": TEXT}
    | dict.fromkeys(["correlation", "partial_ic", "ci_low", "ci_high"], FLOAT)
}
ON_EVERY_LABEL = False


def measure(sample: Sample) -> Measured:
    """With s the score, y the outcome and f the feature, a date's partial IC is
    (r_sy − r_sf·r_fy) / √((1 − r_sf²)(1 − r_fy²)), over the rows that have the feature.
    """
    overlap = sample.label.overlap
    for name, values in sample.features.items():
        outcome = np.where(np.isfinite(values), sample.sections.actual, np.nan)
        ((_, feature_ic),) = sample.correlations(outcome, [name], {name: values})
        if np.isnan(feature_ic).all():
            continue
        likeness = dict(sample.correlations(values, sample.judged))
        for model, ic in sample.correlations(outcome, sample.judged):
            alike = likeness[model]
            room = np.sqrt((1 - alike**2) * (1 - feature_ic**2))
            # A score that orders the names as the feature does has nothing left.
            partial = (ic - alike * feature_ic) / np.where(room == 0, np.inf, room)
            left = mean_interval(partial, overlap)
            block = dict(model=model, feature=name, correlation=mean_of(alike))
            yield (
                "exposures",
                block | dict(partial_ic=left.mean, ci_low=left.low, ci_high=left.high),
            )
