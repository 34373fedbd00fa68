"""Each sequence network against itself without history, within each study and pooled."""

import polars as pl

from evalkit import page
from evalkit.analysis import Analysis
from evalkit.analysis.across import Studies
from evalkit.analysis.across.architectures import CLASSES
from evalkit.analysis.base import estimate, exhibit, frame_of
from evalkit.analysis.lookup import Row
from evalkit.analysis.networks import networks_table
from evalkit.stats.interval import Interval
from evalkit.stats.pooling import Pooled


class History(Studies):
    def history(self, estimator: str | None = None) -> pl.DataFrame:
        """The IC that history adds in each study, to one architecture or on average over all."""
        return self.stack(lambda study: frame_of([_row(study.history_gain(estimator))]))

    def pooled_history(self, estimator: str | None = None) -> Pooled:
        """The random-effects mean of `history`, over `clusters`."""
        return self._pool(lambda study: study.history_gain(estimator))

    def history_by_architecture(self) -> pl.DataFrame:
        """`pooled_history` for each architecture."""
        pools = {name: self.pooled_history(name) for name in CLASSES if self._ran(name)}
        return frame_of(
            (
                {"estimator": name} | _row(pool.interval)
                for name, pool in pools.items()
                if pool.studies
            ),
            "No network was refitted without history.",
        )

    def targets(self) -> pl.DataFrame:
        """Every study's `target_gain()`: what training on ranks adds."""
        return self.stack(lambda study: frame_of([_row(study.target_gain())]))

    def networks(self) -> pl.DataFrame:
        """Every study's `networks()`."""
        return self.stack(Analysis.networks)

    def seed_spread(self) -> pl.DataFrame:
        """Every study's `seed_spread()`."""
        return self.stack(Analysis.seed_spread)

    def _ran(self, estimator: str) -> bool:
        return any(estimator in study.sets()["estimator"] for study in self.studies.values())

    @exhibit
    def plot_history(self) -> page.Figure:
        """The IC that history adds in each study and pooled, with 95% intervals."""
        pool = frame_of([{"study": "Pooled"} | _row(self.pooled_history().interval)])
        return page.forest(
            pl.concat([self.titled(self.history()), pool], how="diagonal_relaxed"),
            label="study",
            estimate="added_ic",
            x_title="IC with history less IC without",
        )

    @exhibit
    def table_history(self) -> page.Table:
        """The IC that history adds to each architecture, pooled over the studies."""
        return page.Table(
            self.history_by_architecture(),
            formats=dict.fromkeys(["added_ic", "detectable_ic"], 4),
            headers={"estimator": "Architecture"},
        )

    @exhibit
    def plot_targets(self) -> page.Figure:
        """The IC that training on ranks adds in each study, with 95% intervals."""
        title = "IC trained on ranks less IC trained on returns"
        return page.forest(
            self.titled(self.targets()), label="study", estimate="added_ic", x_title=title
        )

    @exhibit
    def table_networks(self, refitted: pl.DataFrame | None = None) -> page.Table:
        """Each study's `networks()`, or only those that were `refitted` from other seeds too."""
        rows = self.networks()
        if refitted is None:
            return networks_table(self.titled(rows))
        own = rows.join(refitted, "study", "semi").with_columns(seeds=pl.lit("The book's"))
        both = pl.concat(
            [own, refitted.with_columns(seeds=pl.lit("Fresh"))], how="vertical_relaxed"
        )
        shown = both.sort("study", maintain_order=True).select(
            "seeds", pl.exclude("seeds", "peak_epoch")
        )
        return networks_table(self.titled(shown), group="study")

    @exhibit
    def table_choices(self) -> page.Table:
        """The estimator that each side chose most often on earlier folds, and how often."""
        return page.Table(
            self.titled(self.networks()).select("study", "^(network|tabular).*$"),
            headers={"network_share": "Folds", "tabular_share": "Folds"},
        )

    @exhibit
    def plot_seed_spread(self) -> page.Figure:
        """Each study's best sequence model, and the range of its seeds' own IC."""
        rows = self.seed_spread().filter(pl.col("estimator").is_in(list(CLASSES)))
        return page.forest(
            self.titled(rows.unique("study", keep="first", maintain_order=True)),
            label="study",
            estimate="ic",
            low="lowest_ic",
            high="highest_ic",
            colour="estimator",
            x_title="Mean rank IC",
        )


def _row(result: Interval) -> Row:
    tests = {"p_value": result.p_value, "detectable_ic": result.smallest_detectable()}
    return estimate("added_ic", result) | tests
