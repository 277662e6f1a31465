"""Channels from a user's data, in place of the channel model."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gym_iscpt.channel import place
from gym_iscpt.config import MAX_ANTENNAS, MAX_DEVICES, ISCPTConfig
from radio_gym import Random
from radio_gym.data import Channels, Dataset, Layout
from radio_gym.data.dataset import HELD_OUT
from radio_gym.phy.precoding import energy
from radio_gym.phy.propagation import path_gain

_LARGEST_USUAL_ARRAY = 256
_LARGEST_USUAL_GAIN = 1e-3


def _plausible(shape: tuple[int, ...]) -> bool:
    """A long last axis is more likely samples than antennas: MATLAB users often put them there."""
    return shape[-1] <= max(_LARGEST_USUAL_ARRAY, shape[0]) and (len(shape) == 2 or shape[1] < shape[2])


def _fault(sizes: Mapping[str, int]) -> str | None:
    devices, antennas = sizes.get("devices", 1), sizes["antennas"]
    if devices < antennas <= MAX_ANTENNAS and devices <= MAX_DEVICES:
        return None
    return (
        f"{devices} devices and " * ("devices" in sizes) + f"{antennas} antennas. The limits are {MAX_DEVICES} "
        f"devices and {MAX_ANTENNAS} antennas, with fewer devices than antennas"
    )


def _advise(channels: Channels) -> dict[str, Any]:
    """A small pool, or a small array, bears fewer devices than the default."""
    sizes, usual = channels.order.sizes, ISCPTConfig.model_fields["num_devices"].default
    advice: dict[str, Any] = (
        {"channel_scale": "path_loss"} if channels.survey.typical_power > _LARGEST_USUAL_GAIN else {}
    )
    if "users" in sizes:
        most = min(sizes["antennas"] - 1, sizes["users"] // HELD_OUT)
        advice |= {"num_devices": max(most, 1)} if most < usual else {}
    return advice


LAYOUT = Layout(
    (("users", "antennas"), ("samples", "devices", "antennas")),
    is_complex=True,
    fault=_fault,
    plausible=_plausible,
    advise=_advise,
)


class MeasuredChannel:
    """Episodes are whole scenes (samples, devices, antennas), or devices drawn from a pool (users, antennas)."""

    def __init__(self, config: ISCPTConfig) -> None:
        self.data = Dataset(config, LAYOUT)
        self._is_pool = "users" in self.data.sizes
        self.shape = devices, antennas = self.data.sizes.get("devices", config.num_devices), self.data.sizes["antennas"]
        if fault := _fault({"devices": devices, "antennas": antennas}):
            raise ValueError(f"With num_devices={devices}, channels has {fault}")
        self.data.require(devices if self._is_pool else 1, "an episode")
        self.sizes = {"num_devices": devices, "num_antennas": antennas}
        self._scale = self._chosen_scale(config)

    def _chosen_scale(self, config: ISCPTConfig) -> float:
        typical = self.data.channels.survey.typical_power
        if config.channel_scale == "path_loss":
            median_m = math.sqrt((config.min_distance_m**2 + config.max_distance_m**2) / 2)
            return math.sqrt(path_gain(median_m, config.reference_loss_db, config.path_loss_exponent) / typical)
        if config.channel_scale == "db" or (config.channel_scale is None and typical > _LARGEST_USUAL_GAIN):
            raise ValueError(
                f"channel_scale={config.channel_scale!r}: a typical power gain of {typical:.3g} has no path loss "
                "in it. Choose 'path_loss' to bring it to the model's, or a number to multiply by (1 keeps it)"
            )
        return config.channel_scale or 1.0

    def draw(self, config: ISCPTConfig, rng: Random) -> dict[str, np.ndarray]:
        """A scene for each episode, as ``RicianChannel.draw`` gives. The data does not say where the devices are."""
        picks = self._distinct(rng) if self._is_pool else rng.keys % np.uint64(len(self.data.samples))
        channels = self._scale * np.ascontiguousarray(self.data.take(picks, rng.keys), complex)
        target_angle, no_angles, _ = place(config, 0, rng)
        gains = energy(channels) / self.shape[1]
        return {"channels": channels, "path_gains": gains, "device_angles": no_angles, "target_angle": target_angle}

    def _distinct(self, rng: Random) -> np.ndarray:
        """Users without replacement, in time that does not grow with the pool."""
        devices = self.shape[0]
        picks = (rng.uniform(devices) * (len(self.data.samples) - np.arange(devices))).astype(int)
        for device in reversed(range(devices - 1)):
            picks[:, device + 1 :] += picks[:, device + 1 :] >= picks[:, device, None]
        return picks
