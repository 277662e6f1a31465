"""L-BFGS for many problems at once, one a row. The rows share each call of the function, and nothing else."""

from collections.abc import Callable

import numpy as np

_PAIRS = 12
"""How many steps each row remembers."""
_FIRST_STEP, _LONGEST_STEP = 0.1, 1.0
"""In any one entry, in radians."""
_DECREASE, _FLATTENING = 1e-4, 0.9
"""The usual constants of Wolfe's two conditions."""
_MOST_TRIALS = 12
"""A line search that needs more has met a kink or rounding, and its row begins afresh."""


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors.astype(matrices.dtype, copy=False)[..., None])[..., 0]


class Curvature:
    """Each row's estimate H of its inverse Hessian, from its last steps s and changes of gradient y.

    This is the compact form of Byrd, Nocedal and Schnabel (1994). R is the triangle of the products sᵢ·yⱼ in which
    step i is no newer than step j. Its inverse is updated in place, so the pairs may lie in any order.
    """

    def __init__(self, rows: int, size: int) -> None:
        pairs = min(_PAIRS, 2 * size)
        self.steps, self.changes = np.zeros((2, rows, pairs, size), np.float32)  # reading them is most of the work
        self.products = np.zeros((rows, pairs))
        self.inverse = np.zeros((rows, pairs, pairs))
        self.scale = np.ones(rows)
        self.count = np.zeros(rows, int)

    def keep(self, rows: np.ndarray) -> None:
        """Drop all other rows."""
        vars(self).update({name: array[rows] for name, array in vars(self).items()})

    def forget(self, rows: np.ndarray) -> None:
        """Make H the identity again."""
        self.inverse[rows], self.scale[rows], self.count[rows] = 0, 1, 0

    def learn(self, moved: np.ndarray, step: np.ndarray, change: np.ndarray) -> None:
        """Replace the oldest pair of each row that ``moved`` and found its function convex on the way."""
        product, square = np.vecdot(step, change), np.vecdot(change, change)
        rows = np.flatnonzero(moved & (product > 1e-10 * np.sqrt(square * np.vecdot(step, step))) & (square > 0))
        place, product = self.count[rows] % self.products.shape[1], product[rows]
        self.inverse[rows, place], self.inverse[rows, :, place] = 0, 0
        self.inverse[rows, :, place] = -_times(self.inverse, _times(self.steps, change))[rows] / product[:, None]
        self.inverse[rows, place, place] = 1 / product
        self.steps[rows, place], self.changes[rows, place] = step[rows], change[rows]
        self.products[rows, place] = product
        self.scale[rows] = product / square[rows]
        self.count[rows] += 1

    def apply(self, gradient: np.ndarray) -> np.ndarray:
        """H·gradient."""
        first = _times(self.inverse, _times(self.steps, gradient))
        rest = self.scale[:, None] * (gradient - _times(self.changes.mT, first))
        second = _times(self.inverse.mT, self.products * first - _times(self.changes, rest))
        return rest + _times(self.steps.mT, second)


def minimize(
    function: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    x: np.ndarray,
    curvature: Curvature,
    calls: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The points that so many calls reach from ``x`` (rows, size), and how far each value fell.

    ``function`` gives values (rows,) and gradients (rows, size). Each call tries one step length in every row, so
    no row waits for another's line search. That search bisects on the weak Wolfe conditions, which also serves at
    kinks (Lewis and Overton, 2013).
    """
    value, gradient = function(x)
    first_value, fresh = value, np.ones(len(x), bool)
    direction, (length, short, long, trials) = np.zeros_like(x), np.zeros((4, len(x)))
    for _ in range(calls - 1):
        direction = np.where(fresh[:, None], -curvature.apply(gradient), direction)
        reach = abs(direction).max(1) + 1e-300
        length[fresh] = np.where(curvature.count > 0, np.minimum(1, _LONGEST_STEP / reach), _FIRST_STEP / reach)[fresh]
        short[fresh], long[fresh], trials[fresh] = 0, np.inf, 0

        step, trials = length[:, None] * direction, trials + 1
        trial = x + step
        trial_value, trial_gradient = function(trial)
        slope, spent = np.vecdot(gradient, step), trials >= _MOST_TRIALS
        lower = trial_value < value + _DECREASE * np.minimum(slope, 0)
        flatter = np.vecdot(trial_gradient, step) >= _FLATTENING * slope
        moved = lower & (flatter | spent | (length * reach >= 0.99 * _LONGEST_STEP))

        # Too long a step is cut to the bottom of a parabola; too short a one grows.
        short, long = np.where(lower, length, short), np.where(lower, long, length)
        with np.errstate(all="ignore"):
            cut = np.nan_to_num(slope / (2 * (slope + value - trial_value))).clip(0.1, 0.5)
        length = np.where(short > 0, np.minimum((short + long) / 2, 4 * short), cut * length)

        curvature.learn(moved, step, trial_gradient - gradient)
        curvature.forget(spent & ~moved)
        x, gradient = np.where(moved[:, None], trial, x), np.where(moved[:, None], trial_gradient, gradient)
        value, fresh = np.where(moved, trial_value, value), moved | spent
    return x, first_value - value
