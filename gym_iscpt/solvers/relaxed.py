"""The solvers that rest on the semidefinite relaxation."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gym_iscpt.solvers.descent import PROVEN_GAP, Descent, descend, descend_together
from gym_iscpt.solvers.joint import Joint
from gym_iscpt.solvers.local import improve, starting_beams
from gym_iscpt.solvers.scaled import ScaledProblem
from gym_iscpt.solvers.sdp import Relaxation, check_size, unknowns
from gym_iscpt.solvers.solution import Solution, Status, other_objective, refuse, variation, verify
from gym_iscpt.task import Problem
from radio_gym.constraints import TOLERANCE
from radio_gym.phy import precoding
from radio_gym.phy.precoding import with_total_power

_MIN_GAIN = 1e-3
"""In bit/s/Hz. A round of the iteration that adds less is the last."""
_MAX_ROUNDS = 40
_NEARLY_ALL = 0.9
"""A problem on the edge has room only within the env's tolerance, and may use this share of it."""
_WORTH_A_POLISH = 1000
"""Up to so many unknowns (6 devices), the iteration starts from feasible beams that are not proven. Beyond, it would
take seconds, and the local optimum stands."""


class _Stated:
    """A problem in the solvers' units, and in the basis that they work in."""

    def __init__(self, problem: Problem, robust: bool, reduce: bool = True) -> None:
        refuse("sdr", variation(problem.config))
        self._problem, self._robust, self._whole = problem, robust, ScaledProblem.of(problem, robust)
        self._basis: np.ndarray
        self.scaled, self._basis = self._whole.reduced() if reduce else (self._whole, np.eye(problem.channels.shape[1]))
        check_size(*self.scaled.channels.shape)
        self.loosest = self.eased(1)

    def eased(self, share: float) -> ScaledProblem:
        """With its floors lowered by a share of the env's tolerance."""
        return ScaledProblem.of(self._problem, self._robust, share * TOLERANCE).within(self._basis)

    def start(self) -> tuple[ScaledProblem, np.ndarray, ScaledProblem]:
        """The arguments of a local search."""
        return self.scaled, starting_beams(self.scaled), self.loosest

    def answer(self, beams: np.ndarray, otherwise: Status = "failed") -> Solution:
        return verify(self._problem, self._whole, beams @ self._basis, otherwise)

    def infeasible(self) -> Solution:
        return self.answer(_fallback(self.scaled), "infeasible")


def sdr(problem: Problem, robust: bool = True, *, reduce: bool = True, guess: bool = True) -> Solution:
    """The best beams that semidefinite relaxation finds.

    :param robust: count CSI errors as noise, and keep margins for an outage under 5%. False trusts the
        known channel.
    :param reduce: False runs the plain iteration, at the full number of antennas and from no first guess.
    :param guess: begin with a local search. Where duality proves that a round would add under 0.01 bit/s/Hz,
        no SDP has to be solved. False always iterates in cvxpy.
    """
    stated = _Stated(problem, robust, reduce)
    if stated.loosest.out_of_reach:
        return stated.infeasible()
    return _solve(stated, descend(*stated.start()) if guess and reduce else None)


def sdr_each(problems: Sequence[Problem], robust: bool = True) -> list[Solution]:
    """``sdr`` for each of many problems, several times as fast. No answer depends on the other problems."""
    stated = [_Stated(problem, robust) for problem in problems]
    by_size: dict[tuple[int, ...], list[_Stated]] = {}
    for each in stated:
        if not each.loosest.out_of_reach:
            by_size.setdefault(each.scaled.channels.shape + each.scaled.targets.shape, []).append(each)
    guesses: dict[_Stated, Descent] = {}
    for alike in by_size.values():
        guesses |= zip(alike, descend_together(*zip(*(each.start() for each in alike), strict=True)), strict=True)
    for each, guess in guesses.items():
        if guess.verdict == "open":
            guesses[each] = descend(*each.start())
    return [_solve(each, guesses[each]) if each in guesses else each.infeasible() for each in stated]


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


def _solve(stated: _Stated, guess: Descent | None) -> Solution:
    """From what a local search found, if there was one. cvxpy runs only for what that leaves open."""
    scaled = stated.scaled
    if guess and guess.verdict == "open" and not scaled.met_by(guess.beams):
        guess = descend(stated.eased(_NEARLY_ALL), guess.beams, stated.loosest)
    if guess and guess.verdict == "infeasible":
        return stated.infeasible()
    feasible = [guess.beams] if guess and scaled.met_by(guess.beams) else []
    if guess and feasible and (guess.verdict == "optimal" or unknowns(*scaled.channels.shape) > _WORTH_A_POLISH):
        return stated.answer(guess.beams)
    if guess and not feasible and _proven_infeasible(stated.loosest):
        return stated.infeasible()
    frames = scaled.whiteners()
    leading, relaxed_rate = _iterate(scaled, frames, *feasible)
    if leading is None and not feasible:
        if not guess and _proven_infeasible(stated.loosest):
            return stated.infeasible()
        leading, relaxed_rate = _iterate(stated.eased(_NEARLY_ALL), frames)
    candidates = [*_recover(scaled, leading, relaxed_rate), *feasible]
    return stated.answer(max(candidates, key=lambda each: (scaled.met_by(each), scaled.mean_rate(each))))
