"""The spread of a few values in each row."""

from statistics import median

import numpy as np
import polars as pl

from evalkit.page import prose, theme
from evalkit.page.chart import Figure, Spec
from evalkit.page.columns import default_format, header
from evalkit.page.forms import tidy
from evalkit.page.forms.canvas import Canvas, value_axis
from evalkit.page.prose import Format

MOST_DOTS = 60  # in a row
MARKS = {"lowerfence": 0, "q1": 0.25, "median": 0.5, "q3": 0.75, "upperfence": 1}
GOLDEN = 0.618034  # multiples of it scatter evenly, with no random numbers


@tidy.form
def strip(
    frame: pl.DataFrame,
    *,
    label: str,
    value: str,
    colour: str | None = None,
    group: str | None = None,
    detail: str | None = None,
    box: bool = True,
    reference: float | None = 0.0,
    x_title: str | None = None,
    format: Format | None = None,
) -> Figure:
    """A dot for each value, over a box of its row's quartiles with whiskers to the extremes.

    A row of more than 60 values shows 60, evenly spaced in rank; its box is of them all.
    A dot's hover text gives its row and its `detail`.
    """
    title, show = x_title or header(value), format or default_format(frame[value])
    colours = tidy.palette(frame, colour)
    keys = list(zip(*(tidy.column(frame, name) for name in (group, label, colour)), strict=True))
    values, places = frame[value].to_list(), tidy.coordinates(frame[value])
    names = tidy.titles(frame, group, label, colour, detail)
    pieces = {
        key: sorted((row for row in own if values[row] is not None), key=values.__getitem__)
        for key, own in tidy.rows_by(keys).items()
    }
    ordered = {key: [values[row] for row in own] for key, own in pieces.items() if own}
    quartiles = np.array([np.quantile(each, list(MARKS.values())) for each in ordered.values()])
    marks = {
        mark: tidy.coordinates(pl.Series(each))
        for mark, each in zip(MARKS, quartiles.T, strict=False)
    }
    dots = {}
    for key in ordered:
        count = min(len(own := pieces[key]), MOST_DOTS)
        shown = [own[i * (len(own) - 1) // max(count - 1, 1)] for i in range(count)]
        dots[key] = {"x": [places[row] for row in shown]}
        dots[key] |= tidy.hover(f"{names[row]}: {show(values[row])}" for row in shown)

    def draw(width: int) -> Spec:
        canvas = Canvas(width)
        rows = tidy.Rows(canvas, [key[:2] for key in pieces], 36)
        for key in (key for key in pieces if key not in dots):
            tidy.mark_missing(canvas, rows.position[key[:2]])
        for index, (key, trace) in enumerate(dots.items()):
            middle, ink = rows.position[key[:2]], colours[key[2]]
            legend = {"legendgroup": tidy.title_of(key[2])}
            if box:
                canvas.add(_box(middle, ink) | tidy.at(marks, [index]) | legend)
            jitter = (14 * ((i * GOLDEN + 0.5) % 1 - 0.5) for i in range(len(trace["x"])))
            style = {"mode": "markers", "marker": {"color": ink, "size": 6, "opacity": 0.85}}
            canvas.add(trace | {"y": [round(middle + each, 1) for each in jitter]} | style | legend)
        if colour not in (label, group):
            canvas.colour_keys(colours)
        canvas.reference("x", reference)
        return canvas.finish(value_axis(title, show), rows.axis, height=rows.height)

    details = [f"{tidy.title_of(*key)}: {_spread(ordered.get(key), show)}" for key in pieces]
    return Figure(draw, tidy.alt_text(f"Distribution of {title} by {header(label)}", details))


def _box(middle: float, colour: str) -> Spec:
    return {
        "type": "box",
        "orientation": "h",
        "y": [middle],
        "width": 22,
        "whiskerwidth": 0,
        "line": {"color": colour, "width": 1.2},
        "fillcolor": theme.translucent(colour, 0.14),
        "hoverinfo": "skip",
    }


def _spread(ordered: list[float] | None, show: Format) -> str:
    if not ordered:
        return "not run"
    extent = prose.interval(ordered[0], ordered[-1], show)
    return f"median {show(float(median(ordered)))} of {len(ordered)} values from {extent}"
