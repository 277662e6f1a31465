"""Reference beamformers. Each takes ``env.unwrapped.problem`` and returns a :class:`Solution`.

``scaled`` and ``programme`` formulate the problem. ``sdp`` and ``descent`` solve it, ``relaxed`` leads the two and
recovers beams from the relaxation, and ``solution`` verifies those in the env's physics. ``variations`` leads
``joint``, a local search for other objectives, a chosen power split and hybrid beams.
"""

from gym_iscpt.solvers.classic import equal_power_zf, maximum_ratio, regularized_zf, wmmse
from gym_iscpt.solvers.ergodic import ergodic_bound
from gym_iscpt.solvers.local import local_search, phase_only
from gym_iscpt.solvers.relaxed import sdr, sdr_each, upper_bound, zero_forcing
from gym_iscpt.solvers.solution import Solution
from gym_iscpt.solvers.variations import factored, joint_search
from gym_iscpt.task import Problem

__all__ = [
    "Problem",
    "Solution",
    "equal_power_zf",
    "ergodic_bound",
    "factored",
    "joint_search",
    "local_search",
    "maximum_ratio",
    "phase_only",
    "regularized_zf",
    "sdr",
    "sdr_each",
    "upper_bound",
    "wmmse",
    "zero_forcing",
]
