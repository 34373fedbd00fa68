"""IC in two states of the market."""

import polars as pl

from evalkit import page
from evalkit.analysis.base import Base, estimate, exhibit, frame_of
from evalkit.analysis.lookup import remembered
from evalkit.arrays import Floats
from evalkit.stats.regimes import regime_difference, same_period_regime, trailing_regime


class Regimes(Base):
    question = "Is it steady over time?"
    place = 32

    @remembered
    def regimes(self, *, descriptive: bool = False) -> pl.DataFrame:
        """Each leader's IC when the outcomes' dispersion is `high` and `low`, and the `difference`.

        By default a date's regime uses only outcomes known by then. The `descriptive` split
        uses the date's own dispersion, which no one could have traded on.
        """
        dispersion = self.dates()["dispersion"]
        if descriptive:
            return self._split(same_period_regime(dispersion), "high", "low")
        return self._split(trailing_regime(dispersion, self.label().gap), "high", "low")

    def market_split(self) -> pl.DataFrame:
        """Each leader's IC when the universe `rose` over the label's period and when it `fell`.

        The split is descriptive, since the direction is not known in advance. A large
        `difference` means that the score is largely a bet on the market.
        """
        return self._split(
            (self.dates()["universe"] > 0).cast(pl.Float64).to_numpy(), "rose", "fell"
        )

    def _split(self, regime: Floats, on: str, off: str) -> pl.DataFrame:
        rows = []
        for leader in self._leaders():
            result = regime_difference(
                self.ic_series(leader["model"]), regime, self.label().overlap
            )
            rows += [
                {"family": leader["family"], "regime": name}
                | estimate("ic", part)
                | {"p_value": part.p_value, "n_dates": part.n}
                for name, part in {
                    on: result.high,
                    off: result.low,
                    "difference": result.difference,
                }.items()
            ]
        return frame_of(rows)

    @exhibit
    def table_regimes(self, *, descriptive: bool = False) -> page.Table:
        """IC after high and low dispersion, and the difference."""
        note = "Descriptive: the split uses outcomes not yet known." if descriptive else None
        return page.Table(self.regimes(descriptive=descriptive), group="family", note=note)

    @exhibit
    def plot_regimes(self, *, descriptive: bool = False) -> page.Figure:
        """IC after high and low dispersion, and the difference, with 95% intervals."""
        when = "Same-period (descriptive)" if descriptive else "After"
        titles = {name: f"{when} {name} dispersion" for name in ("high", "low")}
        return self._by_regime(
            self.regimes(descriptive=descriptive), titles | {"difference": "High less low"}
        )

    @exhibit
    def plot_market_split(self) -> page.Figure:
        """IC when the universe rose and when it fell, with 95% intervals. This is descriptive."""
        return self._by_regime(
            self.market_split(), {"rose": "When the universe rose", "fell": "When it fell"}
        )

    def _by_regime(self, rows: pl.DataFrame, titles: dict[str, str]) -> page.Figure:
        parts = (
            rows.filter(regime=key).with_columns(regime=pl.lit(title))
            for key, title in titles.items()
        )
        return self._draw_few(
            page.forest,
            pl.concat(parts),
            label="family",
            estimate="ic",
            colour="family",
            group="regime",
            x_title="Mean rank IC",
        )
