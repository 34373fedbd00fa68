"""The signal-stage backtest, and what the search cost it."""

from itertools import product

import numpy as np
import polars as pl

from evalkit import page
from evalkit.analysis.base import BPS, NotRunError, estimate, exhibit, frame_of, scaled
from evalkit.analysis.lookup import Row, arrays_by, remembered
from evalkit.analysis.spreads import Spreads
from evalkit.arrays import Floats
from evalkit.stats.costs import net_returns
from evalkit.stats.overfitting import overfitting_probability
from evalkit.stats.search import reality_check
from evalkit.stats.sharpe import deflated_sharpe, sharpe_ratio

PORTFOLIOS, WEIGHTINGS = ("long_short", "long_only"), ("equal", "score", "conformal", "rank")


class Backtest(Spreads):
    question = "Does it pay after costs?"
    place = 40

    def portfolios(self, cost_bps: float | None = None) -> pl.DataFrame:
        """Each leader's portfolios, net of the low cost by default and averaged over start days.

        Returns are per holding period. A long-only return is in excess of the universe's.
        """
        return self._portfolios(self._leaders(), cost_bps)

    def _portfolios(self, leaders: list[Row], cost_bps: float | None) -> pl.DataFrame:
        ledger = self.evidence.of_sets("ledger", [leader["model"] for leader in leaders])
        rows, books = [], arrays_by(ledger, "model", "portfolio", "weighting")
        for leader in leaders:
            for portfolio, weighting in product(PORTFOLIOS, WEIGHTINGS):
                if part := books.get((leader["model"], portfolio, weighting)):
                    result = self._account(part, cost_bps)
                    sharpe = sharpe_ratio(result.series, self._rebalances_per_year())
                    rows.append(
                        {"family": leader["family"], "portfolio": portfolio, "weighting": weighting}
                        | {"gross_bps": scaled(result.gross.mean, BPS)}
                        | estimate("net_bps", result.net, BPS)
                        | {"traded": result.traded, "sharpe": None if result.net.reason else sharpe}
                    )
        return frame_of(rows)

    def annual_returns(self) -> pl.DataFrame:
        """Each leader's spread times the holding periods in a year, gross and net of both costs.

        It is a simple sum on one unit a side, and assumes that the sample's pace goes on.
        """
        if not self.periods_per_year:
            raise NotRunError("The timestamps are not dates, so there is no year.")
        year = self._rebalances_per_year()
        return frame_of(
            {"family": leader["family"]}
            | self._at_both_costs(self._spread_rows(leader["model"]), "return", year)
            for leader in self._leaders()
        )

    def cumulative_returns(self, cost_bps: float | None = None) -> pl.DataFrame:
        """The running sum of each leader's net equal-weight long-short returns.

        The capital is split equally among the start days.
        """
        leaders = frame_of(self._leaders())
        sums = np.nancumsum([self._net(model, cost_bps) for model in leaders["model"]], axis=1)
        rows = leaders.select("family").join(self.dates(), how="cross", maintain_order="left_right")
        return rows.select(
            "family", "timestamp", cumulative_return=sums.ravel() / self.label().books
        )

    @remembered
    def search_cost(self, cost_bps: float | None = None) -> pl.DataFrame:
        """The best net Sharpe ratio in each family and overall, against what luck would give.

        This table alone ranks by Sharpe ratio, so its `model` need not be the IC leader.
        `deflated` is the probability that the true ratio is above `luck_sharpe`, the expected
        best of that many trials with no skill. The `effective` forms allow for their likeness.
        """
        rows, overlap = [], self.label().overlap
        sets = self._candidates().rows_by_key("family", named=True)
        for name, among in self._family_groups().items():
            names = sorted(row["model"] for family in among for row in sets[family])
            returns = np.column_stack([self._net(model, cost_bps) for model in names])
            result = deflated_sharpe(returns, self._rebalances_per_year(), overlap)
            rows.append(
                {
                    "family": name,
                    "model": None if result.best is None else names[result.best],
                    "n_trials": result.trials,
                    "effective_trials": result.effective_trials,
                    "sharpe": result.sharpe,
                    "luck_sharpe": result.expected_max,
                    "luck_sharpe_effective": result.expected_max_effective,
                    "deflated": result.probability,
                    "deflated_effective": result.probability_effective,
                    "reality_check_p": reality_check(returns, overlap).p_value,
                    "overfitting": overfitting_probability(returns, overlap).probability,
                }
            )
        return frame_of(rows)

    def _net(self, model: str, cost_bps: float | None) -> Floats:
        rows = self._spread_rows(model)
        return net_returns(rows["gross"], rows["traded"], self._cost(cost_bps))

    @remembered
    def _rebalances_per_year(self) -> float:
        return self.periods_per_year / self.label().books if self.periods_per_year else 1

    def _cost_note(self, cost_bps: float | None) -> str:
        cost = self._cost(cost_bps)
        net = "Before costs" if cost is None else f"Net of {page.bps(cost)} per leg"
        return f"{net}. Sharpe ratios are {'annual' if self.periods_per_year else 'per rebalance'}."

    @exhibit
    def table_portfolios(
        self, family: str | None = None, cost_bps: float | None = None
    ) -> page.Table:
        """One leader's portfolios, by side and weighting."""
        rows = self._portfolios([self._leader_of(family)], cost_bps)
        note = f"{self._cost_note(cost_bps)} Long-only returns are in excess of the universe's."
        return page.Table(rows, group="family", formats={"sharpe": 2}, note=note)

    @exhibit
    def table_annual_returns(self) -> page.Table:
        """Each leader's spread as a yearly rate, before and after costs."""
        rows, periods = self.annual_returns(), page.count(self._rebalances_per_year())
        note = f"The sum over a year's {periods} holding periods, on one unit a side."
        return self._both_costs_table(rows, "return", note=note)

    @exhibit
    def table_search_cost(self, cost_bps: float | None = None) -> page.Table:
        """The cost of the search: the best Sharpe ratio against what luck would give."""
        ratios = dict.fromkeys(["sharpe", "luck_sharpe", "luck_sharpe_effective"], 2)
        chances = dict.fromkeys(["deflated", "deflated_effective", "overfitting"], page.percent)
        return page.Table(
            self.search_cost(cost_bps).drop("model"),
            formats={"effective_trials": 1, **ratios, **chances},
            headers={
                "effective_trials": "Eff. trials",
                "sharpe": "Best Sharpe",
                "luck_sharpe": "By luck",
                "luck_sharpe_effective": "By luck, eff.",
                "deflated_effective": "Deflated, eff.",
                "overfitting": "Overfit",
            },
            note=f"Ranked by Sharpe ratio, not by IC. {self._cost_note(cost_bps)}",
        )

    @exhibit
    def plot_cumulative_returns(self, cost_bps: float | None = None) -> page.Figure:
        """The running sum of each leader's long-short returns, net of any costs."""
        return self._draw_few(
            page.lines,
            self.cumulative_returns(cost_bps),
            x="timestamp",
            y="cumulative_return",
            colour="family",
            reference=0,
            y_title="Sum of returns",
            format=page.percent,
        )

    @exhibit
    def plot_search_cost(self, cost_bps: float | None = None) -> page.Figure:
        """Each family's best Sharpe ratio, and the best that as many no-skill trials would show."""
        return page.forest(
            self.search_cost(cost_bps),
            label="family",
            estimate="sharpe",
            low=None,
            high=None,
            bound="luck_sharpe",
            bound_name="Expected best by luck",
            colour="family",
            x_title="Best Sharpe ratio",
        )
