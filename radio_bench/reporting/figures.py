"""The figures of a report. Each comes with the rows that it shows."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import Collection, FillBetweenPolyCollection, LineCollection
from matplotlib.figure import Figure

from radio_bench.reporting import training_rows
from radio_bench.reporting.choosing import families
from radio_bench.reporting.grouping import Group, by_place, sorted_into
from radio_bench.reporting.places import unnamed_differences
from radio_bench.reporting.shown import metric_label
from radio_bench.results import Result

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
_LOG_AXIS_RATIO = 50
"""A swept argument gets a log axis if its largest value is this many times its smallest."""
_LOG_STEPS_RATIO = 5
"""The same for training steps, so that a short run does not vanish beside a long one."""
_TITLE_LETTERS_AN_INCH = 11


@dataclass
class Plot:
    """A figure, the rows behind it, and what its reader must know."""

    kind: str
    title: str
    figure: Figure
    rows: pd.DataFrame
    remarks: list[str] = field(default_factory=list)

    def save(self, stem: Path) -> None:
        """Write it as PDF and PNG."""
        self.figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
        self.figure.savefig(stem.with_suffix(".png"), dpi=160)


@dataclass(frozen=True)
class _Quantity:
    column: str
    label: str
    scale: float = 1


def _quantities(result: Result, show: Sequence[str] | None) -> list[_Quantity]:
    """Those of the names that a result has."""
    if show is None:
        is_task, minimised = "feasible" in result.metrics, result.metrics[result.objective].better == "lower"
        # A cost is low where constraints are ignored, so it stands beside how often they are met.
        show = [result.objective] * is_task + ["feasible"] * (minimised and "cost" in result.metrics) + ["score"]
    known = {column: _Quantity(column, metric_label(metric)) for column, metric in result.metrics.items()}
    known |= {"feasible": _Quantity("feasible", "Feasible slots (%)", 100)} if "feasible" in known else {}
    known["score"] = _Quantity("score", *(("Score (% of the reference)", 100) if result.reference else ("Return", 1)))
    return [known[column] for column in dict.fromkeys(map(result.column, show)) if column in known]


def plots(groups: Sequence[Group], scores: pd.DataFrame, show: Sequence[str] | None) -> Iterator[Plot]:
    """``scores`` has a row for each group. Draw and save within ``mpl.rc_context(STYLE)``."""
    agents, row_of = list(scores["agent"].unique()), {group: row for row, group in enumerate(groups)}

    def rows(members: Sequence[Group]) -> pd.DataFrame:
        return scores.iloc[[row_of[group] for group in members]]

    slices = _slices(groups)
    in_slices = {group for members in slices.values() for group in members}
    for place, rivals in by_place(groups).items():
        quantities = _quantities(rivals[0].first, show)
        if "actions" in (show or ()) and len(shares := training_rows.actions(rivals)):
            yield _histograms(place.title(), shares, agents)
        if rivals[0] not in in_slices:
            for score in (each for each in quantities if each.column == "score"):
                yield _bars(place.title(), rows(_ranked(rivals, rows(rivals)["score"])), agents, score)
        if any(group.runs for group in rivals):
            yield from _curves(rivals, agents, quantities)
    for (argument, *_), members in slices.items():
        if quantities := _quantities(members[0].first, show):
            yield _sweep(argument, members, rows(members), agents, quantities)


def _slices(groups: Sequence[Group]) -> dict[tuple[str, ...], list[Group]]:
    """The groups whose titles differ in one argument only. Another objective, or a return, has another axis."""
    pairs = [(argument, group) for group in groups for argument in group.place.axes]

    def key(pair: tuple[str, Group]) -> tuple[str, ...]:
        argument, group = pair
        return argument, group.place.title(argument), group.first.objective, str(bool(group.first.reference))

    slices = {key: [group for _, group in members] for key, members in sorted_into(pairs, key).items()}
    return {key: members for key, members in slices.items() if len(by_place(members)) > 1}


def _ranked(rivals: Sequence[Group], scores: pd.Series) -> list[Group]:
    """Best first. The settings of one learner stay in their order, at the place of the first."""
    score_of = dict(zip(rivals, scores.fillna(-np.inf), strict=True))
    return [group for family in sorted(families(rivals), key=lambda each: -score_of[each[0]]) for group in family]


def _look(agent: str, agents: list[str]) -> dict[str, Any]:
    index = agents.index(agent)
    return {"color": mpl.colormaps["tab10"](index % 10), "marker": _MARKERS[index % len(_MARKERS)], "markersize": 4}


def _panels(quantities: Sequence[_Quantity], xlabel: str) -> tuple[Figure, dict[_Quantity, Axes]]:
    figure = Figure(figsize=(2.4 + 3.2 * len(quantities), 3.3), layout="constrained")
    panels = dict(zip(quantities, figure.subplots(1, len(quantities), sharex=True, squeeze=False)[0], strict=True))
    for quantity, axes in panels.items():
        axes.set(xlabel=xlabel, ylabel=textwrap.fill(quantity.label, 36))
    return figure, panels


def _line(axes: Axes, x: Any, rows: pd.DataFrame, quantity: _Quantity, look: dict[str, Any], band: bool) -> Any:
    """A line with its interval, as a band or as bars."""
    middle, low, high = (quantity.scale * rows[quantity.column + end] for end in ("", "_low", "_high"))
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


def _entitle(figure: Figure, title: str) -> None:
    figure.suptitle(textwrap.fill(title, int(_TITLE_LETTERS_AN_INCH * figure.get_figwidth())))


def _finish(figure: Figure, title: str, lines: dict[str, Any]) -> Figure:
    _entitle(figure, title)
    legend = figure.legend(list(lines.values()), ["agent"] * len(lines), loc="outside right center", frameon=False)
    for text, name in zip(legend.get_texts(), lines, strict=True):
        text.set_text(textwrap.fill(name, 32))  # set late, since a legend drops labels that begin with an underscore
    return figure


def _bars(title: str, ranked: pd.DataFrame, agents: list[str], score: _Quantity) -> Plot:
    figure = Figure(figsize=(6, 1.1 + 0.33 * len(ranked)), layout="constrained")
    axes = figure.add_subplot(xlabel=score.label)
    bars = axes.barh(
        -np.arange(len(ranked)),
        score.scale * ranked["score"].fillna(0),
        xerr=score.scale * (ranked["score_high"] - ranked["score"]).fillna(0),
        color=[_look(agent, agents)["color"] for agent in ranked["agent"]],
        tick_label=[textwrap.fill(agent, 45) for agent in ranked["agent"]],
    )
    axes.bar_label(
        bars, ["no score" if np.isnan(each) else f"{score.scale * each:.1f}" for each in ranked["score"]], padding=3
    )
    axes.margins(x=0.15)
    _entitle(figure, title)
    return Plot("scores", title, figure, ranked)


def _histograms(title: str, shares: pd.DataFrame, agents: list[str]) -> Plot:
    figure, panels = _panels([_Quantity("share", "Slots (%)")], "Action (its first entry)")
    [axes], lines = panels.values(), {}
    for agent, rows in shares.groupby("agent", sort=False):
        edges = [*rows["from"], rows["to"].iloc[-1]]
        lines[agent] = axes.stairs(100 * rows["share"], edges, color=_look(agent, agents)["color"], linewidth=1.5)
    axes.set_yscale("symlog")
    axes.yaxis.set_major_formatter("{x:g}")
    return Plot("actions", title, _finish(figure, title, lines), shares)


def _curves(rivals: Sequence[Group], agents: list[str], quantities: list[_Quantity]) -> Iterator[Plot]:
    """All on the validation split. Agents that do not train are level lines."""
    columns = [each.column for each in quantities]
    curves, title = training_rows.curves(rivals, columns), f"{rivals[0].place.title()}, on validation episodes"
    if not (quantities := [each for each in quantities if each.column in curves]):
        return
    levels, remarks = training_rows.levels(rivals, columns)
    figure, panels = _panels(quantities, "Training steps")
    budgets, lines = curves.groupby("agent")["timesteps"].max(), {}
    for quantity, axes in panels.items():
        for agent, rows in curves.groupby("agent", sort=False):
            lines[agent] = _line(axes, rows["timesteps"], rows, quantity, _look(agent, agents), band=True)
        for level in levels.to_dict("records"):
            height, colour = quantity.scale * level.get(quantity.column, np.nan), _look(level["agent"], agents)["color"]
            lines[level["agent"]] = axes.axhline(height, color=colour, linestyle="--", linewidth=1)
        if budgets.max() > _LOG_STEPS_RATIO * budgets.min():
            _log_x(axes)
        else:
            axes.locator_params("x", nbins=5)
    yield Plot("curves", title, _finish(figure, title, lines), pd.concat([curves, levels]), remarks)


def _log_x(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")  # the usual labels are mathematical text, which is switched off
    axes.xaxis.set_minor_formatter("")


def _sweep(
    argument: str, members: list[Group], rows: pd.DataFrame, agents: list[str], quantities: list[_Quantity]
) -> Plot:
    title = members[0].place.title(argument)
    if others := unnamed_differences(list(by_place(members))):
        title += f" (also changing: {', '.join(others)})"
    values: list[Any] = [group.place.values.get(argument) for group in members]
    numeric = all(type(value) in (int, float) for value in values)
    along = pd.Series(values if numeric else [group.place.texts[argument] for group in members], rows.index)
    ordered = rows.loc[along.sort_values(kind="stable").index] if numeric else rows
    figure, panels = _panels(quantities, argument)
    for quantity, axes in panels.items():
        lines = {
            agent: _line(axes, along[each.index].to_numpy(), each, quantity, _look(agent, agents), band=False)
            for agent, each in ordered.groupby("agent", sort=False)
        }
        if all(type(value) is int for value in values):
            axes.locator_params("x", integer=True)
        if numeric and 0 < _LOG_AXIS_RATIO * min(values) < max(values):
            _log_x(axes)
    # A threshold may share its name with the figure that it limits.
    rows = rows.rename(columns={argument: f"{argument} (measured)"}).assign(**{argument: along})
    return Plot(f"sweep-{argument}", f"{title}, by {argument}", _finish(figure, title, lines), rows)
