"""Each family's leader, its interval after the search, and its verdict."""

from types import SimpleNamespace

import numpy as np
import polars as pl

from evalkit import page
from evalkit.analysis.audit import Audit
from evalkit.analysis.base import (
    BPS,
    estimate,
    exhibit,
    frame_of,
    pick,
    required,
    scaled,
    without_empty,
)
from evalkit.analysis.lookup import Row, remembered
from evalkit.analysis.neutral import Neutral
from evalkit.analysis.spreads import Spreads
from evalkit.analysis.terms import has_families
from evalkit.evidence.search import Search, search_on
from evalkit.stats.interval import Interval
from evalkit.stats.search import Adjusted, adjust_for_search, placebo_p_value
from evalkit.stats.verdict import DECISIONS, Measures, Verdict, verdict

SCORES = {
    **dict.fromkeys(["model", "family", "estimator", "config"], pl.String),
    "checkpoint": pl.Int32,
    **dict.fromkeys(["ic", "ci_low", "ci_high", "p_value", "p_adjusted"], pl.Float64),
    **dict.fromkeys(["adjusted_low", "detectable_ic"], pl.Float64),
    "n_dates": pl.Int64,
}
JUDGEMENT = {
    "n_searched": pl.Int64,
    **dict.fromkeys(["share_positive", "net_spread_bps"], pl.Float64),
    **dict.fromkeys(["verdict", "reason"], pl.String),
    **dict.fromkeys(["neutral_ic", "neutral_ci_low", "neutral_ci_high"], pl.Float64),
    **dict.fromkeys(["neutral_return_bps", "placebo_p"], pl.Float64),
    "audit": pl.String,
}
INTERVAL = ["ic", "ci_low", "ci_high"]


