"""Pictures of beams and of an ISCPT slot."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gym_iscpt.config import HALF_WAVELENGTH_LINE
from gym_iscpt.pattern import by_direction
from radio_gym import Episodes
from radio_gym.constraints import TOLERANCE
from radio_gym.phy.antennas import AntennaArray
from radio_gym.phy.precoding import TINY, energy
from radio_gym.phy.units import to_db
from radio_gym.plotting import new_frame, to_rgb

_FLOOR_DB = -30
_LABELS = {"sinr": "Lowest SINR", "harvest": "Lowest harvest", "sensing": "Sensing"}


def _decibels(ratio: Any) -> Any:
    return to_db(ratio + TINY)


def draw_pattern(
    axes: Axes,
    beams: np.ndarray,
    device_angles: np.ndarray,
    target_angle: float,
    array: AntennaArray = HALF_WAVELENGTH_LINE,
) -> None:
    """Each beam's power by direction, in dB over the whole power radiated evenly."""
    degrees, radiated = by_direction(beams, array)
    pattern = _decibels(radiated / (energy(beams).sum() + TINY))
    top = _decibels(beams.shape[1]) + 4
    axes.plot(degrees, pattern, linewidth=0.9)
    for device, angle in enumerate(np.degrees(device_angles)):
        axes.plot(angle, top - 2, "v", color=f"C{device}", label="Device" if device == 0 else None)
    axes.axvline(math.degrees(target_angle), color="black", linestyle="--", linewidth=1, label="Target")
    axes.set(xlim=(-90, 90), ylim=(-15, top), xlabel="Angle (degrees)", ylabel="Beam gain (dB)")
    axes.legend(loc="upper right", fontsize=8)


def draw(episode: Episodes, info: dict[str, Any]) -> np.ndarray:
    """The beams last applied in one episode, and how they stand to the constraints."""
    figure, scene, config = new_frame(), episode.scene, episode.task.config
    beams = np.zeros(scene.channels.shape) if scene.beams is None else scene.beams
    pattern = figure.add_axes((0.08, 0.12, 0.55, 0.76))
    draw_pattern(pattern, beams, scene.device_angles, scene.target_angle, config.array)
    margins = figure.add_axes((0.76, 0.12, 0.21, 0.76), xlabel="Margin over the threshold (dB)")
    title = f"Slot {episode.slot} of {episode.horizon}"
    if episode.outcome is not None:
        _draw_margins(margins, episode.task.margins(episode.outcome))
        title += f": {info['mean_rate']:.2f} bit/s/Hz a device, {'feasible' if info['feasible'] else 'not feasible'}"
    figure.suptitle(title)
    return to_rgb(figure)


def _draw_margins(axes: Axes, margins: dict[str, np.ndarray]) -> None:
    for name, values in margins.items():
        margin_db = _decibels(max(1 + values.min(), 0))
        colour = "tab:green" if values.min() >= -TOLERANCE else "tab:red"
        axes.barh(
            f"{_LABELS.get(name, name)}\n{margin_db:+.1f} dB", max(margin_db, _FLOOR_DB), color=colour, height=0.5
        )
    axes.axvline(0, color="black", linewidth=1)
    axes.invert_yaxis()
