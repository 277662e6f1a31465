"""Describes and plots a file's harvester curves."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from radio_gym.data.curve import Curve
from radio_gym.data.curve_file import nearest_band
from radio_gym.data.variables import MOST_LISTED
from radio_gym.phy.units import to_dbm

_MOST_PLOTTED = 10
"""As many as matplotlib has colours."""


def describe_curves(curves: list[Curve], carrier_hz: float, figure: Figure) -> tuple[list[str], dict[str, Any] | None]:
    """A line a curve, and the arguments that pick the sound one nearest the carrier, if any. It draws the figure."""
    lines, sound = [], []
    for curve in curves:
        try:
            dbm, percent = _points(curve)
        except ValueError as error:
            lines.append(f"  {_name(curve)}: cannot be used. {error}")
            continue
        sound.append(curve)
        lines.append(
            f"  {_name(curve)}: {len(dbm)} levels from {dbm[0]:.4g} to {dbm[-1]:.4g} dBm, "
            f"at best {percent.max():.3g}% at {dbm[percent.argmax()]:.4g} dBm"
        )
    lines = [
        "Harvester curves:",
        *lines[:MOST_LISTED],
        *[f"  and {len(lines) - MOST_LISTED} more"] * (len(lines) > MOST_LISTED),
    ]
    if not sound:
        return lines, None
    chosen, plot = nearest_band(sound, carrier_hz)[0], figure.subplots()
    for curve in sound if len(sound) <= _MOST_PLOTTED else [chosen, *sound[:: len(sound) // _MOST_PLOTTED + 2]]:
        plot.plot(*_points(curve), marker=".", label=_name(curve).replace("$", ""))
    plot.set(xlabel="Input (dBm)", ylabel="Efficiency (%)")
    figure.legend(loc="outside right center")
    arguments = {"carrier_hz": chosen.frequency_hz, "harvester_curve": chosen.label}
    return lines, {name: value for name, value in arguments.items() if value}


def _points(curve: Curve) -> tuple[np.ndarray, np.ndarray]:
    input_w, output_w = curve.harvester.input_w, curve.harvester.output_w
    return to_dbm(input_w[input_w > 0]), 100 * output_w[input_w > 0] / input_w[input_w > 0]


def _name(curve: Curve) -> str:
    band = f"{curve.frequency_hz / 1e6:.6g} MHz" if curve.frequency_hz else ""
    return ", ".join(filter(None, [band, curve.label])) or "any frequency"
