"""A problem in the units that the solvers work in, with the margins that CSI errors call for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from gym_iscpt import physics
from gym_iscpt.actions import SPLIT_RANGE
from gym_iscpt.config import ISCPTConfig
from gym_iscpt.task import Problem
from radio_gym.arrays import Array
from radio_gym.constraints import TOLERANCE
from radio_gym.phy.harvesters import Linear
from radio_gym.phy.precoding import TINY, energy, received_powers, responses, sinr, unit

# The share of slots that a robust solver may lose to each cause. They add up to 5%.
HARVEST_OUTAGE = 0.035
SINR_OUTAGE = 0.005
SENSING_OUTAGE = 0.01
_MOST_ANGLES = 61
_RIPPLE = 0.02
"""How far the Fisher information may dip between two angles of the grid."""


@dataclass(frozen=True)
class ScaledProblem:
    """Beams have a total power of 1, which is always best, and the expected noise at each device is 1.

    With signal S and interference I at each device, the rate is log₂(1 + S/(I + 1)) and the constraints
    are S ≥ min_sinr·(I + worst_noise), S + I ≥ min_received, and ``sensing(beams)`` ≥ min_sensing.
    """

    channels: np.ndarray
    """(K, n)."""
    targets: np.ndarray
    """(angles, 2, n): a and ȧ with unit norm, at each angle that must be covered."""
    min_sinr: Array
    """A number, or (K,)."""
    worst_noise: np.ndarray
    min_received: np.ndarray
    min_sensing: np.ndarray

    @classmethod
    def of(cls, problem: Problem, robust: bool, eased_by: float = 0.0) -> ScaledProblem:
        """The problem with its thresholds, lowered by the share ``eased_by``.

        With ``robust``, the expected CSI error counts as noise, and the floors have margins against outage. Where
        the action sets ρ, this is a relaxation: devices decode at the highest ρ, and harvest at the lowest.
        """
        config, free = problem.config, cls.unconstrained(problem, robust)
        system, leak_w = _decoding_system(config).eased(eased_by), robust * expected_leak_w(problem)
        harvesting = system.with_split(SPLIT_RANGE[0]) if config.chooses_split else system
        least_w = harvesting.least_received_w() * (1 if eased_by else harvest_headroom(system))
        noise_w = system.decoding_noise_w + leak_w
        target = sensed_targets(problem.config, problem.target_angle, problem.channels.shape[1], robust)
        return cls(
            channels=free.channels,
            targets=unit(target),
            min_sinr=system.min_sinr,
            worst_noise=worst_noise_w(system, leak_w) / noise_w,
            min_received=safe_received_w(least_w, leak_w) / noise_w,
            min_sensing=(1 + _RIPPLE * (len(target) > 1))
            * system.min_fisher
            / (physics.best_fisher(system, target) + TINY),
        )

    @classmethod
    def unconstrained(cls, problem: Problem, robust: bool = True) -> ScaledProblem:
        """The same units, with no threshold."""
        _check(problem)
        system, (devices, antennas) = _decoding_system(problem.config), problem.channels.shape
        noise_w = system.decoding_noise_w + robust * expected_leak_w(problem)
        channels = problem.channels * np.sqrt(system.max_power_w / noise_w)[:, None]
        return cls(channels, np.zeros((0, 2, antennas)), 0.0, np.ones(devices), np.zeros(devices), np.zeros(0))

    @classmethod
    def stacked(cls, problems: Sequence[ScaledProblem]) -> ScaledProblem:
        """Problems of one size, with a leading axis on every array. That is what ``Lagrangian`` takes for many."""
        rows = [vars(each) | {"min_sinr": each.min_sinr + 0 * each.worst_noise} for each in problems]
        return cls(**{name: np.stack([row[name] for row in rows]) for name in rows[0]})

    def __getitem__(self, rows: np.ndarray) -> ScaledProblem:
        """Some problems of a stack."""
        return ScaledProblem(**{name: array[rows] for name, array in vars(self).items()})

    def reduced(self) -> tuple[ScaledProblem, np.ndarray]:
        """The same problem in an orthonormal basis (rows) of the only directions that matter."""
        basis = span(np.concatenate([unit(self.channels), *self.targets]))
        return self.within(basis), basis

    def within(self, basis: np.ndarray) -> ScaledProblem:
        """The same problem for beams x that stand for x @ ``basis``."""
        adjoint = basis.conj().T
        return replace(self, channels=self.channels @ adjoint, targets=self.targets @ adjoint)

    def whiteners(self) -> np.ndarray:
        """T_k = (I + Σ_{j≠k} g_j g_jᴴ)^(−1/2), (K, n, n). With w_k = T_k·x_k, interference is of order 1."""
        return inverse_roots(weighted_outer(self.channels, 1 - np.eye(self.channels.shape[-2])), 1)

    def powers(self, beams: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """S and I, (K,) each."""
        return received_powers(responses(self.channels, beams))

    def sensing(self, beams: np.ndarray) -> np.ndarray:
        """The Fisher information at each angle, as a share of the most that there can be."""
        return physics.echo_information(self.targets @ beams.conj().mT[..., None, :, :])

    def mean_rate(self, beams: np.ndarray) -> float:
        """In bit/s/Hz a device."""
        return float(np.log2(1 + sinr(responses(self.channels, beams), 1.0)).mean())

    def margin(self, beams: np.ndarray) -> float:
        """The least ratio of what is achieved to what is required."""
        signal, interference = self.powers(beams)
        achieved = np.concatenate([signal, signal + interference, self.sensing(beams)])
        required = np.concatenate(
            [self.min_sinr * (interference + self.worst_noise), self.min_received, self.min_sensing]
        )
        return float(np.min(achieved[required > 0] / required[required > 0], initial=np.inf))

    def met_by(self, beams: np.ndarray) -> bool:
        """Within the tolerance, less what rounding the action to float32 might cost."""
        return self.margin(beams) >= 1 - 0.95 * TOLERANCE

    @property
    def out_of_reach(self) -> bool:
        """Whether some constraint fails even with all the power to itself."""
        needed = np.maximum(self.min_sinr * self.worst_noise, self.min_received)
        return bool((needed > energy(self.channels)).any() or (self.min_sensing > 1).any())


def span(vectors: np.ndarray, weakest: float = 1e-7) -> np.ndarray:
    """Orthonormal rows that span these rows of norm 1, but for parts below ``weakest`` of the strongest."""
    _, strengths, basis = np.linalg.svd(vectors, full_matrices=False)
    return basis[strengths >= weakest * strengths[0]]


def weighted_outer(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ_j weights[k, j]·v_j·v_jᴴ for each k."""
    return (vectors.mT[..., None, :, :] * weights[..., None, :]) @ vectors.conj()[..., None, :, :]


