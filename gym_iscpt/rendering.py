"""Pictures of beams and of an ISCPT slot."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gym_iscpt import physics
from gym_iscpt.task import ISCPTEpisodes
from radio_gym.plotting import new_frame, to_rgb

_FLOOR_DB = -30


def _decibels(ratio: Any) -> Any:
    return 10 * np.log10(ratio + physics.TINY)


def draw_pattern(axes: Axes, beams: np.ndarray, device_angles: np.ndarray, target_angle: float) -> None:
    """Each beam's power by direction, in dB over the whole power radiated evenly."""
    degrees = np.linspace(-90, 90, min(32 * beams.shape[1], 4096) + 1)
    radiated = abs(physics.steering(np.radians(degrees), beams.shape[1]) @ beams.conj().T) ** 2
    pattern = _decibels(radiated / (physics.energy(beams).sum() + physics.TINY))
    top = _decibels(beams.shape[1]) + 4
    axes.plot(degrees, pattern, linewidth=0.9)
    for device, angle in enumerate(np.degrees(device_angles)):
        axes.plot(angle, top - 2, "v", color=f"C{device}", label="Device" if device == 0 else None)
    axes.axvline(math.degrees(target_angle), color="black", linestyle="--", linewidth=1, label="Target")
    axes.set(xlim=(-90, 90), ylim=(-15, top), xlabel="Angle (degrees)", ylabel="Beam gain (dB)")
    axes.legend(loc="upper right", fontsize=8)


def draw(episodes: ISCPTEpisodes, row: int | None, info: dict[str, Any]) -> np.ndarray:
    figure = new_frame()
    index = () if row is None else row
    played = episodes.figures is not None
    beams = episodes.beams[index] if played else np.zeros(episodes.task.channel.shape)
    scene = episodes.scene
    pattern = figure.add_axes((0.08, 0.12, 0.55, 0.76))
    draw_pattern(pattern, beams, scene.device_angles[row or 0], scene.target_angle[row or 0])
    margins = figure.add_axes((0.76, 0.12, 0.21, 0.76), xlabel="Margin over the threshold (dB)")
    title = f"Slot {episodes.slot} of {episodes.horizon}"
    if episodes.figures is not None:
        _draw_margins(margins, episodes.task.system, physics.Figures(*(np.asarray(f)[index] for f in episodes.figures)))
        title += f": {info['mean_rate']:.2f} bit/s/Hz a device, {'feasible' if info['feasible'] else 'not feasible'}"
    figure.suptitle(title)
    return to_rgb(figure)


def _draw_margins(axes: Axes, system: physics.System, figures: physics.Figures) -> None:
    constraints = [
        ("Lowest SINR", figures.sinr.min(), system.min_sinr),
        ("Lowest harvest", figures.harvested_w.min(), system.min_harvest_w),
        ("Sensing", figures.fisher, system.min_fisher),
    ]
    for name, value, threshold in constraints:
        if threshold:
            margin_db = _decibels(value / threshold)
            colour = "tab:green" if value >= (1 - physics.TOLERANCE) * threshold else "tab:red"
            axes.barh(f"{name}\n{margin_db:+.1f} dB", max(margin_db, _FLOOR_DB), color=colour, height=0.5)
    axes.axvline(0, color="black", linewidth=1)
    axes.invert_yaxis()
