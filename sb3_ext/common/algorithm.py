"""What LAMDDPG and APG add to SB3's base class."""

from typing import Any, Self

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import MaybeCallback

from sb3_ext.common.saving import MODEL_FORMAT, check_format


class AnnealedAlgorithm(BaseAlgorithm):
    """An algorithm whose rates fall to zero over each call of ``learn``, and whose saved models carry a format."""

    format_version: int
    _annealing_start = 0
    """The step at which the present fall began."""

    def _accept_arguments(self) -> None:
        """The first step of ``_setup_model``, where the arguments of the constructor and of ``load`` meet."""
        check_format("model", self.format_version, MODEL_FORMAT)
        self.format_version = MODEL_FORMAT
        # Grids of settings yield NumPy numbers, which SB3 refuses as a rate, a frequency or a seed.
        vars(self).update({name: value.item() for name, value in vars(self).items() if isinstance(value, np.generic)})

    def set_random_seed(self, seed: int | None = None) -> None:
        """Seed Python, NumPy, torch, the action space and the env. None changes nothing."""
        super().set_random_seed(seed.item() if isinstance(seed, np.generic) else seed)

    def _with_my_weights(self, model: Self) -> Self:
        """``model``, which was built for another env, with this one's weights."""
        try:
            model.policy.load_state_dict(self.policy.state_dict())
        except RuntimeError:
            raise ValueError(
                f"This {type(self.policy).__name__}'s weights do not fit that env: they take observations of shape "
                f"{self.observation_space.shape} to actions of shape {self.action_space.shape}, and it has "
                f"{model.observation_space.shape} and {model.action_space.shape}"
            ) from None
        return model

    def _setup_learn(
        self, total_timesteps: int, callback: MaybeCallback = None, reset_num_timesteps: bool = True, *args: Any
    ) -> tuple[int, BaseCallback]:
        planned = self._total_timesteps
        total_timesteps, callback = super()._setup_learn(total_timesteps, callback, reset_num_timesteps, *args)
        # A call that ends where the last one was to end resumes it, and so goes on with its fall.
        if reset_num_timesteps or total_timesteps != planned:
            self._annealing_start = self.num_timesteps
        return total_timesteps, callback

    @property
    def _share_left(self) -> float:
        """From 1 to 0 over this call of ``learn``. SB3's own progress starts at 1/k in the k-th of equal calls."""
        length = self._total_timesteps - self._annealing_start
        return max(1 - (self.num_timesteps - self._annealing_start) / length, 0) if length else 1
