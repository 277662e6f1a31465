"""Describes and plots an array of channels, without ever holding a mapped file in memory."""

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from radio_gym.data import Channels, Layout
from radio_gym.data.axes import PARTS, Order, fitting_orders, settle_order
from radio_gym.data.headings import names_a_power, words
from radio_gym.data.survey import read_box
from radio_gym.data.variables import RefusedError, Variable

_PLOTTED_ROWS, _PLOTTED_COLUMNS = 500, 256
_MOST_LINES = 4
"""More columns than this are drawn as a map."""


def likely_orders(variable: Variable, layout: Layout, named: str | None) -> list[Order]:
    """The order that was named or is evident, or else every one that fits, the likeliest first."""
    with contextlib.suppress(RefusedError):
        return [settle_order(variable, layout, named, {})]
    if named:
        return []
    shape, names = list(variable.shape), {}
    if layout.is_complex and variable.dtype.kind != "c":
        if 2 not in shape or variable.long_axes < 3:
            return []
        names[max(at for at, size in enumerate(shape) if size == 2)] = PARTS
    # Axes that the layout has no room for are most often the last ones: subcarriers, or time.
    long = [at for at, size in enumerate(shape) if size > 1 and at not in names]
    counts = sorted({len(axes) for axes in layout.axes}, reverse=not variable.stacked)
    orders = []
    for count in counts:
        further = names | {at: f"axis{at}=0" for at in long[count:]}
        rest = replace(variable, shape=tuple(1 if at in further else size for at, size in enumerate(shape)))
        for order in fitting_orders(rest, layout, {}) if count <= len(long) else ():
            full = tuple(further.get(at, name) for at, name in enumerate(order.names))
            orders += [Order(full, variable.shape, order.axes)] * (len(order.axes) == count)
        if orders and not variable.stacked:
            break
    return list({str(order): order for order in orders if not set(order.axes) - set(order.names)}.values())


def describe_channels(channels: Channels, layout: Layout, figure: Figure) -> tuple[list[str], dict[str, Any]]:
    """Lines about the gains and the bad rows, and the arguments that they call for. It also draws the figure."""
    survey, first = channels.survey, channels.order.axes[0]
    advice = layout.advise(channels) if layout.advise else {}
    low, high = survey.value_range
    what = "Received power" if any(map(names_a_power, channels.labels)) else "Gain"
    unit = "dBm" if all({"dbm", "mw"}.intersection(words(label)) for label in channels.labels) else "dB"
    if survey.bad.all():
        gains = "Gain: none"
    elif channels.array.dtype.kind == "c":
        gains = f"Typical gain: {_decibels(survey.typical_power):.1f} dB"
    elif low >= 0:
        gains = f"{what}: {_decibels(low):.1f} to {_decibels(high):.1f} {unit}"
    else:
        gains = f"{what}: {low:.4g} to {high:.4g}, which can only be decibels"
    bad = "Bad rows: none"
    if survey.bad.any():
        bad = f"Bad rows (zeros, NaN or infinity): {first} {survey.listed_bad()}, counted from 0"
        advice["drop_bad_rows"] = True
    if len(channels.array) < 3:  # too few to give each split one
        advice["split"] = "test"
    _draw(channels, figure, in_decibels=low < 0, label=f"{what} ({unit})")
    unknown = [f"Only you know {name}: fill it in." for name, value in advice.items() if value is ...]
    return [gains, bad, *unknown], advice


def _decibels(power: Any) -> Any:
    with np.errstate(all="ignore"):
        return 10 * np.log10(power)


def _draw(channels: Channels, figure: Figure, in_decibels: bool, label: str) -> None:
    """The start of the longest axis against the last one, at the first entry of any other."""
    shape, axes = channels.array.shape, channels.order.axes
    places = dict(zip([0, *range(len(shape) - len(axes) + 1, len(shape))], axes, strict=True))
    along = max(list(places)[:-1], key=lambda at: shape[at])
    counts = {along: _PLOTTED_ROWS, len(shape) - 1: _PLOTTED_COLUMNS}
    box = tuple(slice(0, min(size, counts.get(at, 1))) for at, size in enumerate(shape))
    values = read_box(channels.view, box, np.array).reshape(-1, box[-1].stop)
    levels = values if in_decibels else _decibels(abs(values) ** 2 if np.iscomplexobj(values) else values)
    levels = np.ma.masked_invalid(levels)
    plot = figure.subplots()
    if shape[-1] <= _MOST_LINES:
        names = channels.reading.get("columns") or [f"{axes[-1]} {at}" for at in range(shape[-1])]
        plot.plot(levels, marker=".", markersize=3, linewidth=0.8, label=[name.replace("$", "") for name in names])
        plot.set_ylabel(label)
        figure.legend(loc="outside right center")
    else:
        figure.colorbar(plot.imshow(levels.T, aspect="auto", origin="lower", interpolation="nearest"), label=label)
        plot.set_ylabel(axes[-1])
        plot.yaxis.set_major_locator(MaxNLocator(integer=True))
    plot.set_xlabel(places[along] + f" (the first {len(levels)} of {shape[along]:,})" * (len(levels) < shape[along]))
    plot.xaxis.set_major_locator(MaxNLocator(integer=True))
    others = [name for at, name in list(places.items())[:-1] if at != along and shape[at] > 1]
    title = [channels.reading["variable"], *(f"index 0 of the {name}" for name in others)]
    plot.set_title(", ".join(filter(None, title)), fontsize="medium", parse_math=False)
