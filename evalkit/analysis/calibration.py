"""Whether conformal intervals cover as often as they say."""

from functools import partial

import numpy as np
import polars as pl

from evalkit import page
from evalkit.analysis.base import Base, estimate, exhibit, frame_of, required, scaled, without_empty
from evalkit.analysis.lookup import remembered
from evalkit.analysis.names import check_name
from evalkit.stats.interval import mean_intervals, mean_of


class Calibration(Base):
    question = "Do the forecasts' intervals hold?"
    place = 75

    @remembered
    def calibration(self) -> pl.DataFrame:
        """How often each leader's conformal intervals hold the outcome, and how wide they are.

        `width` is the whole interval over the outcome's standard deviation. A score that is not
        in the outcome's units has no residuals, and its row is `not applicable`.
        """
        required(self.evidence["conformal"], "Not applicable: no score is in the outcome's units.")
        dates, rows = self.dates(), []
        within = pl.col("dispersion").fill_null(0).pow(2).mean()
        deviation = dates.select((within + pl.col("universe").var(ddof=0)).sqrt()).item()
        total = int(dates["n"].sum())
        for leader in self._leaders():
            if not (tracks := self._series("conformal", "method", "level")[leader["model"]]):
                rows.append({"family": leader["family"], "note": "not applicable"})
                continue
            covered, calibrated, widths = (
                np.column_stack([each[name] for each in tracks.values()])
                for name in ("covered", "calibrated", "half_width")
            )
            shares = covered / np.where(calibrated > 0, calibrated, np.nan)
            intervals = mean_intervals(shares, self.label().overlap)
            widths = np.where(np.isfinite(widths), widths, np.nan)
            rows += [
                {"family": leader["family"], "method": method, "level": level / 100}
                | estimate("coverage", intervals[k])
                | {"width": scaled(mean_of(widths[:, k]), 2 / deviation)}
                | {"share_uncalibrated": 1 - int(calibrated[:, k].sum()) / total, "note": None}
                for k, (method, level) in enumerate(tracks)
            ]
        return frame_of(rows).select(pl.exclude("note"), "note")

    @exhibit
    def table_calibration(self, level: float = 0.9) -> page.Table:
        """Coverage and width of each leader's conformal intervals."""
        rows = self.calibration().filter(pl.col("level").fill_null(level) == level).drop("level")
        note = f"Nominal coverage is {page.percent(level)}. Width is in deviations of the outcome."
        return page.Table(without_empty(rows, "note"), note=note)

    @exhibit
    def table_calibration_levels(self) -> page.Table:
        """Coverage of each leader's conformal intervals at every nominal level, and their width."""
        rows = self.calibration().drop_nulls("level")
        levels = {level: page.percent(level) for level in rows["level"].unique().sort()}
        wide = rows.with_columns(pl.col("level").replace_strict(levels)).pivot(
            "level", index=["family", "method"], values=["coverage", "width"], separator=" at "
        )
        headers = {name: name.capitalize() for name in wide.columns[2:]}
        formats = {
            name: partial(page.percent, digits=1) if "coverage" in name else page.number
            for name in headers
        }
        note = "Width is in deviations of the outcome."
        return page.Table(wide, headers=headers, formats=formats, note=note)

    @exhibit
    def plot_calibration(self, method: str = "split") -> page.Figure:
        """Conformal coverage less its nominal level, with 95% intervals."""
        rows = self.calibration()
        check_name("method", method, rows["method"].drop_nulls())
        rows = rows.filter(method=method).sort("level", maintain_order=True)
        rows = rows.with_columns(
            pl.col("coverage", "ci_low", "ci_high") - pl.col("level"),
            level=pl.format("Nominal {}%", (100 * pl.col("level")).round().cast(pl.Int32)),
        )
        return self._draw_few(
            page.forest,
            rows,
            label="family",
            estimate="coverage",
            colour="family",
            group="level",
            x_title="Coverage less nominal",
        )
