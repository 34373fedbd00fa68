"""What every part of an analysis shares: the evidence, and how exhibits are declared."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, wraps
from types import SimpleNamespace
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
import polars as pl

from evalkit.analysis.lookup import Lookup, Row, remembered
from evalkit.analysis.names import check_name
from evalkit.analysis.terms import ALL_SETS, has_families, vocabulary_of
from evalkit.arrays import Floats
from evalkit.errors import EvalkitError
from evalkit.evidence.leaders import BASELINE, ranked
from evalkit.evidence.model import Design, Evidence, LabelInfo
from evalkit.page import Figure, NotRun, listing, not_run, vocabulary
from evalkit.stats.folds import FoldStatistics, fold_statistics
from evalkit.stats.interval import Interval

P = ParamSpec("P")
Shown = TypeVar("Shown")

BPS = 1e4
MOST_DRAWN, FEW = 8, 6  # more lines or panels than the first cannot be read, so a few are drawn
TEXT_COLUMNS = {"reason", "note"}


class NotRunError(EvalkitError):
    """A result whose input is absent. A figure or a table shows the reason in its place."""


def exhibit(method: Callable[P, Shown]) -> Callable[P, Shown | NotRun]:
    """Mark a figure or a table. The first line of its docstring is its caption in a report.

    It is made in its analysis's vocabulary, once any `family` or `families` have been checked.
    """
    signature = inspect.signature(method)

    @wraps(method)
    def shown(*args: P.args, **kwargs: P.kwargs) -> Shown | NotRun:
        given, words = signature.bind(*args, **kwargs).arguments, vocabulary.current()
        if isinstance(analysis := given.get("self"), Base):
            analysis._check(given.get("family"), *given.get("families", ()))
            words = analysis._vocabulary
        try:
            with words.in_use():
                return method(*args, **kwargs)
        except NotRunError as absent:
            return not_run(words.say(str(absent)))

    return shown


def frame_of(rows: Iterable[Row], if_none: str = "No set is admitted.") -> pl.DataFrame:
    frame = required(pl.DataFrame(list(rows), infer_schema_length=None), if_none)
    untyped = [name for name, kind in frame.schema.items() if kind == pl.Null]
    return frame.cast({name: pl.String if name in TEXT_COLUMNS else pl.Float64 for name in untyped})


def required(frame: pl.DataFrame, if_empty: str) -> pl.DataFrame:
    if frame.is_empty():
        raise NotRunError(if_empty)
    return frame


def without_empty(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    return rows if rows[column].count() else rows.drop(column)


def scaled(value: float | None, factor: float) -> float | None:
    return None if value is None else value * factor


def estimate(name: str, interval: Interval, factor: float = 1, prefix: str = "") -> Row:
    """An interval as the columns `name`, `ci_low` and `ci_high`; the last two take a `prefix`."""
    values = {
        name: interval.mean,
        f"{prefix}ci_low": interval.low,
        f"{prefix}ci_high": interval.high,
    }
    return {key: scaled(value, factor) for key, value in values.items()}


def pick(frame: pl.DataFrame, **equal: object) -> SimpleNamespace:
    """The first row with these values, its columns as attributes, for use in prose.

    >>> pick(pl.DataFrame({"family": ["gbm", "linear"], "ic": [0.02, 0.01]}), family="linear").ic
    0.01
    """
    rows = frame.filter(**equal) if equal else frame
    return SimpleNamespace(**required(rows, f"No row has {equal}.").row(0, named=True))


class Base(Lookup):
    question = "What was scored?"
    place = 90

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        # Names that are no typos, even where this evidence lacks them.
        self._known = {"family": {*vocabulary.FAMILIES}, "estimator": {*vocabulary.ESTIMATORS}}

    @property
    def design(self) -> Design:
        """The labels, costs, features, counts of data defects (`notes`) and provenance."""
        return self.evidence.design

    def label(self, name: str | None = None) -> LabelInfo:
        """A label's horizon, lag and overlap; the primary label's by default."""
        if name is not None:
            check_name("label", name, (label.name for label in self.design.labels))
        return self.evidence.label(name)

    def dates(self, label: str | None = None) -> pl.DataFrame:
        """Each scored timestamp with its fold, its names, and its outcomes' mean and spread."""
        return self._of("dates", label=self.label(label).name)

    def ic_series(self, model: str, label: str | None = None) -> Floats:
        """One set's IC at each of `dates()`, NaN where it is null."""
        key = self.label(label).name, model
        if key not in self._ic:
            check_name("model", model, self.evidence["sets"]["model"])
            raise NotRunError(f"No set '{model}' is scored on {key[0]}.")
        return self._ic[key]

    @property
    def periods_per_year(self) -> float | None:
        """How many scored timestamps a year holds; None where timestamps are plain numbers."""
        times = self.dates()["timestamp"]
        if not times.dtype.is_temporal() or len(times) < 2:
            return None
        return (len(times) - 1) * 365.25 * 86_400 / (times[-1] - times[0]).total_seconds()

    @cached_property
    def _ic(self) -> dict[tuple[str, str], Floats]:
        parts = self.evidence["ic"].partition_by("label", "model", as_dict=True)
        return {(label, model): rows["ic"].to_numpy() for (label, model), rows in parts.items()}

    @cached_property
    def _ranked(self) -> pl.DataFrame:
        return ranked(self.evidence["sets"], self.evidence["ic"])

    @remembered
    def _candidates(self, label: str | None = None) -> pl.DataFrame:
        return self._ranked.filter(label=self.label(label).name)

    @remembered
    def _leaders(self, label: str | None = None) -> list[Row]:
        return (
            self._candidates(label).unique("family", keep="first", maintain_order=True).to_dicts()
        )

    @remembered
    def _best_learned(self, label: str | None = None) -> str:
        """The leading family, which is the baselines' only if there is no other."""
        families = frame_of(self._leaders(label))["family"]
        return min(families, key=lambda family: family == BASELINE)

    def _check(self, *names: str | None, kinds: Sequence[str] = ("family",)) -> None:
        """Refuse a name that is of none of these `kinds`: a family, or an estimator."""
        for name in names:
            if name is not None and not (isinstance(name, str) and name in self._choices(*kinds)):
                known = {each for kind in kinds for each in self._known[kind]}
                called = " or ".join(kinds) if has_families(self.evidence) else "model"
                check_name(called, name, self._choices(*kinds), known)

    @remembered
    def _choices(self, *kinds: str) -> dict[str, None]:
        sets = self.evidence["sets"]
        return dict.fromkeys(name for kind in kinds for name in sets[kind].drop_nulls())

    def _leader_of(self, family: str | None) -> Row:
        """A family's leader, or the best that is no baseline."""
        chosen = family or self._best_learned()
        return self._only(frame_of(self._leaders()), chosen).row(0, named=True)

    def _only(self, rows: pl.DataFrame, *families: str) -> pl.DataFrame:
        absent = f"No set of {listing(families, 'or')} is admitted."
        return required(rows.filter(pl.col("family").is_in(families)), absent)

    def _best_first(self) -> list[str]:
        return [leader["family"] for leader in self._leaders()]

    @cached_property
    def _featured(self) -> list[str]:
        """The families that get a line or a panel each: all, or the best few of many."""
        families = self._ranked["family"].unique(maintain_order=True).to_list()
        return families if len(families) <= MOST_DRAWN else self._best_first()[:FEW]

    def _draw_few(
        self,
        form: Callable[Concatenate[pl.DataFrame, P], Figure],
        rows: pl.DataFrame,
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Figure:
        """Draw a form with a line or a panel for each family. Of many, it shows the best few."""
        if (count := rows["family"].n_unique()) <= MOST_DRAWN:
            return form(rows, *args, **kwargs)
        few = pl.DataFrame({"family": self._featured}).join(
            rows, "family", maintain_order="left_right"
        )
        note = f"The best {few['family'].n_unique()} of {count} families."
        return form(few, *args, **kwargs).noted(self._vocabulary.say(note))

    @cached_property
    def _vocabulary(self) -> vocabulary.Vocabulary:
        return vocabulary_of(self.evidence, self._featured)

    def _family_groups(self, label: str | None = None) -> dict[str, list[str]]:
        """Each family by itself, best first, and then all together if there are several."""
        families = [leader["family"] for leader in self._leaders(label)]
        together = {ALL_SETS: families} if len(families) > 1 else {}
        return {family: [family] for family in families} | together

    def _ic_matrix(self, models: Iterable[str], label: str | None = None) -> Floats:
        return np.column_stack([self.ic_series(model, label) for model in models])

    @remembered
    def _fold_statistics(self, label: str) -> dict[str, FoldStatistics]:
        """For each competing set."""
        if not (models := self._candidates(label)["model"].to_list()):
            return {}
        found = fold_statistics(self._ic_matrix(models, label), self.dates(label)["fold"])
        return dict(zip(models, found, strict=True))

    def _with_fold_names(self, rows: pl.DataFrame, label: str | None = None) -> pl.DataFrame:
        """Name each fold by the year, month or day of its start, whichever tells them apart."""
        starts = self.dates(label).unique("fold", keep="first")
        times = starts["timestamp"]
        patterns = ("%Y", "%b %Y", "%d %b %Y") if times.dtype.is_temporal() else ()
        choices = [*map(times.dt.strftime, patterns), times.cast(pl.String)]
        names = next(names for names in choices if names.is_unique().all())
        return rows.with_columns(
            pl.col("fold").replace_strict(
                starts["fold"], names, default=pl.col("fold").cast(pl.String)
            )
        )
