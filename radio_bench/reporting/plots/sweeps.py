"""Figures that run along a swept argument."""

import textwrap
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from radio_bench.record import text
from radio_bench.reporting import tables, units
from radio_bench.reporting.grouping import Group
from radio_bench.reporting.labels import Quantity
from radio_bench.reporting.plots.canvas import Canvas, Options, canvas
from radio_bench.reporting.plots.intervals import add_bars
from radio_bench.reporting.plots.series import Series, Where, common_metric, select, series_of, swept_argument

_LETTERS_ACROSS = 48
"""About so many letters fit along the axis of one column."""
_MOST_TICKS = 9
"""Up to so many swept values, each gets a tick if they are evenly spaced."""


def plot_sweep(
    results: Any,
    metric: str | None = None,
    along: str | None = None,
    *,
    ax: Axes | None = None,
    where: Where = None,
    **options: Unpack[Options],
) -> Axes:
    """A metric against a swept argument: each agent's mean over seeds, with its 95% interval.

    :param results: what ``report`` takes: sweep folders, run folders, result files, ``Result`` objects.
    :param metric: ``"score"``, or any key of ``info``. The default is the objective.
    :param along: the argument. It may be left out if only one was swept.
    :param where: keeps only some results, as in ``{"num_devices": 4, "agent": ["APG", "sdr"]}``.
    """
    quantity, groups = common_metric(select(results, where), metric, options)
    sweep = Sweep(groups, along)
    with canvas(ax, sweep.series, **options) as drawing:
        rows = tables.scores(sweep.groups)
        convert = drawing.scale(drawing.axes.yaxis, quantity, rows[quantity.name])
        return sweep.draw(drawing, rows, *map(convert, tables.with_interval(rows, quantity.name)))


def plot_tradeoff(
    results: Any,
    x: str,
    y: str | None = None,
    along: str | None = None,
    *,
    ax: Axes | None = None,
    where: Where = None,
    **options: Unpack[Options],
) -> Axes:
    """The metric ``y`` against the metric ``x``, with a point for each value of a swept argument.

    ``y`` is the objective by default. The other parameters are those of :func:`plot_sweep`.
    """
    across, groups = common_metric(select(results, where), x, options)
    up, groups = common_metric(groups, y, options)
    sweep = Sweep(groups, along)
    with canvas(ax, sweep.series, **options) as drawing:
        rows, axes = tables.scores(sweep.groups), drawing.axes
        xs, left, right = map(
            drawing.scale(axes.xaxis, across, rows[across.name]), tables.with_interval(rows, across.name)
        )
        ys, low, high = map(drawing.scale(axes.yaxis, up, rows[up.name]), tables.with_interval(rows, up.name))
        for series, own in sweep.parts():
            line = drawing.line(series, xs[own], ys[own])
            add_bars(line, (xs[own], low[own]), (xs[own], high[own]))
            add_bars(line, (left[own], ys[own]), (right[own], ys[own]))
        return drawing.finish(sweep.with_argument(rows))


class Sweep:
    """The series of a figure, each in the order of the swept argument."""

    def __init__(self, groups: Sequence[Group], along: str | None) -> None:
        self.argument: Quantity = swept_argument(groups, along)
        self.series = series_of(groups, self.argument.name)
        self._is_numeric = all(type(self._value(group)) in (int, float) for group in groups)
        for series in self.series if self._is_numeric else ():
            series.groups.sort(key=self._value)
        self.groups = [group for series in self.series for group in series.groups]
        """One series after another. A figure has a row for each."""
        self._values = [self._value(group) if self._is_numeric else self._text(group) for group in self.groups]

    def parts(self) -> list[tuple[Series, slice]]:
        """Each series, with its rows."""
        ends = np.cumsum([len(series.groups) for series in self.series])
        return [(series, slice(end - len(series.groups), end)) for series, end in zip(self.series, ends, strict=True)]

    def with_argument(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows with the argument's values. A threshold may share its name with the metric that it limits."""
        name = self.argument.name
        return pd.concat(
            [rows.rename(columns={name: f"{name} (measured)"}), pd.Series(self._values, name=name)], axis=1
        )

    def draw(self, drawing: Canvas, rows: pd.DataFrame, middle: np.ndarray, low: np.ndarray, high: np.ndarray) -> Axes:
        """Finish a figure of these values, one a row, against the argument."""
        at = self._number_axis(drawing) if self._is_numeric else self._name_axis(drawing)
        for series, own in self.parts():
            add_bars(drawing.line(series, at[own], middle[own]), (at[own], low[own]), (at[own], high[own]))
        return drawing.finish(self.with_argument(rows))

    def _value(self, group: Group) -> Any:
        return group.place.values[self.argument.name]

    def _text(self, group: Group) -> str:
        return group.place.texts.get(self.argument.name) or text(self._value(group))

    def _number_axis(self, drawing: Canvas) -> np.ndarray:
        axes = drawing.axes
        at = drawing.scale(axes.xaxis, self.argument, self._values)(np.array(self._values, float))
        distinct = np.unique(at)
        if distinct[0] == 0 and units.spans_decades(distinct[1:]) and not self.argument.unit.startswith("dB"):
            # A sweep of an error often starts with none, which a log axis could not show.
            axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(distinct[1])), linscale=0.9)
        elif axes.get_xscale() == "linear" and len(distinct) <= _MOST_TICKS and np.allclose(np.diff(distinct, 2), 0):
            axes.set_xticks(distinct, [f"{value:.4g}".replace("-", "−") for value in distinct])
        elif axes.get_xscale() == "linear" and (distinct % 1 == 0).all():
            axes.locator_params("x", integer=True)
        return at

    def _name_axis(self, drawing: Canvas) -> np.ndarray:
        at, names = pd.factorize(pd.Series(self._values))
        drawing.label(drawing.axes.xaxis, self.argument.heading())
        drawing.axes.set_xticks(
            range(len(names)),
            [textwrap.fill(name, _LETTERS_ACROSS // len(names) + 1) for name in names],
            parse_math=False,
            usetex=False,
        )
        return at
