"""The solvers that rest on the semidefinite relaxation."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gym_iscpt.beams import Nulling, unit
from gym_iscpt.physics import TOLERANCE
from gym_iscpt.solvers.classic import regularized_directions
from gym_iscpt.solvers.design import Design
from gym_iscpt.solvers.local import first_guess, improve
from gym_iscpt.solvers.sdp import Relaxation, check_size
from gym_iscpt.solvers.solution import Solution, Status, conclude, full_power
from gym_iscpt.task import Problem

_MIN_GAIN = 1e-3
_MAX_ROUNDS = 40


def sdr(problem: Problem, robust: bool = True, *, reduce: bool = True, guess: bool = True) -> Solution:
    """The best beams that semidefinite relaxation finds.

    :param robust: count CSI errors as noise, and keep margins for an outage under 5%. False trusts the
        known channel.
    :param reduce: False runs the plain iteration, at the full number of antennas and from no first guess.
    :param guess: begin with a local search. Where duality proves that a round would add under 0.01 bit/s/Hz,
        no SDP has to be solved. False always iterates in cvxpy.
    """
    whole = Design.of(problem, robust)
    design, basis = whole.reduced() if reduce else (whole, np.eye(problem.channels.shape[1]))

    check_size(*design.channels.shape)

    def eased(share: float) -> Design:
        return Design.of(problem, robust, share * TOLERANCE).within(basis)

    beams, otherwise = _solve(design, eased, guess_first=guess and reduce)
    return conclude(problem, whole, beams @ basis, otherwise)


def upper_bound(problem: Problem) -> Solution:
    """A mean rate that no beams beat while they are feasible on the known channel.

    It leaves out interference and CSI errors, so its own beams do not attain it.
    """
    design, basis = Design.of(problem, robust=False, eased_by=TOLERANCE).reduced()
    scale = math.sqrt(problem.config.max_power_w)
    if not design.out_of_reach:
        relaxation = Relaxation(design, design.whiteners())
        if (found := relaxation.maximize_rate(None)) is not None:
            return Solution("solved", scale * full_power(relaxation.leading_beams()) @ basis, found[0])
    status: Status = "infeasible" if _proven_infeasible(design) else "failed"
    return Solution(status, scale * full_power(regularized_directions(design)) @ basis, math.nan)


def zero_forcing(problem: Problem, robust: bool = True) -> Solution:
    """Zero-forcing directions with the best powers. It gives up sensing if it must, then the rest."""
    whole = Design.of(problem, robust)
    design, basis = whole.reduced()
    directions = unit(Nulling(design.channels).duals)
    blind = replace(design, targets=design.targets[:0], min_sensing=design.min_sensing[:0])
    free = replace(blind, min_sinr=0.0, min_received=np.zeros(len(directions)))
    for attempt in (design, blind, free):
        if not attempt.out_of_reach:
            beams = _iterate(attempt, directions[..., None])
            if beams is not None and attempt.met_by(beams):
                return conclude(problem, whole, beams @ basis, "violated")
    return conclude(problem, whole, directions @ basis, "violated")


def _proven_infeasible(loosest: Design) -> bool:
    if loosest.out_of_reach:
        return True
    margin = Relaxation(loosest, loosest.whiteners()).largest_margin()
    return margin is not None and margin < 1 - 1e-6


def _iterate(design: Design, frames: np.ndarray, guess: np.ndarray | None = None) -> np.ndarray | None:
    """Climb the sum rate by its concave minorants."""
    relaxation = Relaxation(design, frames)
    rate, interference, beams = -math.inf, np.zeros(len(frames)), None
    if guess is not None:
        rate, interference = design.mean_rate(guess), design.powers(guess)[1]
    for _ in range(_MAX_ROUNDS):
        found = relaxation.maximize_rate(interference)
        if found is None:
            break
        beams = full_power(relaxation.leading_beams())
        if found[0] - rate < _MIN_GAIN:
            break
        rate, interference = found
    return beams


def _solve(design: Design, eased: Callable[[float], Design], guess_first: bool) -> tuple[np.ndarray, Status]:
    """Beams, and the status if they turn out to miss a constraint."""
    fallback, loosest = regularized_directions(design), eased(1)
    if loosest.out_of_reach:
        return fallback, "infeasible"
    guesses = []
    if guess_first:
        guess, proven = first_guess(design)
        if not design.met_by(guess):
            if _proven_infeasible(loosest):
                return fallback, "infeasible"
        elif proven:
            return guess, "failed"
        else:
            guesses = [guess]
    frames = design.whiteners()
    beams = _iterate(design, frames, *guesses)
    if beams is None and not guesses:
        if not guess_first and _proven_infeasible(loosest):
            return fallback, "infeasible"
        # The problem is on the edge, where only the tolerance leaves any room.
        beams = _iterate(eased(0.9), frames)
    if beams is None or not design.met_by(beams):
        beams = improve(design, fallback if beams is None else beams)
    return max([beams, *guesses], key=lambda each: (design.met_by(each), design.mean_rate(each))), "failed"
