"""What plans achieve. This is all that ``search`` knows of a task.

A *plan* is a row of numbers in [-1, 1]: the action of the coming slot, or for a task with a state, those of all the
slots that are left. A *draw* is the number of an episode in its batch. A *gain* is the objective, negated if lower
is better.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from radio_gym.arrays import BATCH, Array, Backend, namespace
from radio_gym.constraints import TOLERANCE
from radio_gym.episodes import Episodes

TORCH = Backend(device="cpu")
NUMBERS_AT_ONCE = 50_000_000
"""Bounds the memory of one call of the task, in the units of ``Task.numbers_per_episode``."""
_GRAPH_NUMBERS, _PLAN_COPIES = 100, 40
"""About what autograd keeps of each slot, and how many arrays the size of a plan L-BFGS keeps."""
_LANES = 16
"""torch rounds the odd rows at a batch's end differently. Whole blocks leave none, so no row depends on its batch."""
_ALLOWED = 0.9 * TOLERANCE
"""The rest of the tolerance is kept for rounding an action to float32."""
_DEVIATIONS = 2.5
"""Over samples of the errors, a margin counts as its mean less this many standard deviations."""

type Survey = Callable[[Array], tuple[Array, Array]]
"""From plans (rows, size) to their gains and margins."""


class Found(NamedTuple):
    """Plans and their merits, a row each. Less shortfall is better, and at equal shortfall more gain."""

    plans: np.ndarray
    shortfall: np.ndarray
    """0 where the plan meets the constraints."""
    gain: np.ndarray

    @classmethod
    def of(cls, plans: np.ndarray, gain: np.ndarray, margins: np.ndarray) -> Found:
        """From what a survey returned. A plan that gave NaN or infinity is worse than all others."""
        shortfall = np.maximum(-margins - _ALLOWED, 0).sum(-1)
        valid = np.isfinite(gain + shortfall)
        return cls(plans.copy(), np.where(valid, shortfall, np.inf), np.where(valid, gain, -np.inf))

    def take(self, rows: Any) -> Found:
        """Some of the rows."""
        return Found(*(values[rows] for values in self))

    def best_of_each(self, count: int) -> Found:
        """The best of each ``count`` consecutive rows."""
        order = np.lexsort((-self.gain.reshape(-1, count), self.shortfall.reshape(-1, count)))
        return self.take(order[:, 0] + count * np.arange(len(order)))

    def beats(self, other: Found, by: float = 0.0, closer: float | None = None) -> np.ndarray:
        """Where these beat ``other`` by more than a share ``by``, or for the shortfall, ``closer`` if it is given."""
        more = self.gain > other.gain * (1 + by * np.sign(other.gain))
        return (self.shortfall < other.shortfall * (1 - (closer or by))) | ((self.shortfall <= other.shortfall) & more)

    def improve(self, rows: np.ndarray, other: Found) -> None:
        """Take over each row of ``other`` that beats its counterpart among these ``rows``."""
        better = other.beats(Found(other.plans, self.shortfall[rows], self.gain[rows]))
        for ours, theirs in zip(self, other, strict=True):
            ours[rows[better]] = theirs[better]


