"""Whether codes, splits or a few outlying rows decide a set's result."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evalkit.arrays import Floats, Ints
from evalkit.audit import defects
from evalkit.audit.defects import Defects, Moves
from evalkit.audit.finding import Finding, some
from evalkit.scoring.ledger import Ledger
from evalkit.scoring.ranks import rank_weights
from evalkit.scoring.sample import Sample
from evalkit.scoring.weights import equal_weights
from evalkit.stats.interval import mean_interval

BPS = 1e4
HANDFUL = 5
MOST_CODED = 0.01  # of the rows: more than this moves ranks as well as returns
# Shifts of a mean, in standard errors of the other rows. A smaller one tips only a toss-up.
# Rows that look like a known fault need less than rows that are merely large.
FAULT_TIPS, OUTLIER_TIPS, DISTORTS = 0.5, 1.0, 3.0

WORDS = {
    "codes": ("values that look like missing-value codes", "Leave those cells empty."),
    "splits": (
        "jumps the size of a split",
        "If they are splits or faults in the data, adjust the prices.",
    ),
}


class Change(NamedTuple):
    """A mean return with some rows and without them."""

    given: float
    without: float
    shift: float  # in standard errors
    retested: bool  # whether only one of the two has an interval above zero

    @property
    def flips(self) -> bool:
        return (self.given > 0) != (self.without > 0)

    def __str__(self) -> str:
        return f"{BPS * self.without:,.1f} bps and not {BPS * self.given:,.1f}"


def check(sample: Sample) -> Iterator[Finding]:
    sections, origin = sample.sections, sample.origin
    moves = Moves(sections.offsets, sections.actual, sample.label.overlap)
    if sample.costs and sample.costs.expires:  # the prices are then not those of the positions
        faults = {"codes": defects.in_outcomes(sample, moves)["codes"]}
    elif origin.prices:
        faults = defects.in_prices(sample, origin.prices())
    else:
        faults = defects.in_outcomes(sample, moves)
    faults = {kind: found for kind, found in faults.items() if found.total}
    decided = list(_decided(sample, moves, faults))
    for kind, found in faults.items():
        what, remedy = WORDS[kind]
        text = f"There are {what}: {some(found.examples, found.total)}."
        if kind == "codes" and len(found.rows) > MOST_CODED * len(sections.actual):
            yield Finding(kind, f"{text} {remedy}", "suspect")
        else:
            harmless = bool(sample.scores) and all(each.check != kind for each in decided)
            yield Finding(kind, text + " No verdict depends on them." * harmless)
    yield from decided


def _decided(sample: Sample, moves: Moves, faults: dict[str, Defects]) -> Iterator[Finding]:
    outliers = moves.beyond(defects.OUTLIER)
    for known in faults.values():
        outliers = np.setdiff1d(outliers, known.rows)
    if not (len(outliers) or any(len(found.rows) for found in faults.values())):
        return
    ledger = Ledger(sample)

    def findings(model: str) -> list[Finding]:
        book = _Book(ledger, moves, model)
        found = [each for kind, known in faults.items() for each in _fault(book, kind, known.rows)]
        return [*found, *_few_rows(book, outliers)]

    # A few rows hardly move a rank IC, so a set without one is dropped whatever they hold.
    for found in sample.each(findings, sample.above_zero if sample.scores else ()):
        yield from found


class _Book:
    """A set's portfolios, as they are and as they would be without some rows."""

    def __init__(self, ledger: Ledger, moves: Moves, model: str) -> None:
        self.moves, self.model, self.sample = moves, model, ledger.sample
        self.ranks = self.sample.ranks[model]
        self.weights = equal_weights(self.sample.sections, self.ranks, "long_short")
        gross, traded = ledger.account(self.weights)
        self.net = gross - traded * (self.sample.costs.low_bps / BPS if self.sample.costs else 0)

    def spreads(self, rows: Ints) -> Change:
        """The top-minus-bottom spread after costs."""
        return self._change(self.net, self.net - self._by_date(self.weights, rows))

    def rank_returns(self, rows: Ints) -> Change:
        """The return of all names weighted by rank, which the return gate tests."""
        sections = self.sample.sections
        weights = rank_weights(sections.offsets, self.ranks)
        gross = sections.earned(weights, sections.actual)
        return self._change(gross, gross - self._by_date(weights, rows))

    def largest(self, rows: Ints) -> tuple[Ints, str]:
        """The rows of the handful of events that move the spread most, and those in words."""
        sections, numbers = self.sample.sections, defects.events(self.sample, rows)
        gains = self.weights[rows] * self.moves.excess(rows)
        sizes = abs(np.bincount(numbers, gains))
        chosen = np.argsort(-sizes, kind="stable")[: np.clip(np.count_nonzero(sizes), 1, HANDFUL)]
        peaks = [rows[numbers == each][abs(gains[numbers == each]).argmax()] for each in chosen]
        words = (
            f"{defects.place(self.sample, sections, row)} (outcome {sections.actual[row]:.4g})"
            for row in peaks
        )
        return rows[np.isin(numbers, chosen)], "; ".join(words)

    def _by_date(self, weights: Floats, rows: Ints) -> Floats:
        """What the rows earn above their dates' medians."""
        dates = defects.dates_of(self.sample.sections.offsets, rows)
        gains = weights[rows] * self.moves.excess(rows)
        return np.bincount(dates, gains, len(self.net)).astype(float)

    def _change(self, given: Floats, without: Floats) -> Change:
        before, after = (mean_interval(s, self.sample.label.overlap) for s in (given, without))
        means = before.mean or 0.0, after.mean or 0.0
        shift = abs(means[0] - means[1]) / (after.std_error or np.inf)
        return Change(*means, shift, before.above_zero != after.above_zero)


def _fault(book: _Book, kind: str, rows: Ints) -> Iterator[Finding]:
    if not len(rows):
        return
    spread = book.spreads(rows)
    if spread.shift > DISTORTS or (spread.flips and spread.shift > FAULT_TIPS):
        effect = f"the net spread of {book.model} is {spread}"
    elif (ranked := book.rank_returns(rows)).retested and ranked.shift > FAULT_TIPS:
        effect = f"the rank-weighted return of {book.model} is {ranked}"
    else:
        return
    what, remedy = WORDS[kind]
    text = f"Without the {what}, {effect}: {book.largest(rows)[1]}. {remedy}"
    yield Finding(kind, text, "suspect", book.model)


def _few_rows(book: _Book, outliers: Ints) -> Iterator[Finding]:
    if not book.weights[outliers].any():
        return
    rows, words = book.largest(outliers)
    spread = book.spreads(rows)
    if spread.flips and spread.shift > OUTLIER_TIPS:
        text = f"Without a few outlying rows, the net spread of {book.model} is {spread}: {words}."
        if spread.given > 0:
            yield Finding("few_rows", f"{text} Check those outcomes.", "suspect", book.model)
        else:  # a real collapse or squeeze is a loss that the strategy would have taken
            yield Finding("few_rows", text, "note", book.model)
