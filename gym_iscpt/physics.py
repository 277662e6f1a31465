"""The equations of one slot, on NumPy arrays or torch tensors with any leading axes.

Channels h, their errors Δ and beams w have a row a device: (..., K, Nt). A ``target`` holds the steering
vector a and its derivative ȧ: (..., 2, Nt). Numbers in brackets are the paper's equations.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gym_iscpt.config import ISCPTConfig
from radio_gym.arrays import Array, namespace
from radio_gym.phy.harvesters import Harvester
from radio_gym.phy.units import from_db, from_dbm, path_gain

TOLERANCE = 1e-3
"""The relative shortfall up to which a constraint counts as met."""
TINY = 1e-30


@dataclass(frozen=True, slots=True)
class System:
    """The constants of the equations, in SI units. A threshold of 0 drops its constraint."""

    max_power_w: float
    noise_w: float
    power_split: float
    harvest: Harvester
    echo_gain: float
    min_sinr: float
    min_harvest_w: float
    min_fisher: float

    @classmethod
    def of(cls, config: ISCPTConfig) -> "System":
        noise_w = from_dbm(config.noise_dbm)
        one_way = path_gain(config.target_distance_m, config.reference_loss_db, config.path_loss_exponent)
        rmse_deg = config.max_angle_rmse_deg
        return cls(
            max_power_w=config.max_power_w,
            noise_w=noise_w,
            power_split=config.power_split,
            harvest=config.harvest,
            echo_gain=2 * config.snapshots * (config.reflection * one_way) ** 2 / noise_w,
            min_sinr=0.0 if config.min_sinr_db is None else from_db(config.min_sinr_db),
            min_harvest_w=config.min_harvest_w or 0.0,
            min_fisher=0.0 if rmse_deg is None else math.radians(rmse_deg) ** -2,
        )

    @property
    def decoding_noise_w(self) -> float:
        """The antenna's and the decoder's noise, referred to the antenna."""
        return self.noise_w * (1 + 1 / self.power_split)

    def eased(self, share: float) -> "System":
        keep = 1 - share
        return replace(
            self,
            min_sinr=keep * self.min_sinr,
            min_harvest_w=keep * self.min_harvest_w,
            min_fisher=keep * self.min_fisher,
        )

    def least_received_w(self) -> float:
        """The signal power that a device needs to meet its harvesting threshold."""
        if not self.min_harvest_w:
            return 0.0
        if not hasattr(self.harvest, "least_input"):
            raise ValueError("This needs the harvester's inverse: give it a method least_input(output_w)")
        return max(self.harvest.least_input(self.min_harvest_w) / (1 - self.power_split) - self.noise_w, 0)


class Figures(NamedTuple):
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


class Verdict(NamedTuple):
    """How figures stand to the thresholds."""

    min_sinr: Array
    min_harvest_w: Array
    sinr_violation: Array
    harvest_violation: Array
    sensing_violation: Array
    feasible: Array


def antenna_offsets(num_antennas: int) -> np.ndarray:
    return np.arange(num_antennas) - (num_antennas - 1) / 2


def steering(angle: Array, num_antennas: int) -> np.ndarray:
    """a(θ) of a half-wavelength linear array, referred to its centre: (..., Nt)."""
    return np.exp(1j * np.pi * np.sin(angle)[..., None] * antenna_offsets(num_antennas))


def target_vectors(angle: Array, num_antennas: int) -> np.ndarray:
    vector = steering(angle, num_antennas)
    slope = 1j * np.pi * np.cos(angle)[..., None] * antenna_offsets(num_antennas)
    return np.stack([vector, slope * vector], axis=-2)


def energy(x: Array) -> Array:
    """Σ|x|² over the last axis."""
    return (np.vecdot if type(x) is np.ndarray else namespace(x).linalg.vecdot)(x, x).real


def echo_terms(echoes: Array) -> tuple[Array, Array]:
    """aᴴRa and ȧᴴRȧ − |ȧᴴRa|²/aᴴRa, from each beam's response at the target: (..., 2, K)."""
    products = echoes @ echoes.conj().mT
    powers = products.real
    # [()] turns the 0-d arrays of a single slot into scalars, whose arithmetic is far quicker.
    direct, slope, cross = powers[..., 0, 0][()], powers[..., 1, 1][()], products[..., 0, 1][()]
    return direct, abs(slope - abs(cross) ** 2 / (direct + TINY))


def echo_information(echoes: Array) -> Array:
    """For a and ȧ of unit norm and a power of 1: the Fisher information as a share of the most there can be."""
    direct, slope = echo_terms(echoes)
    return direct + slope


def measure(
    system: System, channels: Array, target: Array, slope_energy: Array, beams: Array, errors: Array = None
) -> Figures:
    """SINR [13], harvested power [14] and Fisher information [22]. ``slope_energy`` is ‖ȧ‖²."""
    adjoint = beams.conj().mT
    responses = channels @ adjoint
    signal = abs(responses.diagonal(0, -2, -1)) ** 2
    received = energy(responses)
    unwanted = received - signal
    if errors is not None:
        leaks = errors @ adjoint
        unwanted = unwanted + energy(leaks)
        received = energy(responses + leaks)
    direct, slope = echo_terms(target @ adjoint)
    return Figures(
        signal / (abs(unwanted) + system.decoding_noise_w),
        system.harvest((1 - system.power_split) * (received + system.noise_w)),
        system.echo_gain * (slope_energy * direct + beams.shape[-1] * slope),
    )


def _violation(values: Array, threshold: float, summed: bool = True) -> Array:
    shortfalls = namespace(values).maximum(threshold - values, 0.0)
    return (shortfalls.sum(-1) if summed else shortfalls) / (threshold or 1)


def _least(values: Array) -> Array:
    return values.min(-1) if type(values) is np.ndarray else values.amin(-1)


def judge(system: System, figures: Figures) -> Verdict:
    """Each violation is a sum of shortfalls relative to their threshold [27]."""
    min_sinr, min_harvest_w = _least(figures.sinr), _least(figures.harvested_w)
    slack = 1 - TOLERANCE
    return Verdict(
        min_sinr,
        min_harvest_w,
        _violation(figures.sinr, system.min_sinr),
        _violation(figures.harvested_w, system.min_harvest_w),
        _violation(figures.fisher, system.min_fisher, summed=False),
        (min_sinr >= slack * system.min_sinr)
        & (min_harvest_w >= slack * system.min_harvest_w)
        & (figures.fisher >= slack * system.min_fisher),
    )
