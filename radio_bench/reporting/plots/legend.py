"""A legend above the axes, where it can cover no data."""

import math
import textwrap
from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

POINTS_AN_INCH = 72
_LINE_SPACING = 1.2
_CENTRED = {"loc": "lower center", "bbox_to_anchor": (0.5, 1)}
_FLUSH_RIGHT = {"loc": "lower right", "bbox_to_anchor": (1, 1)}


def as_plain_text(text: Text, name: str) -> None:
    """Whatever an agent is called, its name is neither mathematics nor TeX."""
    text.set(text=name, parse_math=False, usetex=False)


def add_legend(axes: Axes, entries: Mapping[str, Artist], axes_in: float, room_in: float) -> float:
    """Add it in as many columns as fit into ``room_in``. Returns about how high it is. All lengths are in inches.

    One that is wider than the axes reaches out to their left, over the label and the ticks.
    """
    rc, font = mpl.rcParams, FontProperties(size=mpl.rcParams["legend.fontsize"])
    size = font.get_size_in_points()
    room, gap = room_in * POINTS_AN_INCH, size * rc["legend.columnspacing"]
    handle = size * (rc["legend.handlelength"] + rc["legend.handletextpad"])

    def width(line: str) -> float:
        return text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]

    names = [" ".join(name.split()) or " " for name in entries]
    widths = [width(name) for name in names]
    lines = [
        textwrap.wrap(name, max(int(0.9 * len(name) * (room - handle) / each), 1)) if each > room - handle else [name]
        for name, each in zip(names, widths, strict=True)
    ]

    def total(columns: int) -> float:
        return sum(max(each) + handle + gap for each in _columns(widths, columns)) - gap

    columns = next(count for count in range(len(names), 0, -1) if count == 1 or total(count) <= room)
    columns = math.ceil(len(names) / math.ceil(len(names) / columns))  # no more than that many rows need
    place: Any = _CENTRED if total(columns) <= axes_in * POINTS_AN_INCH else _FLUSH_RIGHT
    # The names are set late, since a legend drops those that begin with an underscore.
    legend = axes.legend(list(entries.values()), ["name"] * len(names), ncols=columns, **place)
    for text, wrapped in zip(legend.get_texts(), lines, strict=True):
        as_plain_text(text, "\n".join(wrapped))
    rows = max(map(sum, _columns(list(map(len, lines)), columns)))
    return rows * size * _LINE_SPACING / POINTS_AN_INCH


def _columns(values: list[float], count: int) -> list[list[float]]:
    """As matplotlib fills a legend."""
    return [each.tolist() for each in np.array_split(values, count)]
