"""The best constant action: the baseline that a learner has to beat."""

from collections.abc import Callable
from typing import Any

import numpy as np

from radio_common import streams
from radio_common.task import Task

_EPISODES = 64
_ROUNDS = 12
_ELITE = 6


def best_constant(task: Task[Any], merit: Callable[[dict[str, np.ndarray]], np.ndarray]) -> np.ndarray:
    """The action with the highest mean ``merit(info)`` on the task's channels, by cross-entropy search."""
    rng = np.random.default_rng(0)
    candidates = rng.uniform(-1, 1, (8 * _ELITE, task.action_size))
    for _ in range(_ROUNDS):
        ranks = np.argsort(-_mean_merit(task, candidates, merit), kind="stable")
        elite = candidates[ranks[:_ELITE]]
        fresh = rng.normal(elite[:2].mean(0), 1.5 * elite.std(0), (4 * _ELITE, task.action_size))
        candidates = np.concatenate([elite, fresh.clip(-1, 1)])
    return elite[0]


def _mean_merit(
    task: Task[Any], candidates: np.ndarray, merit: Callable[[dict[str, np.ndarray]], np.ndarray]
) -> np.ndarray:
    episodes = task.start(np.tile(streams.as_keys(range(_EPISODES)), len(candidates)))
    actions = candidates.repeat(_EPISODES, axis=0)
    total = np.zeros(len(actions))
    while not episodes.done:
        total += merit(dict(zip(task.info_keys, episodes.play(actions)[1], strict=True)))
    return total.reshape(len(candidates), -1).mean(1)
