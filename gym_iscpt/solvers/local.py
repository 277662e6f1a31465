"""Local search: L-BFGS on an augmented Lagrangian. Fast at any size, but it rarely proves infeasibility."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from gym_iscpt import beams as beam_math
from gym_iscpt.physics import TINY, TOLERANCE, energy
from gym_iscpt.solvers.design import Design
from gym_iscpt.solvers.lagrangian import Lagrangian
from gym_iscpt.solvers.solution import Solution, conclude, full_power
from gym_iscpt.task import Problem
from radio_gym.arrays import as_complex, as_real

_ROUNDS = 20
PROVEN_GAP = 0.01
"""In bit/s/Hz. The gap shrinks only as fast as the gradient, so the rate itself is then far closer than this."""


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


def _descend_freely(design: Design, beams: np.ndarray) -> tuple[np.ndarray, bool]:
    """A local optimum, and whether duality proves that a round of the relaxation adds under ``PROVEN_GAP``."""
    lagrangian, shape = Lagrangian(design), _Free(design.whiteners())
    for _ in range(_ROUNDS):
        beams = shape.beams(lagrangian.descend(shape, shape.index(beams)))[0]
        if lagrangian.settled and lagrangian.duality_gap() < PROVEN_GAP:
            return beams, True
        if lagrangian.hopeless:
            break
        shape = _Free(lagrangian.whiteners())
    return beams, False


def _descend_in_phase(design: Design, shape: _ConstantModulus, beams: np.ndarray) -> np.ndarray:
    lagrangian, x = Lagrangian(design), shape.index(beams)
    for _ in range(_ROUNDS):
        x = lagrangian.descend(shape, x)
        if lagrangian.settled or lagrangian.hopeless:
            break
    return shape.beams(x)[0]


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


def improve(design: Design, beams: np.ndarray, shakes: tuple[float, ...] = (1e-6, 0.1, 0.5, 1, 3)) -> np.ndarray:
    """A feasible local optimum near ``beams``, or failing that, one from further away."""
    starts = _shaken(beams, shakes)
    return _first_feasible(design, (_descend_freely(design, start)[0] for start in starts))


def _starting_beams(design: Design) -> np.ndarray:
    """Regularised zero forcing, with about the power that sensing needs turned to the target."""
    count = len(design.channels)
    steering = design.targets[len(design.targets) // 2, 0] if len(design.targets) else design.channels[0]
    geometry = beam_math.Geometry(design.channels, steering, count / energy(design.channels) + beam_math.EXACT)
    share = min(design.min_sensing.max(initial=0), 0.9)
    sensing = beam_math.unit(abs(geometry.overlap) + 1e-9) * math.sqrt(share)
    return full_power(geometry.beams(np.full(count, math.sqrt((1 - share) / count)), sensing))


def first_guess(design: Design) -> tuple[np.ndarray, bool]:
    """The beams of one local search, and whether they are proven."""
    return _descend_freely(design, _starting_beams(design))


def local_search(problem: Problem, robust: bool = True) -> Solution:
    """A local optimum of ``sdr``'s problem, for when there are too many devices to wait for it."""
    whole = Design.of(problem, robust)
    design, basis = whole.reduced()
    if Design.of(problem, robust, TOLERANCE).out_of_reach:
        return conclude(problem, whole, _starting_beams(whole), "infeasible")
    return conclude(problem, whole, improve(design, _starting_beams(design), (0, 0.5)) @ basis, "failed")


def phase_only(problem: Problem, robust: bool = True) -> Solution:
    """The best constant-modulus beams that local search finds: what the Euler action can reach."""
    design = Design.of(problem, robust)
    shape = _ConstantModulus(*design.channels.shape)
    if Design.of(problem, robust, TOLERANCE).out_of_reach:
        return conclude(problem, design, shape.beams(shape.index(_starting_beams(design)))[0], "infeasible")
    starts = _shaken(_starting_beams(design), (0, 0.7))
    beams = _first_feasible(design, (_descend_in_phase(design, shape, start) for start in starts))
    return conclude(problem, design, beams, "failed")
