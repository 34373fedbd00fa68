"""Buckets of the score, the spread between the extremes, and what costs leave of it."""

from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from evalkit import page
from evalkit.analysis.base import BPS, Base, estimate, exhibit, frame_of, required, scaled
from evalkit.analysis.lookup import Arrays, Row, arrays_by, remembered
from evalkit.arrays import Floats
from evalkit.stats.checks import as_series
from evalkit.stats.costs import Account, account, net_returns, start_day_range
from evalkit.stats.interval import Interval, mean_interval, mean_intervals, mean_of
from evalkit.stats.monotonicity import monotonicity_test


class Spreads(Base):
    question = "Does it pay after costs?"
    place = 35

    def buckets(self) -> pl.DataFrame:
        """Each leader's mean outcome by score bucket, raw and in excess of the universe's.

        Bucket 1 holds the lowest scores. The interval is that of the excess.
        """
        universe, overlap = self.dates()["universe"].to_numpy(), self.label().overlap
        rows = []
        for leader in self._leaders():
            buckets = self._buckets(leader["model"])
            excess = mean_intervals(buckets - universe[:, None], overlap)
            rows += [
                {"family": leader["family"], "bucket": index + 1}
                | {"outcome_bps": scaled(mean_of(outcome), BPS)}
                | estimate("excess_bps", excess[index], BPS)
                for index, outcome in enumerate(buckets.T)
            ]
        return frame_of(rows)

    @remembered
    def spreads(self) -> pl.DataFrame:
        """Each leader's legs and top-minus-bottom spread per holding period, before costs.

        The spread averages over every start day, and `worst_start_bps` and `best_start_bps`
        give its range over them. `monotonic_p` tests for a rise across all buckets.
        """
        rows, overlap, universe = [], self.label().overlap, self.dates()["universe"].to_numpy()
        for leader in self._leaders():
            buckets = self._buckets(leader["model"])
            spread = buckets[:, -1] - buckets[:, 0]
            legs = {"long": buckets[:, -1], "short": buckets[:, 0], "universe": universe}
            worst, best = start_day_range(spread, overlap) or (None, None)
            rows.append(
                {"family": leader["family"]}
                | {f"{k}_bps": scaled(mean_of(v), BPS) for k, v in legs.items()}
                | estimate("spread_bps", mean_interval(spread, overlap), BPS)
                | {"worst_start_bps": scaled(worst, BPS), "best_start_bps": scaled(best, BPS)}
                | {"monotonic_p": monotonicity_test(buckets, overlap).p_value}
            )
        return frame_of(rows)

    def costs(self, cost_bps: float | None = None) -> pl.DataFrame:
        """Each leader's turnover, net spread and break-even cost; at the low cost by default.

        `turnover` is the share of the extreme buckets replaced at each rebalance, and `cost_bps`
        what the ledger pays in a holding period.
        """
        cost_bps, rows = self._cost(cost_bps), []
        for leader in self._leaders():
            result = self._spread_account(leader["model"], cost_bps)
            means = self._turnover[leader["model"]]
            rows.append(
                {"family": leader["family"]}
                | {name: means[name] for name in ("rank_autocorrelation", "turnover")}
                | {"cost_bps": scaled(result.cost, BPS)}
                | estimate(
                    "net_spread_bps", Interval(None, 0) if cost_bps is None else result.net, BPS
                )
                | {"edge_to_cost": result.edge_to_cost, "break_even_bps": result.break_even_bps}
            )
        return frame_of(rows)

    def legs(self) -> pl.DataFrame:
        """What each leg of each leader earns over the universe, gross and net of both costs.

        The short leg earns what the bottom bucket loses to the universe. The two legs share the
        ledger's costs in proportion to their turnover, so they sum to the spread.
        """
        rows, universe = [], self.dates()["universe"].to_numpy()
        for leader in self._leaders():
            buckets, ledger = self._buckets(leader["model"]), self._spread_rows(leader["model"])
            long, short = (self._turnover[leader["model"]][leg] or 0 for leg in ("long", "short"))
            share = long / (long + short) if long + short else 0.5
            legs = {
                "long": (buckets[:, -1] - universe, share),
                "short": (universe - buckets[:, 0], 1 - share),
                "both": (buckets[:, -1] - buckets[:, 0], 1),
            }
            for leg, (gross, part) in legs.items():
                own = {"gross": gross, "traded": ledger["traded"] * part}
                rows.append(
                    {"family": leader["family"], "leg": leg} | self._at_both_costs(own, "bps", BPS)
                )
        return frame_of(rows)

    def _at_both_costs(self, rows: Arrays, unit: str, factor: float) -> Row:
        """A portfolio's gross return with its interval, and its mean net of each declared cost."""
        gross, traded = as_series(rows["gross"]), as_series(rows["traded"])
        row = estimate(f"gross_{unit}", mean_interval(gross, self.label().overlap), factor)
        if costs := self.design.costs:
            for name, cost in {"low": costs.low_bps, "high": costs.high_bps}.items():
                row[f"net_{name}_{unit}"] = scaled(
                    mean_of(net_returns(gross, traded, cost)), factor
                )
        return row

    def _both_costs_table(self, rows: pl.DataFrame, unit: str, **options: Any) -> page.Table:
        headers, low, high = {f"gross_{unit}": "Gross"}, f"net_low_{unit}", f"net_high_{unit}"
        if costs := self.design.costs:
            headers[low] = f"Net of {costs.low_bps:g} bps"
            if costs.high_bps > costs.low_bps:
                headers[high] = f"Net of {costs.high_bps:g} bps"
            else:
                rows = rows.drop(high)
        shown = page.percent if unit == "return" else 1
        return page.Table(rows, headers=headers, formats=dict.fromkeys(headers, shown), **options)

    def extremes(self) -> pl.DataFrame:
        """What a position earns when only scores beyond a percentile of their past are traded.

        `edge_bps` is the mean signed excess outcome of one position, which pays for two legs.
        """
        return self._extremes(self._leaders())

    def _extremes(self, leaders: list[Row]) -> pl.DataFrame:
        table = self.evidence.of_sets("extremes", [leader["model"] for leader in leaders])
        rows, parts = [], arrays_by(table, "model", "percentile")
        for leader, percentile in product(leaders, sorted({key[1] for key in parts})):
            part = parts[leader["model"], percentile]
            gross, count = (np.nan_to_num(part[name]) for name in ("gross", "positions"))
            if count.sum():
                # The delta method turns a ratio of sums into the mean of a per-date series.
                edge = gross.sum() / count.sum()
                series = edge + (gross - edge * count) / count.mean()
                rows.append(
                    {"family": leader["family"], "percentile": percentile}
                    | {"n_positions": int(count.sum())}
                    | estimate("edge_bps", mean_interval(series, self.label().overlap), BPS)
                )
        return frame_of(rows, "No score has enough of a past to be called extreme.")

    def _cost(self, cost_bps: float | None) -> float | None:
        costs = self.design.costs
        return costs.low_bps if cost_bps is None and costs else cost_bps

    def _buckets(self, model: str) -> Floats:
        buckets = self._series("buckets", "bucket")[model]
        return np.column_stack([each["outcome"] for each in buckets.values()])

    @cached_property
    def _turnover(self) -> dict[str, Row]:
        """Each model's means."""
        means = (
            self.evidence["turnover"]
            .group_by("model")
            .agg(
                pl.mean("long", "short", "rank_autocorrelation"),
                turnover=pl.mean_horizontal("long", "short").mean(),
            )
        )
        return {row["model"]: row for row in means.to_dicts()}

    @cached_property
    def _ledger_at_hand(self) -> dict[tuple[str, ...], Arrays]:
        """It has every set's spread, so a verdict need not wait for the other portfolios."""
        rows = required(self.evidence.tables.get("ledger", pl.DataFrame()), "No set is admitted.")
        return arrays_by(rows.filter(portfolio="long_short", weighting="equal"), "model")

    def _spread_rows(self, model: str) -> Arrays:
        return self._ledger_at_hand[(model,)]

    @remembered
    def _spread_account(self, model: str, cost_bps: float | None) -> Account:
        return self._account(self._spread_rows(model), cost_bps)

    def _account(self, rows: Arrays | pl.DataFrame, cost_bps: float | None) -> Account:
        return account(rows["gross"], rows["traded"], self.label().overlap, self._cost(cost_bps))

    def _cost_band(self) -> Row:
        if (costs := self.design.costs) is None:
            return {}
        legs, name = (1, "Cost of entry") if costs.expires else (2, "Cost of a round trip")
        return {"band": (legs * costs.low_bps, legs * costs.high_bps), "band_name": name}

    @exhibit
    def table_spreads(self) -> page.Table:
        """The legs and the spread of each leader per holding period, before costs."""
        rows = self.spreads()
        one_start = ["worst_start_bps", "best_start_bps"] if self.label().overlap == 1 else []
        return page.Table(rows.drop(one_start))

    @exhibit
    def table_costs(self, cost_bps: float | None = None) -> page.Table:
        """Turnover, and what it leaves of each leader's spread."""
        cost = self._cost(cost_bps)
        note = "No cost was given." if cost is None else f"At {page.bps(cost)} per leg."
        return page.Table(self.costs(cost_bps), formats={"rank_autocorrelation": 2}, note=note)

    @exhibit
    def table_legs(self, *families: str) -> page.Table:
        """What the long and the short leg earn over the universe, before and after costs."""
        rows = self._only(self.legs(), *families) if families else self.legs()
        note = "Basis points per holding period."
        return self._both_costs_table(rows, "bps", group="family", note=note)

    @exhibit
    def plot_buckets(self, *families: str) -> page.Figure:
        """Mean outcome by score bucket in excess of the universe's, with 95% intervals."""
        rows = self._only(self.buckets(), *families) if families else self.buckets()
        universe = page.bps(self.dates().select(pl.mean("universe") * BPS).item())
        draw = partial(
            page.bars,
            label="bucket",
            value="excess_bps",
            low="ci_low",
            high="ci_high",
            colour="family",
            facet="family" if rows["family"].n_unique() > 1 else None,
            **self._cost_band(),
            label_title="Score bucket, lowest first",
            value_title=f"bps above the universe's {universe}",
        )
        return draw(rows) if families else self._draw_few(draw, rows)

    @exhibit
    def plot_extremes(self, family: str | None = None) -> page.Figure:
        """The edge of one position when only scores beyond a percentile are traded."""
        return page.bars(
            self._extremes([self._leader_of(family)]),
            label="percentile",
            value="edge_bps",
            low="ci_low",
            high="ci_high",
            colour="family",
            **self._cost_band(),
            label_title="Percentile that the score's size must pass",
            value_title="Edge per position (bps)",
        )
