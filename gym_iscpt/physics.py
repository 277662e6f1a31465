"""The equations of one slot, on NumPy arrays or torch tensors with any leading axes.

Channels h, their errors Δ and beams w have a row a device: (..., K, Nt). A ``target`` holds the steering
vector a and its derivative ȧ: (..., 2, Nt). Numbers in brackets are the paper's equations.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gym_iscpt.config import HALF_WAVELENGTH_LINE, ISCPTConfig
from radio_gym import AtLeast
from radio_gym.arrays import Array, like, namespace
from radio_gym.constraints import TOLERANCE
from radio_gym.phy.antennas import AntennaArray
from radio_gym.phy.harvesters import Harvester, least_input
from radio_gym.phy.precoding import TINY, energy, sinr
from radio_gym.phy.propagation import path_gain
from radio_gym.phy.units import from_db, from_dbm

EVEN_SPLIT = 0.5
"""The ρ of a system whose action sets it, until an action does."""
_NO_ESTIMATE_DEG = 180.0
"""The error that is shown when the echo says nothing."""


@dataclass(frozen=True, slots=True)
class System:
    """The constants of the equations, in SI units. A threshold of 0 drops its constraint.

    ``power_split``, ``min_sinr`` and ``min_harvest_w`` are each a number, or an array with one a device.
    """

    max_power_w: float
    noise_w: float
    power_split: Array
    harvest: Harvester
    echo_gain: float
    min_sinr: Array
    min_harvest_w: Array
    min_fisher: float

    @classmethod
    def of(cls, config: ISCPTConfig) -> System:
        """The constants that these arguments give. ``echo_gain`` is 2·N·|α|²·b_s²/σ²."""
        noise_w = from_dbm(config.noise_dbm)
        one_way = path_gain(config.target_distance_m, config.reference_loss_db, config.path_loss_exponent)
        rmse_deg = config.max_angle_rmse_deg
        return cls(
            max_power_w=config.max_power_w,
            noise_w=noise_w,
            power_split=EVEN_SPLIT if config.chooses_split else _by_device(config.power_split),
            harvest=config.harvest,
            echo_gain=2 * config.snapshots * (config.reflection * one_way) ** 2 / noise_w,
            min_sinr=_by_device(config.min_sinr_db, from_db),
            min_harvest_w=_by_device(config.min_harvest_w),
            min_fisher=0.0 if rmse_deg is None else math.radians(rmse_deg) ** -2,
        )

    @property
    def decoding_noise_w(self) -> Array:
        """The antenna's and the decoder's noise, referred to the antenna."""
        return self.noise_w * (1 + 1 / self.power_split)

    def eased(self, share: float) -> System:
        """The same system with every threshold lowered by a share."""
        keep = 1 - share
        return replace(
            self,
            min_sinr=keep * self.min_sinr,
            min_harvest_w=keep * self.min_harvest_w,
            min_fisher=keep * self.min_fisher,
        )

    def with_split(self, power_split: Array) -> System:
        """The same system with another ρ: a number, or (..., K)."""
        return replace(self, power_split=power_split)

    def suited_to(self, other: Array) -> System:
        """The same system, with any ρ by device in the library and the precision of the real array ``other``."""
        return self if type(self.power_split) is float else self.with_split(like(self.power_split, other))

    def least_input_w(self) -> Array:
        """The power at which a device's harvester meets its threshold."""
        inputs = [least_input(self.harvest, each) if each else 0.0 for each in np.ravel(self.min_harvest_w).tolist()]
        return np.array(inputs) if np.ndim(self.min_harvest_w) else float(inputs[0])

    def least_received_w(self, input_w: Array = None) -> Array:
        """The signal power that a device needs to meet its harvesting threshold, or to pass on ``input_w``."""
        received_w = (self.least_input_w() if input_w is None else input_w) / (1 - self.power_split) - self.noise_w
        return namespace(received_w).maximum(received_w, 0.0)


def _by_device(given: Any, convert: Callable[[float], float] = float) -> Array:
    """An argument as a number, or as an array with one a device. None becomes 0."""
    if isinstance(given, tuple):
        return np.array([_by_device(each, convert) for each in given])
    return 0.0 if given is None else convert(given)


