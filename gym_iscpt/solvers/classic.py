"""Textbook beamformers. They ignore the constraints, so they often end ``"violated"``."""

import numpy as np

from gym_iscpt.solvers.scaled import ScaledProblem
from gym_iscpt.solvers.solution import Solution, as_hybrid, at_fixed_split, verify
from gym_iscpt.task import Problem
from radio_gym.phy import precoding


def _verified(problem: Problem, beams: np.ndarray) -> Solution:
    """At full power and an even split, and factored for hybrid beams."""
    if problem.config.num_rf_chains:
        return as_hybrid(at_fixed_split(problem), beams)
    return verify(at_fixed_split(problem), None, beams, "violated")


def maximum_ratio(problem: Problem) -> Solution:
    """w_k ∝ h_k, at equal powers."""
    return _verified(problem, precoding.maximum_ratio(_channels(problem)))


def equal_power_zf(problem: Problem) -> Solution:
    """Zero forcing at equal powers: no device hears another's beam."""
    return _verified(problem, precoding.zero_forcing(_channels(problem)))


def regularized_zf(problem: Problem) -> Solution:
    """w_k ∝ (K/P·I + Σ_j h_j·h_jᴴ/σ_j²)⁻¹·h_k, at equal powers. σ_j² includes the expected CSI error."""
    return _verified(problem, precoding.regularized_zf(_channels(problem), noise=1.0))


def wmmse(problem: Problem, max_rounds: int = 100) -> Solution:
    """Weighted MMSE: a local maximum of the sum rate, with the expected CSI error as noise."""
    return _verified(problem, precoding.wmmse(_channels(problem), noise=1.0, rounds=max_rounds))


def _channels(problem: Problem) -> np.ndarray:
    """In units in which the power and each device's expected noise are 1."""
    return ScaledProblem.unconstrained(at_fixed_split(problem)).channels
