"""Local search: L-BFGS on an augmented Lagrangian. Fast at any size, but it rarely proves infeasibility."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from gym_iscpt import beams as beam_math
from gym_iscpt.solvers.descent import descend
from gym_iscpt.solvers.joint import Joint, best_of
from gym_iscpt.solvers.lagrangian import MOST_ROUNDS, Lagrangian
from gym_iscpt.solvers.scaled import ScaledProblem
from gym_iscpt.solvers.shapes import ConstantModulus
from gym_iscpt.solvers.solution import Solution, refuse, variation, verify
from gym_iscpt.task import Problem
from radio_gym.constraints import TOLERANCE
from radio_gym.phy.precoding import EXACT, energy, unit, with_total_power

_THIN_ERROR = 0.25
"""Margins for this share of the CSI error's variance are half as wide, and still hold in most slots."""


def _descend_in_phase(scaled: ScaledProblem, shape: ConstantModulus, beams: np.ndarray) -> np.ndarray:
    lagrangian, x = Lagrangian(scaled), shape.index(beams)
    for _ in range(MOST_ROUNDS):
        x = lagrangian.descend(shape, x)
        if lagrangian.settled or lagrangian.hopeless:
            break
    return shape.beams(x)[0]


def _first_feasible(scaled: ScaledProblem, attempts: Iterable[np.ndarray]) -> np.ndarray:
    """The first beams that meet the constraints, or else the closest."""
    tried = []
    for beams in attempts:
        if scaled.met_by(beams):
            return beams
        tried.append(beams)
    return max(tried, key=scaled.margin)


def shaken(beams: np.ndarray, sizes: tuple[float, ...]) -> Iterator[np.ndarray]:
    """The beams plus noise of each of the ``sizes``, relative to them. The noise is the same on every call."""
    rng = np.random.default_rng(0)
    for size in sizes:
        noise = with_total_power(rng.normal(size=(*beams.shape, 2)) @ [1, 1j], size**2)
        yield with_total_power(with_total_power(beams, 1.0) + noise, 1.0)


def improve(scaled: ScaledProblem, beams: np.ndarray, shakes: tuple[float, ...] = (1e-6, 0.1, 0.5, 1, 3)) -> np.ndarray:
    """A feasible local optimum near ``beams``, or failing that, one from further away."""
    starts = shaken(beams, shakes)
    return _first_feasible(scaled, (descend(scaled, start).beams for start in starts))


def starting_beams(scaled: ScaledProblem) -> np.ndarray:
    """Regularised zero forcing, with about the power that sensing needs turned to the target."""
    count = len(scaled.channels)
    steering = scaled.targets[len(scaled.targets) // 2, 0] if len(scaled.targets) else scaled.channels[0]
    geometry = beam_math.Geometry(scaled.channels, steering, count / energy(scaled.channels) + EXACT)
    share = min(scaled.min_sensing.max(initial=0), 0.9)
    sensing = unit(abs(geometry.overlap) + 1e-9) * math.sqrt(share)
    return with_total_power(geometry.beams(np.full(count, math.sqrt((1 - share) / count)), sensing), 1.0)


def local_search(problem: Problem, robust: bool = True) -> Solution:
    """A local optimum of ``sdr``'s problem, for when there are too many devices to wait for it."""
    refuse("local_search", variation(problem.config))
    whole = ScaledProblem.of(problem, robust)
    scaled, basis = whole.reduced()
    if ScaledProblem.of(problem, robust, TOLERANCE).out_of_reach:
        return verify(problem, whole, starting_beams(whole), "infeasible")
    return verify(problem, whole, improve(scaled, starting_beams(scaled), (0, 0.5)) @ basis, "failed")


def phase_only(problem: Problem, robust: bool = True) -> Solution:
    """The best constant-modulus beams that local search finds: what the Euler action can reach.

    Where the robust margins are out of reach, it has ``"failed"``, and its beams keep half of them if they can.
    """
    if problem.config.num_rf_chains:
        refuse("phase_only", variation(problem.config))
    shape = ConstantModulus(*problem.channels.shape)
    if variation(problem.config):
        joint = Joint(problem, robust)
        points = map(joint.point, shaken(starting_beams(joint.scaled), (0, 0.7)))
        return joint.solution(best_of(joint.in_shape(shape, point) for point in points))
    scaled = ScaledProblem.of(problem, robust)
    if ScaledProblem.of(problem, robust, TOLERANCE).out_of_reach:
        return verify(problem, scaled, shape.beams(shape.index(starting_beams(scaled)))[0], "infeasible")
    starts = shaken(starting_beams(scaled), (0, 0.7))
    beams = _first_feasible(scaled, (_descend_in_phase(scaled, shape, start) for start in starts))
    if robust and (variance := problem.config.csi_error_variance) and not scaled.met_by(beams):
        config = problem.config.model_copy(update={"csi_error_variance": _THIN_ERROR * variance})
        thin = ScaledProblem.of(replace(problem, config=config), robust)
        bolder = _descend_in_phase(thin, shape, starting_beams(thin))
        beams = bolder if thin.met_by(bolder) else beams
    return verify(problem, scaled, beams, "failed")
