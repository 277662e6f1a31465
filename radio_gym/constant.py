"""The best constant action: the baseline that a learner has to beat."""

from typing import Any

import numpy as np

from radio_gym import streams
from radio_gym.task import Task

_EPISODES = 200
_ROUNDS = 40
_CANDIDATES, _ELITE = 32, 6
_NUMBERS_AT_ONCE = 5_000_000
_MISSED = 1e-3
"""What a slot that misses a constraint still counts for, so that the objective leads where nothing is feasible."""


def best_constant(task: Task[Any]) -> np.ndarray:
    """The env's action that earns most on the task's channels, by cross-entropy search."""
    rng = np.random.default_rng(0)
    candidates = rng.uniform(-1, 1, (_CANDIDATES, task.action_size))
    spread = np.full(task.action_size, 0.5)
    for _ in range(_ROUNDS):
        elite = candidates[np.argsort(-_merits(task, candidates), kind="stable")[:_ELITE]]
        spread = 0.6 * spread + 0.4 * elite.std(0)
        if spread.max() < 1e-3:
            break
        candidates = rng.normal(elite.mean(0), spread, candidates.shape).clip(-1, 1)
        candidates[0] = elite[0]
    return np.asarray(task.actions.from_box(_best_choices(task, elite[0])))


def _best_choices(task: Task[Any], best: np.ndarray) -> np.ndarray:
    """Try every option of each choice in turn: their order means nothing, so a spread can pass over the best."""
    for entry, count in enumerate(task.actions.choices, task.actions.reals):
        candidates = np.tile(best, (count, 1))
        candidates[:, entry] = (2 * np.arange(count) + 1) / count - 1
        best = candidates[_merits(task, candidates).argmax()]
    return best


def _merits(task: Task[Any], candidates: np.ndarray) -> np.ndarray:
    """Higher is better."""
    at_once = max(_NUMBERS_AT_ONCE // (_EPISODES * task.numbers_per_episode), 1)
    groups = np.split(candidates, range(at_once, len(candidates), at_once))
    earned, counted, worst, cost = np.concatenate([_totals(task, group) for group in groups], axis=1)
    valid = np.isfinite(earned)
    if (floor := worst.min(initial=0, where=valid)) < 0:
        # A missed slot must not pay better than a met one, so a cost is counted from the worst that was seen.
        earned = earned - floor * (counted - counted.max()) if cost.min() == 0 or np.ptp(counted) > 0 else -cost
    return np.where(valid, earned, -np.inf)


def _totals(task: Task[Any], candidates: np.ndarray) -> np.ndarray:
    """For each candidate: the sum of its weighted gains, that of the weights, its worst gain, and its total cost."""
    episodes = task.start(np.tile(streams.as_keys(range(_EPISODES)), len(candidates)))
    actions = task.actions.from_box(candidates.repeat(_EPISODES, axis=0))
    sign = 1 if task.objective.better == "higher" else -1
    earned, counted, worst, cost = totals = np.zeros((4, len(actions)))
    for _ in range(task.config.horizon if task.has_state else 1):
        outcome = episodes.step(actions)[1]
        gain, weight = sign * outcome[task.objective.name], outcome.get("feasible", 1) + _MISSED
        earned += gain * weight
        counted += weight
        cost += outcome.get("cost", 0)
        np.minimum(worst, gain, out=worst)
    earned, counted, worst, cost = totals.reshape(4, len(candidates), -1)
    return np.array([earned.sum(1), counted.sum(1), worst.min(1), cost.sum(1)])
