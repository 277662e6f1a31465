"""The figures of a report. Each comes with the rows that it shows."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import Collection, FillBetweenPolyCollection, LineCollection
from matplotlib.figure import Figure

from sb3_ext.bench.reporting import tables
from sb3_ext.bench.reporting.gather import Group
from sb3_ext.bench.runs import CURVE_FIGURES
from sb3_ext.bench.suites import suite_of

STYLE: Any = {
    "pdf.fonttype": 42,  # TrueType: IEEE and ACM refuse Type 3 fonts
    "text.parse_math": False,
    "text.usetex": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.3,
    "font.size": 9,
}
_MARKERS = "osD^vP*X"
LABELS = {
    "score": "Score (% of the reference)",
    "mean_rate": "Rate ({unit})",
    "feasible": "Feasible slots (%)",
    "reward": "Reward a slot",
    "time_share": "Time share",
    "tx_power_w": "Transmit power (W)",
    "harvested_j": "Harvested a slot (J)",
    "consumed_j": "Consumed a slot (J)",
    "sinr_violation": "SINR violation",
    "harvest_violation": "Harvest violation",
    "sensing_violation": "Sensing violation",
    "angle_rmse_deg": "√CRB of the angle (degrees)",
    "actions": "Slots (%)",
}
"""What a report can show."""
_IN_PERCENT = ("score", "feasible")


@dataclass
class Plot:
    kind: str
    title: str
    figure: Figure
    rows: pd.DataFrame

    def save(self, stem: Path) -> None:
        self.figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
        self.figure.savefig(stem.with_suffix(".png"), dpi=160)


def plots(groups: Sequence[Group], scores: pd.DataFrame, show: Sequence[str]) -> Iterator[Plot]:
    """``scores`` has a row for each group. Draw and save within ``mpl.rc_context(STYLE)``."""
    agents = list(scores["agent"].unique())
    in_curves = [name for name in show if name in CURVE_FIGURES]
    in_sweeps = [name for name in show if name in scores]
    for title, rivals in tables.by_problem(groups).items():
        rows = scores[(scores["env"] == rivals[0].env_id) & (scores["setting"] == rivals[0].setting)]
        if "actions" in show and len(shares := tables.actions(rivals)):
            yield _histograms(title, shares, agents)
        if not rivals[0].swept and "score" in show:
            yield _bars(title, rows, agents)
        if in_curves and any(group.runs for group in rivals):
            yield _curves(title, tables.curves(rivals), tables.levels(rivals, rows), agents, in_curves)
    for (title, argument), members in _slices(groups).items():
        rows = scores.iloc[members].assign(**{argument: [groups[i].point[argument] for i in members]})
        if in_sweeps and rows[argument].astype(str).nunique() > 1:
            yield _sweep(title, argument, rows, agents, in_sweeps)


def _slices(groups: Sequence[Group]) -> dict[tuple[str, str], list[int]]:
    """The groups that differ in one swept argument only."""
    slices: dict[tuple[str, str], list[int]] = {}
    for index, group in enumerate(groups):
        for argument in group.swept:
            others = [f"{name}={json.dumps(group.point[name])}" for name in group.swept if name != argument]
            slices.setdefault((", ".join([group.env_id, *others]), argument), []).append(index)
    return slices


def _look(agent: str, agents: list[str]) -> dict[str, Any]:
    index = agents.index(agent)
    return {
        "color": mpl.colormaps["tab10"](index % 10),
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 4,
    }


def _scale(name: str) -> float:
    return 100 if name in _IN_PERCENT else 1


def _panels(env_id: str, names: Sequence[str], xlabel: str) -> tuple[Figure, dict[str, Axes]]:
    figure = Figure(figsize=(2.4 + 3.2 * len(names), 3.3), layout="constrained")
    panels = dict(zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True))
    for name, axes in panels.items():
        axes.set(xlabel=xlabel, ylabel=LABELS[name].format(unit=suite_of(env_id).rate_unit))
    return figure, panels


def _line(axes: Axes, x: Any, rows: pd.DataFrame, name: str, look: dict[str, Any], band: bool) -> Any:
    """A line with its interval, as a band or as bars."""
    middle, low, high = (_scale(name) * rows[name + end] for end in ("", "_low", "_high"))
    line = axes.plot(x, middle, **look)[0]
    at = line.get_xdata(orig=False)
    interval: Collection
    if band:
        interval = FillBetweenPolyCollection("x", at, low, high, color=look["color"], alpha=0.15, linewidth=0)
    else:
        interval = LineCollection(list(np.array([[at, at], [low, high]]).T), color=look["color"], alpha=0.5, lw=1)
    # The lines set the limits: with few seeds, an interval can be many times as wide as all that matters.
    axes.add_collection(interval, autolim=False)
    return line


def _finish(figure: Figure, title: str, lines: dict[str, Any]) -> Figure:
    figure.suptitle(title)
    legend = figure.legend(list(lines.values()), ["agent"] * len(lines), loc="outside right center", frameon=False)
    for text, name in zip(legend.get_texts(), lines, strict=True):
        text.set_text(name)  # set late, since a legend drops labels that begin with an underscore
    return figure


def _bars(title: str, rows: pd.DataFrame, agents: list[str]) -> Plot:
    figure = Figure(figsize=(6, 1.1 + 0.33 * len(rows)), layout="constrained")
    axes = figure.add_subplot(title=title, xlabel="Score (% of the reference)")
    ranked = rows.sort_values("score")
    errors = 100 * (ranked["score_high"] - ranked["score"]).fillna(0)
    colours = [_look(agent, agents)["color"] for agent in ranked["agent"]]
    bars = axes.barh(
        range(len(ranked)),
        100 * ranked["score"],
        xerr=errors,
        color=colours,
        tick_label=list(ranked["agent"]),
    )
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.margins(x=0.1)
    return Plot("scores", title, figure, rows)


def _histograms(title: str, shares: pd.DataFrame, agents: list[str]) -> Plot:
    figure, panels = _panels(shares["env"].iloc[0], ["actions"], "Action (its first entry)")
    axes, lines = panels["actions"], {}
    for agent, rows in shares.groupby("agent", sort=False):
        edges = [*rows["from"], rows["to"].iloc[-1]]
        lines[agent] = axes.stairs(100 * rows["share"], edges, color=_look(agent, agents)["color"], linewidth=1.5)
    axes.set_yscale("symlog")
    axes.yaxis.set_major_formatter("{x:g}")
    return Plot("actions", title, _finish(figure, title, lines), shares)


def _curves(title: str, curves: pd.DataFrame, untrained: pd.DataFrame, agents: list[str], names: list[str]) -> Plot:
    """Validation figures. Agents that do not train are level lines."""
    figure, panels = _panels(curves["env"].iloc[0], names, "Training steps")
    budgets, lines = curves.groupby("agent")["timesteps"].max(), {}
    for name, axes in panels.items():
        for agent, rows in curves.groupby("agent", sort=False):
            lines[agent] = _line(axes, rows["timesteps"], rows, name, _look(agent, agents), band=True)
        for agent, level in zip(untrained["agent"], _scale(name) * untrained[name], strict=True):
            lines[agent] = axes.axhline(level, color=_look(agent, agents)["color"], linestyle="--", linewidth=1)
        if budgets.max() > 5 * budgets.min():
            _log_x(axes)
    return Plot("curves", title, _finish(figure, title, lines), pd.concat([curves, untrained]))


def _log_x(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")  # the usual labels are mathematical text, which is switched off
    axes.xaxis.set_minor_formatter("")


def _sweep(title: str, argument: str, rows: pd.DataFrame, agents: list[str], names: list[str]) -> Plot:
    figure, panels = _panels(rows["env"].iloc[0], names, argument)
    numeric = pd.api.types.is_numeric_dtype(rows[argument]) and not pd.api.types.is_bool_dtype(rows[argument])
    ordered = (
        rows.sort_values(argument)
        if numeric and rows[argument].notna().all()
        else rows.assign(**{argument: rows[argument].map(str)})
    )
    for name, axes in panels.items():
        lines = {
            agent: _line(axes, each[argument].to_numpy(), each, name, _look(agent, agents), band=False)
            for agent, each in ordered.groupby("agent", sort=False)
        }
        if pd.api.types.is_integer_dtype(rows[argument]):
            axes.locator_params("x", integer=True)
        if numeric and 0 < 50 * np.min(rows[argument]) < np.max(rows[argument]):
            _log_x(axes)
    return Plot(f"sweep-{argument}", f"{title}, by {argument}", _finish(figure, title, lines), rows)
