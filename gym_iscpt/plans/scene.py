"""An observation restated as needs and directions, which mean the same at any size and power.

A need is a share of the whole power, ideally aimed. Arrays are NumPy's or torch's, with a leading batch axis.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gym_iscpt.config import ISCPTConfig
from gym_iscpt.observation import FullObservation
from gym_iscpt.physics import System
from gym_iscpt.plans.target import ArrayTarget, LineTarget
from radio_gym.arrays import Array, like, namespace
from radio_gym.phy.precoding import TINY, Nulling, energy, unit

PLANNED_SPLIT = 0.2
"""Where the action sets ρ, harvest is planned at this one. A plan's margins then reach from about 0 to 0.6."""
# Beyond these a case is hopeless. Larger values would tell the networks nothing, and might overflow float32.
_MOST_NOISE = 1e6
_MOST_HARVEST_NEED = 10.0
_MOST_SENSING_NEED = 1.5
# These keep a division finite for a channel of zeros, and for two devices in one place.
_LEAST_STRENGTH = 1e-9
_LEAST_KEPT = 1e-4


class Scene(NamedTuple):
    """A batch of observations of K devices and Nt antennas."""

    channels: Array
    """(..., K, Nt), of unit norm."""
    error: Array
    """(..., K): the power that leaks through the channel's error, over the most that the device can receive."""
    noise: Array
    """(..., K): that and the decoding noise together."""
    harvest_need: Array
    """(..., K)."""
    target: Array
    """(..., 2, Nt): a and ȧ, of unit norm."""
    sensing_need: Array
    """(..., 1)."""
    min_sinr: Array
    """(..., K)."""

    @property
    def num_devices(self) -> int:
        """K."""
        return self.channels.shape[-2]

    def with_each(self, change: Callable[[Array], Array]) -> Scene:
        """The scene with ``change`` applied to each of its arrays."""
        return Scene._make(map(change, self))

    def at_power(self, share: Array) -> Scene:
        """The scene as it is if the beams have only a ``share`` (..., 1) of the power."""
        return self._replace(
            noise=(self.noise - self.error) / share + self.error,
            harvest_need=self.harvest_need / share,
            sensing_need=self.sensing_need / share,
        )

    def echoes(self, beams: Array) -> Array:
        """The response of each of ``beams`` (..., J, Nt) at a and ȧ: (..., J, 2)."""
        return beams @ self.target.conj().mT


class SceneReader:
    """Reads the observations of one system. ``antenna_positions`` is None for the stock line."""

    def __init__(self, config: ISCPTConfig, antenna_positions: list[list[float]] | None = None) -> None:
        self.view = FullObservation(config)
        self._error_variance = config.csi_error_variance
        self._system = system = System.of(config)
        harvesting = system.with_split(PLANNED_SPLIT) if config.chooses_split else system
        self._by_device = np.array(
            np.broadcast_arrays(system.decoding_noise_w, harvesting.least_received_w(), system.min_sinr)
        )
        self._target = (
            ArrayTarget(system, antenna_positions) if antenna_positions else LineTarget(system, config.num_antennas)
        )

    def read(self, observations: Array) -> Scene:
        """The scene of ``observations`` (..., size)."""
        xp, system = namespace(observations), self._system
        channels, steering, path_gains = self.view.parse(observations)
        strength = energy(channels) + _LEAST_STRENGTH
        best_w = system.max_power_w * path_gains * strength + TINY
        error = self._error_variance / strength
        decoding_noise_w, least_received_w, min_sinr = like(self._by_device, strength)
        slope, sensing_need = self._target.read(steering)
        return Scene(
            channels=channels * (strength**-0.5)[..., None],
            error=error,
            noise=xp.minimum(decoding_noise_w / best_w + error, _MOST_NOISE),
            harvest_need=xp.minimum(least_received_w / best_w, _MOST_HARVEST_NEED),
            target=unit(xp.stack([steering, slope], axis=-2)),
            sensing_need=xp.minimum(sensing_need, _MOST_SENSING_NEED),
            min_sinr=min_sinr + 0 * strength,
        )


class Directions:
    """Regularised zero forcing, and the parts of a and ȧ that the devices do not hear.

    :param softness: (..., K), the regularisation of each null beyond K times the noise, which suits the sum rate.
    """

    def __init__(self, scene: Scene, softness: Array) -> None:
        nulling = Nulling(scene.channels, scene.num_devices * scene.noise + softness)
        self.serving = unit(nulling.duals)
        """(..., K, Nt), of unit norm."""
        self.kept = abs((self.serving * scene.channels.conj()).sum(-1)) ** 2 + _LEAST_KEPT
        """(..., K): the share of a device's best power that its serving direction delivers."""
        self.echoes = scene.echoes(self.serving)
        """(..., K, 2): the serving directions' responses at a and ȧ."""
        self.sensing = nulling(scene.target)
        """(..., 2, Nt)."""
