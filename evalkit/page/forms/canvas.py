"""The layout that all forms share: text, axes, panels, legend and reference marks."""

import html
import math
import re
import textwrap
from collections.abc import Sequence
from typing import Any

from evalkit.page import prose, theme, vocabulary
from evalkit.page.chart import WIDE, Spec
from evalkit.page.columns import is_percent
from evalkit.page.prose import Format

CHARACTER, LINE = 6.6, 15  # pixels, for 12 px text
CAPITAL, SHORT = 2.4, 20  # a capital's extra pixels, which add up beyond this many characters

_AXIS = {
    "automargin": True,
    "fixedrange": True,
    "zeroline": False,
    "gridcolor": theme.translucent(theme.INK, 0.09),
    "tickfont": {"color": theme.MUTED},
    "ticklabelstandoff": 4,
    "exponentformat": "none",
    "title": {"standoff": 10, "font": {"size": 12}},
}
TEMPLATE = {
    "font": {"family": theme.FONT, "size": 12, "color": theme.INK},
    "paper_bgcolor": theme.PAPER,
    "plot_bgcolor": theme.PAPER,
    "dragmode": False,
    "hovermode": "closest",
    "hoverlabel": {
        "bgcolor": theme.PAPER,
        "bordercolor": theme.RULE,
        "font": {"color": theme.INK},
        "namelength": -1,
    },
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


def literal(text: str) -> str:
    """Text that plotly reads neither as markup nor as mathematics."""
    return html.escape(text, quote=False).replace("$", "&#36;")


def wrapped(text: str, pixels: float) -> str:
    """Literal text on lines that fit, broken after a separator where there is one.

    Nothing is cut, since any part of a long name may be what tells it from its neighbours.
    """
    capitals = sum(map(str.isupper, text)) / len(text) if len(text) > SHORT else 0
    size = max(4, int(pixels / (CHARACTER + capitals * CAPITAL)))
    if len(text) <= size and text.isprintable():
        return literal(text.strip())
    lines = [""]
    for word in re.findall(r"[^\s/_@]*[\s/_@]?", text):
        for piece in textwrap.wrap(word, size, drop_whitespace=False):
            if len(lines[-1] + piece.rstrip()) > size:
                lines.append("")
            lines[-1] += piece
    return "<br>".join(literal(line.strip()) for line in lines)


def line_count(text: str) -> int:
    return text.count("<br>") + 1


def text_width(text: str) -> float:
    return CHARACTER * max(len(html.unescape(line)) for line in text.split("<br>"))


def value_axis(title: str, format: Format, *, log: bool = False) -> Spec:
    axis: Spec = {"title": {"text": title}, "nticks": 7}
    if log:
        axis |= {"type": "log", "minorloglabels": "complete", "dtick": "D2"}
    return axis | ({"tickformat": ".4~%"} if is_percent(format) else {})


def label_axis(positions: Sequence[float], labels: Sequence[str]) -> Spec:
    return {
        "tickvals": list(positions),
        "ticktext": list(labels),
        "tickfont": {"color": theme.INK},
        "tickangle": 0,
        "ticks": "",
        "showgrid": False,
    }


def _title(axis: Spec) -> str:
    return vocabulary.current().say(axis.get("title", {}).get("text", ""))


class Canvas:
    """Collects the marks of one figure at one width, in one panel or in a grid of them."""

    def __init__(self, width: int, facets: Sequence[object] = (None,)) -> None:
        self.width, self.narrow, self.facets = width, width < WIDE, list(facets)
        count = len(self.facets)
        self.columns = min(count, 2 if self.narrow or count == 4 else 3)
        self.traces: list[Spec] = []
        self.shapes: list[Spec] = []
        self.notes: list[Spec] = []
        self._keys: list[str] = []

    def add(self, trace: Spec, facet: object = None) -> None:
        number = self._number(facet)
        axes = {"xaxis": f"x{number}", "yaxis": f"y{number}"} if number else {}
        self.traces.append({"type": "scatter", "showlegend": False} | axes | trace)

    def key(self, name: object, group: str = "", **style: Any) -> None:
        """A legend entry. Clicking it hides the traces whose `legendgroup` is `group`."""
        label = wrapped(prose.name(name), self.width - 70)
        self._keys.append(label)
        entry = {"x": [None], "y": [None], "name": label, "legendgroup": group, "showlegend": True}
        self.traces.append({"type": "scatter", "mode": "markers"} | entry | style)

    def colour_keys(self, colours: dict[object, str], symbol: str = "circle") -> None:
        for name, colour in colours.items():
            if name is not None:
                self.key(
                    name, prose.name(name), marker={"color": colour, "size": 9, "symbol": symbol}
                )

    def note(self, text: str, **place: Any) -> None:
        style = {"showarrow": False, "font": {"color": theme.MUTED}}
        self.notes.append({"text": text, "xref": "paper", "yref": "paper"} | style | place)

    def reference(self, axis: str, value: float | None) -> None:
        """A line across every panel where `axis` has this value."""
        if value is not None:
            line = {"color": theme.MUTED, "width": 1, "dash": "dash" if value else "solid"}
            self._across(axis, value, value, {"type": "line", "line": line, "layer": "below"})

    def band(self, axis: str, bounds: tuple[float, float] | None, name: str) -> None:
        """A shaded range, with its edges over the marks so that it shows however thin it is."""
        if bounds is None:
            return
        fill = theme.translucent(theme.MUTED, 0.2)
        edge = {"color": theme.INK, "width": 1.5, "dash": "3px,3px"}
        shade = {"type": "rect", "fillcolor": fill, "line": {"width": 0}, "layer": "below"}
        self._across(axis, *bounds, shade)
        for end in dict.fromkeys(bounds):
            self._across(axis, end, end, {"type": "line", "line": edge})
        self.key(name, mode="lines", line=edge)

    def _across(self, axis: str, start: float, end: float, style: Spec) -> None:
        other = "y" if axis == "x" else "x"
        for number in map(self._number, self.facets):
            along = {f"{axis}ref": f"{axis}{number}", f"{axis}0": start, f"{axis}1": end}
            across = {f"{other}ref": f"{other}{number} domain", f"{other}0": 0, f"{other}1": 1}
            self.shapes.append(style | along | across)

    def _number(self, facet: object) -> str:
        position = self.facets.index(facet)
        return str(position + 1) if position else ""

    def _legend_height(self) -> int:
        if not self._keys:
            return 0
        widths = [text_width(key) + 45 for key in self._keys]
        fitting = max(1, int(self.width / max(widths)))
        per_row = len(widths) if sum(widths) < self.width else fitting
        lines = list(map(line_count, self._keys))
        rows = [max(lines[start : start + per_row]) for start in range(0, len(lines), per_row)]
        return sum(6 + LINE * row for row in rows) + 12

    def finish(self, x: Spec, y: Spec, *, height: float, shared: str = "xy", **more: Any) -> Spec:
        """The figure, with each panel `height` pixels tall and the `shared` axes on one scale."""
        x_title = wrapped(_title(x), self.width * 0.6)
        x = x | {"nticks": 5} if self.narrow else x
        margin = {"l": 8, "r": 16, "t": 8 + self._legend_height()}
        margin["b"] = 12 + LINE * max(map(line_count, x.get("ticktext") or [""]))
        margin["b"] += LINE * (x.get("type") == "date")
        ticks = margin["b"] + 6
        margin["b"] += 10 + LINE * line_count(x_title) if x_title else 0
        if self.facets == [None]:
            axes = {"xaxis": x | {"title": {"text": x_title}}, "yaxis": y}
        else:
            axes, height = self._grid(x, y, height, shared, ticks)
            self.note(x_title, x=0.5, y=0, yanchor="top", yshift=-ticks, font={})
        y_title = wrapped(_title(y), height)
        if self.facets == [None]:
            axes["yaxis"] = y | {"title": {"text": y_title}}
        elif y_title:
            margin["l"] = 50 + LINE * line_count(y_title)
            self.note(
                y_title, x=0, y=0.5, xanchor="left", xshift=-margin["l"], textangle=-90, font={}
            )
        legend = {"orientation": "h", "xref": "container", "yref": "container", "x": 0, "y": 1}
        layout = {
            "template": {"layout": TEMPLATE},
            "height": round(height + margin["t"] + margin["b"]),
            "margin": margin,
            "showlegend": bool(self._keys),
            "legend": legend | {"yanchor": "top", "tracegroupgap": 0, "traceorder": "normal"},
            "shapes": self.shapes,
            "annotations": self.notes,
        }
        return {"data": self.traces, "layout": layout | axes | more}

    def _grid(self, x: Spec, y: Spec, height: float, shared: str, ticks: int) -> tuple[Spec, float]:
        room = (self.width - 70) / self.columns
        titles = [wrapped(prose.name(facet), room - 15) for facet in self.facets]
        above = 9 + LINE * max(map(line_count, titles))
        step = above + height + ticks
        total = math.ceil(len(self.facets) / self.columns) * step - ticks
        gap = (18 if "y" in shared else 52) / (self.width - 70)
        pitch = (1 + gap) / self.columns
        axes = {}
        for position, (facet, title) in enumerate(zip(self.facets, titles, strict=True)):
            row, column = divmod(position, self.columns)
            number, left, top = (
                self._number(facet),
                column * pitch,
                1 - (row * step + above) / total,
            )
            spans = {"x": (left, left + pitch - gap), "y": (top - height / total, top)}
            for letter, other, axis in (("x", "y", x), ("y", "x", y)):
                axes[f"{letter}axis{number}"] = (
                    axis
                    | {
                        "title": {"text": ""},
                        "anchor": f"{other}{number}",
                        "nticks": 4 if letter == "x" else 6,
                    }
                    | {"domain": [round(min(max(end, 0), 1), 4) for end in spans[letter]]}
                    | ({"matches": letter} if number and letter in shared else {})
                )
            axes[f"yaxis{number}"]["showticklabels"] = column == 0 or "y" not in shared
            place = {
                "x": round(left, 4),
                "y": round(top, 4),
                "xanchor": "left",
                "yanchor": "bottom",
            }
            self.note(title, **place, align="left", font={"weight": 600})
        return axes, total
