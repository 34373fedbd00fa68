"""Estimates with their intervals, one to a row."""

import polars as pl

from evalkit.page import theme
from evalkit.page.chart import Figure, Spec
from evalkit.page.columns import default_format, header
from evalkit.page.forms import tidy
from evalkit.page.forms.canvas import Canvas, value_axis
from evalkit.page.prose import Format


@tidy.form
def forest(
    frame: pl.DataFrame,
    *,
    label: str,
    estimate: str,
    low: str | None = "ci_low",
    high: str | None = "ci_high",
    bound: str | None = None,
    bound_name: str = "Search-adjusted lower bound",
    colour: str | None = None,
    group: str | None = None,
    reason: str | None = None,
    reference: float | None = 0.0,
    x_title: str | None = None,
    format: Format | None = None,
) -> Figure:
    """A forest plot in the frame's order, under a heading for each `group`.

    `bound` adds a second marker. A null estimate reads "not run", with its `reason` on hover.
    """
    tidy.require_unique(frame, group, label)
    title, show = x_title or header(estimate), format or default_format(frame[estimate])
    colours = tidy.palette(frame, colour)

    keys = list(zip(tidy.column(frame, group), frame[label], strict=True))
    readings = tidy.readings(frame, estimate, low, high, show)
    described = [f"{tidy.title_of(*k)}: {text}" for k, text in zip(keys, readings, strict=True)]
    dots = {"x": tidy.coordinates(frame[estimate])} | tidy.hover(described)
    whiskers, marks = tidy.whiskers(frame, estimate, low, high), {}
    if bound:
        marks = {"x": tidy.coordinates(frame[bound])}
        marks |= tidy.hover(f"{bound_name}: {show(v)}" for v in frame[bound].fill_null(0))

    def draw(width: int) -> Spec:
        canvas = Canvas(width)
        rows = tidy.Rows(canvas, keys)
        for name, own in tidy.rows_by(tidy.column(frame, colour)).items():
            shared = {"y": [rows.position[keys[row]] for row in own], "mode": "markers"}
            shared |= {"legendgroup": tidy.title_of(name)}
            ink = {"color": colours[name]}
            style = {
                "marker": ink | {"size": 10, "line": {"color": theme.PAPER, "width": 1}},
                "error_x": tidy.at(whiskers, own) | ink | {"thickness": 2.2},
            }
            canvas.add(shared | tidy.at(dots, own) | style)
            if bound:
                canvas.add(shared | tidy.at(marks, own) | {"marker": _bound_marker(colours[name])})
        for key, value, why in zip(keys, frame[estimate], tidy.column(frame, reason), strict=True):
            if value is None:
                tidy.mark_missing(canvas, rows.position[key], why)
        if colour not in (label, group):
            canvas.colour_keys(colours)
        if bound:
            canvas.key(bound_name, marker=_bound_marker(theme.MUTED))
        canvas.reference("x", reference)
        return canvas.finish(value_axis(title, show), rows.axis, height=rows.height)

    return Figure(draw, tidy.alt_text(f"Forest plot of {title}", described))


def _bound_marker(colour: str) -> Spec:
    line = {"color": colour, "width": 1.6}
    return {"symbol": "diamond", "size": 8, "color": theme.PAPER, "line": line}
