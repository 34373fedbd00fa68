"""What the judged sets earn and trade in portfolios other than the equal-weight long-short one."""

from evalkit.scoring.diagnostics import Measured, spreads
from evalkit.scoring.ledger import Ledger
from evalkit.scoring.sample import Sample
from evalkit.scoring.weights import Portfolio

TABLES = spreads.TABLES
ON_EVERY_LABEL = False

VARIANTS: list[tuple[Portfolio, str]] = [
    ("long_short", "score"),
    ("long_only", "equal"),
    ("long_only", "score"),
    ("long_short", "rank"),
]


def measure(sample: Sample) -> Measured:
    ledger = Ledger(sample)
    for blocks in sample.each(
        lambda model: [ledger.block(model, *variant) for variant in VARIANTS], sample.judged
    ):
        yield from (("ledger", block) for block in blocks)
