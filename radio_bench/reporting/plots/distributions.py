"""Figures of how a metric varies from draw to draw, and of how often each action is taken."""

import math
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from radio_bench.reporting import replays, tables
from radio_bench.reporting.grouping import Group
from radio_bench.reporting.labels import Quantity
from radio_bench.reporting.plots.canvas import Canvas, Options, canvas
from radio_bench.reporting.plots.series import Where, common_metric, remark, select, series_of, swept_arguments
from radio_bench.reporting.plots.sweeps import Sweep
from radio_bench.results import Result

_ACTION_BINS = 40


def plot_cdf(
    results: Any, metric: str | None = None, *, ax: Axes | None = None, where: Where = None, **options: Unpack[Options]
) -> Axes:
    """The share of draws in which a metric is at most each value, with the draws of all seeds together.

    A draw's value is the mean over its episode. The parameters are those of :func:`plot_sweep`.
    """
    quantity, groups = common_metric(select(results, where), metric, options)
    all_series, frames = series_of(groups), []
    draws = [_pooled(series.groups[0], quantity) for series in all_series]
    with canvas(ax, all_series, **options) as drawing:
        convert = drawing.scale(drawing.axes.xaxis, quantity, np.concatenate(draws))
        for series, values in zip(all_series, draws, strict=True):
            shares = np.arange(1, len(values) + 1) / len(values)
            drawing.line(
                series, convert(np.r_[values[:1], values]), np.r_[0 * shares[:1], shares], drawstyle="steps-post"
            )
            frames.append(pd.DataFrame(tables.labels(series.groups[0]) | {quantity.name: values, "cdf": shares}))
        drawing.label(drawing.axes.yaxis, "Cumulative probability")
        return drawing.finish(pd.concat(frames))


def plot_outage(
    results: Any,
    metric: str | None = None,
    threshold: float | None = None,
    along: str | None = None,
    *,
    ax: Axes | None = None,
    where: Where = None,
    **options: Unpack[Options],
) -> Axes:
    """The share of draws in which a metric is worse than a threshold: below it, unless lower is better.

    :param threshold: in the metric's own unit. With one, the figure runs along the swept argument. Without one, or
        if nothing was swept, it runs along the threshold. The other parameters are those of :func:`plot_sweep`.
    """
    quantity, groups = common_metric(select(results, where), metric, options)
    if threshold is None and along:
        raise ValueError(f"The outage along {along} needs a threshold")
    if threshold is not None and not math.isfinite(threshold):
        raise ValueError(f"threshold={threshold}: expected a finite number")
    if threshold is None or not (along or swept_arguments(groups)):
        return _outage_by_threshold(groups, quantity, threshold, ax, options)
    sweep = Sweep(groups, along)
    rows = pd.DataFrame(
        tables.labels(group)
        | {"threshold": threshold}
        | tables.spread({"outage": [_outage(_sorted(each, quantity), quantity, threshold) for each in group.results]})
        for group in sweep.groups
    )
    with canvas(ax, sweep.series, **options) as drawing:
        _probability_axis(drawing, groups)
        return sweep.draw(drawing, rows, *(each.clip(0, 1) for each in tables.with_interval(rows, "outage")))


def _outage_by_threshold(
    groups: list[Group], quantity: Quantity, marked: float | None, ax: Axes | None, options: Options
) -> Axes:
    all_series, frames, is_cost = series_of(groups), [], quantity.better == "lower"
    draws = [_pooled(series.groups[0], quantity) for series in all_series]
    with canvas(ax, all_series, **options) as drawing:
        threshold = replace(quantity, label=f"{quantity.label} threshold")
        convert = drawing.scale(drawing.axes.xaxis, threshold, np.concatenate(draws))
        _probability_axis(drawing, groups)
        for series, values in zip(all_series, draws, strict=True):
            # The last threshold lies just beyond the best draw, where every draw is in outage.
            beyond = np.nextafter(values[:1], -np.inf) if is_cost else np.nextafter(values[-1:], np.inf)
            thresholds = np.sort(np.r_[values, beyond])
            shares = _outage(values, quantity, thresholds)
            drawing.line(series, convert(thresholds), shares, drawstyle="steps-post" if is_cost else "steps-pre")
            frames.append(pd.DataFrame(tables.labels(series.groups[0]) | {"threshold": thresholds, "outage": shares}))
        if marked is not None:
            drawing.entries["Threshold"] = drawing.axes.axvline(convert(marked), color="0.4", linewidth=0.7)
        return drawing.finish(pd.concat(frames))


def _sorted(result: Result, quantity: Quantity) -> np.ndarray:
    """Each draw's value. Only a draw that the reference solves has a score."""
    rows = result.episodes
    if quantity.name == "score":
        rows = rows[rows["attainable"] > 0]
        return np.sort((rows["earned"] / rows["attainable"]).to_numpy())
    return np.sort(rows[quantity.name].dropna().to_numpy(float))


def _pooled(group: Group, quantity: Quantity) -> np.ndarray:
    return np.sort(np.concatenate([_sorted(result, quantity) for result in group.results]))


def _outage(ordered: np.ndarray, quantity: Quantity, thresholds: Any) -> Any:
    """A value that equals the threshold meets it."""
    if not len(ordered):
        return np.full(np.shape(thresholds), np.nan)
    if quantity.better == "lower":
        return 1 - np.searchsorted(ordered, thresholds, "right") / len(ordered)
    return np.searchsorted(ordered, thresholds, "left") / len(ordered)


def _probability_axis(drawing: Canvas, groups: list[Group]) -> None:
    """Logarithmic down to what the draws resolve, and then zero."""
    draws = max(len(group.entries) * len(group.first.episodes) for group in groups)
    least = 10.0 ** -max(math.ceil(math.log10(draws)), 1)
    drawing.axes.set_yscale("symlog", linthresh=least, linscale=0.4, subs=range(2, 10))
    drawing.axes.set_ylim(-0.15 * least, 1.2)
    drawing.label(drawing.axes.yaxis, "Outage probability")


def plot_actions(results: Any, *, ax: Axes | None = None, where: Where = None, **options: Unpack[Options]) -> Axes:
    """How often the action's first entry takes each value. Runs and baselines are played again for it.

    The parameters are those of :func:`plot_sweep`.
    """
    groups = select(results, where)
    taken = {group: values for group in groups if (values := replays.first_entries(group)) is not None}
    if not taken:
        raise replays.NothingToDraw("Only the actions of run folders and of baselines can be played again")
    reach = np.concatenate([[-1, 1], *taken.values()])
    edges, all_series, frames = np.linspace(reach.min(), reach.max(), _ACTION_BINS + 1), series_of(list(taken)), []
    with canvas(ax, all_series, **options) as drawing:
        for series in all_series:
            [group] = series.groups
            shares = np.histogram(taken[group], edges)[0] / len(taken[group])
            drawing.line(series, (edges[:-1] + edges[1:]) / 2, 100 * shares, drawstyle="steps-mid")
            frames.append(pd.DataFrame(tables.labels(group) | {"from": edges[:-1], "to": edges[1:], "share": shares}))
        drawing.axes.set_yscale("symlog", linthresh=1, linscale=0.5)
        drawing.axes.yaxis.set_major_formatter("{x:g}")
        drawing.label(drawing.axes.xaxis, "Action (its first entry)")
        drawing.label(drawing.axes.yaxis, "Slots (%)")
        if missing := [group.agent for group in groups if group not in taken and not group.is_bound]:
            remark(
                options, f"The actions of {', '.join(missing)} are left out: only runs and baselines can be replayed."
            )
        return drawing.finish(pd.concat(frames))
