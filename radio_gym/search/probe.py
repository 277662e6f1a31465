"""Finds out by trial what kind of number each entry of a task's action is."""

import warnings
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from radio_gym import streams
from radio_gym.search.landscape import Landscape
from radio_gym.search.slopes import by_autograd
from radio_gym.task import Task

_TRIALS = 8
_MOST_CHANGES = 4096
"""Of single entries, over all trials. A longer action gets fewer trials, and at last counts as smooth throughout."""
_NUDGE = 1e-6
_SAME = 1e-9
"""The relative difference up to which two outcomes are equal but for rounding."""


@dataclass(frozen=True)
class Traits:
    """What ``search`` has found out about a task. The first two have a flag for each entry of an action."""

    wraps: np.ndarray
    """Its two ends have the same effect, as for a phase. A climb passes through them."""
    stepped: np.ndarray
    """A small change has no effect, as for a choice or a rounded phase. No gradient can move it."""
    ratios: np.ndarray
    """See ``Landscape``."""
    autograd: bool
    """Whether torch gives the gradient."""


_KNOWN: WeakKeyDictionary[Task[Any], Traits] = WeakKeyDictionary()


def traits_of(task: Task[Any]) -> Traits:
    """Found on episodes and plans that are always the same, so that no answer depends on its batch."""
    if task not in _KNOWN:
        _KNOWN[task] = _probe(task)
    return _KNOWN[task]


def _probe(task: Task[Any]) -> Traits:
    episodes = task.start(streams.as_keys(range(_TRIALS)))
    landscape = Landscape(episodes, errors=None if task.has_state else episodes.sample_errors(1))
    plans = np.random.default_rng(0).uniform(-0.99, 0.99, (_TRIALS, landscape.slots, task.action_size))
    survey = landscape.by_slot(np.arange(_TRIALS))
    margins = np.concatenate([survey(size * plans.reshape(_TRIALS, -1))[1] for size in (1, 0.01)])

    reals = task.actions.reals
    wraps, stepped = np.zeros(task.action_size, bool), np.arange(task.action_size) >= reals
    if reals and (trials := min(_MOST_CHANGES // reals, _TRIALS)):
        tried = plans[:trials]
        low, high, before, after = (
            _with_each_entry_from(landscape, tried, other)
            for other in (0 * tried - 1, 0 * tried + 1, tried, tried + _NUDGE)
        )
        wraps[:reals] = np.isclose(low, high, rtol=_SAME, atol=0).all((0, 2))
        # A nudge now and then crosses a step, above all where it is made in many slots at once.
        stepped[:reals] = (before == after).all(2).mean(0) >= 0.85
    autograd = task.differentiable and not stepped.all() and _has_gradient(landscape, plans.reshape(_TRIALS, -1))
    return Traits(wraps, stepped, margins.min((0, 1, 2)) > -1, autograd)


def _with_each_entry_from(landscape: Landscape, plans: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The gain and margins (trials, reals, values) of the plans, with each real in turn taken from ``other``."""
    reals = landscape.episodes.task.actions.reals
    outcomes = []
    for first in range(0, len(plans) * reals, landscape.rows_at_once):
        trial, entry = np.divmod(np.arange(first, min(first + landscape.rows_at_once, len(plans) * reals)), reals)
        changed = plans[trial]
        changed[np.arange(len(trial)), :, entry] = other[trial, :, entry]
        outcomes.append(np.column_stack(landscape.over(trial)(changed.reshape(len(trial), -1))))
    return np.concatenate(outcomes).reshape(len(plans), reals, -1)


def _has_gradient(landscape: Landscape, plans: np.ndarray) -> bool:
    try:
        gain, margins, pull_back = by_autograd(landscape, np.arange(len(plans)))(plans)
        pull_back(np.ones_like(gain), np.ones_like(margins))
    except (RuntimeError, TypeError, AttributeError, ValueError) as error:  # the same plans have run on NumPy
        name = type(landscape.episodes.task).__name__
        warnings.warn(
            f"torch cannot differentiate {name} ({error}), so search takes differences, which is slower. "
            "radio_gym.check_task says what to mend; or set differentiable = False",
            stacklevel=2,
        )
        return False
    return True
