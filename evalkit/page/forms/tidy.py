"""From the columns of a frame to the values, labels and sentences of a figure."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import polars as pl

from evalkit.errors import EvalkitError
from evalkit.page import prose, theme, vocabulary
from evalkit.page.chart import Figure, Spec
from evalkit.page.forms.canvas import LINE, Canvas, label_axis, line_count, literal, wrapped
from evalkit.page.placeholder import not_run
from evalkit.page.prose import Format

P = ParamSpec("P")
Form = Callable[Concatenate[pl.DataFrame, P], Figure]

MOST_DESCRIBED = 12


def form(draw: Form[P]) -> Form[P]:
    """Give a form nulls for non-finite values, a placeholder for no rows, and readable errors."""

    @wraps(draw)
    def checked(frame: pl.DataFrame, /, *args: P.args, **kwargs: P.kwargs) -> Figure:
        if frame.is_empty():
            return not_run("There are no rows to draw.")
        floats = pl.col(pl.Float32, pl.Float64)
        try:
            return draw(
                frame.with_columns(pl.when(floats.is_finite()).then(floats)), *args, **kwargs
            )
        except pl.exceptions.ColumnNotFoundError as error:
            raise EvalkitError(
                f"{draw.__name__}() was given a column that its frame lacks "
                f"({str(error).splitlines()[0]}). Name one of {', '.join(frame.columns)}."
            ) from error

    return checked


def column(frame: pl.DataFrame, name: str | None) -> list[Any]:
    """A column's values; all null where an optional column was not named."""
    return frame[name].to_list() if name else [None] * frame.height


def distinct(frame: pl.DataFrame, name: str | None) -> list[Any]:
    return list(dict.fromkeys(column(frame, name)))


def parts(frame: pl.DataFrame, *names: str | None) -> list[tuple[list[Any], pl.DataFrame]]:
    """The frame split by optional columns, in order of appearance, each part with its keys."""
    named = list(dict.fromkeys(filter(None, names)))
    pieces = frame.partition_by(named, maintain_order=True) if named else [frame]
    return [([piece[name][0] if name else None for name in names], piece) for piece in pieces]


def rows_by(keys: Iterable[Any]) -> dict[Any, list[int]]:
    """The rows that have each key, in order of appearance."""
    rows: dict[Any, list[int]] = {}
    for row, key in enumerate(keys):
        rows.setdefault(key, []).append(row)
    return rows


def at(trace: Spec, rows: Sequence[int]) -> Spec:
    """A trace with only these entries of its lists. One trace for a whole frame is soon made."""
    lists = {key: values for key, values in trace.items() if isinstance(values, list)}
    return trace | {key: [values[row] for row in rows] for key, values in lists.items()}


def require_unique(frame: pl.DataFrame, *names: str | None) -> None:
    """Refuse rows that would be drawn on top of each other."""
    keys = list(dict.fromkeys(filter(None, names)))
    if frame.select(keys).is_duplicated().any():
        raise EvalkitError(
            f"Several rows have the same {prose.listing(keys)}, and would hide each other. "
            "Filter or aggregate the frame, or name the column that tells them apart."
        )


def palette(frame: pl.DataFrame, name: str | None) -> dict[object, str]:
    """The colour of each value of an optional column, in order of appearance."""
    names = distinct(frame, name)
    colours = theme.colours(names) | dict(vocabulary.current().colours)
    return {name: colours[name] for name in names}


def coordinates(values: pl.Series) -> list[Any]:
    """Values as compact JSON: dates as text, and floats to five significant digits."""
    if values.dtype == pl.Datetime:
        return values.dt.strftime("%Y-%m-%d %H:%M:%S").to_list()
    if values.dtype.is_integer():
        return values.to_list()
    if values.dtype.is_numeric():
        return values.cast(pl.Float64).round_sig_figs(5).to_list()
    return [None if value is None else literal(prose.name(value)) for value in values]


def axis_type(values: pl.Series) -> Spec:
    if values.dtype.is_numeric():
        return {}
    return {"type": "date" if values.dtype.is_temporal() else "category"}


def whiskers(frame: pl.DataFrame, centre: str, low: str | None, high: str | None) -> Spec:
    """Plotly's error bars for an optional interval."""
    if not (low and high):
        return {"visible": False}
    return {
        "array": coordinates(frame[high] - frame[centre]),
        "arrayminus": coordinates(frame[centre] - frame[low]),
        "thickness": 1.2,
        "width": 0,
    }


def readings(
    frame: pl.DataFrame, value: str, low: str | None, high: str | None, format: Format
) -> list[str]:
    """Each row's value and interval in words."""
    return [
        "not run"
        if middle is None
        else format(middle) + (f" ({prose.interval(a, b, format)})" if a is not None else "")
        for middle, a, b in zip(*(column(frame, name) for name in (value, low, high)), strict=True)
    ]


def title_of(*keys: object) -> str:
    return ", ".join(dict.fromkeys(prose.name(key) for key in keys if key is not None))


def titles(frame: pl.DataFrame, *names: str | None) -> list[str]:
    """What each row is called, from its values in optional columns."""
    return [title_of(*keys) for keys in zip(*(column(frame, name) for name in names), strict=True)]


def hover(texts: Iterable[str]) -> Spec:
    return {"hovertext": [wrapped(text, 280) for text in texts], "hoverinfo": "text"}


def alt_text(opening: str, details: Sequence[str]) -> str:
    rest = len(details) - MOST_DESCRIBED
    shown = [*details[:MOST_DESCRIBED], *([f"and {rest} more"] if rest > 0 else [])]
    return f"{vocabulary.current().say(opening)}. {'; '.join(shown)}."


class Rows:
    """Labelled rows down a figure, each as tall as its wrapped label, under optional headings.

    Positions are pixels from the top.
    """

    def __init__(
        self, canvas: Canvas, keys: Iterable[tuple[object, object]], least: float = 28
    ) -> None:
        self.position: dict[tuple[object, object], float] = {}
        self.height = 0.0
        self._ticks: dict[float, str] = {}
        room = canvas.width * 0.36
        groups: dict[object, list[object]] = {}
        for group, label in dict.fromkeys(keys):
            groups.setdefault(group, []).append(label)
        for group, labels in groups.items():
            if group is not None:
                middle = self._place(f"<b>{wrapped(prose.name(group), room * 0.92)}</b>", 30)
                rule = {"type": "line", "line": {"color": theme.RULE, "width": 1}, "layer": "below"}
                canvas.shapes.append(
                    rule | {"xref": "paper", "x0": 0, "x1": 1, "y0": middle, "y1": middle}
                )
            for label in labels:
                self.position[group, label] = self._place(wrapped(prose.name(label), room), least)

    def _place(self, label: str, least: float) -> float:
        height = max(least, LINE * line_count(label) + 9)
        middle = self.height + height / 2
        self._ticks[middle] = label
        self.height += height
        return middle

    @property
    def axis(self) -> Spec:
        return label_axis(list(self._ticks), list(self._ticks.values())) | {
            "range": [self.height, 0]
        }


def mark_missing(canvas: Canvas, position: float, reason: str | None = None) -> None:
    """Write "not run" in a row that has no value, with the reason on hover."""
    place = {
        "x": 0,
        "xanchor": "left",
        "y": position,
        "yref": "y",
        "bgcolor": theme.PAPER,
        "xshift": 8,
    }
    canvas.note(
        "<i>not run</i>",
        **place,
        **({"hovertext": wrapped(reason, 280)} if reason else {}),
    )
