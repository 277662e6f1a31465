"""Channels from a user's data, in place of the channel model."""

import math

import numpy as np

from gym_iscpt.channel import place
from gym_iscpt.config import MAX_ANTENNAS, MAX_DEVICES, ISCPTConfig
from radio_gym import Random
from radio_gym.data.dataset import Dataset, Layout
from radio_gym.phy.precoding import energy
from radio_gym.phy.propagation import path_gain

_LARGEST_USUAL_ARRAY = 256
_LARGEST_USUAL_GAIN = 1e-3


def _plausible(shape: tuple[int, ...]) -> bool:
    """A long last axis is more likely samples than antennas: MATLAB users often put them there."""
    return shape[-1] <= max(_LARGEST_USUAL_ARRAY, shape[0]) and (len(shape) == 2 or shape[1] < shape[2])


LAYOUT = Layout((("users", "antennas"), ("samples", "devices", "antennas")), _plausible)


class MeasuredChannel:
    """Episodes are whole scenes (samples, devices, antennas), or devices drawn from a pool (users, antennas)."""

    def __init__(self, config: ISCPTConfig) -> None:
        self.data = Dataset(config, LAYOUT)
        array = self.data.array
        if array.dtype.kind != "c":
            raise ValueError(f"channels must be complex amplitudes, got {array.dtype}")
        self.shape = (array.shape[1] if array.ndim == 3 else config.num_devices, array.shape[-1])
        sizes = dict(zip(("num_devices", "num_antennas"), self.shape, strict=True))
        for name, size in sizes.items():
            if name in config.model_fields_set and getattr(config, name) != size:
                raise ValueError(
                    f"{name}={getattr(config, name)}, but channels has {size}. Drop it, or give channel_axes"
                )
        if not self.shape[0] < self.shape[1] <= MAX_ANTENNAS or self.shape[0] > MAX_DEVICES:
            raise ValueError(
                f"channels has {self.shape[0]} devices and {self.shape[1]} antennas. The limits are {MAX_DEVICES} "
                f"and {MAX_ANTENNAS}, with fewer devices than antennas"
            )
        self.data.require(self.shape[0] if array.ndim == 2 else 1, "an episode")
        self.sizes = sizes
        self._scale = self._chosen_scale(config)

    def _chosen_scale(self, config: ISCPTConfig) -> float:
        typical = self.data.survey.typical_power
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
        samples = self.data.samples
        picks = self._distinct(rng) if self.data.array.ndim == 2 else rng.keys % np.uint64(len(samples))
        channels = self._scale * np.ascontiguousarray(self.data.array[samples[picks]], complex)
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
