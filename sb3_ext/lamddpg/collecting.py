"""How LAMDDPG explores, and stores what it meets."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.noise import ActionNoise
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.type_aliases import RolloutReturn

from sb3_ext.common.cost import cost_penalty
from sb3_ext.lamddpg.policies import History, PlainPolicy

_NEAR_MISS = 0.003
"""The further penalty flattens beyond this cost. The score drops at once, and a critic needs no gentle slope."""


class Collecting(OffPolicyAlgorithm):
    """The half of :class:`sb3_ext.LAMDDPG` that acts. That class explains the attributes."""

    policy: PlainPolicy
    action_space: spaces.Box
    noise_std: float
    final_noise_std: float
    noise_decay: float
    noise_memory: float
    raw_actions: bool
    cost_weight: float
    _history: History | None
    _noise: np.ndarray | float

    def collect_rollouts(self, *args: Any, **kwargs: Any) -> RolloutReturn:
        """As in SB3, but the envs start anew after a callback has stopped training."""
        rollout = super().collect_rollouts(*args, **kwargs)
        if not rollout.continue_training:  # SB3 drops that last step, so the next would not follow what is stored
            self._last_obs = None
        return rollout

    def _sample_action(
        self, learning_starts: int, action_noise: ActionNoise | None = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        assert isinstance(self._last_obs, np.ndarray)
        frames = self.policy.frames_of(self._last_obs)
        self._history = self.policy.remember(frames, self._history, self._last_episode_starts)
        shape = (n_envs, *self.policy.decision_space.shape)
        if self.num_timesteps < learning_starts:
            self._intended, scaled = np.zeros(shape), np.random.uniform(-1, 1, shape)
        else:
            raw = self.policy.raw_actions(self._history)
            noise = self._next_noise(shape) if action_noise is None else action_noise()
            self._intended = raw if self.raw_actions else np.tanh(raw)
            scaled = np.tanh(raw + noise) if self.raw_actions else np.clip(self._intended + noise, -1, 1)
        scaled = scaled.astype(self.action_space.dtype)
        return self.policy.actions_for(self._last_obs, scaled), scaled

    def _next_noise(self, shape: tuple[int, ...]) -> np.ndarray:
        fresh = math.sqrt(1 - self.noise_memory**2) * np.random.standard_normal(shape)
        self._noise = self.noise_memory * self._noise + fresh
        return max(self.noise_std * self.noise_decay**self.num_timesteps, self.final_noise_std) * self._noise

    def _store_transition(
        self, replay_buffer: Any, buffer_action: Any, new_obs: Any, reward: Any, dones: Any, infos: Any
    ) -> None:
        def add(observations: Any, next_observations: Any, decisions: Any, rewards: Any, *rest: Any) -> None:
            frames = map(self.policy.frames_of, (observations, next_observations))
            replay_buffer.add(*frames, decisions, rewards - self._penalties(infos), *rest)

        # SB3 finds the true next observations and rewards, and hands them to this stand-in for the buffer.
        stand_in: Any = SimpleNamespace(add=add)
        replay_buffer.note_intended(self._intended)
        super()._store_transition(stand_in, buffer_action, new_obs, reward, dones, infos)
        self._last_episode_starts = dones

    def _penalties(self, infos: list[dict[str, Any]]) -> np.ndarray | float:
        if not self.cost_weight:
            return 0.0
        # A task without constraints reports no cost.
        return self.cost_weight * cost_penalty(np.array([info.get("cost", 0.0) for info in infos]), _NEAR_MISS)
