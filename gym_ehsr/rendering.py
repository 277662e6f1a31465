"""A picture of an EHSR slot."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gym_ehsr.config import EHSRConfig
from radio_gym.plotting import new_frame, to_rgb


def draw(config: EHSRConfig, slots_played: int, info: dict[str, Any]) -> np.ndarray:
    """The layout and three gauges, given the info of the last slot."""
    figure = new_frame()
    figure.suptitle(f"Slot {slots_played} of {config.horizon}")
    _draw_layout(figure.add_axes((0.09, 0.12, 0.36, 0.74)), config, slots_played)
    capacity_mj, battery_mj = 1e3 * config.battery_capacity_j, 1e3 * info["battery_j"]
    gauges = [
        (f"Battery: {battery_mj:.3g} of {capacity_mj:.3g} mJ", battery_mj, capacity_mj, "tab:green"),
        (
            f"Time share transmitting: {info['time_share']:.3g}, at {1e3 * info['tx_power_w']:.3g} mW",
            info["time_share"],
            1,
            "tab:orange",
        ),
        (f"Rate: {info['rate']:.2f} nats per channel use", info["rate"], max(20, info["rate"]), "tab:blue"),
    ]
    for index, (title, value, full, colour) in enumerate(gauges):
        axes = figure.add_axes((0.53, 0.7 - 0.26 * index, 0.43, 0.09), xlim=(0, full), yticks=[])
        axes.barh(0, value, color=colour)
        axes.set_title(title, loc="left", fontsize=11)
    return to_rgb(figure)


def _draw_layout(axes: Axes, config: EHSRConfig, slots_played: int) -> None:
    primaries = np.array(config.primaries_m)
    axes.set_xscale("symlog")
    axes.set_yscale("symlog")
    axes.scatter(0, 0, marker="^", s=120, color="black", label="Base station")
    axes.scatter(primaries[:, 0], primaries[:, 1], color="tab:gray", label="Primaries")
    if slots_played:
        owner = primaries[(slots_played - 1) % len(primaries)]
        axes.scatter(owner[0], owner[1], s=130, color="tab:red", label="Slot's owner")
    axes.scatter(*config.secondary_position_m, marker="s", s=70, color="tab:green", label="Secondary")
    reach = max(20, 3 * abs(primaries[:, 0]).max(), 3 * abs(config.secondary_position_m[0]))
    axes.margins(y=0.15)
    axes.set(xlabel="x (m)", ylabel="y (m)", xlim=(-reach, reach))
    axes.legend(fontsize=9)
