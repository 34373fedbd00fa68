"""What the judged sets earn when a position is sized by the inverse of its conformal width."""

from typing import get_args

from evalkit.scoring.blocks import Block
from evalkit.scoring.diagnostics import Measured, spreads
from evalkit.scoring.diagnostics.conformal import calibrate, in_outcome_units
from evalkit.scoring.ledger import Ledger
from evalkit.scoring.sample import Sample
from evalkit.scoring.weights import Portfolio

TABLES = spreads.TABLES
ON_EVERY_LABEL = False

LEVEL = 90


def measure(sample: Sample) -> Measured:
    ledger, sections, gap = Ledger(sample), sample.sections, sample.label.gap

    def sized(model: str) -> list[Block]:
        scores = sample.scores[model]
        (widths,) = calibrate(
            sections, scores, gap, levels=[LEVEL], adaptive=False, keep=[LEVEL]
        ).widths
        return [ledger.block(model, each, "conformal", widths) for each in get_args(Portfolio)]

    for blocks in sample.each(sized, in_outcome_units(sample)):
        yield from (("ledger", block) for block in blocks)
