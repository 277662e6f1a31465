"""Tries one slot of a new task. That gives its sizes, and brings plain mistakes to light when its env is made."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from radio_gym import streams
from radio_gym.arrays import BATCH
from radio_gym.episodes import Draw, Episodes
from radio_gym.metrics import Outcome
from radio_gym.settings import unknown_name
from radio_gym.streams import Random

if TYPE_CHECKING:
    from radio_gym.task import Task

_EPISODES = 2


class Shapes(NamedTuple):
    """The sizes of one episode."""

    observation: int
    axes: dict[str, int]
    """Of each entry of the outcome."""
    scene_numbers: int


def first_trial(task: Task[Any], metrics: Sequence[str]) -> Shapes:
    """Raises ``ValueError`` unless the task observes as it should, and measures the ``metrics`` and its constraints."""
    episodes = Episodes(task, Draw.of(task, streams.as_keys(range(_EPISODES))), BATCH)
    scene, observation = episodes.scene, task.observe(episodes.scene)
    if not isinstance(observation, np.ndarray) or observation.dtype.kind not in "fiub":
        raise ValueError(
            f"observe() must return one real array, not {getattr(observation, 'dtype', type(observation).__name__)}. "
            "Make each part real with radio_gym.flat, and join the parts with namespace(x).concat(parts, axis=-1)"
        )
    if observation.ndim != 2 or len(observation) != _EPISODES:
        raise ValueError(
            f"observe() must return shape ({_EPISODES}, size) for {_EPISODES} episodes, not {observation.shape}"
        )
    scene.errors = task.draw_errors(scene, Random(episodes.keys))
    outcome = task.outcome(scene, task.actions.from_box(np.full((_EPISODES, task.action_size), 0.5)))
    if not isinstance(outcome, dict):
        raise ValueError(f"measure() must return a dict, as in {{{task.objective.name!r}: values}}")
    for name in metrics:
        if _shape_of(outcome, name):
            raise ValueError(f"The metric {name!r} must be one number an episode: reduce it, as in x.sum(-1)")
    for constraint in task.constraints:
        if constraint.threshold is not None:
            limits, values = np.shape(constraint.threshold), _shape_of(outcome, constraint.key)
            if limits and limits != values[-1:]:
                raise ValueError(
                    f"The constraint {constraint.name!r} has {limits[0]} thresholds, and {constraint.key!r} has "
                    f"{values[-1] if values else 1} value(s) on its last axis"
                )
    numbers = sum(value.size for value in vars(scene).values() if isinstance(value, np.ndarray)) // _EPISODES
    axes = {name: np.ndim(value) - 1 for name, value in outcome.items() if isinstance(value, np.ndarray)}
    return Shapes(observation.shape[1], axes, numbers)


def _shape_of(outcome: Outcome, name: str) -> tuple[int, ...]:
    """The shape of one episode's part of an entry."""
    if name not in outcome:
        raise ValueError(f"measure() does not return it: {unknown_name('quantity', name, outcome)}")
    values = outcome[name]
    if not isinstance(values, np.ndarray) or values.shape[:1] != (_EPISODES,):
        raise ValueError(
            f"{name!r} must be an array with a row for each of {_EPISODES} episodes, and has shape {np.shape(values)}. "
            "Reduce only over the last axes, as in x.sum(-1)"
        )
    if values.dtype.kind == "c":
        raise ValueError(f"{name!r} is complex: take abs(x) or x.real")
    return values.shape[1:]
