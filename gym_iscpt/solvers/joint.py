"""One local search over the beams, the transmit power and the power splits together, in each family of beams."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from gym_iscpt import hybrid
from gym_iscpt.objectives import other_objectives
from gym_iscpt.solvers.goal import Goal, JointLagrangian
from gym_iscpt.solvers.lagrangian import MOST_ROUNDS
from gym_iscpt.solvers.scaled import HARVEST_OUTAGE, ScaledProblem, span
from gym_iscpt.solvers.shapes import FixedDirections, Free, Hybrid, Shape
from gym_iscpt.solvers.solution import (
    FACTORING_ROUNDS,
    Solution,
    Status,
    at_fixed_split,
    other_objective,
    refuse,
    verify,
)
from gym_iscpt.task import Problem
from radio_gym.constraints import TOLERANCE
from radio_gym.phy import precoding
from radio_gym.phy.precoding import TINY, unit, with_total_power
from radio_gym.phy.units import to_db

_MET = math.log(1 - 0.95 * TOLERANCE)
"""The least margin that counts as met, as in ``ScaledProblem.met_by``."""
_ALIKE_CHAINS = 1e-3
"""A direction that the chains reach more weakly would need digital weights beyond the precision of an action."""
_MOST_SWEEPS, _SHIFTERS_AT_ONCE, _MOST_STEPS, _SWEEP_STIFFNESS = 8, 64, 16, 5.0


@dataclass(frozen=True)
class Point:
    """Where a search ended. The beams have a total power of 1."""

    beams: np.ndarray
    extras: np.ndarray
    objective: float
    margin: float
    analog: np.ndarray | None = None
    prices: np.ndarray | float = 0.0
    """The multipliers of the margins."""

    @property
    def met(self) -> bool:
        """Whether it keeps every constraint, with the margins against the CSI error."""
        return self.margin >= _MET


def best_of(points: Iterable[Point]) -> Point:
    """The highest objective among those that meet the constraints, or else the nearest miss."""
    return max(points, key=lambda point: (point.met, point.objective if point.met else point.margin))


class Joint:
    """A problem with any of the built-in objectives, power splits and RF chains. See :class:`Goal` for ``outage``."""

    def __init__(self, problem: Problem, robust: bool, outage: float = HARVEST_OUTAGE) -> None:
        if problem.config.objective not in [each.name for each in other_objectives(problem.config)]:
            refuse("This solver", other_objective(problem.config))
        self.problem, self.scaled = problem, ScaledProblem.of(at_fixed_split(problem), robust)
        self.out_of_reach = ScaledProblem.of(problem, robust, TOLERANCE).out_of_reach
        self.goal = Goal(problem, self.scaled, robust, outage)

    def point(self, beams: np.ndarray, extras: np.ndarray | None = None, analog: np.ndarray | None = None) -> Point:
        """These beams as they are, by default at full power and an even split."""
        beams = with_total_power(beams, 1.0)
        extras = self.goal.first_extras(self.scaled, beams) if extras is None else extras
        return Point(beams, extras, *self.goal.of_beams(self.scaled, beams, extras), analog)

    def in_shape(self, shape: Shape, start: Point) -> Point:
        """A local optimum among the beams of one shape."""
        lagrangian, x = JointLagrangian(self.scaled, self.goal), np.append(shape.index(start.beams), start.extras)
        for _ in self._rounds():
            x = lagrangian.descend(shape, x)
            if lagrangian.settled or lagrangian.hopeless:
                break
        x, extras = lagrangian.parts(x)
        return self.point(shape.beams(x)[0], extras, start.analog)

    def digital(self, start: Point) -> Point:
        """A local optimum among all beams, or among those that the start's phase shifters can make."""
        basis = self.scaled.reduced()[1] if start.analog is None else span(unit(start.analog), _ALIKE_CHAINS)
        scaled = self.scaled.within(basis)
        lagrangian, shape = JointLagrangian(scaled, self.goal), Free(scaled.whiteners())
        beams, extras = start.beams @ basis.conj().T, start.extras
        for count in self._rounds():
            x, extras = lagrangian.parts(lagrangian.descend(shape, np.append(shape.index(beams), extras)))
            beams, shape = shape.beams(x)[0], Free(lagrangian.whiteners())
            if (lagrangian.settled and count) or lagrangian.hopeless:  # the first frames may have stalled it
                break
        return replace(self.point(beams @ basis, extras, start.analog), prices=lagrangian.prices)

    def hybrid(self, start: Point) -> Point:
        """A local optimum of both stages, with phases of any value."""
        lagrangian, point = JointLagrangian(self.scaled, self.goal), start
        for count in self._rounds():
            shape, x = self._near(point, lagrangian if count else None)
            x, extras = lagrangian.parts(lagrangian.descend(shape, x))
            point = self.point(shape.beams(x)[0], extras, shape.analog(x))
            if (lagrangian.settled and count) or lagrangian.hopeless:
                break
        return point

    def rounded(self, start: Point) -> Point:
        """From phase shifters on the grid of ``phase_bits``: steps to neighbouring levels, then a new digital stage."""
        best = point = self.digital(start)
        for _ in self._rounds(_MOST_SWEEPS):
            moved = self._swept(point)
            if np.all(moved.analog == point.analog):
                break
            point = self.digital(moved)
            best = best_of([best, point])
        return best

    def _swept(self, point: Point) -> Point:
        """Each phase shifter tries its two neighbouring levels, judged at the prices of the point's constraints."""
        assert point.analog is not None and self.problem.config.phase_bits
        shape, analog = self._near(point, None)[0], point.analog
        turn = np.exp(2j * math.pi / 2**self.problem.config.phase_bits)

        def merits(analogs: np.ndarray) -> np.ndarray:
            beams = shape.following(point.beams, analogs)
            signal, interference = self.scaled.powers(beams)
            extras = np.tile(point.extras, (len(beams), 1))
            _, gains, margins = self.goal.at(signal + TINY, interference, self.scaled.sensing(beams) + TINY, extras)
            return gains + (margins * point.prices - _SWEEP_STIFFNESS * margins.clip(max=0) ** 2).sum(-1)

        for first in range(0, analog.size, _SHIFTERS_AT_ONCE):
            steps = np.eye(min(_SHIFTERS_AT_ONCE, analog.size - first), analog.size, first).reshape(-1, *analog.shape)
            steps = np.concatenate([steps, -steps])
            alone = merits(np.where(steps, analog * np.where(steps > 0, turn, turn.conjugate()), analog))
            # Good steps mostly add up, so the best one, the best two and so on are tried together.
            together = np.concatenate([0 * steps[:1], steps[np.argsort(-alone)[:_MOST_STEPS]]]).cumsum(0)
            trials = analog * turn**together
            analog = trials[merits(trials).argmax()]
        return self.point(shape.following(point.beams, analog), point.extras, analog)

    def factored(self, point: Point, bits: int | None, rounds: int = FACTORING_ROUNDS) -> Point:
        """Hybrid beams near those of ``point``, by alternating minimisation."""
        assert self.problem.config.num_rf_chains
        analog = hybrid.factor(point.beams, self.problem.config.num_rf_chains, bits, rounds)
        return self.point(hybrid.digital_stage(analog, point.beams) @ analog, point.extras, analog)

    def zero_forcing(self) -> Solution:
        """Zero forcing with the best powers and splits. Hybrid beams null behind a factorisation of digital ones."""
        channels, config = self.scaled.channels, self.problem.config
        start = self.point(precoding.zero_forcing(channels))
        if config.num_rf_chains:
            analog = self.factored(start, config.phase_bits).analog
            basis = span(unit(analog), _ALIKE_CHAINS)
            start = self.point(precoding.zero_forcing(channels @ basis.conj().T) @ basis, analog=analog)
        return self.solution(self.in_shape(FixedDirections(unit(start.beams)), start), "violated")

    def solution(self, point: Point, otherwise: Status = "failed") -> Solution:
        """The point, once the env's physics has verified it at its own power and split."""
        problem, split = self.problem, self.goal.power_split(point.extras)
        power_dbm = problem.config.max_power_dbm + to_db(float(self.goal.share(point.extras)[0]))
        otherwise = "infeasible" if self.out_of_reach and otherwise == "failed" else otherwise
        found = verify(problem.with_split(split).changed(max_power_dbm=power_dbm), None, point.beams, otherwise)
        if not point.met and otherwise != "violated":
            found = replace(found, status=otherwise, mean_rate=math.nan)
        return replace(found, power_split=split if problem.config.chooses_split else None, analog=point.analog)

    def _rounds(self, most: int = MOST_ROUNDS) -> range:
        return range(0 if self.out_of_reach else most)

    def _near(self, point: Point, curvature: JointLagrangian | None) -> tuple[Hybrid, np.ndarray]:
        """The hybrid shape about a point, and the point's x in it."""
        assert point.analog is not None
        frames = curvature.whiteners if curvature else lambda basis: self.scaled.within(basis).whiteners()
        shape = Hybrid(point.analog, unit(self.scaled.channels), frames)
        return shape, np.append(shape.index(point.beams), point.extras)
