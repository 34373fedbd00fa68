"""One group of families against another, within each study and pooled over them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from evalkit import page
from evalkit.analysis import Analysis
from evalkit.analysis.across import Studies
from evalkit.analysis.base import estimate, exhibit, frame_of
from evalkit.analysis.lookup import Row
from evalkit.analysis.networks import DEEP, TABULAR
from evalkit.stats.interval import mean_of
from evalkit.stats.pooling import Pooled

Group = Sequence[str]


class Contest(Studies):
    def contest(self, first: Group = DEEP, second: Group = TABULAR) -> pl.DataFrame:
        """Two groups of families in each study, on shared dates and each chosen walk-forward.

        By default it is the sequence models against the tabular ones.
        """
        return self.stack(lambda study: frame_of([_contest(study, first, second)]))

    def pooled(self, first: Group = DEEP, second: Group = TABULAR) -> Pooled:
        """The random-effects mean of the differences in `contest`, over `clusters`."""
        return self._pool(lambda study: study.contrast(first, second))

    def _with_pool(self, first: Group, second: Group) -> pl.DataFrame:
        pool = self.pooled(first, second).interval
        row = {"study": "Pooled", "p_value": pool.p_value} | estimate("difference", pool)
        return pl.concat(
            [self.titled(self.contest(first, second)), frame_of([row])], how="diagonal_relaxed"
        )

    @exhibit
    def table_contest(self, first: Group = DEEP, second: Group = TABULAR) -> page.Table:
        """The two groups' walk-forward IC on shared dates, the paired difference, and its pool."""
        one, other = _title(first), _title(second)
        return page.Table(
            self._with_pool(first, second).drop("n_names", "dates_per_year", "detectable"),
            formats={"difference": page.ic},
            headers={"first_ic": one, "second_ic": other, "n_first": "Sets", "n_second": "Sets"},
        )

    @exhibit
    def plot_contest(self, first: Group = DEEP, second: Group = TABULAR) -> page.Figure:
        """The paired difference in each study and the pooled one, with 95% intervals."""
        title = f"Walk-forward IC: {_title(first)} less {_title(second)}"
        rows = self._with_pool(first, second)
        return page.forest(
            rows, label="study", estimate="difference", x_title=title, format=page.ic
        )

    @exhibit
    def plot_contest_scatter(self, first: Group = DEEP, second: Group = TABULAR) -> page.Figure:
        """One group's walk-forward IC against the other's, with the paired interval."""
        rows = self.titled(self.contest(first, second))
        return page.scatter(
            rows.with_columns(pl.col("ci_low", "ci_high") + pl.col("second_ic")),
            x="second_ic",
            y="first_ic",
            y_low="ci_low",
            y_high="ci_high",
            label="study",
            diagonal=True,
            x_title=f"{_title(second)} IC",
            y_title=f"{_title(first)} IC",
        )

    @exhibit
    def plot_contest_by(
        self, trait: str = "n_names", first: Group = DEEP, second: Group = TABULAR
    ) -> page.Figure:
        """The paired difference against a study's `n_names` or its `dates_per_year`."""
        return page.scatter(
            self.titled(self.contest(first, second)),
            x=trait,
            y="difference",
            y_low="ci_low",
            y_high="ci_high",
            label="study",
            log_x=True,
            y_reference=0,
            y_title=f"{_title(first)} IC less {_title(second)}",
            y_format=page.ic,
        )


def _contest(study: Analysis, first: Group, second: Group) -> Row:
    series = np.array([study.selected_series(first), study.selected_series(second)])
    series[:, np.isnan(series).any(axis=0)] = np.nan
    one, other = (mean_of(each) for each in series)
    result = study.contrast(first, second)
    return (
        {"first_ic": one, "n_first": len(study.searched(first))}
        | {"second_ic": other, "n_second": len(study.searched(second))}
        | estimate("difference", result)
        | {"p_value": result.p_value, "detectable": result.smallest_detectable()}
        | {"n_names": study.labels()["n_names"][0], "dates_per_year": study.periods_per_year}
    )


def _title(group: Group) -> str:
    return "Tabular" if tuple(group) == TABULAR else page.listing(group, "or")
