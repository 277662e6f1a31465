"""What an agent sees: the full observation [25], and the compact one of the structured action."""

import math

import numpy as np

from gym_iscpt.beams import Geometry
from gym_iscpt.config import ISCPTConfig
from gym_iscpt.physics import TINY, System, energy
from radio_gym.arrays import Array, as_complex, as_real

_GAIN_BOUND = 12.0


def _scale_gains(path_gains: np.ndarray) -> np.ndarray:
    """−65 dB reads 0, and each 20 dB adds 1."""
    return (np.log10(path_gains) / 2 + 3.25).clip(-_GAIN_BOUND, _GAIN_BOUND)


class FullObservation:
    """Channels over √(path gain), the target's steering vector, path gains, the previous beams."""

    def __init__(self, config: ISCPTConfig) -> None:
        self.devices, self.antennas = config.num_devices, config.num_antennas
        entries = self.devices * self.antennas
        self.beam_scale = math.sqrt(entries / config.max_power_w)
        self._channel_bound = max(6.0, math.sqrt(self.antennas))
        self._vectors_end = 2 * (entries + self.antennas)
        self.scene_size = self._vectors_end + self.devices
        high = np.repeat(
            [self._channel_bound, 1, _GAIN_BOUND, math.sqrt(entries) * (1 + 1e-6)],
            [2 * entries, 2 * self.antennas, self.devices, 2 * entries],
        )
        self.bounds = (-high, high)

    def of_scene(self, unit_channels: np.ndarray, path_gains: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The observation before any beams."""
        channels = as_real(unit_channels).reshape(len(target), -1)
        observation = np.zeros((len(target), len(self.bounds[0])), np.float32)
        parts = [channels.clip(-self._channel_bound, self._channel_bound), as_real(target[:, 0])]
        np.concatenate([*parts, _scale_gains(path_gains)], axis=1, out=observation[:, : self.scene_size])
        return observation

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

    def of_scene(self, unit_channels: np.ndarray, path_gains: np.ndarray, target: np.ndarray) -> np.ndarray:
        system, (devices, antennas) = self._system, unit_channels.shape[1:]
        geometry = Geometry(unit_channels, target[:, 0])
        served_w = system.max_power_w / devices * path_gains * energy(unit_channels) * geometry.serving_gain**2
        harvested_w = system.harvest((1 - system.power_split) * (served_w + system.noise_w))
        best_fisher = system.echo_gain * system.max_power_w * antennas * energy(target[:, 1:])
        parts = [
            _scale_gains(path_gains),
            2 * system.min_harvest_w / (harvested_w + TINY) - 1,
            2 * geometry.serving_gain**2 - 1,
            4 * abs(geometry.overlap) - 1,
            4 * system.min_fisher / (best_fisher + TINY) - 1,
            2 * geometry.sensing_gain**2 - 1,
            4 * np.sqrt(np.mean(abs(geometry.overlap) ** 2, axis=1, keepdims=True)) - 1,
        ]
        return np.concatenate(parts, axis=1).clip(*self.bounds).astype(np.float32)
