"""Textbook beamformers. They ignore the constraints, so they often end ``"violated"``."""

import numpy as np
from scipy.optimize import brentq

from gym_iscpt.beams import EXACT, Nulling, unit
from gym_iscpt.physics import energy
from gym_iscpt.solvers.design import Design
from gym_iscpt.solvers.solution import Solution, conclude, full_power
from gym_iscpt.task import Problem


def _baseline(problem: Problem, beams: np.ndarray) -> Solution:
    return conclude(problem, Design.of(problem, robust=False), beams, "violated")


def regularized_directions(design: Design) -> np.ndarray:
    """The directions of (K·I + Σ g gᴴ)⁻¹·g_k."""
    return unit(Nulling(design.channels, len(design.channels) / energy(design.channels) + EXACT).duals)


def maximum_ratio(problem: Problem) -> Solution:
    return _baseline(problem, unit(problem.channels))


def equal_power_zf(problem: Problem) -> Solution:
    return _baseline(problem, unit(Nulling(problem.channels).duals))


def regularized_zf(problem: Problem) -> Solution:
    return _baseline(problem, regularized_directions(Design.of(problem, robust=True)))


def wmmse(problem: Problem, max_rounds: int = 500) -> Solution:
    """Weighted MMSE (Shi, Razaviyayn, Luo and He, 2011): a local maximum of the sum rate."""
    design, basis = Design.of(problem, robust=True).reduced()
    channels, beams = design.channels, full_power(regularized_directions(design))
    for _ in range(max_rounds):
        before = design.mean_rate(beams)
        signal, interference = design.powers(beams)
        total = signal + interference + 1
        receivers = np.vecdot(channels, beams) / total
        weights = total / (interference + 1)
        covariance = (channels.T * weights * abs(receivers) ** 2) @ channels.conj()
        beams = _within_budget(covariance, channels * (weights * receivers)[:, None])
        if design.mean_rate(beams) - before < 1e-7:
            break
    return _baseline(problem, beams @ basis)


def _within_budget(covariance: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """(C + μI)⁻¹·wanted_k, with the least μ that keeps the power at 1."""
    values, vectors = np.linalg.eigh(covariance)
    values, rotated = values.clip(0), wanted @ vectors.conj()

    def excess(loading: float) -> float:
        return float(np.linalg.norm(rotated / (values + loading))) - 1

    least = 1e-10 * values[-1]
    loading = least if excess(least) <= 0 else brentq(excess, least, 2 * np.linalg.norm(rotated), rtol=1e-10)
    return full_power(rotated / (values + loading) @ vectors.T)
