"""Local search: L-BFGS on an augmented Lagrangian. Fast at any size, but it proves nothing."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

import numpy as np
from scipy.optimize import minimize

from gym_iscpt import beams as beam_math
from gym_iscpt.physics import TINY, TOLERANCE, energy
from gym_iscpt.solvers.design import Design
from gym_iscpt.solvers.solution import Solution, conclude, full_power
from gym_iscpt.task import Problem
from radio_common.arrays import as_complex, as_real

_OUTER_ROUNDS = 12
_PRECISION = 1e-4


class _Shape(Protocol):
    """A family of beams with a total power of 1, indexed by real vectors."""

    bounds: Any

    def beams(self, x: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """The beams, and a function that pulls a gradient (∂/∂Re + j·∂/∂Im) back to ``x``."""


class _Free:
    bounds = None

    def __init__(self, frames: np.ndarray) -> None:
        self._frames = frames

    def index(self, beams: np.ndarray) -> np.ndarray:
        return as_real(np.linalg.solve(self._frames, beams[..., None]).ravel())

    def beams(self, x: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        raw = (self._frames @ as_complex(x).reshape(len(self._frames), -1, 1))[..., 0]
        norm = math.sqrt(np.vdot(raw, raw).real)
        beams = raw / norm

        def pull_back(gradient: np.ndarray) -> np.ndarray:
            along = (gradient - np.vdot(beams, gradient).real * beams) / norm
            return as_real((self._frames @ along[..., None]).ravel())  # the frames are Hermitian

        return beams, pull_back


class _ConstantModulus:
    """The Euler action, with phases in radians."""

    def __init__(self, devices: int, antennas: int) -> None:
        self._devices = devices
        # Logits in these units curve the objective about as much as phases do.
        self._logit_unit = 1 / math.sqrt(antennas)
        limit = beam_math.LOGIT_SCALE / self._logit_unit
        self.bounds = [(None, None)] * (devices * antennas) + [(-limit, limit)] * devices

    def index(self, beams: np.ndarray) -> np.ndarray:
        logits = np.log(energy(beams) + TINY)
        logits = (logits - logits.max() + beam_math.LOGIT_SCALE / 2).clip(-beam_math.LOGIT_SCALE)
        return np.concatenate([np.angle(beams).ravel(), logits / self._logit_unit])

    def beams(self, x: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        phases, logits = x[: -self._devices], x[-self._devices :] * self._logit_unit
        action = np.concatenate([phases / math.pi, logits / beam_math.LOGIT_SCALE])
        beams = beam_math.decode_euler(action, self._devices, 1.0)

        def pull_back(gradient: np.ndarray) -> np.ndarray:
            turned = gradient * beams.conj()
            growth = turned.real.sum(1) / 2
            by_logit = (growth - energy(beams) * growth.sum()) * self._logit_unit
            return np.concatenate([turned.imag.ravel(), by_logit])

        return beams, pull_back


class _Lagrangian:
    """Minus the sum rate in nats, plus the augmented terms of the constraints log(achieved/required) ≥ 0."""

    def __init__(self, design: Design, shape: _Shape) -> None:
        self._design, self._shape = design, shape
        self._probes = np.concatenate([design.channels, *design.targets])
        floors = [np.full(len(design.channels), design.min_sinr), design.min_received, design.min_sensing]
        self._log_floors = np.log(np.concatenate(floors) + 1e-300)
        self.multipliers = np.zeros(len(self._log_floors))
        self.next_multipliers = self.multipliers
        self.stiffness = 10.0

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        beams, pull_back = self._shape.beams(x)
        count = len(beams)
        responses = beams @ self._probes.conj().T
        heard, direct, slope = responses[:, :count], responses[:, count::2], responses[:, count + 1 :: 2]
        signal = abs(heard.diagonal()) ** 2 + TINY
        total = energy(heard.T) + 2 * TINY
        interference = abs(total - signal)
        unwanted = interference + self._design.worst_noise
        direct_power = energy(direct.T) + TINY
        fit = np.vecdot(direct.T, slope.T) / direct_power
        residual = slope - fit * direct
        sensing = direct_power + energy(residual.T)

        margins = np.log(np.concatenate([signal / unwanted, total, sensing])) - self._log_floors
        self.next_multipliers = pulls = np.maximum(self.multipliers - self.stiffness * margins, 0)
        value = np.log((1 + interference) / (1 + total)).sum() + pulls @ pulls / (2 * self.stiffness)

        by_sinr, by_harvest, by_sensing = (
            pulls[:count],
            pulls[count : 2 * count],
            pulls[2 * count :] / sensing,
        )
        by_total = 1 / (1 + total) + by_harvest / total
        weights = np.tile(by_total - 1 / (1 + interference) - by_sinr / unwanted, (count, 1))
        np.fill_diagonal(weights, by_total + by_sinr / signal)
        ascent = np.empty_like(responses)
        ascent[:, :count] = weights * heard
        ascent[:, count::2] = by_sensing * (direct - fit.conj() * residual)
        ascent[:, count + 1 :: 2] = by_sensing * residual
        self._last = beams, margins, weights, by_sensing, fit
        return value, pull_back(-2 * ascent @ self._probes)

    def duality_gap(self) -> float:
        """The most mean rate that a round of the relaxation could add to the beams last evaluated.

        With the interference term linearised, the Lagrangian is concave in the covariances w_k·w_kᴴ. So it lies
        under its tangent plane, which is highest with all power along the top eigenvector of a gradient.
        """
        beams, margins, weights, by_sensing, fit = self._last
        direct, slope = self._design.targets[:, 0], self._design.targets[:, 1]
        vectors = np.concatenate([self._design.channels, direct, slope - fit.conj()[:, None] * direct])
        weights = np.hstack([weights, np.tile(by_sensing, (len(beams), 2))])
        gradients = (vectors.T * weights[:, None]) @ vectors.conj()
        here = (weights * abs(beams @ vectors.conj().T) ** 2).sum()
        gap = np.linalg.eigvalsh(gradients)[:, -1].max() - here + self.next_multipliers @ margins.clip(0)
        return float(gap) / (len(beams) * math.log(2))


def _descend(design: Design, shape: _Shape, x: np.ndarray) -> np.ndarray:
    return shape.beams(_minimize(_Lagrangian(design, shape), shape, x, _OUTER_ROUNDS))[0]


def _minimize(lagrangian: _Lagrangian, shape: _Shape, x: np.ndarray, rounds: int, ftol: float = 1e-8) -> np.ndarray:
    options = {"maxiter": 300, "ftol": ftol, "gtol": 1e-6}
    shortfall = math.inf
    for _ in range(rounds):
        x = minimize(lagrangian, x, jac=True, method="L-BFGS-B", bounds=shape.bounds, options=options).x
        lagrangian(x)
        change = abs(lagrangian.next_multipliers - lagrangian.multipliers).max() / lagrangian.stiffness
        lagrangian.multipliers = lagrangian.next_multipliers
        if change < _PRECISION or lagrangian.multipliers.max() > 1e5:
            break
        lagrangian.stiffness *= 5 if change > shortfall / 5 else 1
        shortfall = change
    return x


def _first_feasible(design: Design, attempts: Iterable[np.ndarray]) -> np.ndarray:
    """The first beams that meet the design, or else the closest."""
    tried = []
    for beams in attempts:
        if design.met_by(beams):
            return beams
        tried.append(beams)
    return max(tried, key=design.margin)


def _shaken(beams: np.ndarray, sizes: tuple[float, ...]) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for size in sizes:
        yield full_power(full_power(beams) + size * full_power(rng.normal(size=(*beams.shape, 2)) @ [1, 1j]))


def improve(design: Design, beams: np.ndarray) -> np.ndarray:
    """A feasible local optimum near ``beams``, or failing that, one from further away."""
    shape = _Free(design.whiteners())
    starts = _shaken(beams, (1e-6, 0.1, 0.5, 1, 3))
    return _first_feasible(design, (_descend(design, shape, shape.index(start)) for start in starts))


def _starting_beams(design: Design) -> np.ndarray:
    """Regularised zero forcing, with about the power that sensing needs turned to the target."""
    count = len(design.channels)
    steering = design.targets[len(design.targets) // 2, 0] if len(design.targets) else design.channels[0]
    geometry = beam_math.Geometry(design.channels, steering, count / energy(design.channels) + beam_math.EXACT)
    share = min(design.min_sensing.max(initial=0), 0.9)
    sensing = beam_math.unit(abs(geometry.overlap) + 1e-9) * math.sqrt(share)
    return full_power(geometry.beams(np.full(count, math.sqrt((1 - share) / count)), sensing))


def first_guess(design: Design, wanted_gap: float) -> tuple[np.ndarray, float]:
    """A local optimum, if a short search finds one, and its duality gap."""
    shape = _Free(design.whiteners())
    lagrangian = _Lagrangian(design, shape)
    x = _minimize(lagrangian, shape, shape.index(_starting_beams(design)), rounds=8)
    # The gap shrinks only as fast as the gradient, so the proof needs more digits than the rate does.
    if lagrangian.duality_gap() >= wanted_gap and design.met_by(shape.beams(x)[0]):
        x = _minimize(lagrangian, shape, x, rounds=2, ftol=1e-13)
    return shape.beams(x)[0], lagrangian.duality_gap()


def local_search(problem: Problem, robust: bool = True) -> Solution:
    """A local optimum of ``sdr``'s problem, for when there are too many devices to wait for it."""
    whole = Design.of(problem, robust)
    design, basis = whole.reduced()
    if Design.of(problem, robust, TOLERANCE).out_of_reach:
        return conclude(problem, whole, _starting_beams(whole), "infeasible")
    return conclude(problem, whole, improve(design, _starting_beams(design)) @ basis, "failed")


def phase_only(problem: Problem, robust: bool = True) -> Solution:
    """The best constant-modulus beams that local search finds: what the Euler action can reach."""
    design = Design.of(problem, robust)
    shape = _ConstantModulus(*design.channels.shape)
    if Design.of(problem, robust, TOLERANCE).out_of_reach:
        return conclude(problem, design, shape.beams(shape.index(_starting_beams(design)))[0], "infeasible")
    starts = _shaken(_starting_beams(design), (0, 0.7))
    beams = _first_feasible(design, (_descend(design, shape, shape.index(start)) for start in starts))
    return conclude(problem, design, beams, "failed")
