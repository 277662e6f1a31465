"""Draws a single env's coming episodes a batch at a time, which costs little more than drawing one."""

import operator
from typing import Any

import numpy as np

from radio_gym import streams
from radio_gym.episodes import Draw
from radio_gym.task import Task

_MOST_EPISODES = 64
_MOST_NUMBERS = 200_000


class Draws:
    """The scenes of the episodes that follow ``reset(seed=seed)``, in order."""

    def __init__(self, task: Task[Any], seed: int) -> None:
        self._task, self._seed = task, streams.as_keys([seed])
        self._number = 0
        self._waiting: list[Draw] = []
        self._drawn_with: list[Any] = []

    def next(self) -> Draw:
        """The next episode's scene. If an attribute of the task was set, as a curriculum does, it is drawn anew."""
        attributes = vars(self._task).values()
        unchanged = len(attributes) == len(self._drawn_with) and all(
            map(operator.is_, attributes, self._drawn_with, strict=True)
        )
        if not (self._waiting and unchanged):
            self._drawn_with = list(attributes)
            # Batches start small and double, since an env may be seeded anew for each episode.
            count = max(min(self._number, _MOST_EPISODES, _MOST_NUMBERS // self._task.numbers_per_episode), 1)
            batch = self._task.draw_for(self._seed, self._number + np.arange(count))
            self._waiting = [batch.row(row) for row in reversed(range(count))]
        self._number += 1
        return self._waiting.pop()
