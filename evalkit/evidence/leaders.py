"""Which sets compete, and which of them lead."""

import polars as pl

BASELINE = "baseline"  # the family of scores that need no fitting
SEQUENCE_FAMILY = "deep_learning"  # the networks that read a name's history


def candidates(sets: pl.DataFrame) -> pl.DataFrame:
    """The sets that enter rankings."""
    return sets.filter(pl.col("status") == "admitted", pl.col("without").is_null())


def ranked(sets: pl.DataFrame, ic: pl.DataFrame) -> pl.DataFrame:
    """The candidates with their mean `ic`, best first and ties broken by name."""
    # Rounding keeps the order of summation from deciding a tie.
    means = ic.group_by("label", "model").agg(pl.col("ic").cast(pl.Float64).mean())
    scored = candidates(sets).join(means, on=["label", "model"]).drop_nulls("ic")
    return scored.sort(pl.col("ic").round(12), "model", "label", descending=[True, False, False])


def leaders(sets: pl.DataFrame, ic: pl.DataFrame) -> pl.DataFrame:
    """The best candidate of each family on each label, best first."""
    return ranked(sets, ic).unique(["label", "family"], keep="first", maintain_order=True)


def judged(ranking: pl.DataFrame) -> pl.DataFrame:
    """The rows of a ranking that get a verdict: the leaders, and every baseline."""
    leads = pl.struct("label", "family").is_first_distinct()
    return ranking.filter(leads | (pl.col("family") == BASELINE))
