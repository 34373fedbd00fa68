"""The leaders on the holdout, against their validation."""

import polars as pl

from evalkit import page
from evalkit.analysis.base import BPS, estimate, exhibit, frame_of, required, scaled, without_empty
from evalkit.analysis.lookup import Row
from evalkit.analysis.spreads import Spreads
from evalkit.evidence.leaders import judged
from evalkit.stats.interval import mean_interval, mean_of, period_difference


class Holdout(Spreads):
    question = "Did it last into the holdout?"
    place = 80

    def holdout(self) -> pl.DataFrame:
        """The leaders and baselines at the latest opening of the holdout, and the change in IC.

        A set is `confirmed` if its IC, its neutral IC and its neutral return have intervals above
        zero there, and its spread is positive after costs, as it is and once neutral. That is null
        if the opening did not record them. The opening is `stale` if one of its sets no longer
        leads on validation.
        """
        openings = required(self.evidence["holdout"], "The holdout has not been opened.")
        latest = openings.filter(pl.col("opening") == pl.max("opening"))
        stale = not set(latest["hash"]) <= set(judged(self._candidates())["hash"])
        parts = latest.partition_by("model", maintain_order=True)
        rows = frame_of(self._decay(part) | {"stale": stale} | self._proof(part) for part in parts)
        return rows.cast({"confirmed": pl.Boolean})

    def _decay(self, rows: pl.DataFrame) -> Row:
        first, overlap = rows.row(0, named=True), self.label().overlap
        if first["hash"] in self._candidates()["hash"]:
            before = self.ic_series(first["model"])
        else:
            before = self._of("retired", hash=first["hash"])["ic"].to_numpy()
        after = mean_interval(rows["ic"], overlap)
        return (
            {"family": first["family"], "model": first["model"]}
            | {"validation_ic": mean_of(before)}
            | estimate("holdout_ic", after, prefix="holdout_")
            | estimate("difference", period_difference(rows["ic"], before, overlap))
            | {"n_dates": after.n, "opening": first["opening"], "opened": first["opened"]}
            | {"reason": first["reason"] or after.reason}
        )

    def _proof(self, rows: pl.DataFrame) -> Row:
        ic, neutral, earned = tests = [
            mean_interval(rows[name], self.label().overlap)
            for name in ("ic", "neutral_ic", "neutral_return")
        ]
        costs = self.design.costs
        account = self._account(rows, None)
        net = account.net.mean if costs else None
        spread = rows.select(pl.max("neutral_spread")).item()
        pays = net is None or (net > 0 and (spread or 0) > (account.cost or 0))
        confirmed = all(each.above_zero for each in tests) and pays
        unknown = not neutral.n or ic.reason or (confirmed and (not costs or costs.modelled_prices))
        return (
            estimate("neutral_ic", neutral, prefix="neutral_")
            | estimate("neutral_return_bps", earned, BPS, prefix="return_")
            | {"net_spread_bps": scaled(net, BPS), "confirmed": None if unknown else confirmed}
        )

    def _named_holdout(self) -> pl.DataFrame:
        """A family has one leader, but there are several baselines."""
        name = pl.when(pl.col("family").is_unique()).then("family").otherwise("model")
        return self.holdout().with_columns(name=name)

    def _opening_note(self) -> str:
        opening, opened, stale = self.holdout()["opening", "opened", "stale"].row(0)
        seen = self.evidence["holdout"].filter(opening=opening)["seen_until"][0]
        return (
            f"Opening {opening}, on {opened}."
            + f" Dates up to {seen} are left out: validation had scored them." * bool(seen)
            + " Stale: the leaders have changed since." * stale
        )

    @exhibit
    def table_holdout(self) -> page.Table:
        """Each leader's IC on validation and on the holdout, and the change."""
        ics = ["validation_ic", "holdout_ic", "holdout_ci_low", "holdout_ci_high"]
        shown = self._named_holdout().select(
            pl.col("name").alias("family"), *ics, "difference", "ci_low", "ci_high", "reason"
        )
        headers = {"holdout_ci_low": "Interval", "difference": "Change"}
        return page.Table(
            without_empty(shown, "reason"),
            formats={"difference": page.ic},
            headers=headers,
            note=self._opening_note(),
        )

    @exhibit
    def table_confirmation(self) -> page.Table:
        """Each leader's neutral IC, neutral return and net spread on the holdout."""
        rows = self._named_holdout()
        required(rows.drop_nulls("neutral_ic"), "The holdout's opening recorded the raw IC alone.")
        shown = rows.select(
            pl.col("name").alias("family"),
            pl.col("^(neutral|return)_.*$"),
            "net_spread_bps",
            "confirmed",
        )
        headers = dict.fromkeys(["neutral_ci_low", "return_ci_low"], "Interval")
        return page.Table(shown, headers=headers, note=self._opening_note())

    @exhibit
    def plot_holdout(self) -> page.Figure:
        """The change in each leader's IC from validation to the holdout, with 95% intervals."""
        return page.forest(
            self._named_holdout(),
            label="name",
            estimate="difference",
            colour="family",
            reason="reason",
            x_title="Holdout IC less validation IC",
            format=page.ic,
        )
