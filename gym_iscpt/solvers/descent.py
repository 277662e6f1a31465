"""The local search among all beams, for one problem or for many at once, and what it proves."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from gym_iscpt.solvers.infeasibility import find_proof, is_proof
from gym_iscpt.solvers.lagrangian import MOST_ROUNDS, Lagrangian
from gym_iscpt.solvers.scaled import ScaledProblem
from gym_iscpt.solvers.shapes import Free
from radio_gym.search import lbfgs

PROVEN_GAP = 0.01
"""In bit/s/Hz. The gap shrinks only as fast as the gradient, so the rate itself is then far closer than this."""
_CALLS = (20, 20, 20, 20, 40, 60, 80, 100)
"""For each round of many problems. Most are done after the short ones. One that outlasts them all may have several
optima, and is left open for the fuller search of ``descend``."""


class Descent(NamedTuple):
    """Where a search ended."""

    beams: np.ndarray
    verdict: Literal["optimal", "infeasible", "open"]
    """``"optimal"``: a round of the relaxation would add under ``PROVEN_GAP``. ``"infeasible"``: no beams will do."""


def _verdicts(lagrangian: Lagrangian, loosest: ScaledProblem) -> np.ndarray:
    """Empty where another round is due."""
    is_optimal = np.any(lagrangian.settled) and lagrangian.settled & (lagrangian.duality_gap() < PROVEN_GAP)
    is_infeasible = not np.all(lagrangian.settled) and is_proof(loosest, *lagrangian.evidence())
    return np.select([is_optimal, is_infeasible, lagrangian.hopeless], ["optimal", "infeasible", "open"], "")


def descend(scaled: ScaledProblem, beams: np.ndarray, loosest: ScaledProblem | None = None) -> Descent:
    """A local optimum near ``beams``.

    :param loosest: the same problem with its floors eased. Given that, it takes pains to prove it infeasible.
    """
    lagrangian, shape = Lagrangian(scaled), Free(scaled.whiteners())
    for _ in range(MOST_ROUNDS):
        beams = shape.beams(lagrangian.descend(shape, shape.index(beams)))[0]
        if verdict := _verdicts(lagrangian, loosest or scaled).item():
            break
        shape = Free(lagrangian.whiteners())
    if verdict in ("", "open") and loosest and loosest.margin(beams) < 1:
        verdict = "infeasible" if find_proof(loosest, *lagrangian.evidence()) else "open"
    return Descent(beams, verdict or "open")


def descend_together(
    problems: Sequence[ScaledProblem], starts: Sequence[np.ndarray], loosest: Sequence[ScaledProblem]
) -> list[Descent]:
    """:func:`descend` for problems of one size, in a fraction of the time. No answer depends on the other problems."""
    scaled, floors, beams = ScaledProblem.stacked(problems), ScaledProblem.stacked(loosest), np.stack(starts)
    rows, verdicts = np.arange(len(beams)), np.full(len(beams), "open", object)
    lagrangian, frames = Lagrangian(scaled), scaled.whiteners()
    for calls in _CALLS:
        shape = Free(frames)
        x = shape.index(beams[rows])
        x = lbfgs.minimize(partial(lagrangian.evaluate, shape=shape), x, lbfgs.Curvature(*x.shape), calls)[0]
        lagrangian.reprice(shape, x)
        beams[rows], found = shape.beams(x)[0], _verdicts(lagrangian, floors[rows])
        due = found == ""
        verdicts[rows[~due]] = found[~due]
        if not due.any():
            break
        rows, frames, lagrangian = rows[due], lagrangian.whiteners()[due], lagrangian[due]
    return list(map(Descent, beams, verdicts, strict=True))
