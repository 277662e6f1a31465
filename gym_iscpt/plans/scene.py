"""An observation restated as needs and directions, which mean the same at any size and power.

A need is a share of the whole power, ideally aimed. Arrays are NumPy's or torch's, with a leading batch axis.
"""

from collections.abc import Callable
from typing import NamedTuple

from gym_iscpt.config import ISCPTConfig
from gym_iscpt.observation import FullObservation
from gym_iscpt.physics import System
from gym_iscpt.plans.target import ArrayTarget, LineTarget
from radio_gym.arrays import Array, namespace
from radio_gym.phy.precoding import TINY, Nulling, energy, unit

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
    min_sinr: float

    @property
    def num_devices(self) -> int:
        """K."""
        return self.channels.shape[-2]

    def with_each(self, change: Callable[[Array], Array]) -> "Scene":
        """The scene with ``change`` applied to each of its arrays."""
        return Scene(*map(change, self[:-1]), self.min_sinr)  # type: ignore[call-arg]

    def echoes(self, beams: Array) -> Array:
        """The response of each of ``beams`` (..., J, Nt) at a and ȧ: (..., J, 2)."""
        return beams @ self.target.conj().mT


class SceneReader:
    """Reads the observations of one system. ``antenna_positions`` is None for the stock line."""

    def __init__(self, config: ISCPTConfig, antenna_positions: list[list[float]] | None = None) -> None:
        self.view = FullObservation(config)
        self._error_variance = config.csi_error_variance
        self._system = system = System.of(config)
        self._least_received_w = system.least_received_w()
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
        slope, sensing_need = self._target.read(steering)
        return Scene(
            channels=channels * (strength**-0.5)[..., None],
            error=error,
            noise=xp.minimum(system.decoding_noise_w / best_w + error, _MOST_NOISE),
            harvest_need=xp.minimum(self._least_received_w / best_w, _MOST_HARVEST_NEED),
            target=unit(xp.stack([steering, slope], axis=-2)),
            sensing_need=xp.minimum(sensing_need, _MOST_SENSING_NEED),
            min_sinr=system.min_sinr,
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
