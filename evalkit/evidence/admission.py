"""The one rule that decides which scored sets may be compared."""

from collections.abc import Mapping

import numpy as np

from evalkit.arrays import Floats, Ints, Mask

# The share of its peers' dates that a set must score. A young tree model can tie all names on
# an odd date; a set that skips more is being judged on another sample.
MIN_COVERAGE = 0.95
ALONE = "; evaluate it alone"  # ends the reason of a model that only its peers keep out


def exclusions(ic: Mapping[str, Floats], folds: Ints) -> dict[str, str]:
    """The reason for each set of one label that is excluded, from its IC at each timestamp.

    A set is admitted when it varies across names in every fold, and scores the dates that its
    peers score. `folds` gives each timestamp's fold.
    """
    scorable = np.zeros(len(folds), dtype=bool)
    for series in ic.values():
        scorable |= np.isfinite(series)
    reasons = {name: _reason(np.isfinite(series), scorable, folds) for name, series in ic.items()}
    return {name: reason for name, reason in reasons.items() if reason}


def _reason(scored: Mask, scorable: Mask, folds: Ints) -> str | None:
    if not scored.any():
        return "no date has an IC: predictions or outcomes are constant, or under five names"
    if np.array_equal(scored, scorable):
        return None
    if constant := sorted(set(folds[scorable].tolist()) - set(folds[scored].tolist())):
        return f"constant predictions in fold {', '.join(map(str, constant))}"
    if scored.sum() < MIN_COVERAGE * scorable.sum():
        return f"scores only {scored.sum():,} of the {scorable.sum():,} dates that its peers score"
    return None
