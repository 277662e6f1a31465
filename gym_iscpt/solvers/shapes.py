"""Families of beams with a total power of 1, each indexed by a real vector x for L-BFGS."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from gym_iscpt import beams as beam_math
from radio_gym.arrays import as_complex, flat
from radio_gym.phy.precoding import TINY, energy, with_total_power

type PullBack = Callable[[np.ndarray], np.ndarray]
"""From a gradient in the beams (∂/∂Re + j·∂/∂Im) to that in x."""

_SAME_CHANNEL = 1e-6
"""Channels that the chains tell apart by less than this share count as one."""
_NEVER_SINGULAR = 1e-9
"""Rounded phases may make two chains the same."""


class Shape(Protocol):
    """A family of beams. ``bounds`` are those of x, as SciPy takes them."""

    bounds: Any

    def index(self, beams: np.ndarray) -> np.ndarray:
        """The x whose beams are these, or near them."""

    def beams(self, x: np.ndarray) -> tuple[np.ndarray, PullBack]:
        """The beams (K, n), and the way back for their gradient."""


def _normalised(raw: np.ndarray) -> tuple[np.ndarray, PullBack]:
    """Beams scaled to a total power of 1, and the way back through that."""
    scale = _inner(raw, raw) ** -0.5
    beams = raw * scale
    return beams, lambda gradient: (gradient - _inner(beams, gradient) * beams) * scale


def _inner(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Re Σ_k first_kᴴ·second_k, (..., 1, 1)."""
    return np.vecdot(flat(first, 2), flat(second, 2))[..., None, None]


class Free:
    """Any beams, each in its own frame: w_k ∝ T_k·x_k, with Hermitian ``frames`` (..., K, n, n)."""

    bounds = None

    def __init__(self, frames: np.ndarray) -> None:
        self._frames = frames

    def index(self, beams: np.ndarray) -> np.ndarray:
        """See :class:`Shape`."""
        return flat(np.linalg.solve(self._frames, beams[..., None]), 3)

    def beams(self, x: np.ndarray) -> tuple[np.ndarray, PullBack]:
        """See :class:`Shape`."""
        beams, back = _normalised((self._frames @ as_complex(x, self._frames.shape[-3], -1, 1))[..., 0])
        return beams, lambda gradient: flat(self._frames @ back(gradient)[..., None], 3)


class Fixed:
    """Only these beams, for a search that chooses something else."""

    bounds = None

    def __init__(self, beams: np.ndarray) -> None:
        self._beams = beams

    def index(self, beams: np.ndarray) -> np.ndarray:
        """See :class:`Shape`."""
        return np.zeros(0)

    def beams(self, x: np.ndarray) -> tuple[np.ndarray, PullBack]:
        """See :class:`Shape`."""
        return self._beams, lambda gradient: np.zeros(0)


class FixedDirections:
    """Beams along ``directions`` (K, n) of unit norm. x holds their amplitudes."""

    bounds = None

    def __init__(self, directions: np.ndarray) -> None:
        self._directions = directions

    def index(self, beams: np.ndarray) -> np.ndarray:
        """See :class:`Shape`."""
        return np.sqrt(energy(beams))

    def beams(self, x: np.ndarray) -> tuple[np.ndarray, PullBack]:
        """See :class:`Shape`."""
        beams, back = _normalised(x[:, None] * self._directions)
        return beams, lambda gradient: np.vecdot(self._directions, back(gradient)).real


