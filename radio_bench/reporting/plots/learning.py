"""Learning curves."""

from typing import Any, Unpack

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from radio_bench.reporting import tables, training_rows
from radio_bench.reporting.grouping import Group, by_place
from radio_bench.reporting.plots.canvas import Options, canvas
from radio_bench.reporting.plots.intervals import add_band
from radio_bench.reporting.plots.series import Where, common_metric, remark, select, series_of
from radio_bench.reporting.replays import NothingToDraw

_LOG_STEPS_RATIO = 5
"""Steps get a log axis if one run is this many times as long as another, so that the short one does not vanish."""
_POINTS_OF_A_LEVEL = 60


def plot_curves(
    results: Any,
    metric: str | None = "score",
    *,
    ax: Axes | None = None,
    where: Where = None,
    **options: Unpack[Options],
) -> Axes:
    """A metric on validation episodes against training steps, with its 95% interval over seeds.

    It needs run folders or a sweep's folder. Agents that do not train are level lines. The parameters are those of
    :func:`plot_sweep`.
    """
    quantity, groups = common_metric(select(results, where), metric, options)
    curves = {group: rows for group in groups if group.runs and quantity.name in (rows := training_rows.curve(group))}
    if not curves:
        raise NothingToDraw(f"There is no learning curve of {quantity.name}: pass run folders, or a sweep's folder")
    levels: dict[Group, dict[str, Any]] = {}
    remarks = []
    for rivals in by_place(groups).values():
        found, said = training_rows.levels(rivals) if any(group.runs for group in rivals) else ({}, [])
        levels |= {group: row for group, row in found.items() if quantity.name in row}
        remarks += said
    all_series = series_of([group for group in groups if group in curves or group in levels])
    rows = pd.concat([*curves.values(), pd.DataFrame(levels.values())])
    budgets, first = [each["timesteps"].max() for each in curves.values()], rows["timesteps"].min()
    is_log = max(budgets) > _LOG_STEPS_RATIO * min(budgets)
    span = (
        np.geomspace(first, max(budgets), _POINTS_OF_A_LEVEL)
        if is_log
        else np.linspace(0, max(budgets), _POINTS_OF_A_LEVEL)
    )
    with canvas(ax, all_series, **options) as drawing:
        axes = drawing.axes
        convert = drawing.scale(axes.yaxis, quantity, rows[quantity.name])
        for series in all_series:
            [group] = series.groups
            if group in levels:
                drawing.line(series, span, np.full(len(span), convert(levels[group][quantity.name])))
            else:
                middle, low, high = map(convert, tables.with_interval(curves[group], quantity.name))
                add_band(drawing.line(series, curves[group]["timesteps"].to_numpy(), middle), low, high)
        if is_log:
            axes.set_xscale("log")
        else:
            axes.locator_params("x", nbins=6)
        axes.xaxis.set_major_formatter(EngFormatter(sep="", usetex=False, useMathText=False))
        axes.xaxis.set_minor_formatter("")
        drawing.label(axes.xaxis, "Training steps")
        for each in remarks:
            remark(options, each)
        return drawing.finish(rows)
