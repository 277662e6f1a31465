"""The solvers for other objectives, a chosen power split and hybrid beams: where each search of ``joint`` begins."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gym_iscpt import hybrid
from gym_iscpt.solvers.joint import Joint, Point, best_of
from gym_iscpt.solvers.local import local_search, shaken, starting_beams
from gym_iscpt.solvers.relaxed import sdr
from gym_iscpt.solvers.scaled import HARVEST_OUTAGE
from gym_iscpt.solvers.sdp import is_quick
from gym_iscpt.solvers.shapes import Fixed
from gym_iscpt.solvers.solution import Solution, at_fixed_split
from gym_iscpt.task import Problem

_SPLIT_OUTAGE = 1e-5
"""A lower ρ buys a margin for the harvest at little cost in rate, so a solver that chooses ρ tries this first."""
_CLEAR_GAIN = 0.005
"""Other beams meet other luck in the CSI error. For a smaller gain than this share, only the splits change."""
_STARTING_ROUNDS = 20
_SHAKES = 1e-3, 0.5
"""Hybrid searches start from factorisations of the digital beams, with noise of these sizes added."""
_SHIFTERS_IN_ALL = 200
"""Few rounded phases make a rough landscape. So there are as many starts as it takes to try this many shifters."""


def joint_search(problem: Problem, robust: bool = True) -> Solution:
    """A local optimum for any built-in objective, ``power_split``, ``num_rf_chains`` and ``phase_bits``.

    It keeps ``sdr``'s margins against the CSI error. Where it chooses ρ, the solution at an even split is among its
    candidates, so it never plans for less than that.
    """
    joint = Joint(problem, robust)
    if not problem.config.chooses_split:
        return joint.solution(_at_fixed_split(joint, robust))
    even = Joint(at_fixed_split(problem), robust)
    found = _at_fixed_split(even, robust)
    start = joint.point(found.beams, joint.goal.with_even_split(found.extras), found.analog)
    cautious = Joint(problem, robust, _SPLIT_OUTAGE)
    moved = _refined(cautious, start)
    if not moved.met:
        moved = _refined(joint, start)
    elif problem.config.objective == "energy_efficiency":  # here the wider margin is paid for in power
        bolder = _refined(joint, start)
        moved = bolder if bolder.met and (1 - HARVEST_OUTAGE) * bolder.objective > moved.objective else moved
    if start.met and problem.config.csi_error_variance and moved.objective < (1 + _CLEAR_GAIN) * start.objective:
        moved = cautious.in_shape(Fixed(start.beams), start)
    return joint.solution(best_of([start, moved]))


def factored(problem: Problem, robust: bool = True, refit: bool = False) -> Solution:
    """The usual hybrid design: the digital solution, factored by alternating minimisation of ‖W − F_BB·F_RF‖.

    :param refit: then solve again for the digital stage alone, which restores the nulls and the constraints.
    """
    if not problem.config.num_rf_chains:
        raise ValueError("factored is for hybrid beams: give num_rf_chains")
    joint = Joint(problem, robust)
    point = joint.factored(_digital(joint, robust), problem.config.phase_bits)
    return joint.solution(joint.digital(point) if refit else point, "violated")


def _digital(joint: Joint, robust: bool) -> Point:
    """The best digital beams. They start from those for the mean rate at a fixed split."""
    problem = joint.problem
    stock = at_fixed_split(problem).changed(objective=None, num_rf_chains=None, phase_bits=None)
    found = (sdr if is_quick(stock.config) else local_search)(stock, robust)
    start = joint.point(found.beams)
    if problem.config.objective in (None, "mean_rate") and not problem.config.chooses_split:
        return start
    others = shaken(starting_beams(joint.scaled), (0.5,))
    return best_of([start, joint.digital(start), *(joint.digital(joint.point(beams)) for beams in others)])


def _at_fixed_split(joint: Joint, robust: bool) -> Point:
    digital, config = _digital(joint, robust), joint.problem.config
    if not config.num_rf_chains:
        return digital
    if not digital.met:
        return joint.factored(digital, config.phase_bits)
    smooth = best_of(map(joint.hybrid, _hybrid_starts(joint, digital)))
    return best_of(map(joint.rounded, _rounded_starts(joint, smooth))) if config.phase_bits else smooth


def _refined(joint: Joint, start: Point) -> Point:
    """A local optimum near ``start``. Rounded phases stay as they are."""
    config = joint.problem.config
    return joint.hybrid(start) if config.num_rf_chains and not config.phase_bits else joint.digital(start)


def _hybrid_starts(joint: Joint, digital: Point) -> Iterator[Point]:
    for beams in shaken(digital.beams, _SHAKES):
        yield joint.factored(replace(digital, beams=beams), None, _STARTING_ROUNDS)


def _rounded_starts(joint: Joint, smooth: Point) -> Iterator[Point]:
    """A factorisation with rounded phases, then roundings of the best smooth ones, more and more shaken."""
    assert smooth.analog is not None
    bits, rng = joint.problem.config.phase_bits, np.random.default_rng(0)
    yield joint.factored(smooth, bits)
    for spread in np.linspace(0, 1, max(_SHIFTERS_IN_ALL // smooth.analog.size, 1)):
        # A whole row may turn at no cost, and then rounds differently.
        turns = rng.uniform(-np.pi, np.pi, (len(smooth.analog), 1)) + spread * rng.normal(size=smooth.analog.shape)
        analog = hybrid.nearest_shifters(smooth.analog * np.exp(1j * turns), bits)
        yield joint.point(hybrid.digital_stage(analog, smooth.beams) @ analog, smooth.extras, analog)