@dataclass(frozen=True)
class Landscape:
    """The gain and the margins of any plan, for each episode of a NumPy batch.

    :param ratios: which margins of a slot are never below −1, as for a floor on a power. They are taken in
        logarithms, so that a value a thousand times too small still has a slope. Others are tamed by asinh.
    :param samples: the numbers of the error samples to plan on. See ``Episodes.fork``.
    :param errors: those samples, (samples, episodes, ...), drawn beforehand. Only for a task without state.
    :param reserves: (episodes, slots, margins). Each margin must be this much above 0.
    :param waived: (episodes, slots). These slots need not meet their constraints, and earn nothing.
    """

    episodes: Episodes
    ratios: np.ndarray | None = None
    samples: range = range(1)
    errors: dict[str, np.ndarray] | None = None
    reserves: np.ndarray | None = None
    waived: np.ndarray | None = None

    @property
    def slots(self) -> int:
        """How many slots a plan covers."""
        return self.episodes.horizon - self.episodes.slot if self.episodes.task.has_state else 1

    @property
    def rows_at_once(self) -> int:
        """How many plans one call of the task may try."""
        task = self.episodes.task
        playing = len(self.samples) * (task.numbers_per_episode + self.slots * _GRAPH_NUMBERS)
        return max(NUMBERS_AT_ONCE // (playing + self.slots * task.action_size * _PLAN_COPIES), 1)

    def over(self, draws: np.ndarray, backend: Backend = BATCH) -> Survey:
        """The survey that the optimisers use: a gain (rows,), and margins (rows, margins) that must not be negative."""
        by_slot = self.by_slot(draws, backend)
        reserves = None if self.reserves is None else backend.load(self.reserves[draws])
        waived = None if self.waived is None else backend.load(self.waived[draws])

        def survey(plans: Array) -> tuple[Array, Array]:
            gains, margins = by_slot(plans)
            xp, margin = namespace(gains), margins.mean(0)
            if len(self.samples) > 1:
                margin = margin - _DEVIATIONS * xp.sqrt(((margins - margin) ** 2).mean(0) + 1e-30)
            if reserves is not None:
                margin = margin - reserves
            if waived is not None:
                gains, margin = (
                    xp.where(waived, xp.minimum(gains, 0.0), gains),
                    xp.where(waived[..., None], 1.0, margin),
                )
            return gains.mean(0).mean(-1), margin.reshape(len(draws), -1)

        return survey

    def judge(self, draws: np.ndarray, plans: np.ndarray) -> Found:
        """The merits of a plan for each of the ``draws``."""
        return Found.of(plans, *self.over(draws)(plans))

    def by_slot(self, draws: np.ndarray, backend: Backend = BATCH) -> Survey:
        """A survey that gives gains (samples, rows, slots) and margins (samples, rows, slots, margins)."""
        task, shape = self.episodes.task, (len(self.samples), len(draws))
        count = shape[0] * shape[1]
        sample, row = np.divmod(np.arange(count + -count % _LANES) % count, len(draws))
        start = self.episodes.fork(np.array(self.samples)[sample], draws[row], backend)
        if self.errors is not None:
            start.scene.errors = {name: backend.load(each[sample, draws[row]]) for name, each in self.errors.items()}
        sign = 1 if task.objective.better == "higher" else -1
        rows, ratios = backend.load(row), None if self.ratios is None else backend.load(self.ratios)

        def survey(plans: Array) -> tuple[Array, Array]:
            xp = namespace(plans)
            actions = xp.unstack(plans[rows].reshape(len(row), self.slots, -1), axis=1)
            if task.has_state or (task.has_errors and self.errors is None):
                episodes = start.fork()
                outcomes = [episodes.step(task.actions.from_box(action))[1] for action in actions]
            else:
                outcomes = [task.outcome(start.scene, task.actions.from_box(actions[0]))]
            gains = sign * xp.astype(xp.stack([each[task.objective.name] for each in outcomes], axis=1), xp.float64)
            limits = [list(task.margins(each).values()) for each in outcomes]
            margins = (
                xp.stack([xp.concat(each, axis=-1) for each in limits], axis=1)
                if limits[0]
                else gains[..., None][..., :0]
            )
            if ratios is not None and limits[0]:
                logarithms = xp.log(xp.maximum(1 + margins, 1e-15)) + xp.minimum(1 + margins, 0.0)
                margins = xp.where(ratios, logarithms, xp.asinh(margins))
            return gains[:count].reshape(*shape, -1), margins[:count].reshape(*shape, *margins.shape[1:])

        return survey


def is_met(margins: np.ndarray) -> np.ndarray:
    """Whether all margins on the last axis are within the tolerance."""
    return np.asarray((margins >= -TOLERANCE).all(-1))
