"""What the models learn: agreement, learning curves, importances and ablations."""

from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl

from evalkit import page
from evalkit.analysis.base import (
    MOST_DRAWN,
    Base,
    NotRunError,
    estimate,
    exhibit,
    frame_of,
    required,
)
from evalkit.analysis.names import check_name
from evalkit.evidence.leaders import SEQUENCE_FAMILY
from evalkit.spec import HISTORY
from evalkit.stats.interval import Interval, mean_interval

TOP = 5
MOST_COMPARED = 20
LONGEST_HEADING = 20  # characters
SOURCES = {
    "gain": "split gain",
    "coefficients": "absolute coefficient",
    "correlation": "absolute correlation with the score",
}


class Learning(Base):
    question = "What do the models learn?"
    place = 60

    def agreement(self) -> pl.DataFrame:
        """The mean per-date rank correlation between each pair of the best 20 leaders."""
        family = {leader["model"]: leader["family"] for leader in self._leaders()}
        pairs = required(self.evidence["agreement"], "Agreement needs two leaders.")
        pairs = pairs.filter(pl.col("other").is_in(list(family)[:MOST_COMPARED]))
        means = pairs.group_by("model", "other", maintain_order=True).agg(pl.mean("correlation"))
        return means.select(
            family=pl.col("model").replace(family),
            other=pl.col("other").replace(family),
            correlation="correlation",
        )

    def learning_curves(self, label: str | None = None, *, every: bool = False) -> pl.DataFrame:
        """IC at each checkpoint of each estimator's `leading` configuration, or of `every` one."""
        sets = self._candidates(label).drop_nulls("checkpoint")
        sets = sets.with_columns(leading=pl.col("config") == pl.first("config").over("estimator"))
        sets = sets if every else sets.filter("leading")
        overlap = self.label(label).overlap
        return frame_of(
            (
                {key: row[key] for key in ("family", "estimator", "config", "checkpoint")}
                | estimate("ic", mean_interval(self.ic_series(row["model"], label), overlap))
                | {"model": row["model"], "leading": row["leading"]}
                for row in sets.sort("family", "estimator", "config", "checkpoint").to_dicts()
            ),
            "No set has checkpoints.",
        )

    def leaf_counts(self) -> pl.DataFrame:
        """The mean and the best IC of the boosted trees at each leaf count."""
        leaves = pl.col("params").str.json_path_match("$.leaves").cast(pl.Int32)
        sets = (
            self._candidates().filter(family="gbm").with_columns(leaves=leaves).drop_nulls("leaves")
        )
        groups = required(sets, "No boosted trees were run.").group_by("leaves")
        return groups.agg(n_sets=pl.len(), mean_ic=pl.mean("ic"), best_ic=pl.max("ic")).sort(
            "leaves"
        )

    def importance(self, family: str | None = None) -> pl.DataFrame:
        """Each feature's share of a leader's importance within each fold, and its rank there.

        The default is the boosted trees' leader. Importance is taken at the fit's last checkpoint.
        """
        self._check(family)
        leaders = sorted(self._leaders(), key=lambda leader: leader["family"] != "gbm")
        for leader in leaders:
            if family in (None, leader["family"]) and leader["config"] is not None:
                rows = self._of(
                    "importance", estimator=leader["estimator"], config=leader["config"]
                )
                if rows.height:
                    size = pl.col("value").abs().fill_null(0)
                    return rows.select(
                        "estimator",
                        "config",
                        "source",
                        "fold",
                        "feature",
                        group=pl.col("feature").replace_strict(self.design.features, default=None),
                        share=(size / size.sum().over("fold")).fill_nan(0),
                        rank=size.rank("max", descending=True).over("fold"),
                    )
        raise NotRunError("The evidence holds no importances for this leader.")

    def persistence(self, family: str | None = None) -> pl.DataFrame:
        """Each feature's mean share of importance, and how often it is in a fold's top five."""
        by_feature = self.importance(family).group_by("feature", "group")
        return by_feature.agg(
            mean_share=pl.mean("share"), share_top_five=(pl.col("rank") <= TOP).mean()
        ).sort("mean_share", "feature", descending=[True, False])

    def group_importance(self, family: str | None = None) -> pl.DataFrame:
        """Each feature group's share of a leader's importance, and its range over the folds.

        `equal_share` is what the group would have if every feature had the same.
        """
        rows = required(self.importance(family).drop_nulls("group"), "The features have no groups.")
        by_fold = rows.group_by("group", "fold").agg(pl.sum("share"), n_features=pl.len())
        groups = by_fold.group_by("group").agg(
            pl.max("n_features"),
            equal_share=pl.max("n_features") / self.importance(family)["feature"].n_unique(),
            mean_share=pl.mean("share"),
            lowest_share=pl.min("share"),
            highest_share=pl.max("share"),
        )
        return groups.sort("mean_share", "group", descending=[True, False])

    def group_use(self, group: str) -> pl.DataFrame:
        """One feature group's share of each leader's importance, and of a fold's top places."""
        check_name("feature group", group, self.design.features.values())
        ours, rows = pl.col("group").eq_missing(group), []
        for leader in self._leaders():
            with suppress(NotRunError):
                shares = self.importance(leader["family"]).select(
                    pl.first("source"),
                    share_of_importance=pl.col("share").filter(ours).sum() / pl.sum("share"),
                    share_of_top_five=ours.filter(pl.col("rank") <= TOP).mean(),
                    share_of_top_ten=ours.filter(pl.col("rank") <= 2 * TOP).mean(),
                )
                rows.append({"family": leader["family"]} | shares.row(0, named=True))
        return frame_of(rows, "The evidence holds no importances.")

    def ablations(self) -> pl.DataFrame:
        """What a feature group adds: IC with it less IC after refitting without it.

        The difference is averaged over all sets fitted both ways, so none is picked for its luck.
        """
        of_history = (pl.col("family") == SEQUENCE_FAMILY) & (pl.col("without") == HISTORY)
        pairs, rows = self._twins().filter(~of_history), []
        for (family, group), part in pairs.partition_by("family", "without", as_dict=True).items():
            with_it, without = self._ic_matrix(part["full"]), self._ic_matrix(part["model"])
            result = self._added(part)
            rows.append(
                {"family": family, "group": group, "n_sets": part.height}
                | {"ic_with": np.nanmean(with_it), "ic_without": np.nanmean(without)}
                | estimate("added_ic", result)
                | {"p_value": result.p_value, "detectable_ic": result.smallest_detectable()}
            )
        return frame_of(rows, "No model was refitted without a feature group.")

    def _twins(self) -> pl.DataFrame:
        """Each set that was fitted `without` something, beside the `full` one."""
        keys = ["estimator", "config", "checkpoint"]
        ablated = self._of("sets", label=self.label().name, status="admitted").drop_nulls("without")
        full = self._candidates().select(*keys, full="model")
        return ablated.join(full, keys, nulls_equal=True, maintain_order="left")

    def _added(self, twins: pl.DataFrame) -> Interval:
        differences = self._ic_matrix(twins["full"]) - self._ic_matrix(twins["model"])
        return mean_interval(np.mean(differences, axis=1), self.label().overlap)

    def classification(self) -> pl.DataFrame:
        """IC, AUC and log loss of each family's leader on the classification labels."""
        table = required(self.evidence["classification"], "No label is a class.")
        means = table.group_by("label", "model").agg(pl.mean("auc", "log_loss"))
        leaders = self._ranked.unique(["label", "family"], keep="first", maintain_order=True)
        scored = leaders.join(means, ["label", "model"]).sort("label", "family")
        return scored.select("label", "family", "model", "ic", "auc", "log_loss")

    @exhibit
    def table_leaf_counts(self) -> page.Table:
        """Leaf count against the mean and the best IC of the boosted trees."""
        return page.Table(self.leaf_counts(), headers={"n_sets": "Sets scored"})

    @exhibit
    def table_persistence(self, family: str | None = None, count: int = 8) -> page.Table:
        """The most important features, and how often each is among a fold's top five."""
        return page.Table(
            self.persistence(family).head(count),
            headers={"share_top_five": "Folds in the top five"},
            note=f"{self._importance_title(family)}.",
        )

    @exhibit
    def table_group_importance(self, family: str | None = None) -> page.Table:
        """Each feature group's share of importance, against an equal share for every feature."""
        rows = self.group_importance(family)
        return page.Table(
            rows,
            formats=dict.fromkeys(rows.columns[2:], partial(page.percent, digits=1)),
            headers={"lowest_share": "Lowest fold", "highest_share": "Highest fold"},
            note=f"{self._importance_title(family)}.",
        )

    @exhibit
    def table_ablations(self) -> page.Table:
        """The IC that a feature group adds, by refitting without it."""
        return page.Table(self.ablations())

    @exhibit
    def table_classification(self) -> page.Table:
        """The classifiers: IC against the realised return, AUC and log loss."""
        return page.Table(self.classification(), formats={"log_loss": 4})

    @exhibit
    def plot_agreement(self) -> page.Figure:
        """The mean per-date rank correlation between the leaders' scores."""
        families = [leader["family"] for leader in self._leaders()]
        shown = families[:MOST_DRAWN]
        rows = self.agreement().filter(pl.col("family").is_in(shown), pl.col("other").is_in(shown))
        figure = page.heatmap(
            _numbered(rows, shown) if max(map(len, shown)) > LONGEST_HEADING else rows,
            x="family",
            y="other",
            value="correlation",
            limits=(-1, 1),
            format=page.number,
        )
        note = self._vocabulary.say(f"The best {len(shown)} of {len(families)} families, by IC.")
        return figure if shown == families else figure.noted(note)

    @exhibit
    def plot_learning_curves(self, label: str | None = None) -> page.Figure:
        """IC at each checkpoint of every configuration, with a 95% band on each leading one."""
        progress = pl.col("checkpoint") / pl.max("checkpoint").over("estimator", "config")
        other = pl.when(~pl.col("leading")).then("config")
        return page.lines(
            self.learning_curves(label, every=True).with_columns(
                share_trained=progress, other=other
            ),
            x="share_trained",
            y="ic",
            colour="family",
            facet="estimator",
            faint="other",
            detail="model",
            low="ci_low",
            high="ci_high",
            markers=True,
            reference=0,
            x_title="Share of the fit's trees or epochs",
        )

    @exhibit
    def plot_importance(self, family: str | None = None, count: int = 12) -> page.Figure:
        """The most important features' share of importance in each fold."""
        top = self.persistence(family).head(count).select("feature")
        rows = self._with_fold_names(
            top.join(self.importance(family), "feature", maintain_order="left_right")
        )
        title = self._importance_title(family)
        return page.heatmap(
            rows,
            x="fold",
            y="feature",
            value="share",
            scale="sequential",
            x_title=f"{title}, by fold",
        )

    def _importance_title(self, family: str | None) -> str:
        estimator, config, source = self.importance(family)["estimator", "config", "source"].row(0)
        return f"Share of {SOURCES[source]} in {estimator}/{config}"


def _numbered(pairs: pl.DataFrame, families: list[str]) -> pl.DataFrame:
    """Every pair both ways, with numbered rows, and columns that are headed by the number alone."""
    number = {family: place for place, family in enumerate(families, start=1)}
    heading = {place: f"{place}. {page.name(family)}" for family, place in number.items()}
    both = pl.concat([pairs, pairs.with_columns(family="other", other="family")])
    numbered = both.with_columns(pl.col("family", "other").replace_strict(number))
    itself = pl.DataFrame({"family": list(heading), "other": list(heading)})
    whole = pl.concat([numbered, itself], how="diagonal_relaxed").sort("other", "family")
    return whole.with_columns(pl.col("other").replace_strict(heading))
