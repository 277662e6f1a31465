"""The solvers that rest on the semidefinite relaxation."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gym_iscpt.solvers.joint import Joint
from gym_iscpt.solvers.local import PROVEN_GAP, first_guess, improve
from gym_iscpt.solvers.scaled import ScaledProblem
from gym_iscpt.solvers.sdp import Relaxation, check_size
from gym_iscpt.solvers.solution import Solution, Status, other_objective, refuse, variation, verify
from gym_iscpt.task import Problem
from radio_gym.constraints import TOLERANCE
from radio_gym.phy import precoding
from radio_gym.phy.precoding import with_total_power

_MIN_GAIN = 1e-3
"""In bit/s/Hz. A round of the iteration that adds less is the last."""
_MAX_ROUNDS = 40


def sdr(problem: Problem, robust: bool = True, *, reduce: bool = True, guess: bool = True) -> Solution:
    """The best beams that semidefinite relaxation finds.

    :param robust: count CSI errors as noise, and keep margins for an outage under 5%. False trusts the
        known channel.
    :param reduce: False runs the plain iteration, at the full number of antennas and from no first guess.
    :param guess: begin with a local search. Where duality proves that a round would add under 0.01 bit/s/Hz,
        no SDP has to be solved. False always iterates in cvxpy.
    """
    refuse("sdr", variation(problem.config))
    whole = ScaledProblem.of(problem, robust)
    scaled, basis = whole.reduced() if reduce else (whole, np.eye(problem.channels.shape[1]))
    check_size(*scaled.channels.shape)

    def eased(share: float) -> ScaledProblem:
        return ScaledProblem.of(problem, robust, share * TOLERANCE).within(basis)

    beams, otherwise = _solve(scaled, eased, guess_first=guess and reduce)
    return verify(problem, whole, beams @ basis, otherwise)


def upper_bound(problem: Problem) -> Solution:
    """A mean rate that no beams beat while they are feasible on the known channel.

    It leaves out interference and CSI errors, so its own beams do not attain it.
    """
    refuse("upper_bound", other_objective(problem.config))
    return without_interference(problem, ScaledProblem.of(problem, robust=False, eased_by=TOLERANCE))


def without_interference(problem: Problem, whole: ScaledProblem) -> Solution:
    """The most that the mean of log₂(1 + S) can be under the constraints of ``whole``, by the relaxation."""
    scaled, basis = whole.reduced()
    power_w = problem.config.max_power_w
    if not scaled.out_of_reach:
        relaxation = Relaxation(scaled, scaled.whiteners())
        if (found := relaxation.maximize_rate(None)) is not None:
            return Solution("solved", with_total_power(relaxation.leading_beams(), power_w) @ basis, found[0])
    status: Status = "infeasible" if _proven_infeasible(scaled) else "failed"
    return Solution(status, with_total_power(_fallback(scaled), power_w) @ basis, math.nan)


def zero_forcing(problem: Problem, robust: bool = True) -> Solution:
    """Zero-forcing directions with the best powers. It gives up sensing if it must, then the rest."""
    if variation(problem.config):
        return Joint(problem, robust).zero_forcing()
    whole = ScaledProblem.of(problem, robust)
    scaled, basis = whole.reduced()
    directions = precoding.unit(precoding.zero_forcing(scaled.channels))
    blind = replace(scaled, targets=scaled.targets[:0], min_sensing=scaled.min_sensing[:0])
    free = replace(blind, min_sinr=0.0, min_received=np.zeros(len(directions)))
    for attempt in (scaled, blind, free):
        if not attempt.out_of_reach:
            beams, _ = _iterate(attempt, directions[..., None])
            if beams is not None and attempt.met_by(beams):
                return verify(problem, whole, beams @ basis, "violated")
    return verify(problem, whole, directions @ basis, "violated")


def _fallback(scaled: ScaledProblem) -> np.ndarray:
    """The best attempt where there is no solution."""
    return precoding.regularized_zf(scaled.channels, noise=1.0)


def _proven_infeasible(loosest: ScaledProblem) -> bool:
    if loosest.out_of_reach:
        return True
    margin = Relaxation(loosest, loosest.whiteners()).largest_margin()
    return margin is not None and margin < 1 - 1e-6


def _iterate(
    scaled: ScaledProblem, frames: np.ndarray, guess: np.ndarray | None = None
) -> tuple[np.ndarray | None, float]:
    """Climb the sum rate by its concave minorants. Returns the leading beams, if any, and the relaxation's rate."""
    relaxation = Relaxation(scaled, frames)
    rate, interference, beams = -math.inf, np.zeros(len(frames)), None
    if guess is not None:
        rate, interference = scaled.mean_rate(guess), scaled.powers(guess)[1]
    for _ in range(_MAX_ROUNDS):
        if (found := relaxation.maximize_rate(interference)) is None:
            break
        before, (rate, interference) = rate, found
        beams = with_total_power(relaxation.leading_beams(), 1.0)
        if rate - before < _MIN_GAIN:
            break
    return beams, rate


def _recover(scaled: ScaledProblem, leading: np.ndarray | None, relaxed_rate: float) -> list[np.ndarray]:
    """The leading beams, and a local optimum near them if they miss a constraint or the relaxation's rate."""
    if leading is None:
        return [improve(scaled, _fallback(scaled))]
    if scaled.met_by(leading) and scaled.mean_rate(leading) > relaxed_rate - PROVEN_GAP:
        return [leading]
    return [improve(scaled, leading), leading]


def _solve(
    scaled: ScaledProblem, eased: Callable[[float], ScaledProblem], guess_first: bool
) -> tuple[np.ndarray, Status]:
    """Beams, and the status if they turn out to miss a constraint. ``eased`` takes a share of the tolerance."""
    loosest = eased(1)
    if loosest.out_of_reach:
        return _fallback(scaled), "infeasible"
    guesses = []
    if guess_first:
        guess, proven = first_guess(scaled)
        if not scaled.met_by(guess):
            if _proven_infeasible(loosest):
                return _fallback(scaled), "infeasible"
        elif proven:
            return guess, "failed"
        else:
            guesses = [guess]
    frames = scaled.whiteners()
    leading, relaxed_rate = _iterate(scaled, frames, *guesses)
    if leading is None and not guesses:
        if not guess_first and _proven_infeasible(loosest):
            return _fallback(scaled), "infeasible"
        # The problem is on the edge, where only the tolerance leaves any room.
        leading, relaxed_rate = _iterate(eased(0.9), frames)
    candidates = [*_recover(scaled, leading, relaxed_rate), *guesses]
    return max(candidates, key=lambda each: (scaled.met_by(each), scaled.mean_rate(each))), "failed"
