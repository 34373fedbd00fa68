"""How to trade a signal: holding periods, smoothing and buffers, and the names it works in."""

import numpy as np
import polars as pl

from evalkit import page
from evalkit.analysis.base import BPS, estimate, exhibit, frame_of, required, scaled
from evalkit.analysis.headline import Headline
from evalkit.analysis.lookup import Row, remembered
from evalkit.stats.interval import mean_interval, mean_of

RULE = ["holding", "smoothing", "buffer"]
GAPS = {"earned": "earned_bps", "ic": "ic_gap", "gross": "spread_gap_bps", "net": "net_gap_bps"}
NO_GROUPS = "No groups were given."
NO_RULES = "Trading rules need a cost, positions that can be rolled, and twelve holding periods."


class Trading(Headline):
    question = "How should it be traded?"

    def trading_rules(self, family: str | None = None) -> pl.DataFrame:
        """One leader's long-short portfolio under each rule, on the dates that all rules share.

        A rule has a `holding` period in bars, a `smoothing` half-life in timestamps, and a
        `buffer` of buckets that a name may slip before it is sold. Returns and `turnover` are per
        holding period of the label, so that rules compare. `p_adjusted` tests for a profit, and
        allows for the search over both rules and models.
        """
        leader = self.leader(family)
        rows = required(self._on_demand("rules", leader.model), NO_RULES)
        sets = min(leader.n_searched, leader.p_adjusted / leader.p_value) if leader.p_value else 1
        return rows.select(
            *RULE,
            turnover=pl.col("traded") / 4,
            gross_bps=pl.col("gross") * BPS,
            net_bps=pl.col("net") * BPS,
            ci_low=pl.col("ci_low") * BPS,
            ci_high=pl.col("ci_high") * BPS,
            sharpe=pl.col("sharpe") * np.sqrt(self.periods_per_year or self.label().books),
            p_adjusted=pl.when(pl.col("net") <= 0)
            .then(1.0)
            .otherwise((pl.col("p_adjusted") * sets).clip(upper_bound=1)),
        )

    def chosen_rule(self, family: str | None = None) -> pl.DataFrame:
        """The rule to use next, and what choosing on earlier folds alone would have earned.

        The rule is the one with the highest net return so far. `net_bps` follows the choice of
        each fold, and pays for every change of rule. On the same dates, `gain_bps` is its lead over
        the plain rule, and `hindsight_bps` is what the final choice shows.
        """
        best = self.trading_rules(family).sort("net_bps", descending=True, maintain_order=True)
        path = self._on_demand("chosen_rule", self.leader(family).model)
        path = required(path.drop_nulls("net"), "A choice of rule needs an earlier fold.")
        overlap, gain = path["overlap"][0], path["net"] - path["plain"]
        row: Row = best.select(RULE).row(0, named=True) | {"n_rules": best.height}
        row |= estimate("net_bps", mean_interval(path["net"], overlap), BPS)
        row |= estimate("gain_bps", mean_interval(gain, overlap), BPS, prefix="gain_")
        return frame_of([row | {"hindsight_bps": scaled(mean_of(path["hindsight"]), BPS)}])

    def slices(self, family: str | None = None) -> pl.DataFrame:
        """One leader's IC, spread and cost within each `group` of the column `by`.

        Each group has a long-short portfolio of its own. One with under five names is left out.
        """
        model = self.leader(family).model
        rows = required(self._on_demand("slices", model), NO_GROUPS)
        ic = self._of("groups", model=model).select(
            "by", "group", "ic", ic_ci_low="ci_low", ic_ci_high="ci_high"
        )
        return rows.join(ic, ["by", "group"], maintain_order="left").select(
            "by",
            "group",
            "n_names",
            "ic",
            "ic_ci_low",
            "ic_ci_high",
            spread_bps=pl.col("gross") * BPS,
            cost_bps=pl.col("cost") * BPS,
            net_bps=pl.col("net") * BPS,
            ci_low=pl.col("ci_low") * BPS,
            ci_high=pl.col("ci_high") * BPS,
        )

    def slice_gaps(self, family: str | None = None) -> pl.DataFrame:
        """What changes when one leader is held to a `group`, and that group's part in the whole.

        `ic_gap`, `spread_gap_bps` and `net_gap_bps` are the group's figures less those of all
        names, paired by date. Of the portfolio formed on all names, the group has a share `weight`
        and brings `earned_bps`, which add up over the groups to the whole spread.
        """
        rows = required(self._on_demand("slice_gaps", self.leader(family).model), NO_GROUPS)

        def of(statistic: str, column: str = "mean") -> pl.Expr:
            return pl.col(column).filter(pl.col("statistic") == statistic).first()

        columns = {"weight": of("weight")}
        for statistic, name in GAPS.items():
            scale, stem = BPS if name.endswith("_bps") else 1, name.removesuffix("_bps")
            columns[name] = of(statistic) * scale
            columns |= {
                f"{stem}_{end}": of(statistic, end) * scale for end in ("ci_low", "ci_high")
            }
        return rows.group_by("by", "group", maintain_order=True).agg(**columns)

    def _on_demand(self, table: str, model: str) -> pl.DataFrame:
        return self._later(model).get(table, self._of(table, model=model))

    @remembered
    def _later(self, model: str) -> dict[str, pl.DataFrame]:
        return self.evidence.on_demand(model) if self.evidence.on_demand else {}

    def _about(self, family: str | None) -> str:
        return f"For {page.text(self.leader(family).model)}."

    @exhibit
    def table_chosen_rule(self, family: str | None = None) -> page.Table:
        """The rule to use next, and what the same way of choosing earned in the past."""
        headers = {
            "net_bps": "Earned (bps)",
            "gain_bps": "Over the plain rule",
            "gain_ci_low": "Interval",
        }
        note = f"{self._about(family)} Each choice used earlier dates alone."
        return page.Table(self.chosen_rule(family), headers=headers, note=note)

    @exhibit
    def plot_frontier(self, family: str | None = None) -> page.Figure:
        """Net return against turnover for each trading rule, with the best few named."""
        rows = self.trading_rules(family).sort("turnover")
        efficient = pl.col("net_bps") == pl.col("net_bps").cum_max()
        name = pl.format("smooth {}, buffer {}", "smoothing", "buffer")
        named = pl.when(
            efficient & (pl.col("net_bps").rank(descending=True).over(efficient) <= 3)
        ).then(name)
        return page.scatter(
            rows.with_columns(rule=named, how=name, held=pl.format("Held for {}", "holding")).sort(
                "holding"
            ),
            x="turnover",
            y="net_bps",
            label="rule",
            colour="held",
            detail="how",
            y_reference=0,
            y_title=f"Net return of {page.name(self.leader(family).model)} (bps)",
        )

    @exhibit
    def table_trading_rules(self, family: str | None = None, count: int = 10) -> page.Table:
        """The trading rules with the highest net return, and the plain rule."""
        rows = self.trading_rules(family).sort("net_bps", descending=True, maintain_order=True)
        plain = (pl.col("holding") == self.label().horizon) & (
            pl.col("smoothing") + pl.col("buffer") == 0
        )
        shown = rows.with_row_index("rank", offset=1).filter((pl.col("rank") <= count) | plain)
        note = f"{self._about(family)} Of {rows.height} rules, ranked with hindsight."
        return page.Table(shown, formats={"sharpe": 2}, note=note)

    @exhibit
    def table_slices(self, family: str | None = None) -> page.Table:
        """IC, spread and cost within each group of names."""
        rows = self.slices(family)
        rows = rows if self.design.costs else rows.drop("cost_bps", "net_bps")
        return page.Table(
            rows, group="by", headers={"ic_ci_low": "Interval"}, note=self._about(family)
        )
