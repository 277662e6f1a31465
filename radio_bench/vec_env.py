"""A natively batched Gymnasium env as an SB3 ``VecEnv``."""

import time
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn


def _rows(info: dict[str, Any], count: int) -> list[dict[str, Any]]:
    columns = {k: v for k, v in info.items() if k[0] != "_" and k != "final_obs" and isinstance(v, np.ndarray)}
    # These dicts, which SB3 requires, cost more than the physics. Filling copies spares their growing key by key.
    rows = list(map(dict.copy, repeat(dict.fromkeys(columns), count)))
    for key, column in columns.items():
        for row, value in zip(rows, column.tolist(), strict=True):
            row[key] = value
    return rows


class BatchedVecEnv(VecEnv):
    """Adapts a Gymnasium ``VectorEnv`` in same-step autoreset mode, and keeps ``Monitor``'s statistics."""

    def __init__(self, envs: gym.vector.VectorEnv) -> None:
        if envs.metadata.get("autoreset_mode") is not AutoresetMode.SAME_STEP:
            raise ValueError("SB3 resets within the last step: pass autoreset_mode='SameStep' to make_vec")
        self.vector_env = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, int)
        self._start_time = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """SB3's ``seed + i`` would make runs with neighbouring seeds share all their envs but one."""
        self._seeds = np.random.SeedSequence(seed).generate_state(self.num_envs, np.uint64).tolist()
        return self._seeds

    def reset(self) -> np.ndarray:
        seeds: Any = None if self._seeds[0] is None else self._seeds
        observations, info = self.vector_env.reset(seed=seeds, options=self._options[0] or None)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = _rows(info, self.num_envs)
        self._returns[:] = self._lengths[:] = 0
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.vector_env.step(self._actions)
        dones = terminated | truncated
        timeouts = {"TimeLimit.truncated": truncated & ~terminated}
        infos = _rows(info | timeouts, self.num_envs)
        self._returns += rewards
        self._lengths += 1
        if np.count_nonzero(dones):
            finals = _rows(info["final_info"] | timeouts, self.num_envs)
            elapsed = round(time.time() - self._start_time, 6)
            for i in np.flatnonzero(dones):
                episode = {"r": float(self._returns[i]), "l": int(self._lengths[i]), "t": elapsed}
                self.reset_infos[i] = infos[i]
                infos[i] = finals[i] | {"terminal_observation": info["final_obs"][i], "episode": episode}
            self._returns[dones] = self._lengths[dones] = 0
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.vector_env.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        frames: Any = self.vector_env.render()
        return frames or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.vector_env.unwrapped, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_all(indices)
        setattr(self.vector_env.unwrapped, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        self._require_all(indices)
        return [getattr(self.vector_env.unwrapped, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _require_all(self, indices: VecEnvIndices) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise ValueError("A batched env is one object: this applies to all its envs or to none")


def make_batched_env(env_id: str, num_envs: int, **env_kwargs: Any) -> BatchedVecEnv:
    """``num_envs`` natively batched envs, ready for any SB3 algorithm."""
    return BatchedVecEnv(gym.make_vec(env_id, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **env_kwargs))
