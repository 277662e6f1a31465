"""What an agent sees: the full observation [25], and the compact one of the structured action."""

import math

import numpy as np

from gym_iscpt.beams import Geometry
from gym_iscpt.config import ISCPTConfig
from gym_iscpt.physics import System, best_fisher, harvested_w
from radio_gym.arrays import Array, as_complex, as_real, copied, flat, like, namespace
from radio_gym.phy.precoding import TINY, energy

_GAIN_BOUND = 12.0


def _scale_gains(path_gains: Array) -> Array:
    """−65 dB reads 0, and each 20 dB adds 1."""
    return (namespace(path_gains).log10(path_gains) / 2 + 3.25).clip(-_GAIN_BOUND, _GAIN_BOUND)


class FullObservation:
    """Channels over √(path gain), the target's steering vector, path gains, and any previous beams."""

    def __init__(self, config: ISCPTConfig) -> None:
        self.devices, self.antennas = config.num_devices, config.num_antennas
        entries = self.devices * self.antennas
        self.beam_scale = math.sqrt(entries / config.max_power_w)
        self._shows_beams = config.observe_beams
        self._channel_bound = max(6.0, math.sqrt(self.antennas))
        self._vectors_end = 2 * (entries + self.antennas)
        self.scene_size = self._vectors_end + self.devices
        high = np.repeat(
            [self._channel_bound, 1, _GAIN_BOUND, math.sqrt(entries) * (1 + 1e-6)],
            [2 * entries, 2 * self.antennas, self.devices, 2 * entries * config.observe_beams],
        )
        self.bounds = (-high, high)

    def of_scene(self, channels: Array, path_gains: Array, target: Array) -> Array:
        """The observation before any beams, (..., size)."""
        xp, bound = namespace(path_gains), self._channel_bound
        shown = xp.zeros((*path_gains.shape[:-1], len(self.bounds[0])), dtype=xp.float32, device=path_gains.device)
        channels_end = self._vectors_end - 2 * self.antennas
        shown[..., :channels_end] = flat(as_real(channels) * path_gains[..., None] ** -0.5, 2).clip(-bound, bound)
        shown[..., channels_end : self._vectors_end] = as_real(target[..., 0, :])
        shown[..., self._vectors_end : self.scene_size] = _scale_gains(path_gains)
        return shown

    def with_beams(self, shown: Array, beams: Array) -> Array:
        """A copy of :meth:`of_scene`'s result, with the previous ``beams`` (..., K, Nt) if there are any."""
        shown = copied(shown)
        if beams is not None and self._shows_beams:
            shown[..., self.scene_size :] = self.beam_scale * flat(beams, 2)
        return shown

    def parse(self, observation: Array) -> tuple[Array, Array, Array]:
        """The channels over √(path gain), the steering vector and the path gains in an observation."""
        vectors = as_complex(observation[..., : self._vectors_end])
        vectors = vectors.reshape(*observation.shape[:-1], -1, self.antennas)
        path_gains = 10 ** (2 * (observation[..., self._vectors_end : self.scene_size] - 3.25))
        return vectors[..., :-1, :], vectors[..., -1, :], path_gains


class CompactObservation:
    """Four figures for each device and three for the target, whatever the number of antennas."""

    def __init__(self, config: ISCPTConfig) -> None:
        self._system = System.of(config)
        low, high = np.full((2, 4 * config.num_devices + 3), [[-1.0], [3.0]])
        low[: config.num_devices], high[: config.num_devices] = -_GAIN_BOUND, _GAIN_BOUND
        self.bounds = (low, high)

    def of_scene(self, channels: Array, path_gains: Array, target: Array) -> Array:
        """The observation, (..., 4·K + 3). Each share is stretched so that its usual range is about −1 to 1."""
        xp, system, devices = namespace(path_gains), self._system.suited_to(path_gains), channels.shape[-2]
        geometry = Geometry(channels * path_gains[..., None] ** -0.5, target[..., 0, :])
        served_w = system.max_power_w / devices * energy(channels) * geometry.serving_gain**2
        parts = [
            _scale_gains(path_gains),
            2 * like(system.min_harvest_w, path_gains) / (harvested_w(system, served_w) + TINY) - 1,
            2 * geometry.serving_gain**2 - 1,
            4 * abs(geometry.overlap) - 1,
            4 * system.min_fisher / (best_fisher(system, target)[..., None] + TINY) - 1,
            2 * geometry.sensing_gain**2 - 1,
            4 * (energy(geometry.overlap)[..., None] / devices) ** 0.5 - 1,
        ]
        low, high = (like(bound, path_gains) for bound in self.bounds)
        return xp.astype(xp.concat(parts, axis=-1).clip(low, high), xp.float32)

    def with_beams(self, shown: Array, beams: Array) -> Array:
        """A copy of :meth:`of_scene`'s result: this observation does not show beams."""
        return copied(shown)
