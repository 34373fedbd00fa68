"""What is left with the market hedged and the controls held fixed."""

import numpy as np
import polars as pl

from evalkit import page
from evalkit.analysis.base import BPS, Base, estimate, exhibit, frame_of, required
from evalkit.analysis.lookup import Row, arrays_by, remembered
from evalkit.stats.interval import Interval, mean_interval, mean_intervals

MARKET, TOGETHER = "the market", "all together"
NOT_ASSESSED = "The evidence holds no neutral IC. `evalkit run` adds it."


class Neutral(Base):
    question = "Is it more than a known risk?"
    place = 20

    def neutral(self, label: str | None = None) -> pl.DataFrame:
        """Each leader's IC before and after the market and the controls are taken out.

        `return_bps` is what a portfolio of all names, weighted by rank, then earns in a holding
        period, before costs.
        """
        return frame_of(self._neutral_row(leader, label) for leader in self._assessed(label))

    def controls(self, label: str | None = None) -> pl.DataFrame:
        """Each leader's IC with `nothing` taken out, each exposure alone, and `all together`."""
        rows, overlap = [], self.label(label).overlap
        for leader in self._assessed(label):
            model = leader["model"]
            raw = {"control": "nothing"} | estimate(
                "ic", mean_interval(self.ic_series(model, label), overlap)
            )
            alone = [{name: row[name] for name in raw} for row in self._left_by(model, label)]
            joint = {"control": TOGETHER} | estimate("ic", self._neutral(model, label)["ic"])
            parts = [raw, *alone, *([joint] if self.design.controls else [])]
            rows += [{"family": leader["family"]} | part for part in parts]
        return frame_of(rows)

    def _assessed(self, label: str | None) -> list[Row]:
        leaders = self._leaders(label)
        required(self.evidence["neutral"], NOT_ASSESSED)
        return leaders

    def _neutral_row(self, leader: Row, label: str | None) -> Row:
        left = self._neutral(leader["model"], label)
        return (
            {"family": leader["family"], "ic": leader["ic"]}
            | estimate("neutral_ic", left["ic"])
            | estimate("return_bps", left["gross"], BPS, prefix="return_")
        )

    def _neutral(self, model: str, label: str | None) -> dict[str, Interval]:
        """The intervals of a set's neutral `ic` and `gross` return; neither if not assessed."""
        return self._neutral_intervals(self.label(label).name).get(model, {})

    @remembered
    def _neutral_intervals(self, label: str) -> dict[str, dict[str, Interval]]:
        if not (sets := arrays_by(self._of("neutral", label=label), "model")):
            return {}
        ic, gross = (
            mean_intervals(
                np.array([each[name] for each in sets.values()]).T, self.label(label).overlap
            )
            for name in ("ic", "gross")
        )
        return {model: {"ic": ic[k], "gross": gross[k]} for k, (model,) in enumerate(sets)}

    def _searched_remainders(self, model: str, label: str, searched: int) -> dict[str, float]:
        """The adjusted p-values of the neutral IC and return.

        A set that was searched, but is not scored on this label, is charged as by Bonferroni.
        """
        if not (rows := self._rows("neutral_tests", label=label, model=model)):
            return {}
        others = max(0, searched - len(self._rows("placebo", label=label, statistic="ic")))
        plain, names = self._neutral(model, label), {"ic": "neutral_ic", "gross": "neutral_return"}
        return {
            name: min(1.0, adjusted + others * (plain[column].p_value or 0))
            for column, name in names.items()
            if (adjusted := rows[0][f"{column}_p_adjusted"]) is not None
        }

    def _left_by(self, model: str, label: str | None) -> list[Row]:
        rows = self._rows("controls", label=self.label(label).name, model=model)
        return [row | {"control": MARKET} if row["control"] is None else row for row in rows]

    def _held_fixed(self) -> str:
        held = page.listing(self.design.controls)
        return "The market is hedged" + (
            f", with {held} held fixed." if self.design.controls else "."
        )

    @exhibit
    def table_neutral(self, label: str | None = None) -> page.Table:
        """Each leader's IC, and its IC and rank-weighted return once neutral."""
        headers = {"return_bps": "Neutral return (bps)", "return_ci_low": "Interval"}
        return page.Table(self.neutral(label), headers=headers, note=self._held_fixed())

    @exhibit
    def plot_controls(self, family: str | None = None, label: str | None = None) -> page.Figure:
        """One leader's IC with the market and each control taken out, with 95% intervals."""
        chosen = family or self._best_learned(label)
        rows = self._only(self.controls(label), chosen)
        title = f"Mean rank IC of {page.name(chosen)}, by what is taken out"
        return page.forest(rows, label="control", estimate="ic", colour="family", x_title=title)
