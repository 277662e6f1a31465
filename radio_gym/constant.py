"""The best constant action: the baseline that a learner has to beat."""

from typing import Any

import numpy as np

from radio_gym import streams
from radio_gym.task import Task

_EPISODES = 200
_ROUNDS = 40
_CANDIDATES, _ELITE = 32, 6
_NUMBERS_AT_ONCE = 5_000_000


def best_constant(task: Task[Any]) -> np.ndarray:
    """The action that earns most on the task's channels, by cross-entropy search."""
    rng = np.random.default_rng(0)
    candidates = rng.uniform(-1, 1, (_CANDIDATES, task.action_size))
    spread = np.full(task.action_size, 0.5)
    at_once = max(_NUMBERS_AT_ONCE // (_EPISODES * task.numbers_per_episode), 1)
    for _ in range(_ROUNDS):
        groups = np.split(candidates, range(at_once, _CANDIDATES, at_once))
        merits = np.concatenate([_total_merit(task, group) for group in groups])
        elite = candidates[np.argsort(-merits, kind="stable")[:_ELITE]]
        spread = 0.6 * spread + 0.4 * elite.std(0)
        if spread.max() < 1e-3:
            break
        candidates = rng.normal(elite.mean(0), spread, candidates.shape).clip(-1, 1)
        candidates[0] = elite[0]
    return elite[0]


def _total_merit(task: Task[Any], candidates: np.ndarray) -> np.ndarray:
    episodes = task.start(np.tile(streams.as_keys(range(_EPISODES)), len(candidates)))
    actions = candidates.repeat(_EPISODES, axis=0)
    total = np.zeros(len(actions))
    for _ in range(task.config.horizon if task.has_state else 1):
        info = dict(zip(task.info_keys, episodes.play(actions)[1], strict=True))
        # Where nothing is feasible, the objective still leads the way.
        total += info[task.objective.name] * (info.get("feasible", 1) + 1e-3)
    return total.reshape(len(candidates), -1).sum(1)
