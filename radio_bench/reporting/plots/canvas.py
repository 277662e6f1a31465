"""The axes that one figure is drawn on, and the rows that it shows."""

import functools
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict, Unpack
from weakref import WeakKeyDictionary

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D

from radio_bench.reporting import text, units
from radio_bench.reporting.labels import Quantity
from radio_bench.reporting.latex import latex_text
from radio_bench.reporting.plots import looks, style
from radio_bench.reporting.plots.legend import POINTS_AN_INCH, add_legend
from radio_bench.reporting.plots.series import Series
from radio_gym.settings import unknown_name

_HEIGHT_IN, _PANEL_HEIGHT_IN = 2.35, 1.15
"""Without the legend: of a figure with one panel, and of each of several."""
_MARGIN_IN, _EDGES_IN = 0.65, 0.25
"""About what the label and the ticks of an axis take, and what a legend leaves free of the figure's width."""
_FLAT, _AROUND_FLAT = 1e-5, (0.95, 1.05)
"""Values that differ by less than this share differ by rounding, and the axis spans this much around them."""
_LETTER_WIDTH = 0.47
"""The mean width of a letter, in units of the font's size."""
_MARKERS_A_LINE = 8

_rows: WeakKeyDictionary[Axes, pd.DataFrame] = WeakKeyDictionary()


class Options(TypedDict, total=False):
    """What every plotting function takes by keyword."""

    width: str | float
    """``"column"`` (3.5 in), ``"double"`` (7.16 in), or inches."""
    style: Any
    """A matplotlib style, which is applied on top of ours: a name, a file, a dict, or a list of those."""
    looks: Mapping[str, Mapping[str, Any]]
    """By an agent's name, keywords of ``plot`` that replace its own, such as ``color``."""
    off_screen: bool
    """Keep a new figure from pyplot, which would show it, and hold it until it is closed."""
    remarks: list[str]
    """What a reader must know, such as an agent that is left out, is appended here and not given as a warning."""


def check_options(options: Options) -> None:
    """Refuse a mistyped option before anything is drawn."""
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(unknown_name("option", name, Options.__annotations__))
    style.inches(options.get("width", "column"))
    style.settings(options.get("style"), whole_figure=True)


class Canvas:
    """What :func:`canvas` yields."""

    def __init__(self, panels: list[Axes], series: Sequence[Series], is_new: bool, options: Options) -> None:
        self.panels, self.axes, self.is_new, self._options = panels, panels[0], is_new, options
        self.figure: Any = self.axes.get_figure(root=True)
        self.entries: dict[str, Artist] = {}
        self._names = [each.name for each in series]
        self._numbers = looks.numbers_of(each.agent for each in series)

    def look(self, series: Series) -> dict[str, Any]:
        """The keywords of ``plot`` for an agent."""
        own = mpl.cbook.normalize_kwargs(dict(self._options.get("looks", {}).get(series.agent, {})), Line2D)
        return looks.look(self._numbers[series.agent], series.variant) | own

    def line(self, series: Series, x: Any, y: Any, axes: Axes | None = None, **keywords: Any) -> Line2D:
        """Draw an agent's line, and note it for the legend. A long line has only a few markers."""
        stride = len(x) // _MARKERS_A_LINE if len(x) > 3 * _MARKERS_A_LINE else 1
        first = stride * self._names.index(series.name) // len(self._names)  # so that no marker hides another
        keywords = {"label": series.name, "markevery": (first, stride)} | keywords | self.look(series)
        self.entries[series.name] = line = (axes or self.axes).plot(x, y, **keywords)[0]
        return line

    def scale(self, axis: Axis, quantity: Quantity, values: Any) -> Callable[[Any], Any]:
        """Label an axis and choose its scale. Returns the function that converts values to its unit."""
        values = np.asarray(values, float)
        values = values[np.isfinite(values)]
        unit = units.for_axis(quantity.unit, values)
        self.label(axis, quantity.heading(unit.symbol))
        if units.spans_decades(values) and not (quantity.is_gain or unit.symbol.startswith("dB")):
            axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
        shown = unit.convert(values)
        if len(shown) > 1 and np.ptp(shown) < _FLAT * abs(shown[0]):
            ends = [(share * shown[0],) * 2 for share in _AROUND_FLAT]
            axis.axes.update_datalim(ends, updatex=axis is axis.axes.xaxis, updatey=axis is axis.axes.yaxis)
        return unit.convert

    def label(self, axis: Axis, label: str) -> None:
        """Label an axis, on as many lines as its length needs."""
        box = axis.axes.bbox
        length_pt = POINTS_AN_INCH * (box.width if axis is axis.axes.xaxis else box.height) / self.figure.dpi
        if "$" not in label:  # a user's mathematics stays whole
            letters = max(int(1.1 * length_pt / (_LETTER_WIDTH * axis.label.get_fontproperties().get_size())), 12)
            lines = textwrap.wrap(label, letters, break_long_words=False)
            label = "\n".join(map(latex_text, lines) if axis.label.get_usetex() else lines)
        axis.set_label_text(label)

    def finish(self, rows: pd.DataFrame) -> Axes:
        """Add the legend, and keep the rows for :func:`save_figure`."""
        _rows.update(dict.fromkeys(self.panels, rows))
        if self.entries:
            whole_in, own_in = self.figure.get_figwidth(), self.axes.bbox.width / self.figure.dpi
            widths_in = (whole_in - _MARGIN_IN, whole_in - _EDGES_IN) if self.is_new else (own_in, own_in)
            height_in = add_legend(self.axes, self.entries, *widths_in)
            if self.is_new:
                self.figure.set_figheight(self.figure.get_figheight() + height_in)
        return self.axes