class ConstantModulus:
    """The Euler action, with phases in radians."""

    def __init__(self, devices: int, antennas: int) -> None:
        self._devices = devices
        # Logits in these units curve the objective about as much as phases do.
        self._logit_unit = 1 / math.sqrt(antennas)
        limit = beam_math.LOGIT_SCALE / self._logit_unit
        self.bounds = [(None, None)] * (devices * antennas) + [(-limit, limit)] * devices

    def index(self, beams: np.ndarray) -> np.ndarray:
        """See :class:`Shape`."""
        logits = np.log(energy(beams) + TINY)
        logits = (logits - logits.max() + beam_math.LOGIT_SCALE / 2).clip(-beam_math.LOGIT_SCALE)
        return np.concatenate([np.angle(beams).ravel(), logits / self._logit_unit])

    def beams(self, x: np.ndarray) -> tuple[np.ndarray, PullBack]:
        """See :class:`Shape`."""
        phases, logits = x[: -self._devices], x[-self._devices :] * self._logit_unit
        action = np.concatenate([phases / math.pi, logits / beam_math.LOGIT_SCALE])
        beams = beam_math.decode_euler(action, self._devices, 1.0)

        def pull_back(gradient: np.ndarray) -> np.ndarray:
            turned = gradient * beams.conj()
            growth = turned.real.sum(1) / 2
            by_logit = (growth - energy(beams) * growth.sum()) * self._logit_unit
            return np.concatenate([turned.imag.ravel(), by_logit])

        return beams, pull_back


class Hybrid:
    """Hybrid beams near the phase shifters ``analog``. x holds the digital stage as :class:`Free` does, then phases.

    With a fixed digital stage, the least turn of a phase would spoil the nulls, and L-BFGS would crawl. So the digital
    stage follows the phases, in such a way that each device hears what it did: W = X·(F_RF·Pᴴ)⁻¹·F_RF, where the rows
    of P span the channels. The phases then decide only what that costs in power, and what the target gets.

    :param frames_within: from an orthonormal basis (rows) to the frames in it.
    """

    bounds = None

    def __init__(
        self, analog: np.ndarray, channels: np.ndarray, frames_within: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        self._basis = basis = np.linalg.qr(analog.T)[0].T
        heard = channels @ basis.conj().T
        self._probes = basis + np.linalg.pinv(heard, rtol=_SAME_CHANNEL) @ (channels - heard @ basis)
        self._digital, self._first_phases = Free(frames_within(basis)), np.angle(analog)
        self._phase_unit = math.sqrt(analog.shape[1])  # in which phases curve the objective as the digital stage does

    def index(self, beams: np.ndarray) -> np.ndarray:
        """See :class:`Shape`."""
        return np.concatenate([self._digital.index(beams @ self._basis.conj().T), np.zeros(self._first_phases.size)])

    def analog(self, x: np.ndarray) -> np.ndarray:
        """F_RF, (chains, Nt)."""
        turns = x[-self._first_phases.size :].reshape(self._first_phases.shape)
        return np.exp(1j * (self._first_phases + self._phase_unit * turns))

    def following(self, beams: np.ndarray, analogs: np.ndarray) -> np.ndarray:
        """What ``beams`` (K, Nt) become under other phase shifters (..., chains, Nt), at a total power of 1."""
        return with_total_power(beams @ self._probes.conj().T @ self._inverse(analogs) @ analogs, 1.0)

    def _inverse(self, analog: np.ndarray) -> np.ndarray:
        return np.linalg.inv(analog @ self._probes.conj().T + _NEVER_SINGULAR * np.eye(len(self._probes)))

    def beams(self, x: np.ndarray) -> tuple[np.ndarray, PullBack]:
        """See :class:`Shape`."""
        analog = self.analog(x)
        heard, back_to_digital = self._digital.beams(x[: -analog.size])
        inverse = self._inverse(analog)
        digital = heard @ inverse
        beams, back = _normalised(digital @ analog)

        def pull_back(gradient: np.ndarray) -> np.ndarray:
            gradient = back(gradient)
            by_heard = gradient @ (inverse @ analog).conj().T
            by_analog = digital.conj().T @ (gradient - by_heard @ self._probes)
            by_phase = self._phase_unit * (by_analog * analog.conj()).imag
            return np.concatenate([back_to_digital(by_heard), by_phase.ravel()])

        return beams, pull_back
