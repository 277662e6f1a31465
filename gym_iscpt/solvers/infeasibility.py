"""Proofs that no beams meet a problem's constraints, with no SDP.

Each constraint is linear in the covariances w_k·w_kᴴ, or lies under a plane that is. So is any weighted sum of them.
If no beams of total power 1 bring that sum up to the same sum of the floors, then none meet them all.
Weights are in the order of the constraints: each SINR, each harvest, and sensing at each angle.
"""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from gym_iscpt.solvers.scaled import ScaledProblem, weighted_outer
from radio_gym.arrays import as_complex, as_real
from radio_gym.phy.precoding import TINY, received_powers

_ROUNDING = 1e-6
"""A proof must hold by this share."""
_SMOOTHINGS, _STEPS = (1e-2, 1e-3, 1e-4), 100
"""The highest eigenvalue has kinks, so the search for weights smooths it, by less and less."""
_LEAST_FIRST_WEIGHT = 1e-3
"""Of the largest. A weight of zero could never grow."""


def by_constraint(values: np.ndarray, devices: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Those for the SINRs, for the harvests and for sensing."""
    return values[..., :devices], values[..., devices : 2 * devices], values[..., 2 * devices :]


def plane(
    scaled: ScaledProblem, by_signal: np.ndarray, by_interference: np.ndarray, by_sensing: np.ndarray, fits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A weighted sum of what beams deliver, as vectors v and the slope (..., K, vectors) in each |vᴴw_k|².

    :param fits: for each angle, any f. Sensing is at most Σ_k |aᴴw_k|² + |(ȧ − f*·a)ᴴw_k|², with equality at the best.
    """
    devices, direct, slope = by_signal.shape[-1], scaled.targets[..., 0, :], scaled.targets[..., 1, :]
    vectors = np.concatenate([scaled.channels, direct, slope - fits.conj()[..., None] * direct], axis=-2)
    by_heard = np.where(np.eye(devices, dtype=bool), by_signal[..., None, :], by_interference[..., None, :])
    by_echo = by_sensing[..., None, :] + np.zeros((devices, 1))
    # A lone beam's echo has rank one, so nothing is left of its ȧ response.
    return vectors, np.concatenate([by_heard, by_echo, by_echo * (devices > 1)], axis=-1)


def highest(vectors: np.ndarray, slopes: np.ndarray) -> Any:
    """The top of a plane, which is where all power goes along the best eigenvector of the best beam."""
    return np.linalg.eigvalsh(weighted_outer(vectors, slopes))[..., -1].max(-1)


def _floors(scaled: ScaledProblem) -> np.ndarray:
    return np.concatenate([scaled.min_sinr * scaled.worst_noise, scaled.min_received, scaled.min_sensing], axis=-1)


def _summed(scaled: ScaledProblem, weights: np.ndarray, fits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    by_sinr, by_harvest, by_sensing = by_constraint(weights, scaled.channels.shape[-2])
    return plane(scaled, by_harvest + by_sinr, by_harvest - scaled.min_sinr * by_sinr, by_sensing, fits)


def is_proof(scaled: ScaledProblem, weights: np.ndarray, fits: np.ndarray) -> Any:
    """Whether these weights prove it, for one problem or for each of a stack."""
    return highest(*_summed(scaled, weights, fits)).clip(0) < (1 - _ROUNDING) * np.vecdot(weights, _floors(scaled))


def find_proof(scaled: ScaledProblem, weights: np.ndarray, fits: np.ndarray) -> bool:
    """Whether there is a proof near these weights. This solves the relaxation's dual, which has few unknowns."""
    floors, devices = _floors(scaled), len(scaled.channels)
    active = floors > 0
    shares = (weights * floors)[active]

    def parts(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights at which the floors add up to 1, and fits."""
        weights = np.zeros(len(floors))
        weights[active] = softmax(x[: len(shares)]) / floors[active]
        return weights, as_complex(x[len(shares) :])

    def smoothed_top(x: np.ndarray, smoothing: float) -> tuple[float, np.ndarray]:
        weights, fits = parts(x)
        vectors, slopes = _summed(scaled, weights, fits)
        values, directions = np.linalg.eigh(weighted_outer(vectors, slopes))
        # The gradient is what each constraint gets from the eigenvectors, if they share the power so.
        heard = vectors.conj() @ (directions * softmax(values / smoothing)[:, None] ** 0.5)
        powers = (abs(heard) ** 2).sum(-1)
        signal, interference = received_powers(powers[:, :devices].T ** 0.5)
        direct, residual = np.split(heard[:, devices:], 2, axis=1)
        residual = residual * (devices > 1)
        sensing = (abs(direct) ** 2 + abs(residual) ** 2).sum((0, 2))
        weighted = weights * np.concatenate([signal - scaled.min_sinr * interference, signal + interference, sensing])
        by_shares = (weighted - weights * floors * weighted.sum())[active]
        by_fits = -2 * weights[2 * devices :] * (direct.conj() * residual).sum((0, 2))
        return smoothing * logsumexp(values / smoothing), np.concatenate([by_shares, as_real(by_fits)])

    x = np.concatenate([np.log(shares + _LEAST_FIRST_WEIGHT * shares.max() + TINY), as_real(fits)])
    for smoothing in _SMOOTHINGS:
        x = minimize(smoothed_top, x, (smoothing,), "L-BFGS-B", jac=True, options={"maxiter": _STEPS, "gtol": 0}).x
        if is_proof(scaled, *parts(x)):
            return True
    return False
