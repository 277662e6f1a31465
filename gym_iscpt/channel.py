"""Where the devices and the target are, and the channels that the base station knows."""

import math
from typing import NamedTuple

import numpy as np

from gym_iscpt.config import ISCPTConfig
from gym_iscpt.physics import steering
from radio_gym import streams
from radio_gym.phy.fading import gauss_markov_step
from radio_gym.phy.units import path_gain


class Scene(NamedTuple):
    """One episode a row. A channel is √gain · (fixed part + scattered part)."""

    path_gains: np.ndarray
    fixed: np.ndarray
    scattered: np.ndarray
    device_angles: np.ndarray
    target_angle: np.ndarray

    @property
    def unit_channels(self) -> np.ndarray:
        return self.fixed + self.scattered


class Channel:
    def __init__(self, config: ISCPTConfig) -> None:
        self.config = config
        self.shape = (config.num_devices, config.num_antennas)
        self._scatter = math.sqrt(1 / (1 + config.rician_factor))

    def draw(self, keys: np.ndarray) -> Scene:
        """Devices uniform over the sector's area, with Rician channels [3]."""
        config, (devices, antennas) = self.config, self.shape
        places = streams.uniform(streams.branch(keys, "places"), 1 + 2 * devices)
        angles = math.radians(config.sector_deg) * (places[:, : 1 + devices] - 0.5)
        inner, outer = config.min_distance_m**2, config.max_distance_m**2
        distances_m = np.sqrt(inner + (outer - inner) * places[:, 1 + devices :])
        return Scene(
            path_gains=path_gain(distances_m, config.reference_loss_db, config.path_loss_exponent),
            fixed=math.sqrt(config.rician_factor) * self._scatter * steering(angles[:, 1:], antennas),
            scattered=self._scatter * streams.complex_normal(keys, *self.shape),
            device_angles=angles[:, 1:],
            target_angle=angles[:, 0],
        )

    def advance(self, scene: Scene, keys: np.ndarray, slot: int) -> Scene:
        innovation = self._scatter * streams.complex_normal(keys, *self.shape, block=slot)
        return scene._replace(scattered=gauss_markov_step(scene.scattered, innovation, self.config.correlation))
