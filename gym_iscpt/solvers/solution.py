"""What a solver returns, once the env's own physics has verified it."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from gym_iscpt import physics
from gym_iscpt.solvers.scaled import ScaledProblem
from gym_iscpt.task import Problem
from radio_gym.phy.precoding import with_total_power

Status: TypeAlias = Literal["solved", "violated", "infeasible", "failed"]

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
