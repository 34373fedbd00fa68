"""Whether an IC holds across folds, groups and horizons."""

import numpy as np
import polars as pl

from evalkit import page
from evalkit.analysis.base import Base, estimate, exhibit, frame_of, required
from evalkit.analysis.lookup import remembered
from evalkit.stats.folds import fold_intervals


class Stability(Base):
    question = "Is it steady over time?"
    place = 30

    @remembered
    def fold_ic(self, label: str | None = None) -> pl.DataFrame:
        """Each leader's IC in each fold; `uncertain` where its interval does not exclude zero.

        `period` is the year, month or day on which the fold starts.
        """
        leaders, dates = frame_of(self._leaders(label)), self.dates(label)
        matrix = self._ic_matrix(leaders["model"], label)
        by_fold = fold_intervals(matrix, dates["fold"], self.label(label).overlap)
        rows = frame_of(
            {"family": family, "fold": fold}
            | estimate("ic", intervals[index])
            | {"uncertain": not intervals[index].excludes_zero, "model": model}
            for index, (family, model) in enumerate(leaders["family", "model"].rows())
            for fold, intervals in by_fold.items()
        )
        return rows.with_columns(period=self._with_fold_names(rows, label)["fold"])

    def stability(self, label: str | None = None) -> pl.DataFrame:
        """The mean, median, worst, share positive, best and deviation of each leader's fold ICs."""
        by_model = self._fold_statistics(self.label(label).name)
        return frame_of(
            {"family": leader["family"], "n_folds": (folds := by_model[leader["model"]]).count}
            | {"mean_ic": folds.mean, "median_ic": folds.median, "worst_ic": folds.worst}
            | {"share_positive": folds.share_positive}
            | {"best_ic": folds.best, "deviation_ic": folds.deviation}
            for leader in self._leaders(label)
        )

    def cumulative_ic(self, label: str | None = None) -> pl.DataFrame:
        """The running sum of each leader's IC. A steady signal draws a straight line."""
        leaders = frame_of(self._leaders(label))
        sums = np.nan_to_num(self._ic_matrix(leaders["model"], label)).cumsum(axis=0)
        rows = leaders.select("family").join(
            self.dates(label), how="cross", maintain_order="left_right"
        )
        return rows.select("timestamp", "family", cumulative_ic=sums.T.ravel())

    def horizons(self) -> pl.DataFrame:
        """Each model's IC against outcomes of several horizons."""
        rows = required(self.evidence["horizons"], "Outcomes of other horizons were not given.")
        return rows.drop("p_value", "n_dates")

    def groups(self) -> pl.DataFrame:
        """Each model's IC within each `group` of the column `by`.

        A null group is the IC against outcomes less their group's mean.
        """
        return required(self.evidence["groups"], "No groups were given.").select(
            pl.exclude("by"), "by"
        )

    def _leading(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The leaders' rows, best first, under their families."""
        leaders = frame_of(self._leaders()).select("family", "model")
        return leaders.join(rows, "model", maintain_order="left_right").drop("model")

    @exhibit
    def table_stability(self, label: str | None = None) -> page.Table:
        """Each leader's IC across the folds."""
        ics = {
            f"{name}_ic": name.capitalize()
            for name in ("mean", "median", "deviation", "worst", "best")
        }
        return page.Table(
            self.stability(label).select("family", "n_folds", *ics, "share_positive"),
            headers=ics | {"mean_ic": "Mean IC", "share_positive": "Folds positive"},
        )

    @exhibit
    def table_groups(self, family: str | None = None) -> page.Table:
        """IC within each group of names, and net of the groups' means."""
        rows = self._leading(self.groups()).with_columns(
            pl.col("group").fill_null("(group-neutral)")
        )
        rows = self._only(rows, family) if family else rows
        by = ["by"] if rows["by"].n_unique() > 1 else []
        return page.Table(rows.select(*by, pl.exclude("by")), group="family")

    @exhibit
    def plot_folds(self, label: str | None = None) -> page.Figure:
        """Each leader's IC by fold. A cell is muted where its own interval includes zero."""
        return page.heatmap(
            self.fold_ic(label),
            x="period",
            y="family",
            value="ic",
            muted="uncertain",
            x_title="Fold, by its start",
        )

    @exhibit
    def plot_fold_distribution(self, label: str | None = None) -> page.Figure:
        """The distribution of each leader's fold ICs."""
        rows = self.fold_ic(label).with_columns(fit=pl.format("{}, {}", "model", "period"))
        return page.strip(
            rows, label="family", value="ic", colour="family", detail="fit", x_title="IC of a fold"
        )

    @exhibit
    def plot_cumulative_ic(self, label: str | None = None) -> page.Figure:
        """The running sum of each leader's IC."""
        rows = self.cumulative_ic(label)
        return self._draw_few(
            page.lines, rows, x="timestamp", y="cumulative_ic", colour="family", reference=0
        )

    @exhibit
    def plot_horizons(self) -> page.Figure:
        """IC against the outcome's horizon, with 95% bands."""
        return self._draw_few(
            page.lines,
            self._leading(self.horizons()),
            x="horizon",
            y="ic",
            colour="family",
            low="ci_low",
            high="ci_high",
            markers=True,
            reference=0,
        )
