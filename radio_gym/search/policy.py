"""``search`` as a policy."""

from typing import Any

import numpy as np

from radio_gym.episodes import Episodes
from radio_gym.search.planning import best_actions


class Search:
    """Plays the best actions that ``search`` finds in the env's own action space. It is a ``radio_gym.Baseline``.

    It searches once an episode, or in every slot if the scene changes and there is no state.

    :param sees_future: the task's ``has_state``. It then plans all slots at once, and tables say so.
    """

    def __init__(self, sees_future: bool) -> None:
        self.uses = "future channels" if sees_future else "problem"
        self._episodes: Episodes | None = None

    def env_kwargs(self, config: Any) -> dict[str, Any]:
        """It needs no other arguments."""
        return {}

    def act(self, episodes: Episodes) -> np.ndarray:
        """The actions for the coming slot."""
        task = episodes.task
        if episodes is not self._episodes or not (task.has_state or task.scene_is_fixed):
            self._actions, self.solved = best_actions(episodes)
            self._episodes, self._first_slot = episodes, episodes.slot
        return episodes.backend.load(self._actions[episodes.slot - self._first_slot if task.has_state else 0])
