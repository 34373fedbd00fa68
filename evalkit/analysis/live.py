"""Whether a signal has weakened since it went live."""

from dataclasses import replace
from datetime import date

import polars as pl

from evalkit import page
from evalkit.analysis.base import Base, NotRunError, estimate, exhibit, frame_of, required, scaled
from evalkit.analysis.lookup import Row
from evalkit.errors import EvalkitError
from evalkit.readers.times import as_times
from evalkit.stats.interval import Interval, mean_interval, mean_of
from evalkit.stats.monitoring import Monitor, monitor

Moment = date | str | int | None


class Live(Base):
    question = "Is it still working?"

    def live(self, since: Moment = None) -> pl.DataFrame:
        """Each leader's IC before and since the date that it went live, by default `live_since`.

        `weakened` is the first date on which the fall was too large for chance, and is null if
        there has been none. It, the interval and the p-value stay valid however often you look.
        A signal that worked reversed weakens by rising towards zero.
        A study's latest opening of the holdout counts among the dates.
        """
        rows = []
        for leader in self._leaders():
            result, later = self._monitored(leader, since)
            rows.append(
                {"family": leader["family"], "before_ic": result.before.mean}
                | {"live_ic": mean_of(later["ic"])}
                | estimate("difference", result.change)
                | {"p_value": result.change.p_value, "n_dates": result.change.n}
                | {"weakened": None if result.alarm is None else later["timestamp"][result.alarm]}
                | {"reason": result.change.reason}
            )
        frame = frame_of(rows)
        return frame.with_columns(
            pl.Series("weakened", [row["weakened"] for row in rows], self.evidence.time_type)
        )

    def _monitored(self, leader: Row, since: Moment) -> tuple[Monitor, pl.DataFrame]:
        """The test, and the IC of the dates since."""
        series = self.dates().select("timestamp", ic=pl.Series(self.ic_series(leader["model"])))
        opened = self.evidence["holdout"].filter(hash=leader["hash"] or "")
        series = pl.concat(
            [series, opened.filter(pl.col("opening") == pl.max("opening"))["timestamp", "ic"]]
        )
        start, overlap = self._first_live_row(series["timestamp"], since), self.label().overlap
        before = series["ic"][: max(0, start - overlap + 1)]
        later, earlier = series["ic"][start:], mean_interval(before, overlap)
        if earlier.above_zero or not earlier.excludes_zero:
            return monitor(before, later, overlap), series[start:]
        result = monitor(-before, -later, overlap)
        return replace(result, before=earlier, change=_negated(result.change)), series[start:]

    def _first_live_row(self, times: pl.Series, since: Moment) -> int:
        if (given := self.design.live_since if since is None else since) is None:
            raise NotRunError("No date was given on which the signal went live.")
        moment = as_times(pl.Series("live_since", [str(given)]), None)
        if moment.dtype.is_temporal() != times.dtype.is_temporal():
            raise EvalkitError(
                f"The live date, {given}, is not written as the timestamps are. "
                f"Give one like {times[0]}."
            )
        if times.dtype.is_temporal():
            times, moment = (
                each.cast(pl.Datetime("us"))
                if each.dtype == pl.Date
                else each.dt.replace_time_zone(None)
                for each in (times, moment)
            )
        return int(times.search_sorted(moment[0]))

    @exhibit
    def table_live(self, since: Moment = None) -> page.Table:
        """IC before and since going live, by a test that may be repeated at any time."""
        rows = self.live(since)
        first = pl.col("weakened").cast(pl.String)
        state = pl.coalesce(pl.format("weakened by {}", first), "reason", pl.lit("no alarm"))
        return page.Table(
            rows.with_columns(state=state).drop("weakened", "reason"),
            formats={"difference": page.ic},
            headers={"before_ic": "IC before", "live_ic": "IC since", "difference": "Change"},
        )

    @exhibit
    def plot_live(self, family: str | None = None, since: Moment = None) -> page.Figure:
        """The evidence of a fall in IC since going live. The alarm sounds at one."""
        chosen = family or self._best_learned()
        leaders = required(
            frame_of(self._leaders()).filter(family=chosen), f"No set of {chosen} is admitted."
        )
        result, later = self._monitored(leaders.row(0, named=True), since)
        if result.change.reason:
            raise NotRunError(f"There is no live test: {result.change.reason}.")
        rows = later.with_columns(strain=result.strain, family=pl.lit(chosen))
        return page.lines(
            rows,
            x="timestamp",
            y="strain",
            colour="family",
            reference=1,
            y_title="Fall, over its limit",
        )


def _negated(interval: Interval) -> Interval:
    mean, low, high = (scaled(each, -1) for each in (interval.mean, interval.high, interval.low))
    return replace(interval, mean=mean, low=low, high=high)
