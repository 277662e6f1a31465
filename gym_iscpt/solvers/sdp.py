"""Solves the semidefinite relaxation of a problem, and recovers beams from it.

Beam k is T_k·x_k, and x_k·x_kᴴ is relaxed to a positive semidefinite matrix.
"""

import threading
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from gym_iscpt.config import ISCPTConfig
from gym_iscpt.solvers.scaled import ScaledProblem, sensed_targets, span
from radio_gym import convex
from radio_gym.phy.precoding import energy, unit

if TYPE_CHECKING:
    from gym_iscpt.solvers.programme import Programme

MAX_UNKNOWNS = 60_000
"""A solve then takes gigabytes. It is 29 devices."""
_MOST_QUICK_DEVICES = 16
"""Beyond this one SDP takes minutes, and every draw that has no solution needs one."""


def unknowns(devices: int, size: int) -> int:
    """Of the relaxation, for beams of this size."""
    return devices * size * (2 * size + 1)


def _too_large(devices: int, size: int) -> str | None:
    if (count := unknowns(devices, size)) <= MAX_UNKNOWNS:
        return None
    return (
        f"the relaxation for {devices} devices has {count:,} unknowns, and the limit is {MAX_UNKNOWNS:,}; "
        "local_search has no such limit"
    )


def check_size(devices: int, size: int) -> None:
    """Raise ``ValueError`` if the relaxation for beams of this size is too large."""
    if reason := _too_large(devices, size):
        raise ValueError(reason.capitalize())


def size_objection(config: ISCPTConfig) -> str | None:
    """Why some draw of this system is too large, or None. An uncertain angle spans most directions at broadside."""
    targets = unit(sensed_targets(config, 0.0, config.num_antennas, robust=True))
    sensed = len(span(np.concatenate(targets))) if len(targets) else 0
    return _too_large(config.num_devices, min(config.num_devices + sensed, config.num_antennas))


def is_quick(config: ISCPTConfig) -> bool:
    """Whether the relaxation is small enough to be solved for every draw of a reference."""
    return config.num_devices <= _MOST_QUICK_DEVICES and not size_objection(config)


@lru_cache(maxsize=8)
def _programme(devices: int, size: int, angles: int, thread: int) -> Programme:
    """Compiled on first use and then reused. Its parameters hold one problem at a time, so each thread has its own."""
    from gym_iscpt.solvers.programme import Programme  # most draws need no cvxpy, which takes a second to load

    return Programme(devices, size, angles)


def _real_form(matrices: np.ndarray) -> np.ndarray:
    """Rows r with r·vec(Z) = Re Σ_k tr(Q_k·X_k), from matrices Q of shape (rows, K, n, n)."""
    real, imag = matrices.real, matrices.imag
    blocks = np.block([[real, -imag], [imag, real]])
    return blocks.reshape(len(matrices), np.prod(blocks.shape[1:]))


def _outer(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return left[..., :, None] * right[..., None, :].conj()


class Relaxation:
    """A problem's relaxation, with beam k confined to the columns of ``frames[k]``."""

    def __init__(self, scaled: ScaledProblem, frames: np.ndarray) -> None:
        devices, _, size = frames.shape
        check_size(devices, size)
        self._frames = frames
        self._programme = _programme(devices, size, len(scaled.targets), threading.get_ident())
        adjoints = frames.conj().mT
        channels = np.einsum("kmn,jn->jkm", adjoints, scaled.channels)
        heard = _outer(channels, channels)
        self._signal = _real_form(heard * np.eye(devices)[..., None, None])
        self._interference = _real_form(heard * (1 - np.eye(devices))[..., None, None])
        self._power = _real_form((adjoints @ frames)[None])
        self._strengths = 1 + energy(channels).diagonal() / devices

        direct, slope = np.einsum("kmn,atn->takm", adjoints, scaled.targets)
        # A lone beam's echo has rank one, so its ȧ term vanishes; leaving that out keeps the relaxation tight.
        slope = slope * (devices > 1)
        cross = _outer(direct, slope)
        echoes = np.stack([_outer(direct, direct), _outer(slope, slope), cross, 1j * cross], axis=1)
        linear = np.concatenate(
            [
                self._signal - np.reshape(scaled.min_sinr, (-1, 1)) * self._interference,
                self._signal + self._interference,
            ]
        )
        floors = np.concatenate([scaled.min_sinr * scaled.worst_noise, scaled.min_received])
        scales = np.maximum(np.linalg.norm(linear, axis=1), floors) + 1e-12
        self._limits = np.concatenate([linear / scales[:, None], _real_form(echoes.reshape(-1, devices, size, size))])
        self._floors = np.concatenate([floors / scales, scaled.min_sensing])

    def maximize_rate(self, interference: np.ndarray | None) -> tuple[float, np.ndarray] | None:
        """The mean rate and interference at the optimum of the concave minorant that touches at
        ``interference``. With None, interference is left out of the objective, which gives a bound."""
        if interference is None:
            solved = self._solve(self._programme.rate, self._signal, 0 * self._power)
        else:
            penalty = (1 / (1 + interference)) @ self._interference
            solved = self._solve(self._programme.rate, self._signal + self._interference, penalty[None])
        if not solved:
            return None
        values = self._real_matrices().ravel()
        signal, found = (self._signal @ values).clip(0), (self._interference @ values).clip(0)
        return float(np.log2(1 + signal / (1 if interference is None else 1 + found)).mean()), found

    def largest_margin(self) -> float | None:
        """The largest factor, up to 2, by which all floors can be raised. This always has a solution."""
        solved = self._solve(self._programme.margin, self._signal, 0 * self._power)
        return float(self._programme.margin.solution.opt_val) if solved else None

    def covariances(self) -> np.ndarray:
        """The relaxed w_k·w_kᴴ of the last solve."""
        (a, b), (c, d) = (np.split(half, 2, axis=2) for half in np.split(self._real_matrices(), 2, axis=1))
        return self._frames @ (a + d + 1j * (c - b)) @ self._frames.conj().mT

    def leading_beams(self) -> np.ndarray:
        """Each covariance's best approximation of rank one. Nothing is lost where the relaxation is tight."""
        values, vectors = np.linalg.eigh(self.covariances())
        return vectors[..., -1] * np.sqrt(values[:, -1:].clip(0))

    def _real_matrices(self) -> np.ndarray:
        return np.array([matrix.value for matrix in self._programme.matrices])

    def _solve(self, problem: Any, wanted: np.ndarray, penalty: np.ndarray) -> bool:
        programme = self._programme
        programme.readout.value = np.concatenate(
            [self._power, penalty, wanted / self._strengths[:, None], self._limits]
        )
        programme.offsets.value = 1 / self._strengths
        programme.floors.value = self._floors
        return next(convex.attempts(problem), None) is not None
