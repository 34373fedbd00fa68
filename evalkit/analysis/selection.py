"""Comparing families without hindsight."""

from collections.abc import Sequence

import polars as pl

from evalkit import page
from evalkit.analysis.base import Base, NotRunError, estimate, exhibit, frame_of, required
from evalkit.analysis.lookup import remembered
from evalkit.analysis.terms import has_families
from evalkit.arrays import Floats
from evalkit.stats.confidence_set import model_confidence_set
from evalkit.stats.folds import WalkForward, walk_forward
from evalkit.stats.interval import Interval, mean_interval, paired_difference


class Selection(Base):
    question = "Which model is best?"
    place = 55

    def selected_series(self, among: Sequence[str], label: str | None = None) -> Floats:
        """The IC of whichever set, of these families or estimators, led on the earlier folds.

        It is NaN in the first fold, unless there is only one set and so nothing to choose.
        """
        models = self.searched(among, label)
        if len(models) == 1:
            return self.ic_series(models[0], label)
        return self._walk_forward(models, label).series

    def searched(self, among: Sequence[str], label: str | None = None) -> list[str]:
        """The competing sets of these families or estimators, by name."""
        self._check(*among, kinds=("family", "estimator"))
        sets = self._sets_by_kind(self.label(label).name)
        if not (models := sorted({model for kind in among for model in sets.get(kind, ())})):
            raise NotRunError(f"No set of {page.listing(among, 'or')} is admitted.")
        return models

    def difference(self, first: str, second: str, label: str | None = None) -> Interval:
        """The paired difference in IC between two sets, named as in `sets()`."""
        series = self.ic_series(first, label), self.ic_series(second, label)
        return paired_difference(*series, self.label(label).overlap)

    def contrast(
        self, first: Sequence[str], second: Sequence[str], label: str | None = None
    ) -> Interval:
        """The paired difference between the `selected_series` of two groups."""
        self._check(*first, *second, kinds=("family", "estimator"))
        series = self.selected_series(first, label), self.selected_series(second, label)
        return paired_difference(*series, self.label(label).overlap)

    def label_differences(
        self, label: str, against: str, *groups: str | Sequence[str]
    ) -> pl.DataFrame:
        """IC on `label` less IC on `against`, for each group of families or estimators.

        It averages over the sets fitted on both labels, so none is picked for its luck, and pairs
        them on shared timestamps. `share` is the difference over the IC on `label`.
        """
        overlap, rows = max(self.label(name).overlap for name in (label, against)), []
        for group in groups:
            among = [group] if isinstance(group, str) else group
            name = group if isinstance(group, str) else page.listing(group)
            models = sorted({*self.searched(among, label)} & {*self.searched(among, against)})
            if not models:
                raise NotRunError(f"No set of {name} was fitted on both labels.")
            one, other = (
                self.dates(each).select("timestamp", ic=self._ic_matrix(models, each).mean(axis=1))
                for each in (label, against)
            )
            both = one.join(other, "timestamp", maintain_order="left").drop_nans()
            required(both, f"No timestamp has an IC on both {label} and {against}.")
            ic, gap = both["ic"].to_numpy(), (both["ic"] - both["ic_right"]).to_numpy()
            result, share = mean_interval(gap, overlap), gap.mean() / ic.mean()
            # The delta method turns a ratio of two means into the mean of one series.
            ratio = mean_interval(share + (gap - share * ic) / ic.mean(), overlap)
            rows.append(
                {"against": against, "sets": name, "n_sets": len(models)}
                | {"ic": ic.mean(), "against_ic": (ic - gap).mean()}
                | estimate("difference", result)
                | {"detectable_ic": result.smallest_detectable()}
                | estimate("share", ratio, prefix="share_")
            )
        return frame_of(rows, "No group of sets was named.")

    def selection(self, label: str | None = None) -> pl.DataFrame:
        """What choosing with hindsight is worth, within each family and over all of them.

        `selected_ic` follows the leader on the earlier folds. `hindsight_ic` is the final leader's
        on the same dates, and `winners_curse` is the gap.
        """
        rows = []
        for name, among in self._family_groups(label).items():
            result = self._walk_forward(models := self.searched(among, label), label)
            rows.append(
                {"family": name, "n_sets": len(models), "hindsight_ic": result.leader_mean}
                | estimate("selected_ic", mean_interval(result.series, self.label(label).overlap))
                | {"winners_curse": result.winners_curse}
            )
        return frame_of(rows)

    def differences(self, against: str | None = None, label: str | None = None) -> pl.DataFrame:
        """Each family's walk-forward IC less that of `against`: linear, or else the best family."""
        self._check(against, kinds=("family", "estimator"))
        families = [leader["family"] for leader in self._leaders(label)]
        if len(families) < 2:
            raise NotRunError("A difference needs two families.")
        against = against or ("linear" if "linear" in families else self._best_learned(label))
        return frame_of(
            {"family": family, "against": against, "n_sets": len(self.searched([family], label))}
            | estimate("difference", result := self.contrast([family], [against], label))
            | {"p_value": result.p_value, "detectable": result.smallest_detectable()}
            | {"n_dates": result.n}
            for family in families
            if family != against
        )

    def confidence_set(self, label: str | None = None) -> pl.DataFrame:
        """Which leaders cannot be told from the best, at 95%."""
        leaders = frame_of(self._leaders(label)).select("family", "model", "ic")
        matrix = self._ic_matrix(leaders["model"], label)
        result = model_confidence_set(matrix, self.label(label).overlap)
        if result.reason:
            raise NotRunError(f"There is no confidence set: {result.reason}.")
        return leaders.with_columns(
            p_value=pl.Series(result.p_values), included=pl.Series(result.included)
        )

    @remembered
    def _sets_by_kind(self, label: str) -> dict[str, list[str]]:
        """The competing sets of each family and each estimator."""
        sets: dict[str, list[str]] = {}
        for model, *kinds in self._candidates(label)["model", "family", "estimator"].rows():
            for kind in kinds:
                sets.setdefault(kind, []).append(model)
        return sets

    def _walk_forward(self, models: list[str], label: str | None) -> WalkForward:
        folds = self.dates(label)["fold"]
        return walk_forward(self._ic_matrix(models, label), folds, self.label(label).gap)

    @exhibit
    def table_selection(self, label: str | None = None) -> page.Table:
        """The leader chosen with hindsight, against the one chosen on earlier folds alone."""
        rows = self.selection(label)
        if not has_families(self.evidence):
            rows = required(rows.filter(pl.col("n_sets") > 1), "There was nothing to choose from.")
        return page.Table(
            rows,
            formats={"winners_curse": page.ic},
            headers={"selected_ic": "Walk-forward IC", "winners_curse": "Winner's curse"},
        )

    @exhibit
    def table_confidence_set(self, label: str | None = None) -> page.Table:
        """The 95% model confidence set: the leaders that cannot be told from the best."""
        return page.Table(
            self.confidence_set(label).drop("model"), headers={"included": "Could be the best"}
        )

    @exhibit
    def plot_differences(self, against: str | None = None, label: str | None = None) -> page.Figure:
        """Paired differences in walk-forward IC on shared dates, with 95% intervals."""
        rows = self.differences(against, label)
        names = [
            f"{page.name(family)} ({count} {self._vocabulary.say('sets')})" if count > 1 else family
            for family, count in rows["family", "n_sets"].rows()
        ]
        return page.forest(
            rows.with_columns(name=pl.Series(names)),
            label="name",
            estimate="difference",
            colour="family",
            x_title=f"Walk-forward IC less that of {page.name(rows['against'][0])}",
            format=page.ic,
        )