class Headline(Spreads, Neutral, Audit):
    question = "Is the signal real?"
    place = 10

    @remembered
    def scores(self, label: str | None = None) -> pl.DataFrame:
        """Every competing set on a label, best first, with its plain and adjusted inference.

        `p_adjusted` and `adjusted_low` allow for every set ever scored on these outcomes.
        `detectable_ic` is the true IC that the plain test would find four times in five.
        """
        rows = [row for row, _ in self._scores(self.label(label).name).values()]
        return pl.DataFrame(rows, schema=SCORES)

    @remembered
    def summary(self, label: str | None = None) -> pl.DataFrame:
        """A row per family leader, best first, with its verdict and the reason for it.

        Where no families are given, each model is its own. `n_searched` counts the sets that
        `p_adjusted` and `placebo_p` allow for, and `share_positive` is the share of folds with a
        positive IC. `neutral_ic` and `neutral_return_bps` are what is left with the market hedged
        and the controls held fixed. `audit` holds the audit's findings.
        """
        leaders = self.scores(label).unique("family", keep="first", maintain_order=True)
        return self._with_verdicts(leaders, label)

    def leader(self, family: str | None = None, label: str | None = None) -> SimpleNamespace:
        """One row of `summary()` as attributes: a family's, or the best that is no baseline."""
        self._check(family)
        summary = required(self.summary(label), "No set is admitted.")
        return pick(summary, family=family or self._best_learned(label))

    def scorecard(self) -> pl.DataFrame:
        """Each leader's IC, its share of positive folds, and its spread before and after costs."""
        spreads = self.spreads().select(
            "family", "spread_bps", spread_ci_low="ci_low", spread_ci_high="ci_high"
        )
        rows = self.summary().join(spreads, "family", maintain_order="left")
        return rows.select(
            "family", *INTERVAL, "share_positive", *spreads.columns[1:], "net_spread_bps"
        )

    def gates(self) -> pl.DataFrame:
        """Each leader's seven gates. `passed` is null where a gate could not be assessed."""
        return frame_of(
            {
                "family": row["family"],
                "gate": gate.name,
                "passed": gate.passed,
                "finding": gate.finding,
            }
            for row in self._leaders()
            for gate in self._judgement(row["model"], self.label().name)[1].gates
        ).cast({"passed": pl.Boolean})

    def by_label(self) -> pl.DataFrame:
        """Each family's leader on each label; nulls where the family was not run on it."""
        families = self._ranked.select(pl.col("family").unique().sort())
        return pl.concat(
            families.join(self.summary(label.name), "family", "left", maintain_order="left").select(
                pl.lit(label.name).alias("label"), pl.all()
            )
            for label in self.design.labels
        )

    def by_estimator(self, family: str | None = None, label: str | None = None) -> pl.DataFrame:
        """The best set of each estimator, in one family or in all."""
        self._check(family)
        scores = self.scores(label).unique("estimator", keep="first", maintain_order=True)
        scores = scores.filter(family=family) if family else scores
        return required(scores, f"No set of the family {family} is admitted on this label.")

    def _best_first(self) -> list[str]:
        """By verdict and then by IC, so that a leak does not head the list."""
        rank = pl.col("verdict").cast(pl.Enum(DECISIONS))
        return self.summary().sort(rank, maintain_order=True)["family"].to_list()

    def _reasons(self) -> pl.Series:
        """The reasons of `summary()` in the user's terms. The audit's may quote them, so stay."""
        rows = self.summary()["verdict", "reason"].rows()
        said = [
            text if verdict == "suspect" else self._vocabulary.say(text) for verdict, text in rows
        ]
        return pl.Series("reason", said, pl.String)

    @remembered
    def _search(self, label: str) -> Search:
        competing = self._candidates(label)["model"].to_list()
        return search_on(self.evidence, self.label(label), competing)

    @remembered
    def _scores(self, label: str) -> dict[str, tuple[Row, Interval]]:
        """Each competing set's row of `scores()`, and its plain interval."""
        sets = self._candidates(label)
        if sets.is_empty():
            return {}
        search = self._search(label)
        tried = np.hstack([self._ic_matrix(sets["model"], label), search.others])
        results = adjust_for_search(tried, self.label(label).overlap, unseen=search.unseen)
        return {
            row["model"]: (row | _inference(result), result.plain)
            for row, result in zip(sets.to_dicts(), results, strict=False)
        }

    def _with_verdicts(self, scores: pl.DataFrame, label: str | None) -> pl.DataFrame:
        name = self.label(label).name
        rows = [row | self._judgement(row["model"], name)[0] for row in scores.to_dicts()]
        return pl.DataFrame(rows, schema=SCORES | JUDGEMENT)

    @remembered
    def _judgement(self, model: str, label: str) -> tuple[Row, Verdict]:
        (scores, interval), search = self._scores(label)[model], self._search(label)
        neutral, findings = self._neutral(model, label), self._findings(model, label)
        net, why_not = self._net_spread(model, label)
        measures = Measures(
            ic=interval,
            p_adjusted=scores["p_adjusted"],
            folds=self._fold_statistics(label)[model],
            net_spread=None if why_not else net,
            why_no_spread=why_not or "no date has a spread",
            neutral_ic=neutral.get("ic"),
            neutral_return=neutral.get("gross"),
            placebo={
                row["statistic"]: placebo_p_value(
                    row["z"], search.largest[row["statistic"]], search.undealt
                )
                for row in self._rows("placebo", label=label, model=model)
            },
            searched=self._searched_remainders(model, label, search.count),
            neutral_net_spread=None if why_not else self._neutral_net_spread(model),
            left_by={
                row["control"]: row["ic"]
                for row in self._left_by(model, label)
                if row["ic"] is not None
            },
            doubts=[each["finding"] for each in findings if each["undermines"]],
        )
        result = verdict(measures)
        row = {"n_searched": search.count, "share_positive": measures.folds.share_positive}
        row |= {"net_spread_bps": scaled(net, BPS), "placebo_p": measures.placebo.get("ic")}
        if neutral:
            row |= estimate("neutral_ic", neutral["ic"], prefix="neutral_")
            row["neutral_return_bps"] = scaled(neutral["gross"].mean, BPS)
        words = {"verdict": result.decision, "reason": result.reason}
        audit = " ".join(each["finding"] for each in findings) or None
        return {**row, **words, "audit": audit}, result

    def _net_spread(self, model: str, label: str) -> tuple[float | None, str | None]:
        """The spread after the low cost, and why it cannot be judged, if it cannot."""
        if label != self.label().name:
            return None, "only the primary label is traded"
        if (costs := self.design.costs) is None:
            return None, "no cost was given"
        net = self._spread_account(model, self._cost(None)).net.mean
        return net, "the prices are modelled" if costs.modelled_prices else None

    def _neutral_net_spread(self, model: str) -> float | None:
        rows = self._rows("neutral_tests", label=self.label().name, model=model)
        cost = self._spread_account(model, self._cost(None)).cost
        spread = rows[0]["spread"] if rows else None
        return None if spread is None or cost is None else spread - cost

    @exhibit
    def table_leaders(self, label: str | None = None) -> page.Table:
        """Each family's leader, with its p-value before and after allowing for the search."""
        columns = [*self._name_columns(), *INTERVAL, "p_value", "p_adjusted", "detectable_ic"]
        return page.Table(self.summary(label).select(columns))

    @exhibit
    def table_top_sets(self, count: int = 15, label: str | None = None) -> page.Table:
        """The sets with the highest mean IC.

        Plain least squares is shown too, where there is one.
        """
        scores = self.scores(label).with_row_index("rank", offset=1)
        shown = scores.filter((pl.col("rank") <= count) | (pl.col("model") == "linear/ols"))
        return page.Table(shown.select("rank", "model", *INTERVAL, "p_value", "p_adjusted"))

    @exhibit
    def table_scorecard(self) -> page.Table:
        """Each leader's IC, folds and spread, side by side."""
        headers = {"share_positive": "Folds positive", "spread_ci_low": "Interval"}
        headers["family"] = self._name_columns()[0].capitalize()
        return page.Table(without_empty(self.scorecard(), "net_spread_bps"), headers=headers)

    @exhibit
    def table_verdicts(self) -> page.Table:
        """Each leader's verdict, and the reason for it."""
        return page.Table(
            self.summary().select(self._name_columns()[0], "verdict", self._reasons())
        )

    @exhibit
    def table_gates(self) -> page.Table:
        """The gates that each leader passes. A dash marks one that could not be assessed."""
        wide = self.gates().pivot("gate", index="family", values="passed")
        rows = wide.with_columns(self.summary()["verdict"])
        return page.Table(
            rows, headers={"family": self._name_columns()[0].capitalize()}, marks=wide.columns[1:]
        )

    @exhibit
    def plot_leaders(self, label: str | None = None) -> page.Figure:
        """Mean rank IC of each leader, with its 95% interval and its search-adjusted bound."""
        return _forest(self.summary(label), "family")

    @exhibit
    def plot_labels(self) -> page.Figure:
        """Mean rank IC of each family's leader on each label."""
        rows = self.by_label()
        required(rows.filter(pl.col("label") != self.label().name), "There is only one label.")
        return _forest(rows, "family", group="label")

    @exhibit
    def plot_estimators(self, family: str | None = None, label: str | None = None) -> page.Figure:
        """Mean rank IC of each estimator's best set."""
        rows = self.by_estimator(family, label).drop_nulls("estimator")
        return _forest(required(rows, "The evidence names no estimators."), "estimator")

    def _name_columns(self) -> list[str]:
        return ["family", "model"] if has_families(self.evidence) else ["model"]


def _inference(result: Adjusted) -> Row:
    return (
        estimate("ic", result.plain)
        | {"p_value": result.plain.p_value, "p_adjusted": result.p_value}
        | {"adjusted_low": result.low, "n_dates": result.plain.n}
        | {"detectable_ic": result.plain.smallest_detectable()}
    )


def _forest(rows: pl.DataFrame, label: str, group: str | None = None) -> page.Figure:
    return page.forest(
        rows,
        label=label,
        estimate="ic",
        bound="adjusted_low",
        colour="family",
        group=group,
        x_title="Mean rank IC",
    )
