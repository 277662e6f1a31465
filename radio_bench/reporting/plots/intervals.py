"""Draws 95% intervals. They set no axis's limits: with few seeds, one can be wider than all that matters."""

import numpy as np
from matplotlib.collections import FillBetweenPolyCollection, LineCollection
from matplotlib.lines import Line2D


def add_bars(line: Line2D, starts: tuple[np.ndarray, np.ndarray], ends: tuple[np.ndarray, np.ndarray]) -> None:
    """A stroke through each point of a line, from one (x, y) to another."""
    strokes = [each for each in np.array([starts, ends], float).transpose(2, 0, 1) if np.isfinite(each).all()]
    if strokes and line.axes:
        line.axes.add_collection(LineCollection(strokes, color=line.get_color(), alpha=0.6, lw=0.7), autolim=False)


def add_band(line: Line2D, low: np.ndarray, high: np.ndarray) -> None:
    """A band around a line."""
    if np.isfinite(low).any() and line.axes:
        band = FillBetweenPolyCollection("x", line.get_xdata(), low, high, color=line.get_color(), alpha=0.15, lw=0)
        line.axes.add_collection(band, autolim=False)
