"""Draws the two pictures of docs/first-hour.md."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

DATA, POWER, SENSING, OTHERS = "#0072B2", "#D55E00", "#009E73", "#666666"


def blank():
    axes = Figure((7, 3), layout="constrained").subplots()
    axes.set(xlim=(0, 14), ylim=(0, 6), aspect="equal")
    axes.set_axis_off()
    return axes


def box(axes, place, text):
    frame = {"boxstyle": "round,pad=0.5", "facecolor": "#F4F4F4", "edgecolor": "black"}
    axes.text(*place, text, ha="center", va="center", bbox=frame)


def arrow(axes, start, end, colour, text, place):
    axes.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": colour, "linewidth": 1.8})
    axes.text(*place, text, ha="center", va="center", color=colour)


def ehsr():
    axes = blank()
    box(axes, (2.2, 5), "Primary devices\nOne sends in each slot")
    box(axes, (2.2, 1), "Secondary device\nThe agent, with a battery")
    box(axes, (12.3, 3), "Base station")
    arrow(axes, (4.3, 4.9), (11, 3.25), OTHERS, "Their data, which interferes", (8.4, 4.8))
    arrow(axes, (4.5, 1.1), (11, 2.75), DATA, "Its data, for a share β of the slot", (8.9, 1.2))
    arrow(axes, (1.2, 4.3), (1.2, 1.7), POWER, "Harvested energy,\nfor the rest of the slot", (3.1, 3))
    return axes


def beam(axes, start, end, colour):
    along, (across, up) = np.linspace(0, 1, 60), np.subtract(end, start)
    width = 0.1 * along * np.sqrt(1 - along**2)
    along, width = np.r_[along, along[::-1]], np.r_[width, -width[::-1]]
    outline = np.column_stack([along * across - width * up, along * up + width * across]) + start
    axes.add_patch(Polygon(outline, color=colour, alpha=0.35, linewidth=0))


def iscpt():
    axes = blank()
    box(axes, (1.7, 3), "Base station\nThe agent, with\nmany antennas")
    for height, name in ((5.3, "Device 1"), (3.6, "Device K")):
        beam(axes, (3.2, 3), (8.6, height), DATA)
        box(axes, (9.6, height), name)
    axes.text(12.4, 4.45, "Each decodes a\nshare ρ of its\nsignal, and\nharvests the rest", ha="center", va="center")
    axes.text(4.6, 5, "A beam for\neach device", ha="center", va="center", color=DATA)
    beam(axes, (3.2, 3), (8.7, 1.4), SENSING)
    box(axes, (9.6, 1.2), "Target")
    arrow(axes, (8.6, 0.8), (3.3, 2.2), SENSING, "Its echo tells its angle", (4.9, 0.8))
    return axes


for draw in (ehsr, iscpt):
    draw().figure.savefig(Path(__file__).parent.parent / f"docs/{draw.__name__}.png", dpi=110)