@contextmanager
def canvas(ax: Any, series: Sequence[Series], panels: int = 1, **options: Unpack[Options]) -> Iterator[Canvas]:
    """Draw these series on the user's axes, or on a new figure of so many panels above each other."""
    check_options(options)
    given = [] if ax is None else list(np.ravel(ax))
    if ax is not None and (len(given) != panels or not all(isinstance(each, Axes) for each in given)):
        raise ValueError(
            f"ax must be {'matplotlib axes' if panels == 1 else f'a list of {panels} axes'}, got {ax!r:.80}"
        )
    rc = style.settings(options.get("style"), whole_figure=not given)
    if given and options.get("style") is None:
        rc = getattr(given[0].get_figure(root=True), "rc", rc)
    size = style.inches(options.get("width", "column")), max(_HEIGHT_IN, panels * _PANEL_HEIGHT_IN)
    if not given:
        given = _new_panels(size, panels, rc, options.get("off_screen", False))
    with mpl.rc_context(rc):
        yield Canvas(given, series, ax is None, options)


def _new_panels(size: tuple[float, float], count: int, rc: Any, off_screen: bool) -> list[Axes]:
    make: Any = style.PaperFigure
    if not off_screen:
        from matplotlib import pyplot

        pyplot.get_backend()  # a notebook's backend starts by changing rcParams, which the block below would undo
        make = functools.partial(pyplot.figure, FigureClass=style.PaperFigure)
    with mpl.rc_context(rc):
        figure = make(figsize=size, layout="constrained")
        figure.rc = rc
        return list(figure.subplots(count, sharex=True, squeeze=False)[:, 0])


def save_figure(ax: Any, path: str | Path) -> Path:
    """Write a figure as PDF with embedded fonts and as PNG, and the rows that it shows as CSV. Returns the PDF's path.

    :param ax: what a plotting function returned.
    :param path: such as ``"figures/rate"`` or ``"figures/rate.pdf"``.
    """
    axes, path = np.ravel(ax)[0], Path(path)
    if not isinstance(axes, Axes):
        raise TypeError(f"save_figure takes the axes that a plotting function returned, not {ax!r:.80}")
    figure: Any = axes.get_figure(root=True)
    stem = path.with_suffix("") if path.suffix in (".pdf", ".png", ".csv") else path
    stem.parent.mkdir(parents=True, exist_ok=True)
    engine = figure.get_layout_engine()
    try:
        with mpl.rc_context(getattr(figure, "rc", style.EMBEDDED_FONTS)):
            if engine:  # savefig would find the layout anew for each file, which is most of the work
                engine.execute(figure)
                figure.set_layout_engine(None)
            figure.savefig(f"{stem}.png")
            figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
    finally:
        figure.set_layout_engine(engine)
    if tables := {id(_rows[each]): _rows[each] for each in figure.axes if each in _rows}:
        text.write_csv(pd.concat(tables.values()), Path(f"{stem}.csv"))
    return Path(f"{stem}.pdf")
