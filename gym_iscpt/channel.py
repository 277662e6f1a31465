"""Where the devices and the target are, and the channels that the base station knows."""

import math
from dataclasses import dataclass

import numpy as np

from gym_iscpt.config import ISCPTConfig
from radio_gym import Random, Scene, streams
from radio_gym.arrays import Array
from radio_gym.phy.fading import gauss_markov_step, rician
from radio_gym.phy.propagation import path_gain


def place(config: ISCPTConfig, devices: int, rng: Random) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The target's angle, and the devices' angles and distances (m): uniform over the sector's area."""
    places = streams.uniform(streams.branch(rng.keys, "places"), 1 + 2 * devices)
    angles = math.radians(config.sector_deg) * (places[:, : 1 + devices] - 0.5)
    inner, outer = config.min_distance_m**2, config.max_distance_m**2
    return angles[:, 0], angles[:, 1:], np.sqrt(inner + (outer - inner) * places[:, 1 + devices :])


@dataclass(frozen=True)
class RicianChannel:
    """h_k = √b_k·(√(κ/(1 + κ))·a(θ_k) + √(1/(1 + κ))·s_k) [3].

    The env argument ``channel_model`` takes an object of a subclass. Override :meth:`path_gains` for another b,
    :meth:`scattering` for another s, or :meth:`draw` for all of it.
    """

    def draw(self, config: ISCPTConfig, rng: Random) -> dict[str, np.ndarray]:
        """A scene for each episode.

        ``channels`` is h, (episodes, K, Nt), and ``line_of_sight`` its part that never fades. ``path_gains`` and
        ``device_angles`` are (episodes, K), and ``target_angle`` is (episodes,). Angles are in radians.
        """
        target_angle, angles, distances_m = place(config, config.num_devices, rng)
        gains = self.path_gains(config, distances_m, rng)
        amplitudes = np.sqrt(gains)[..., None]
        line_of_sight = rician(amplitudes, 0, config.rician_factor) * config.array.steering(angles, config.num_antennas)
        return {
            "channels": line_of_sight + self._scattered(config, gains, angles, rng),
            "line_of_sight": line_of_sight,
            "path_gains": gains,
            "device_angles": angles,
            "target_angle": target_angle,
        }

    def path_gains(self, config: ISCPTConfig, distances_m: np.ndarray, rng: Random) -> np.ndarray:
        """b, the mean power gain at one antenna, for ``distances_m`` of shape (episodes, K)."""
        return path_gain(distances_m, config.reference_loss_db, config.path_loss_exponent)

    def scattering(self, config: ISCPTConfig, angles: Array, rng: Random) -> Array:
        """s, (..., K, Nt) with entries of mean power 1, for devices at ``angles`` (..., K)."""
        return rng.complex_normal(config.num_devices, config.num_antennas)

    def next_channels(self, config: ISCPTConfig, scene: Scene, rng: Random) -> Array:
        """h in the next slot, with ``correlation`` below 1: its scattered part is Gauss-Markov."""
        innovation = self._scattered(config, scene.path_gains, scene.device_angles, rng)
        scattered = gauss_markov_step(scene.channels - scene.line_of_sight, innovation, config.correlation)
        return scene.line_of_sight + scattered

    def _scattered(self, config: ISCPTConfig, gains: Array, angles: Array, rng: Random) -> Array:
        return rician(0, gains[..., None] ** 0.5, config.rician_factor) * self.scattering(config, angles, rng)
