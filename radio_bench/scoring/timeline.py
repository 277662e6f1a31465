"""One episode slot by slot, which a result keeps so that it can be drawn without its agent."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from radio_bench.problem import Problem
from radio_bench.results import Timeline
from radio_bench.scoring.agents import Player
from radio_gym import BeamPattern, Task
from radio_gym.arrays import SINGLE

MAX_SLOTS = 1000
"""A figure cannot show more, so the rest of a longer episode is not kept."""


def timeline_of(
    player: Player, problem: Problem, episode: int, slots: Mapping[str, np.ndarray], actions: Sequence[Any]
) -> Timeline:
    """From the episode's value in each slot, by column, and the actions that the bare env received."""
    task, kept = problem.task, {column: _rounded(values[:MAX_SLOTS]) for column, values in slots.items()}
    if (taken := np.asarray(actions[:MAX_SLOTS])).dtype.kind in "biuf":
        kept = {"action": _rounded(taken.reshape(len(taken), -1)[:, 0])} | kept
    if task is None:
        return Timeline(episode, kept, [name for name in ("action", "reward") if name in kept])
    shows = list(task.episode_shows or ["action", task.objective.name])
    return Timeline(episode, kept, shows, _first_pattern(task, player, episode, actions[0]))


def _first_pattern(task: Task[Any], player: Player, seed: int, action: Any) -> BeamPattern | None:
    if type(task).beam_pattern is Task.beam_pattern:
        return None
    task = task.changed(**player.env_kwargs) if player.env_kwargs else task
    episode = task.start(np.array([seed]), backend=SINGLE)
    episode.step(task.actions.checked(action))
    if (pattern := task.beam_pattern(episode)) is None:
        return None
    marks = {name: _rounded(angles) for name, angles in pattern.marks.items()}
    return BeamPattern(_rounded(pattern.angles_deg), _rounded(pattern.gain_db), marks)


def _rounded(values: Any) -> list[float]:
    """Five digits are more than a figure resolves, and keep the file short."""
    return [float(f"{value:.5g}") for value in np.asarray(values, float).tolist()]