class Performance(NamedTuple):
    """What beams achieve."""

    sinr: Array
    """(..., K), as a ratio."""
    harvested_w: Array
    """(..., K)."""
    fisher: Array
    """(...): 1/CRB of the target's angle, in rad⁻²."""

    @property
    def rates(self) -> Array:
        """(..., K), in bit/s/Hz."""
        return namespace(self.sinr).log2(1 + self.sinr)

    @property
    def angle_rmse_deg(self) -> Array:
        """(...): √CRB of the target's angle."""
        rmse_deg = math.degrees(1) * (self.fisher + TINY) ** -0.5
        return namespace(rmse_deg).minimum(rmse_deg, _NO_ESTIMATE_DEG)


def antenna_offsets(num_antennas: int) -> np.ndarray:
    """The places of a line's antennas from its centre, in units of their spacing."""
    return np.arange(num_antennas) - (num_antennas - 1) / 2


def target_vectors(angle: Array, num_antennas: int, array: AntennaArray = HALF_WAVELENGTH_LINE) -> Array:
    """a(θ) and ȧ = da/dθ, (..., 2, Nt), for an ``angle`` (...) in radians."""
    vector = array.steering(angle, num_antennas)
    return namespace(vector).stack([vector, 1j * array.phase_slopes(angle, num_antennas) * vector], axis=-2)


def echo_information(echoes: Array, direct_weight: Array = 1.0, slope_weight: Array = 1.0) -> Array:
    """``direct_weight``·aᴴRa + ``slope_weight``·(ȧᴴRȧ − |ȧᴴRa|²/aᴴRa), with R = Σ_k w_k·w_kᴴ [22].

    With the weights ‖ȧ‖² and Nt, this is the Fisher information over ``echo_gain``. With weights of 1, a and ȧ of
    unit norm, and a power of 1, it is the information as a share of :func:`best_fisher`.

    :param echoes: each beam's response at a and ȧ, (..., 2, K).
    """
    products = echoes @ echoes.conj().mT
    powers = products.real
    # [()] turns the 0-d arrays of a single slot into scalars, whose arithmetic is far quicker.
    direct, slope, cross = powers[..., 0, 0][()], powers[..., 1, 1][()], products[..., 0, 1][()]
    return direct_weight * direct + slope_weight * abs(slope - abs(cross) ** 2 / (direct + TINY))


def best_fisher(system: System, target: Array) -> Array:
    """``echo_gain``·P_max·Nt·‖ȧ‖², (...): the most Fisher information that any beams give, in rad⁻²."""
    return system.echo_gain * system.max_power_w * target.shape[-1] * energy(target[..., 1, :])


def harvested_w(system: System, received_w: Array) -> Array:
    """harvester((1 − ρ)·(received signal power + σ²)) [14]."""
    return system.harvest((1 - system.power_split) * (received_w + system.noise_w))


def measure(
    system: System, channels: Array, target: Array, slope_energy: Array, beams: Array, errors: Array = None
) -> Performance:
    """SINR [13], harvested power [14] and Fisher information [22]. ``slope_energy`` is ‖ȧ‖².

    A receiver knows only h, so all that leaks through the error Δ is noise to it.
    """
    # h^T·conj(w) is the conjugate of hᴴw. No equation tells them apart, and this conjugates only one array.
    adjoint = beams.conj().mT
    heard = true_heard = channels @ adjoint
    noise_w = system.decoding_noise_w
    if errors is not None:
        leaks = errors @ adjoint
        true_heard, noise_w = heard + leaks, energy(leaks) + noise_w
    return Performance(
        sinr(heard, noise_w),
        harvested_w(system, energy(true_heard)),
        system.echo_gain * echo_information(target @ adjoint, slope_energy, beams.shape[-1]),
    )


def constraints(system: System, config: ISCPTConfig) -> list[AtLeast]:
    """The three constraints [27], on the fields of :class:`Performance`."""
    limits = [
        ("sinr", "SINR", "sinr", system.min_sinr, config.sinr_penalty, "min_sinr_db"),
        ("harvest", "Harvest", "harvested_w", system.min_harvest_w, config.harvest_penalty, "min_harvest_w"),
        ("sensing", "Sensing", "fisher", system.min_fisher, config.sensing_penalty, "max_angle_rmse_deg"),
    ]
    return [
        AtLeast(quantity, floor if np.any(floor) else None, penalty=penalty, name=name, label=label, argument=argument)
        for name, label, quantity, floor, penalty, argument in limits
    ]


def meets_thresholds(config: ISCPTConfig, performance: Performance) -> bool:
    """Whether the env would call this performance of one slot feasible."""
    active = [each for each in constraints(System.of(config), config) if each.threshold is not None]
    return all(np.min(each.margin(performance._asdict())) >= -TOLERANCE for each in active)
