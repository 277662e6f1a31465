"""The semidefinite relaxation of a design, in cvxpy.

Beam k is T_k·x_k, and x_k·x_kᴴ is relaxed to a positive semidefinite matrix in its real 2n × 2n form.
Every quantity is then linear in these matrices, so one parameter matrix carries the whole channel.
"""

import threading
from functools import lru_cache

import cvxpy as cp
import numpy as np

from gym_iscpt.physics import energy
from gym_iscpt.solvers.design import Design
from radio_gym import convex

MAX_UNKNOWNS = 60_000


def check_size(devices: int, size: int) -> None:
    if (unknowns := devices * size * (2 * size + 1)) > MAX_UNKNOWNS:
        raise ValueError(
            f"The relaxation for {devices} devices has {unknowns:,} unknowns, and the limit is "
            f"{MAX_UNKNOWNS:,}. Use local_search()"
        )


class _Programme:
    """The two problems for one size, compiled on first use and then reused."""

    def __init__(self, devices: int, size: int, angles: int) -> None:
        self.matrices = [cp.Variable((2 * size, 2 * size), PSD=True) for _ in range(devices)]
        rows = 2 + 3 * devices + 4 * angles
        self.readout = cp.Parameter((rows, devices * 4 * size**2))
        self.floors = cp.Parameter(2 * devices + angles)
        self.offsets = cp.Parameter(devices)
        values = self.readout @ cp.hstack([cp.vec(matrix, order="C") for matrix in self.matrices])
        power, penalty = values[0], values[1]
        wanted, linear = values[2 : 2 + devices], values[2 + devices : 2 + 3 * devices]
        echoes = values[2 + 3 * devices :]

        def constraints(margin: cp.Expression | float) -> list[cp.Constraint]:
            floors = self.floors * margin
            found = [power <= 1, linear >= floors[: 2 * devices]]
            for angle in range(angles):
                direct, slope, cross = (
                    echoes[4 * angle],
                    echoes[4 * angle + 1],
                    echoes[4 * angle + 2 : 4 * angle + 4],
                )
                # direct + slope − |cross|²/direct ≥ floor, as a rotated cone.
                spare = direct + slope - floors[2 * devices + angle]
                found.append(cp.SOC(direct + spare, cp.hstack([2 * cross, direct - spare])))
            return found

        self.rate = cp.Problem(cp.Maximize(cp.sum(cp.log(wanted + self.offsets)) - penalty), constraints(1.0))
        margin = cp.Variable()
        self.margin = cp.Problem(cp.Maximize(margin), [*constraints(margin), margin <= 2])


@lru_cache(maxsize=8)
def _programme(devices: int, size: int, angles: int, thread: int) -> _Programme:
    return _Programme(devices, size, angles)


def _real_form(matrices: np.ndarray) -> np.ndarray:
    """Rows r with r·vec(Z) = Re Σ_k tr(Q_k·X_k), from matrices Q of shape (rows, K, n, n)."""
    real, imag = matrices.real, matrices.imag
    blocks = np.block([[real, -imag], [imag, real]])
    return blocks.reshape(len(matrices), np.prod(blocks.shape[1:]))


def _outer(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return left[..., :, None] * right[..., None, :].conj()


class Relaxation:
    """A design's relaxation, with beam k confined to the columns of ``frames[k]``."""

    def __init__(self, design: Design, frames: np.ndarray) -> None:
        devices, _, size = frames.shape
        check_size(devices, size)
        self._frames = frames
        self._programme = _programme(devices, size, len(design.targets), threading.get_ident())
        adjoints = frames.conj().mT
        channels = np.einsum("kmn,jn->jkm", adjoints, design.channels)
        heard = _outer(channels, channels)
        self._signal = _real_form(heard * np.eye(devices)[..., None, None])
        self._interference = _real_form(heard * (1 - np.eye(devices))[..., None, None])
        self._power = _real_form((adjoints @ frames)[None])
        self._strengths = 1 + energy(channels).diagonal() / devices

        direct, slope = np.einsum("kmn,atn->takm", adjoints, design.targets)
        # A lone beam's echo has rank one, so its ȧ term vanishes; leaving that out keeps the relaxation tight.
        slope = slope * (devices > 1)
        cross = _outer(direct, slope)
        echoes = np.stack([_outer(direct, direct), _outer(slope, slope), cross, 1j * cross], axis=1)
        linear = np.concatenate(
            [self._signal - design.min_sinr * self._interference, self._signal + self._interference]
        )
        floors = np.concatenate([design.min_sinr * design.worst_noise, design.min_received])
        scales = np.maximum(np.linalg.norm(linear, axis=1), floors) + 1e-12
        self._limits = np.concatenate([linear / scales[:, None], _real_form(echoes.reshape(-1, devices, size, size))])
        self._floors = np.concatenate([floors / scales, design.min_sensing])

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
        values, vectors = np.linalg.eigh(self.covariances())
        return vectors[..., -1] * np.sqrt(values[:, -1:].clip(0))

    def _real_matrices(self) -> np.ndarray:
        return np.array([matrix.value for matrix in self._programme.matrices])

    def _solve(self, problem: cp.Problem, wanted: np.ndarray, penalty: np.ndarray) -> bool:
        programme = self._programme
        programme.readout.value = np.concatenate(
            [self._power, penalty, wanted / self._strengths[:, None], self._limits]
        )
        programme.offsets.value = 1 / self._strengths
        programme.floors.value = self._floors
        return next(convex.attempts(problem), None) is not None
