"""Shows APG's batches to SB3's callbacks as the steps of an ordinary env."""

from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback


class StepReporter:
    """Calls a callback once for every ``n_envs`` steps, which is how SB3's callbacks count.

    Each call has the locals ``actions``, ``rewards``, ``dones`` and ``infos``, with a row an env.
    """

    def __init__(self, model: BaseAlgorithm, callback: BaseCallback) -> None:
        self._model, self._callback = model, callback
        self._waiting: dict[str, Any] = {}

    def report(self, actions: np.ndarray, rewards: np.ndarray, dones: np.ndarray, infos: list[dict[str, Any]]) -> bool:
        """Report one step of a batch, which the model has counted. Returns whether training may go on."""
        model, count = self._model, self._model.n_envs
        arrays = {"actions": actions, "rewards": rewards, "dones": dones}
        if self._waiting:  # the rows of the last batch that did not fill a call
            arrays = {name: np.concatenate([self._waiting[name], rows]) for name, rows in arrays.items()}
            infos = self._waiting["infos"] + infos
        whole = len(infos) - len(infos) % count
        self._waiting = {name: rows[whole:] for name, rows in (arrays | {"infos": infos}).items() if infos[whole:]}

        counted = model.num_timesteps
        calls = zip(*(rows[:whole].reshape(-1, count, *rows.shape[1:]) for rows in arrays.values()), strict=True)
        for start, (actions, rewards, dones) in zip(range(0, whole, count), calls, strict=True):
            model.num_timesteps = counted - len(infos) + start + count
            self._callback.update_locals(
                {"actions": actions, "rewards": rewards, "dones": dones, "infos": infos[start : start + count]}
            )
            if not self._callback.on_step():
                return False
        model.num_timesteps = counted
        return True