def inverse_roots(matrices: np.ndarray, loading: Array) -> np.ndarray:
    """(loading·I + M)^(−1/2) for each positive semidefinite M."""
    values, vectors = np.linalg.eigh(matrices)
    return vectors / np.sqrt(loading + values.clip(0))[..., None, :] @ vectors.conj().mT


def expected_leak_w(problem: Problem) -> np.ndarray:
    """E Σ_j |Δ_kᴴw_j|² at full power, (K,)."""
    return problem.config.csi_error_variance * problem.path_gains * problem.config.max_power_w


def worst_noise_w(system: physics.System, leak_w: np.ndarray) -> np.ndarray:
    """The noise (..., K) that an SINR must bear, for a mean leak ``leak_w``, whose tail is at worst exponential."""
    return system.decoding_noise_w - math.log(SINR_OUTAGE / leak_w.shape[-1]) * leak_w


def safe_received_w(least_w: Array, leak_w: np.ndarray, outage: float = HARVEST_OUTAGE) -> np.ndarray:
    """The power (..., K) on the known channel at which all devices get ``least_w`` in all but ``outage`` of the slots.

    The received amplitude is about normal.
    """
    return (np.sqrt(least_w) - ndtri(outage / leak_w.shape[-1]) * np.sqrt(leak_w / 2) * (least_w > 0)) ** 2


def harvest_headroom(system: physics.System) -> float:
    """A factor on the received power. On a steep curve, the env's tolerance covers no shortfall of input."""
    return 1.0 if isinstance(system.harvest, Linear) else 1 + TOLERANCE


def _decoding_system(config: ISCPTConfig) -> physics.System:
    system = physics.System.of(config)
    return system.with_split(SPLIT_RANGE[1]) if config.chooses_split else system


def _check(problem: Problem) -> None:
    channels = problem.channels
    if channels.ndim != 2 or problem.path_gains.shape != channels.shape[:1]:
        raise ValueError(
            f"Expected channels (K, Nt) and K path gains, got {channels.shape} and {problem.path_gains.shape}"
        )
    if not (np.isfinite(channels).all() and np.isfinite(problem.target_angle)):
        raise ValueError("The channels or the target's angle hold NaN or infinity")
    if len(dead := np.flatnonzero(~channels.any(axis=1))):
        raise ValueError(f"The channels of devices {dead.tolist()} are all zero")


def sensed_targets(config: ISCPTConfig, angle: float, antennas: int, robust: bool) -> np.ndarray:
    """a and ȧ, (angles, 2, Nt), wherever the sensing threshold must be met.

    That is the known angle, and a grid several times finer than the beam over where the target may be.
    """
    reach = -ndtri(SENSING_OUTAGE / 2) * math.radians(config.target_angle_std_deg) * robust
    each_side = min(math.ceil(3 * reach * antennas), _MOST_ANGLES // 2)
    angles = angle + reach * np.arange(-each_side, each_side + 1) / max(each_side, 1)
    return physics.target_vectors(angles, antennas, config.array)[: None if config.max_angle_rmse_deg else 0]
