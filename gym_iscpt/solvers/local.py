"""Local search: L-BFGS on an augmented Lagrangian. Fast at any size, but it rarely proves infeasibility."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from gym_iscpt import beams as beam_math
from gym_iscpt.solvers.lagrangian import Lagrangian
from gym_iscpt.solvers.scaled import ScaledProblem
from gym_iscpt.solvers.solution import Solution, verify
from gym_iscpt.task import Problem
from radio_gym.arrays import as_complex, as_real
from radio_gym.constraints import TOLERANCE
from radio_gym.phy.precoding import EXACT, TINY, energy, unit, with_total_power

_ROUNDS = 20
PROVEN_GAP = 0.01
"""In bit/s/Hz. The gap shrinks only as fast as the gradient, so the rate itself is then far closer than this."""


class _Free:
    """Any beams, each in its own frame: w_k ∝ T_k·x_k."""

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


def _descend_freely(scaled: ScaledProblem, beams: np.ndarray) -> tuple[np.ndarray, bool]:
    """A local optimum, and whether duality proves that a round of the relaxation adds under ``PROVEN_GAP``."""
    lagrangian, shape = Lagrangian(scaled), _Free(scaled.whiteners())
    for _ in range(_ROUNDS):
        beams = shape.beams(lagrangian.descend(shape, shape.index(beams)))[0]
        if lagrangian.settled and lagrangian.duality_gap() < PROVEN_GAP:
            return beams, True
        if lagrangian.hopeless:
            break
        shape = _Free(lagrangian.whiteners())
    return beams, False


def _descend_in_phase(scaled: ScaledProblem, shape: _ConstantModulus, beams: np.ndarray) -> np.ndarray:
    lagrangian, x = Lagrangian(scaled), shape.index(beams)
    for _ in range(_ROUNDS):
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


def _shaken(beams: np.ndarray, sizes: tuple[float, ...]) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for size in sizes:
        noise = with_total_power(rng.normal(size=(*beams.shape, 2)) @ [1, 1j], size**2)
        yield with_total_power(with_total_power(beams, 1.0) + noise, 1.0)


def improve(scaled: ScaledProblem, beams: np.ndarray, shakes: tuple[float, ...] = (1e-6, 0.1, 0.5, 1, 3)) -> np.ndarray:
    """A feasible local optimum near ``beams``, or failing that, one from further away."""
    starts = _shaken(beams, shakes)
    return _first_feasible(scaled, (_descend_freely(scaled, start)[0] for start in starts))


def _starting_beams(scaled: ScaledProblem) -> np.ndarray:
    """Regularised zero forcing, with about the power that sensing needs turned to the target."""
    count = len(scaled.channels)
    steering = scaled.targets[len(scaled.targets) // 2, 0] if len(scaled.targets) else scaled.channels[0]
    geometry = beam_math.Geometry(scaled.channels, steering, count / energy(scaled.channels) + EXACT)
    share = min(scaled.min_sensing.max(initial=0), 0.9)
    sensing = unit(abs(geometry.overlap) + 1e-9) * math.sqrt(share)
    return with_total_power(geometry.beams(np.full(count, math.sqrt((1 - share) / count)), sensing), 1.0)


def first_guess(scaled: ScaledProblem) -> tuple[np.ndarray, bool]:
    """The beams of one local search, and whether they are proven."""
    return _descend_freely(scaled, _starting_beams(scaled))


def local_search(problem: Problem, robust: bool = True) -> Solution:
    """A local optimum of ``sdr``'s problem, for when there are too many devices to wait for it."""
    whole = ScaledProblem.of(problem, robust)
    scaled, basis = whole.reduced()
    if ScaledProblem.of(problem, robust, TOLERANCE).out_of_reach:
        return verify(problem, whole, _starting_beams(whole), "infeasible")
    return verify(problem, whole, improve(scaled, _starting_beams(scaled), (0, 0.5)) @ basis, "failed")


def phase_only(problem: Problem, robust: bool = True) -> Solution:
    """The best constant-modulus beams that local search finds: what the Euler action can reach."""
    scaled = ScaledProblem.of(problem, robust)
    shape = _ConstantModulus(*scaled.channels.shape)
    if ScaledProblem.of(problem, robust, TOLERANCE).out_of_reach:
        return verify(problem, scaled, shape.beams(shape.index(_starting_beams(scaled)))[0], "infeasible")
    starts = _shaken(_starting_beams(scaled), (0, 0.7))
    beams = _first_feasible(scaled, (_descend_in_phase(scaled, shape, start) for start in starts))
    return verify(problem, scaled, beams, "failed")
