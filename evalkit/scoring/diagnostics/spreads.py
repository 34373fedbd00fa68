"""What each competing set's equal-weight long-short portfolio earns and trades."""

from evalkit.evidence.schema import FLOAT, TEXT, TIME
from evalkit.scoring.diagnostics import Measured
from evalkit.scoring.ledger import Ledger
from evalkit.scoring.sample import Sample

# A row is the position opened at that timestamp and held for the horizon. `portfolios` and
# `conformal_sizing` add the judged sets' other portfolios.
TABLES = {
    "ledger": {
        "model": TEXT,
        "portfolio": TEXT,  # long_short or long_only
        "weighting": TEXT,  # equal, score, conformal or rank
        "timestamp": TIME,
        "gross": FLOAT,  # for long_only, in excess of the universe's
        "traded": FLOAT,  # the sum of absolute weight changes, so net = gross - cost * traded
    }
}
ON_EVERY_LABEL = False
FOR_THE_VERDICT = True


def measure(sample: Sample) -> Measured:
    ledger = Ledger(sample)
    return sample.each(
        lambda model: ("ledger", ledger.block(model, "long_short", "equal")), sample.competing
    )
