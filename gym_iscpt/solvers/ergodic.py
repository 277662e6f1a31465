"""A bound on the mean rate that holds in expectation over the CSI error.

The power Σ_j |Δ_kᴴw_j|² that leaks to device k is a weighted sum of exponentials, with a mean L_k = σ_e²·b_k·P_max at
full power. The rate is convex in it, so the expected rate is highest if it is a single exponential. No interference
is better still. With signal S, decoding noise N and X ~ Exp(1), a device's expected rate is thus at most

    f(S) = E ln(1 + S/(N + L·X)) = ln(1 + S/N) + g((S + N)/L) − g(N/L),    g(z) = exp(z)·E₁(z).
"""

import math
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import hyperu

from gym_iscpt.solvers.relaxed import without_interference
from gym_iscpt.solvers.scaled import ScaledProblem
from gym_iscpt.solvers.solution import Solution, other_objective, refuse
from gym_iscpt.task import Problem
from radio_gym.constraints import TOLERANCE
from radio_gym.phy.precoding import energy

_NO_LEAK = 1e-12
"""Of the noise. It stands for none, where the formula would divide by zero."""


def ergodic_bound(problem: Problem) -> Solution:
    """A mean rate that no beams beat in expectation, while they are feasible on the known channel.

    It is the lower of two bounds on the mean of f. One heeds the constraints, and is tight at a high SINR. The other
    is exact in f, and heeds only the budget. With perfect CSI this is ``upper_bound``.
    """
    refuse("ergodic_bound", other_objective(problem.config))
    nominal, noisy = ScaledProblem.of(problem, False, TOLERANCE), ScaledProblem.unconstrained(problem).channels
    noise = energy(noisy) / energy(nominal.channels)  # N, in units of N + L
    leak = np.maximum(1 - noise, _NO_LEAK)
    floors = {"worst_noise": noise * nominal.worst_noise, "min_received": noise * nominal.min_received}
    found = without_interference(problem, replace(nominal, channels=noisy, **floors))
    if found.status != "solved":
        return found
    # By Jensen's inequality, f(S) ≤ ln(1 + S/(N + L)) + ln(N + L) − E ln(N + L·X).
    constrained = found.mean_rate - np.mean(np.log(noise) + _scaled_e1(noise / leak)) / math.log(2)
    return replace(found, mean_rate=float(min(constrained, _at_best_powers(energy(noisy), noise, leak))))


def _scaled_e1(z: np.ndarray) -> np.ndarray:
    """g(z), with no overflow."""
    return hyperu(1, 1, z)


def _at_best_powers(gains: np.ndarray, noise: np.ndarray, leak: np.ndarray) -> float:
    """The highest mean of f(p_k·gains_k), in bit/s/Hz, over shares p that add up to 1."""

    def loss(shares: np.ndarray) -> tuple[float, np.ndarray]:
        signal = shares.clip(0) * gains
        tail = _scaled_e1((signal + noise) / leak)
        return -(np.log1p(signal / noise) + tail - _scaled_e1(noise / leak)).sum(), -gains * tail / leak

    count, whole = len(gains), {"type": "eq", "fun": lambda shares: shares.sum() - 1, "jac": np.ones_like}
    first = np.full(count, 1 / count)
    shares = minimize(loss, first, jac=True, bounds=[(0, 1)] * count, constraints=whole, tol=1e-10).x
    value, slopes = loss(shares)
    # The loss is convex, so it lies above this tangent plane, however far the optimiser got.
    return float(-value + slopes @ shares - slopes.min()) / (count * math.log(2))
