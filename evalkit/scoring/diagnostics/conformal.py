"""Conformal intervals around scores that are in the outcome's units.

The half-width at t is the ceil((n + 1) * level)-th smallest of the n absolute residuals dated
t - max(1, gap) or earlier. They are the name's own once it has 30, and all names' before that.
With fewer than 30 in all there is no interval. Residuals are held in single precision.

The adaptive form (Gibbs and Candès, 2021) moves the level by a step times the gap between the
nominal and the achieved coverage of each date, once that date's outcomes are known. The level
is shared by all names, and the widest interval is the largest residual known.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from evalkit.arrays import Floats, Ints
from evalkit.evidence.schema import FLOAT, INT, TEXT, TIME
from evalkit.scoring.diagnostics import Measured
from evalkit.scoring.order_statistics import History, history, reveal, slot_in, smallest, word_of
from evalkit.scoring.sample import Sample
from evalkit.scoring.sections import CrossSections

TABLES = {
    "conformal": {
        "model": TEXT,
        "method": TEXT,  # split or adaptive
        "level": INT,  # per cent
        "timestamp": TIME,
        "calibrated": INT,  # rows with an interval; the rest of the date's `n` have none
        "covered": INT,
        "half_width": FLOAT,  # the mean over calibrated rows
    }
}
ON_EVERY_LABEL = False

LEVELS = (80, 90, 95)
FEWEST_RESIDUALS = 30
# Feedback that arrives late overshoots, so the step is this gain over the delay plus one.
ADAPTIVE_GAIN = 0.1


@dataclass(frozen=True)
class Calibration:
    """Intervals summed up by timestamp. A track is one level of one method."""

    tracks: list[tuple[str, int]]
    calibrated: Ints  # (T,) rows with an interval
    covered: Ints  # (tracks, T)
    mean_width: Floats  # (tracks, T) half-widths, NaN where no row has one
    widths: Floats  # (kept levels, rows) half-widths of the split method, NaN where uncalibrated


def measure(sample: Sample) -> Measured:
    models, sections, gap = in_outcome_units(sample), sample.sections, sample.label.gap
    results = sample.each(lambda model: calibrate(sections, sample.scores[model], gap), models)
    for model, result in zip(models, results, strict=True):
        for track, (method, level) in enumerate(result.tracks):
            block = dict(model=model, method=method, level=level, calibrated=result.calibrated)
            block |= dict(covered=result.covered[track], half_width=result.mean_width[track])
            yield "conformal", block


def in_outcome_units(sample: Sample) -> list[str]:
    return [each for each in sample.judged if sample.described[each].get("in_outcome_units")]


def calibrate(
    sections: CrossSections,
    scores: Floats,
    gap: int,
    *,
    levels: Sequence[int] = LEVELS,
    adaptive: bool = True,
    keep: Sequence[int] = (),
) -> Calibration:
    """Walk through time with intervals at `levels` per cent; `keep` some levels row by row."""
    delay = max(1, min(gap, len(sections.timestamps)))
    methods = (
        {"split": 0.0, "adaptive": ADAPTIVE_GAIN / (delay + 1)} if adaptive else {"split": 0.0}
    )
    tracks = [(method, level) for method in methods for level in levels]
    residuals = np.empty(len(scores), np.float32)
    np.abs(np.subtract(sections.actual, scores, out=residuals, casting="same_kind"), out=residuals)
    dates, known = len(sections.timestamps), np.append(np.zeros(delay, np.int64), sections.offsets)
    young = _last_date_with_a_young_name(
        sections.offsets, sections.entities, known, np.zeros(sections.entities.max(initial=0) + 1)
    )
    result = Calibration(
        tracks,
        calibrated=np.where(known[1 : dates + 1] >= FEWEST_RESIDUALS, sections.sizes, 0),
        covered=np.zeros((len(tracks), dates), np.int64),
        mean_width=np.full((len(tracks), dates), np.nan),
        widths=np.full((len(keep), len(residuals)), np.nan, np.float32),
    )
    _walk(
        sections.offsets,
        sections.entities,
        residuals,
        history(residuals, sections.entities),
        history(residuals[: known[young + 1]]),
        delay,
        np.array([level for _, level in tracks], np.float64),
        np.array([methods[method] for method, _ in tracks]),
        np.array(
            [keep.index(level) if not methods[m] and level in keep else -1 for m, level in tracks]
        ),
        (result.calibrated, result.covered, result.mean_width, result.widths),
    )
    return result


@njit(cache=True, nogil=True)
def _last_date_with_a_young_name(offsets: Ints, entities: Ints, known: Ints, counts: Floats) -> int:
    """After this date the pool is never asked. Rows before `known[t + 1]` are known at t."""
    last = 0
    for t in range(len(offsets) - 1):
        for row in range(known[t], known[t + 1]):
            counts[entities[row]] += 1
        for row in range(offsets[t], offsets[t + 1]):
            if counts[entities[row]] < FEWEST_RESIDUALS:
                last = t
    return last


@njit(cache=True, nogil=True)
def _walk(
    offsets: Ints,
    entities: Ints,
    residuals: Floats,
    own: History,
    pooled: History,
    delay: int,
    nominal: Floats,
    steps: Floats,
    kept_as: Ints,
    results: tuple[Ints, Ints, Floats, Floats],
) -> None:
    calibrated, covered, mean_width, kept = results
    levels, tracks = nominal.copy(), len(nominal)
    # Where each name's quantile last lay, as it mostly still does: a word, and the count before it.
    words = own.first_word[:-1].repeat(tracks).reshape(-1, tracks)
    before = np.zeros_like(words)
    for t in range(delay, len(calibrated)):
        known, young = t - delay, False
        for row in range(offsets[known], offsets[known + 1]):
            name = entities[row]
            reveal(own, name, row)
            for track in range(tracks):
                before[name, track] += own.place[row] < 64 * words[name, track]
        for row in range(offsets[t], offsets[t + 1]):
            young |= own.revealed[entities[row]] < FEWEST_RESIDUALS
        while young and pooled.revealed[0] < offsets[known + 1]:
            reveal(pooled, 0, pooled.revealed[0])
        for track in range(tracks if calibrated[known] else 0):
            achieved = 100 * covered[track, known] / calibrated[known]
            levels[track] += steps[track] * (nominal[track] - achieved)
        if not calibrated[t]:
            continue
        first, slots = offsets[t], np.empty((tracks, calibrated[t]), np.int64)
        for i in range(calibrated[t]):  # all of a name's lookups at once, while it is in cache
            name = entities[first + i]
            count = own.revealed[name]
            for track in range(tracks):
                k, slot = _rank(count, levels[track]), -1
                if count >= FEWEST_RESIDUALS:
                    slot = slot_in(own, words[name, track], k - before[name, track])
                    if slot < 0:
                        words[name, track], before[name, track] = word_of(own, name, k)
                        slot = slot_in(own, words[name, track], k - before[name, track])
                slots[track, i] = slot
        for track in range(tracks):
            shared = (
                pooled.ordered[smallest(pooled, 0, _rank(pooled.revealed[0], levels[track]))]
                if young
                else 0.0
            )
            keep, hits, total = kept_as[track], 0, 0.0
            for i in range(calibrated[t]):
                width = own.ordered[slots[track, i]] if slots[track, i] >= 0 else shared
                hits, total = hits + (residuals[first + i] <= width), total + width
                if keep >= 0:
                    kept[keep, first + i] = width
            covered[track, t], mean_width[track, t] = hits, total / calibrated[t]


@njit(cache=True, nogil=True, forceinline=True)
def _rank(count: int, level: float) -> int:
    return max(1, min(count, math.ceil((count + 1) * level / 100)))
