"""The sequence architectures, study by study."""

import polars as pl

from evalkit import page
from evalkit.analysis import Analysis
from evalkit.analysis.across import Studies
from evalkit.analysis.base import estimate, exhibit, frame_of
from evalkit.evidence.leaders import SEQUENCE_FAMILY

CLASSES = {
    "lstm": "Recurrent",
    "nlinear": "MLP-style",
    "tsmixer": "MLP-style",
    "tcn": "Convolutional",
    "patchtst": "Attention",
}


class Architectures(Studies):
    def architectures(self) -> pl.DataFrame:
        """Each architecture's best admitted set in each study, best first."""
        return self.stack(lambda study: study.by_estimator(SEQUENCE_FAMILY))

    def best(self) -> pl.DataFrame:
        """Each study's best sequence model."""
        return self.architectures().unique("study", keep="first", maintain_order=True)

    def wins(self, by: str = "estimator") -> pl.DataFrame:
        """How often each `estimator` or `class` leads, and how often chance would have it lead."""
        rows = self.architectures().with_columns(
            pl.col("estimator").replace(CLASSES).alias("class"),
            won=pl.int_range(pl.len()).over("study") == 0,
            chance=1 / pl.len().over("study"),
        )
        totals = {
            "n_studies": pl.n_unique("study"),
            "wins": pl.sum("won"),
            "wins_by_chance": pl.sum("chance"),
        }
        return rows.group_by(by).agg(**totals).sort(-pl.col("wins").cast(pl.Int64), by)

    def curves(self) -> pl.DataFrame:
        """In each study, the IC at each checkpoint of each architecture's leading configuration."""
        return self.stack(Analysis.learning_curves).filter(family=SEQUENCE_FAMILY)

    def trajectories(self) -> pl.DataFrame:
        """The median and quartiles over studies of each architecture's IC at each checkpoint."""
        ic = pl.col("ic")
        quartiles = {
            "ic": ic.median(),
            "low": ic.quantile(0.25, "linear"),
            "high": ic.quantile(0.75, "linear"),
        }
        return (
            self.curves()
            .group_by("estimator", "checkpoint")
            .agg(**quartiles)
            .sort("estimator", "checkpoint")
        )

    def horizons(self) -> pl.DataFrame:
        """The best sequence model on each label of the studies that ran them on several."""

        def best_by_label(study: Analysis) -> pl.DataFrame:
            # Other targets on one label alone would give it more sets to choose from.
            other_target = pl.col("params").str.json_path_match("$.other_target")
            own = study.evidence["sets"].filter(other_target.is_null(), family=SEQUENCE_FAMILY)
            return pl.concat(
                study.scores(label.name)
                .join(own.filter(label=label.name), "model", "semi", maintain_order="left")
                .head(1)
                .with_columns(label=pl.lit(label.name), horizon=label.horizon)
                for label in sorted(study.design.labels, key=lambda label: label.horizon)
            )

        rows = self.stack(best_by_label)
        return rows.filter(pl.len().over("study") > 1)

    def class_contrasts(self) -> pl.DataFrame:
        """In each study, each architectural class's walk-forward IC less the linear family's."""

        def contrasts(study: Analysis) -> pl.DataFrame:
            run = study.by_estimator(SEQUENCE_FAMILY)["estimator"].to_list()
            classes = {
                kind: [name for name in run if CLASSES.get(name) == kind]
                for kind in CLASSES.values()
            }
            return frame_of(
                {"class": kind} | estimate("difference", study.contrast(names, ["linear"]))
                for kind, names in classes.items()
                if names
            )

        return self.stack(contrasts)

    @exhibit
    def table_coverage(self) -> page.Table:
        """The admitted sets of each architecture in each study."""

        def counts(study: Analysis) -> pl.DataFrame:
            estimators = study.scores()["estimator"]
            return pl.DataFrame(
                {name: [str((estimators == name).sum() or "not run")] for name in CLASSES}
            )

        return page.Table(self.titled(self.stack(counts)))

    @exhibit
    def table_wins(self, by: str = "estimator") -> page.Table:
        """The studies that each architecture leads, or each `class`."""
        headers = {"estimator": "Architecture"} if by == "estimator" else {}
        return page.Table(self.wins(by), formats={"wins_by_chance": 1}, headers=headers)

    @exhibit
    def table_best(self, level: float = 0.9) -> page.Table:
        """Each study's best sequence model: its peak epoch, its folds and its calibration."""
        folds = self.stack(Analysis.stability).filter(family=SEQUENCE_FAMILY)
        intervals = self.stack(Analysis.calibration).filter(
            family=SEQUENCE_FAMILY, method="split", level=level
        )
        rows = (
            self.best()
            .select("study", "estimator", "checkpoint", "ic")
            .join(
                folds.select("study", "worst_ic", "best_ic", "share_positive"),
                "study",
                "left",
                maintain_order="left",
            )
            .join(
                intervals.select("study", "coverage", "width"),
                "study",
                "left",
                maintain_order="left",
            )
        )
        headers = {
            "estimator": "Network",
            "checkpoint": "Peak epoch",
            "worst_ic": "Worst fold",
            "best_ic": "Best fold",
            "share_positive": "Folds above 0",
        }
        return page.Table(self.titled(rows), headers=headers)

    @exhibit
    def plot_curves(self) -> page.Figure:
        """Each architecture's IC by checkpoint, in a panel for each study."""
        return page.lines(
            self.titled(self.curves()),
            x="checkpoint",
            y="ic",
            colour="estimator",
            facet="study",
            share_y=False,
            markers=True,
            x_title="Epochs",
        )

    @exhibit
    def plot_best(self) -> page.Figure:
        """Each study's best sequence model, with its interval and its adjusted bound."""
        return page.forest(
            self.titled(self.best()),
            label="study",
            estimate="ic",
            bound="adjusted_low",
            colour="estimator",
            x_title="Mean rank IC",
        )

    @exhibit
    def plot_architectures(self) -> page.Figure:
        """Each architecture's best IC in each study, muted where its interval includes zero."""
        rows = self.architectures().with_columns(muted=pl.col("p_value").fill_null(1) >= 0.05)
        return page.heatmap(self.titled(rows), x="estimator", y="study", value="ic", muted="muted")

    @exhibit
    def plot_trajectories(self) -> page.Figure:
        """IC by checkpoint: the median over studies, with the interquartile band."""
        return page.lines(
            self.trajectories(),
            x="checkpoint",
            y="ic",
            low="low",
            high="high",
            colour="estimator",
            facet="estimator",
            share_x=False,
            markers=True,
            reference=0,
            x_title="Epochs",
        )

    @exhibit
    def plot_fold_distributions(self) -> page.Figure:
        """The fold ICs of each study's best sequence model."""
        rows = self.titled(self.stack(Analysis.fold_ic).filter(family=SEQUENCE_FAMILY))
        return page.strip(
            rows,
            label="study",
            value="ic",
            colour="family",
            detail="period",
            x_title="IC of a fold",
        )

    @exhibit
    def plot_calibration(self, level: float = 0.9) -> page.Figure:
        """Conformal coverage against width for each study's best sequence model."""
        rows = self.stack(Analysis.calibration).filter(
            family=SEQUENCE_FAMILY, method="split", level=level
        )
        return page.scatter(
            self.titled(rows),
            x="width",
            y="coverage",
            y_low="ci_low",
            y_high="ci_high",
            label="study",
            colour="family",
            y_reference=level,
            x_title="Width, in deviations of the outcome",
        )

    @exhibit
    def plot_horizons(self) -> page.Figure:
        """The best sequence model's IC at each horizon."""
        rows = self.titled(self.horizons())
        return page.forest(
            rows,
            label="label",
            estimate="ic",
            group="study",
            colour="estimator",
            x_title="Mean rank IC",
        )

    @exhibit
    def plot_classes(self) -> page.Figure:
        """Each architectural class less the linear family, muted where that may be zero."""
        differs = (pl.col("ci_low") > 0) | (pl.col("ci_high") < 0)
        rows = self.titled(self.class_contrasts()).with_columns(muted=~differs.fill_null(False))
        return page.heatmap(
            rows, x="class", y="study", value="difference", muted="muted", format=page.ic
        )
