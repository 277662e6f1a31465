"""Reference beamformers. Each takes ``env.unwrapped.problem`` and returns a :class:`Solution`.

``scaled`` and ``programme`` formulate the problem. ``sdp`` and ``local`` solve it, ``relaxed`` leads the two and
recovers beams from the relaxation, and ``solution`` verifies those in the env's physics.
"""

from gym_iscpt.solvers.classic import equal_power_zf, maximum_ratio, regularized_zf, wmmse
from gym_iscpt.solvers.local import local_search, phase_only
from gym_iscpt.solvers.relaxed import sdr, upper_bound, zero_forcing
from gym_iscpt.solvers.solution import Solution
from gym_iscpt.task import Problem

__all__ = [
    "Problem",
    "Solution",
    "equal_power_zf",
    "local_search",
    "maximum_ratio",
    "phase_only",
    "regularized_zf",
    "sdr",
    "upper_bound",
    "wmmse",
    "zero_forcing",
]
