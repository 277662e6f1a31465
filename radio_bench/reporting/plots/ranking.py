"""The agents on one problem, as bars."""

import textwrap
from collections.abc import Sequence
from typing import Any, Unpack

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from radio_bench.reporting import tables
from radio_bench.reporting.choosing import families
from radio_bench.reporting.grouping import Group, by_place
from radio_bench.reporting.labels import Quantity
from radio_bench.reporting.plots.canvas import Options, canvas
from radio_bench.reporting.plots.series import Where, common_metric, select, series_of

_LETTERS_AN_INCH = 8
"""Of the figure's width: names take less than half of it."""
_BAR_IN, _LINE_IN, _AXIS_IN = 0.18, 0.135, 0.55
"""The height of a bar's row, of each line of its name, and of the axis below."""


def plot_scores(
    results: Any,
    metric: str | None = "score",
    *,
    ax: Axes | None = None,
    where: Where = None,
    **options: Unpack[Options],
) -> Axes:
    """A bar for each agent, best first: its mean over seeds, with its 95% interval.

    The parameters are those of :func:`plot_sweep`.
    """
    quantity, groups = common_metric(select(results, where), metric, options)
    ranked = [group for rivals in by_place(groups).values() for group in _ranked(rivals, quantity)]
    all_series, rows = series_of(ranked, with_dashes=False), tables.scores(ranked)
    with canvas(ax, all_series, **options) as drawing:
        axes = drawing.axes
        middle, low, high = map(
            drawing.scale(axes.xaxis, quantity, rows[quantity.name]), tables.with_interval(rows, quantity.name)
        )
        names = [textwrap.wrap(each.name, int(_LETTERS_AN_INCH * drawing.figure.get_figwidth())) for each in all_series]
        at = -np.arange(len(ranked))
        axes.barh(
            at,
            np.where(np.isfinite(middle), middle, 0),
            0.65,
            alpha=0.7,
            color=[drawing.look(each)["color"] for each in all_series],
        )
        axes.hlines(at, low, high, color="black", linewidth=0.8)
        axes.set_yticks(at, ["\n".join(lines) for lines in names], parse_math=False, usetex=False)
        axes.tick_params(axis="y", length=0)
        axes.grid(False, axis="y")
        axes.set_ylim(at[-1] - 0.6, 0.6)
        # The numbers stand in a column of their own, where no interval runs through them.
        form = ".1f" if quantity.name in ("score", "feasible") else ".4g"
        for y, value in zip(at.tolist(), middle, strict=True):
            number = "none" if np.isnan(value) else format(value, form).replace("-", "−")
            axes.text(
                1.02,
                y,
                number,
                transform=axes.get_yaxis_transform(),
                va="center_baseline",
                size=mpl.rcParams["ytick.labelsize"],
            )
        if drawing.is_new:
            drawing.figure.set_figheight(_AXIS_IN + len(names) * max(_BAR_IN, _LINE_IN * max(map(len, names))))
        return drawing.finish(rows)


def _ranked(rivals: Sequence[Group], quantity: Quantity) -> list[Group]:
    """Best first. The settings of one learner stay in their order, at the place of the first."""
    sign = 1 if quantity.better == "lower" else -1

    def rank(family: list[Group]) -> float:
        return float(np.nan_to_num(sign * family[0].by_seed[quantity.name].mean(), nan=np.inf))

    return [group for family in sorted(families(rivals), key=rank) for group in family]
