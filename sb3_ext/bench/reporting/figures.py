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
from matplotlib.figure import Figure

from sb3_ext.bench.reporting import tables
from sb3_ext.bench.reporting.gather import Group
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


@dataclass
class Plot:
    kind: str
    title: str
    figure: Figure
    rows: pd.DataFrame

    def save(self, stem: Path) -> None:
        self.figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
        self.figure.savefig(stem.with_suffix(".png"), dpi=160)


def plots(groups: Sequence[Group], scores: pd.DataFrame) -> Iterator[Plot]:
    """``scores`` has a row for each group. Draw and save within ``mpl.rc_context(STYLE)``."""
    agents = list(scores["agent"].unique())
    for title, rivals in tables.by_problem(groups).items():
        rows = scores[(scores["env"] == rivals[0].env_id) & (scores["setting"] == rivals[0].setting)]
        if not rivals[0].swept:
            yield _bars(title, rows, agents)
        if any(group.curves for group in rivals):
            yield _curves(title, tables.curves(rivals), agents)
    for (title, argument), members in _slices(groups).items():
        rows = scores.iloc[members].assign(**{argument: [groups[i].point[argument] for i in members]})
        if rows[argument].astype(str).nunique() > 1:
            yield _sweep(title, argument, rows, agents)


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


def _band(axes: Axes, x: Any, rows: pd.DataFrame, name: str, scale: float, look: dict[str, Any]) -> Any:
    axes.fill_between(
        x, scale * rows[f"{name}_low"], scale * rows[f"{name}_high"], color=look["color"], alpha=0.2, lw=0
    )
    return axes.plot(x, scale * rows[name], **look)[0]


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


def _curves(title: str, curves: pd.DataFrame, agents: list[str]) -> Plot:
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel="Training steps", ylabel="Validation score (% of the reference)")
    lines = {
        agent: _band(axes, rows["timesteps"], rows, "score", 100, _look(agent, agents))
        for agent, rows in curves.groupby("agent", sort=False)
    }
    axes.axhline(100, color="black", linestyle="--", linewidth=0.8)
    budgets = curves.groupby("agent")["timesteps"].max()
    if budgets.max() > 5 * budgets.min():
        _log_x(axes)
    return Plot("curves", title, _finish(figure, title, lines), curves)


def _log_x(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")  # the usual labels are mathematical text, which is switched off
    axes.xaxis.set_minor_formatter("")


def _sweep(title: str, argument: str, rows: pd.DataFrame, agents: list[str]) -> Plot:
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    numeric = pd.api.types.is_numeric_dtype(rows[argument]) and not pd.api.types.is_bool_dtype(rows[argument])
    ordered = (
        rows.sort_values(argument)
        if numeric and rows[argument].notna().all()
        else rows.assign(**{argument: rows[argument].map(str)})
    )
    panels = [
        ("mean_rate", 1, f"Rate ({suite_of(rows['env'].iloc[0]).rate_unit})"),
        ("score", 100, "Score (% of the reference)"),
    ]
    for axes, (name, scale, label) in zip(figure.subplots(1, 2), panels, strict=True):
        lines = {
            agent: _band(axes, each[argument].to_numpy(), each, name, scale, _look(agent, agents))
            for agent, each in ordered.groupby("agent", sort=False)
        }
        axes.set(xlabel=argument, ylabel=label)
        if numeric and 0 < 50 * np.min(rows[argument]) < np.max(rows[argument]):
            _log_x(axes)
    return Plot(f"sweep-{argument}", f"{title}, by {argument}", _finish(figure, title, lines), rows)
