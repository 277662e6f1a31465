"""Figures of one episode, which all agents played on the same draw."""

import itertools
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from radio_bench.reporting import replays, tables
from radio_bench.reporting.grouping import Group
from radio_bench.reporting.labels import Quantity
from radio_bench.reporting.plots.canvas import Options, canvas
from radio_bench.reporting.plots.series import Series, Where, common_metric, remark, select, series_of
from radio_bench.results import Timeline
from radio_gym.settings import unknown_name

_OF_ANY_ENV = {"action": Quantity("action", "Action"), "reward": Quantity("reward", "Reward", is_gain=True)}
_PATTERN_RANGE_DB = 35
"""Nulls are cut off this far below the highest lobe."""
_HEADROOM = 0.15
"""The share of the range that is added above the highest lobe, for the marks."""
_MARKS = ("v", "*", "s", "D")


def plot_episode(
    results: Any,
    metrics: str | Sequence[str] | None = None,
    episode: int = 0,
    slots: int | None = None,
    *,
    ax: Axes | Sequence[Axes] | None = None,
    where: Where = None,
    **options: Unpack[Options],
) -> Any:
    """One episode over time, with a panel for each metric. A learner is shown with its first seed.

    :param metrics: keys of ``info``, ``"reward"``, or ``"action"`` for the action's first entry. The default is the
        task's ``episode_shows``.
    :param episode: every result holds episode 0. For another, runs and baselines are played again.
    :param slots: show only the first so many.
    :param ax: one for each metric. The other parameters are those of :func:`plot_sweep`.
    :return: the axes of a metric that was given alone, and otherwise an array of axes.
    """
    if slots is not None and slots < 1:
        raise ValueError(f"slots={slots}: expected at least 1")
    groups = select(results, where)
    timelines = replays.timelines(groups, episode)
    names = [metrics] if isinstance(metrics, str) else list(metrics or next(iter(timelines.values())).shows)
    quantities = [_OF_ANY_ENV.get(name) or common_metric(list(timelines), name, options)[0] for name in names]
    all_series = series_of(list(timelines))
    frames = [_slot_rows(series, timelines[series.groups[0]], quantities)[:slots] for series in all_series]
    rows = pd.concat(frames)
    with canvas(ax, all_series, len(quantities), **options) as drawing:
        for axes, quantity in zip(drawing.panels, quantities, strict=True):
            convert = drawing.scale(axes.yaxis, quantity, rows[quantity.name])
            for series, own in zip(all_series, frames, strict=True):
                drawing.line(series, own["slot"].to_numpy(), convert(own[quantity.name].to_numpy()), axes)
        drawing.label(drawing.panels[-1].xaxis, "Slot")
        drawing.panels[-1].locator_params("x", integer=True)
        drawing.figure.align_ylabels(drawing.panels)
        _name_the_missing(options, groups, timelines, episode)
        drawing.finish(rows)
        return drawing.axes if isinstance(metrics, str) else np.array(drawing.panels)


def _slot_rows(series: Series, timeline: Timeline, quantities: Sequence[Quantity]) -> pd.DataFrame:
    for name in {each.name for each in quantities} - timeline.slots.keys():
        raise ValueError(unknown_name("metric of a slot", name, timeline.slots))
    values = {each.name: timeline.slots[each.name] for each in quantities}
    numbers = {"episode": timeline.episode, "slot": np.arange(len(timeline.slots["reward"])) + 1}
    return pd.DataFrame(tables.labels(series.groups[0]) | numbers | values)


def plot_beams(
    results: Any, episode: int = 0, *, ax: Axes | None = None, where: Where = None, **options: Unpack[Options]
) -> Axes:
    """Each agent's beam pattern in an episode's first slot, with the directions that the task marks.

    The parameters are those of :func:`plot_episode`.
    """
    groups = select(results, where)
    timelines = replays.timelines(groups, episode)
    patterns = {group: each.beams for group, each in timelines.items() if each.beams}
    if not patterns:
        raise replays.NothingToDraw(f"{groups[0].place.env_id} has no beams: its task defines no beam_pattern()")
    all_series, frames = series_of(list(patterns)), []
    top_db = max(max(pattern.gain_db) for pattern in patterns.values())
    floor_db = max(min(min(pattern.gain_db) for pattern in patterns.values()) - 1, top_db - _PATTERN_RANGE_DB)
    headroom_db = _HEADROOM * (top_db - floor_db)
    with canvas(ax, all_series, **options) as drawing:
        axes = drawing.axes
        for series in all_series:
            angles, gains, _ = patterns[series.groups[0]]
            drawing.line(series, angles, gains, linewidth=0.8)
            frames.append(pd.DataFrame(tables.labels(series.groups[0]) | {"angle_deg": angles, "gain_db": gains}))
        marks = {
            name: sorted({angle for each in patterns.values() for angle in each.marks.get(name, ())})
            for pattern in patterns.values()
            for name in pattern.marks
        }
        for (name, angles), marker in zip(marks.items(), itertools.cycle(_MARKS)):
            if angles:
                axes.vlines(angles, floor_db, top_db + headroom_db / 2, "0.45", lw=0.5, zorder=1)
                heights = np.full(len(angles), top_db + headroom_db / 2)
                [drawing.entries[name]] = axes.plot(
                    angles, heights, marker, color="black", markersize=6, mew=0, label=name
                )
                frames.append(pd.DataFrame({"mark": name, "angle_deg": angles}))
        rows = pd.concat(frames)
        axes.set_xlim(rows["angle_deg"].min(), rows["angle_deg"].max())
        axes.set_ylim(floor_db, top_db + headroom_db)
        axes.locator_params("x", steps=[1, 1.5, 3, 6, 10], nbins=7)
        axes.grid(False, axis="x")
        drawing.label(axes.xaxis, "Angle (degrees)")
        drawing.label(axes.yaxis, "Beam gain (dB)")
        _name_the_missing(options, groups, timelines, episode)
        return drawing.finish(rows)


def _name_the_missing(options: Options, groups: list[Group], timelines: dict[Group, Timeline], episode: int) -> None:
    if missing := dict.fromkeys(group.agent for group in groups if group not in timelines and not group.is_bound):
        remark(options, f"Episode {episode} is drawn without {', '.join(missing)}. {replays.WHO_HAS_EPISODES}.")
