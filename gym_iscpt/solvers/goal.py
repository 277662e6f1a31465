"""What the joint search maximises, and its augmented Lagrangian.

Beside the beams it may choose *extras*: the logarithm of the share of the budget, the logit of each device's ρ, and
for the lowest rate, the logarithm of a floor under all rates. The search then raises that floor.
"""

import math
from typing import Any

import numpy as np
from scipy.special import expit, logit

from gym_iscpt.actions import SPLIT_RANGE
from gym_iscpt.objectives import other_objectives
from gym_iscpt.physics import System
from gym_iscpt.solvers.lagrangian import NO_FLOOR, Lagrangian
from gym_iscpt.solvers.scaled import ScaledProblem, expected_leak_w, harvest_headroom, safe_received_w, worst_noise_w
from gym_iscpt.solvers.shapes import Shape
from gym_iscpt.task import Problem
from radio_gym.phy.precoding import TINY

_USUAL_RATE = 5.0
"""In nats. The gain is K times this times the objective's logarithm, and so about as steep as the sum rate."""
_LEAST_LOG_SHARE = -30.0
_STEP = 1e-7
"""Of a forward difference: about the root of float64's precision."""


class Goal:
    """The objective and the margins of a problem, from what beams of total power 1 deliver, and the extras.

    :param scaled: the problem at an even split, or its own fixed one. It sets the units of S and I.
    :param outage: the share of slots in which the CSI error may keep some device from its harvest.
    """

    def __init__(self, problem: Problem, scaled: ScaledProblem, robust: bool, outage: float) -> None:
        config, self._scaled, self._outage = problem.config, scaled, outage
        self._system, self._leak_w = System.of(config), robust * expected_leak_w(problem)
        self._unit_w, self._input_w = self._system.decoding_noise_w + self._leak_w, self._system.least_input_w()
        self._formula = {each.name: each.formula for each in other_objectives(config)}.get(config.objective)
        self._has_level, self._has_floor = config.objective == "energy_efficiency", config.objective == "min_rate"
        self._splits = len(scaled.channels) * config.chooses_split
        self.bounds: list[tuple[Any, Any]] = [(_LEAST_LOG_SHARE, 0)] * self._has_level
        self.bounds += [tuple(logit(SPLIT_RANGE))] * self._splits + [(None, None)] * self._has_floor

    def share(self, extras: np.ndarray) -> np.ndarray:
        """(..., 1): of the power budget."""
        return np.exp(extras[..., :1]) if self._has_level else np.ones(1)

    def power_split(self, extras: np.ndarray) -> Any:
        """ρ: (..., K) if it is chosen, and otherwise the system's own."""
        logits = extras[..., self._has_level : self._has_level + self._splits]
        return expit(logits).clip(*SPLIT_RANGE) if self._splits else self._system.power_split

    def with_even_split(self, extras: np.ndarray) -> np.ndarray:
        """The extras that stand for those of the same problem at a fixed, even split."""
        return np.insert(extras, int(self._has_level), np.zeros(self._splits))

    def at(self, signal: np.ndarray, interference: np.ndarray, sensing: np.ndarray, extras: np.ndarray) -> Any:
        """The objective (...), the gain to maximise (...), and the margins (..., M) as logarithms."""
        system, share = self._system.with_split(self.power_split(extras)), self.share(extras)
        signal_w, interference_w = share * self._unit_w * signal, share * self._unit_w * interference
        leak_w, least_w = share * self._leak_w, system.least_received_w(self._input_w) * harvest_headroom(system)
        rates = np.log1p(signal_w / (interference_w + system.decoding_noise_w + leak_w)) / math.log(2)
        outcome = {"rates": rates, "tx_power_w": system.max_power_w * share[..., 0]}
        objective = self._formula(outcome) if self._formula else rates.mean(-1)
        achieved_and_required = [
            (signal_w / (interference_w + worst_noise_w(system, leak_w)), system.min_sinr),
            (signal_w + interference_w, safe_received_w(least_w, leak_w, self._outage)),
            (share * sensing, self._scaled.min_sensing),
        ]
        margins = [np.log(achieved) - np.log(required + NO_FLOOR) for achieved, required in achieved_and_required]
        if self._has_floor:
            margins.append(_USUAL_RATE * np.log(rates) - extras[..., -1:])
        gain = extras[..., -1] if self._has_floor else _USUAL_RATE * np.log(objective)
        return objective, rates.shape[-1] * gain, np.concatenate(margins, axis=-1)

    def of_beams(self, scaled: ScaledProblem, beams: np.ndarray, extras: np.ndarray) -> tuple[float, float]:
        """The objective, and the least margin of a constraint, for beams in the basis of ``scaled``."""
        signal, interference = scaled.powers(beams)
        objective, _, margins = self.at(signal + TINY, interference, scaled.sensing(beams) + TINY, extras)
        return float(objective), float(margins[: 2 * len(signal) + len(scaled.min_sensing)].min())

    def first_extras(self, scaled: ScaledProblem, beams: np.ndarray) -> np.ndarray:
        """The whole budget, an even split, and the floor that these beams reach."""
        extras = np.zeros(len(self.bounds))
        if self._has_floor:
            extras[-1] = _USUAL_RATE * math.log(self.of_beams(scaled, beams, extras)[0])
        return extras


class JointLagrangian(Lagrangian):
    """The Lagrangian of a :class:`Goal`. Its x is the shape's, followed by the extras.

    The goal reads only a few numbers a device, so its slopes in them are taken by differences, in one batch.
    """

    def __init__(self, scaled: ScaledProblem, goal: Goal) -> None:
        super().__init__(scaled)
        self._goal = goal
        self.prices = np.zeros(1)

    def parts(self, x: np.ndarray) -> list[np.ndarray]:
        """The shape's part of x, and the extras."""
        return np.split(x, [len(x) - len(self._goal.bounds)])

    def evaluate(self, x: np.ndarray, shape: Shape) -> tuple[float, np.ndarray]:
        """The value and the gradient at ``x``."""
        x, self._extras = self.parts(x)
        value, gradient = super().evaluate(x, shape)
        return value, np.concatenate([gradient, -self._by_extras])

    def _bounds(self, shape: Shape, size: int) -> Any:
        extras = self._goal.bounds
        return (shape.bounds or [(None, None)] * (size - len(extras))) + extras if extras else shape.bounds

    def _merit(self, signal: np.ndarray, interference: np.ndarray, sensing: np.ndarray) -> tuple[Any, ...]:
        ends = np.cumsum([len(signal), len(signal), len(sensing)])
        inputs = np.concatenate([signal + TINY, interference, sensing, self._extras])
        # An extra steps towards 0, since it may lie on a bound.
        steps = _STEP * np.concatenate([signal + TINY, interference + 1, sensing, np.copysign(1, -self._extras)])
        nudged = inputs + np.eye(len(inputs) + 1, len(inputs), -1) * steps
        _, gains, margins = self._goal.at(*np.split(nudged, ends, axis=1))
        value = self._augmented(margins[0]) - gains[0]
        slopes = (gains[1:] - gains[0] + (margins[1:] - margins[0]) @ self._pulls) / steps
        *by_delivered, self._by_extras = np.split(slopes, ends)
        return value, *by_delivered
