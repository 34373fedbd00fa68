"""The sequence networks of one study: what history adds, and how they fare against one row."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from evalkit import page
from evalkit.analysis.base import estimate, exhibit, frame_of, required
from evalkit.analysis.headline import Headline
from evalkit.analysis.learning import Learning
from evalkit.analysis.lookup import Row
from evalkit.analysis.selection import Selection
from evalkit.evidence.leaders import SEQUENCE_FAMILY
from evalkit.spec import HISTORY
from evalkit.stats.interval import Interval

DEEP, TABULAR = (SEQUENCE_FAMILY,), ("linear", "gbm", "tabular_dl")


class Networks(Headline, Selection, Learning):
    question = "What do the models learn?"
    place = 60

    def history_gain(self, estimator: str | None = None) -> Interval:
        """IC with history less IC without it, for one architecture or for all.

        Each set is paired with its twin on the latest row alone, and the differences are averaged,
        so that none is picked for its luck.
        """
        self._check(estimator, kinds=("estimator",))
        pairs = self._twins().filter(family=DEEP[0], without=HISTORY)
        pairs = pairs.filter(estimator=estimator) if estimator else pairs
        return self._added(required(pairs, "No network was refitted without history."))

    def target_gain(self, target: str = "rank", among: Sequence[str] = ()) -> Interval:
        """IC when trained on one of a label's `other_targets`, less IC on its own.

        The difference is averaged over all such pairs, or those of some families or estimators.
        """
        sets = self._candidates()
        sets = sets.filter(pl.col("model").is_in(self.searched(among))) if among else sets
        other = sets.select("estimator", "checkpoint", "config", full="model")
        own = sets.select("estimator", "checkpoint", pl.col("config") + f"-{target}", "model")
        pairs = own.join(
            other, ["estimator", "config", "checkpoint"], nulls_equal=True, maintain_order="left"
        )
        return self._added(required(pairs, f"No set was also trained on the target {target}."))

    def seed_spread(self) -> pl.DataFrame:
        """For each network's best set, the lowest and the highest IC of one of its seeds alone."""
        dates = self.dates().group_by("fold").agg(dates=pl.len())
        by_fold = self._of("diagnostics", metric="seed_ic").join(dates, "fold")
        by_seed = by_fold.group_by("estimator", "config", "feature", checkpoint="step").agg(
            alone=(pl.col("value") * pl.col("dates")).sum() / pl.sum("dates")
        )
        keys = ["estimator", "config", "checkpoint"]
        spread = by_seed.group_by(keys).agg(
            n_seeds=pl.len(), lowest_ic=pl.min("alone"), highest_ic=pl.max("alone")
        )
        best = self.by_estimator().select("family", *keys, "ic")
        return required(
            best.join(spread, keys, maintain_order="left"), "No network has several seeds."
        )

    def networks(self) -> pl.DataFrame:
        """The study's row of the comparison of sequence networks with tabular models.

        It holds the best network and its peak epoch, what history adds, the walk-forward
        difference, and the estimator that each side chose in most folds.
        """
        best = self.by_estimator(DEEP[0]).row(0, named=True)
        return frame_of(
            [
                {"estimator": best["estimator"], "peak_epoch": best["checkpoint"], "ic": best["ic"]}
                | estimate("history_ic", self.history_gain(), prefix="history_")
                | estimate("difference", self.contrast(DEEP, TABULAR))
                | self._usual_choice("network", DEEP)
                | self._usual_choice("tabular", TABULAR)
            ]
        )

    def _usual_choice(self, side: str, among: Sequence[str]) -> Row:
        models = self.searched(among)
        chosen = [
            models[c] for c in self._walk_forward(models, None).choices.values() if c is not None
        ]
        estimators = dict(self._candidates()["model", "estimator"].rows())
        counts = Counter(estimators[model] for model in chosen).most_common(1)
        estimator, count = counts[0] if counts else (None, None)
        return {side: estimator, f"{side}_share": count and count / len(chosen)}

    @exhibit
    def table_networks(self) -> page.Table:
        """The best sequence network, what history adds, and the lead over the tabular models."""
        return networks_table(self.networks())

    @exhibit
    def table_seed_spread(self) -> page.Table:
        """Each network's best IC, and the range of its seeds' own."""
        return page.Table(self.seed_spread().drop("family", "config", "checkpoint"))


def networks_table(rows: pl.DataFrame, group: str | None = None) -> page.Table:
    return page.Table(
        rows.drop("network", "tabular", "^.*_share$"),
        formats={"difference": page.ic},
        headers={
            "estimator": "Best network",
            "history_ic": "History adds",
            "difference": "Less tabular",
        },
        group=group,
    )
