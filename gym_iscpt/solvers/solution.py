"""What a solver returns, once the env's own physics has verified it."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gym_iscpt import hybrid, physics
from gym_iscpt.config import ISCPTConfig
from gym_iscpt.solvers.scaled import ScaledProblem
from gym_iscpt.task import Problem
from radio_gym.phy.precoding import with_total_power

Status = Literal["solved", "violated", "infeasible", "failed"]

FACTORING_ROUNDS = 200
_SAME_RATE = 1e-4
"""The share by which two computations of one rate may differ."""
_HIGHEST_CHECKED_RATE = 30
"""In bit/s/Hz. Above an SINR of 90 dB, the interference is lost in the rounding of the signal."""


@dataclass(frozen=True)
class Solution:
    """A solver's answer to a ``Problem``."""

    status: Status
    """``"solved"``: the beams meet every constraint. ``"violated"``: a baseline's beams miss one.
    ``"infeasible"``: it is proven that no beams meet them. ``"failed"``: none were found, nor a proof."""
    beams: np.ndarray
    """(K, Nt), in √W. Unless solved, they are only the best attempt."""
    mean_rate: float
    """Per device, in bit/s/Hz, with the expected CSI error as noise. NaN if infeasible or failed."""
    power_split: np.ndarray | None = None
    """(K,): each device's ρ, where the action sets it."""
    analog: np.ndarray | None = None
    """(chains, Nt): the phase shifters of hybrid beams."""


def variation(config: ISCPTConfig) -> str | None:
    """The argument, if any, that makes this another problem than the mean rate of digital beams at a fixed split."""
    if config.num_rf_chains:
        return f"num_rf_chains={config.num_rf_chains}"
    if config.chooses_split:
        return "power_split='action'"
    return other_objective(config)


def other_objective(config: ISCPTConfig) -> str | None:
    """The argument ``objective``, unless it is the mean rate."""
    name = getattr(config.objective, "name", config.objective)
    return None if config.objective in (None, "mean_rate") else f"objective={name!r}"


def refuse(solver: str, argument: str | None) -> None:
    """Raise ``ValueError`` if there is an ``argument`` that the solver was not written for."""
    if argument:
        raise ValueError(f"{solver} was not written for {argument}. See joint_search, and radio_gym.search")


def verify(problem: Problem, scaled: ScaledProblem | None, beams: np.ndarray, otherwise: Status) -> Solution:
    """Scale ``beams`` to the budget, and put them to the env's own physics.

    They are ``"solved"`` if the env calls them feasible and they keep the margins of ``scaled``, if there is one.
    Raises ``RuntimeError`` if the env gives them another rate than the solvers' units do.
    """
    beams = with_total_power(beams, 1.0)
    applied = beams * math.sqrt(problem.config.max_power_w)
    performance = problem.measure(applied)
    claimed, earned = ScaledProblem.unconstrained(problem, robust=False).mean_rate(beams), performance.rates.mean()
    checked = performance.rates.max() < _HIGHEST_CHECKED_RATE
    if checked and not math.isclose(claimed, earned, rel_tol=_SAME_RATE, abs_tol=1e-12):
        raise RuntimeError(f"The solvers count {claimed:.6g} bit/s/Hz for beams that earn {earned:.6g} in the env")
    feasible = physics.meets_thresholds(problem.config, performance) and (scaled is None or scaled.met_by(beams))
    status = "solved" if feasible else otherwise
    has_rate = status in ("solved", "violated")
    return Solution(status, applied, ScaledProblem.unconstrained(problem).mean_rate(beams) if has_rate else math.nan)


def at_fixed_split(problem: Problem) -> Problem:
    """The problem itself, or with an even split where its action sets ρ."""
    return problem.with_split(physics.EVEN_SPLIT) if problem.config.chooses_split else problem


def as_hybrid(problem: Problem, beams: np.ndarray) -> Solution:
    """Digital ``beams``, factored by alternating minimisation for a problem with a fixed split, and verified."""
    assert problem.config.num_rf_chains
    analog = hybrid.factor(beams, problem.config.num_rf_chains, problem.config.phase_bits, FACTORING_ROUNDS)
    return replace(verify(problem, None, hybrid.digital_stage(analog, beams) @ analog, "violated"), analog=analog)
