"""What a solver returns, once the env's own physics has checked it."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from gym_iscpt import physics
from gym_iscpt.solvers.design import Design
from gym_iscpt.task import Problem

Status: TypeAlias = Literal["solved", "violated", "infeasible", "failed"]


@dataclass(frozen=True)
class Solution:
    status: Status
    """``"solved"``: the beams meet every constraint. ``"violated"``: a baseline's beams miss one.
    ``"infeasible"``: it is proven that no beams meet them. ``"failed"``: none were found, nor a proof."""
    beams: np.ndarray
    """(K, Nt), in √W. Unless solved, they are only the best attempt."""
    mean_rate: float
    """Per device, in bit/s/Hz, with the expected CSI error as noise. NaN if infeasible or failed."""


def full_power(beams: np.ndarray) -> np.ndarray:
    return beams / (np.linalg.norm(beams) + physics.TINY)


def conclude(problem: Problem, design: Design, beams: np.ndarray, otherwise: Status) -> Solution:
    """``"solved"`` if the beams, scaled to the budget, pass the design's margins and the env's own test."""
    beams = full_power(beams)
    applied = beams * math.sqrt(problem.config.max_power_w)
    feasible = physics.meets_thresholds(problem.config, problem.measure(applied))
    status = "solved" if feasible and design.met_by(beams) else otherwise
    has_rate = status in ("solved", "violated")
    return Solution(status, applied, Design.of(problem, robust=True).mean_rate(beams) if has_rate else math.nan)
